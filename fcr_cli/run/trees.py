"""A picture's whole tree, ready for clicks."""

from typing import Any

from fcr_cli.core.pixels import Picture
from fcr_cli.files.hub import with_model
from fcr_cli.methods import pipeline
from fcr_cli.methods.hierarchy import Tree
from fcr_cli.selection.selector import Selector


def selectable_tree(picture: Picture, settings: Any, threads: int) -> Tree:
    """`settings` are those of a hierarchy. Its `min_size` is applied, and its cut is not."""
    settings = with_model(settings)
    found = pipeline.uncut(picture, settings, threads)
    assert found.tree is not None
    trimmed = found.tree.without_small(settings.min_size)
    # A new one, since a tree that its own selector held would outlive its last user.
    tree = Tree.trusted(trimmed.pieces, trimmed.merges, trimmed.levels)
    tree.rgb, tree.selector = picture.rgb, Selector(picture, settings, threads, found)
    return tree
