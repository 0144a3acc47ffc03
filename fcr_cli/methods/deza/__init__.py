"""Deza's K-means on grey and position."""
