"""Every public call of the library."""
