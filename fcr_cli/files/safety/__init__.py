"""How outputs are marked, checked and written, so that nothing is lost."""
