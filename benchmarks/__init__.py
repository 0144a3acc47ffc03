"""Everything that measures or trains fcr. Run through the Makefile; not installed."""
