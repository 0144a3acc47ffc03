"""Numba loops. Arrays in, arrays out: `name` allocates and `_name` does the work."""
