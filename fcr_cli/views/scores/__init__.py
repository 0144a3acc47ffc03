"""Scores as tables, charts and a report."""
