"""The files of learned classes: marks in any format, `.fcr` files and class maps."""
