"""Folders of truth and results: their layouts, their pairing, and what their maps mean."""
