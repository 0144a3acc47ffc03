"""A hierarchy of regions, its cuts, and its way between the work size and full size."""

from fcr_cli.methods.hierarchy.tree import Tree

__all__ = ["Tree"]
