"""The trained hierarchies, `tree` and `deep`. docs/tree.md describes the stages."""
