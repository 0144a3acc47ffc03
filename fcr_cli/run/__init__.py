"""Whole jobs on files."""
