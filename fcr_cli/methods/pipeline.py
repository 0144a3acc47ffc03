"""What every method shares: shrink, run the method, enlarge, cut."""

from dataclasses import replace
from importlib import import_module

import numpy as np

from fcr_cli.core.limits import memory_for
from fcr_cli.core.pixels import Picture
from fcr_cli.core.settings import AUTO, DEFAULT_SCALE, HierarchySettings, Settings
from fcr_cli.core.sizes import fitted
from fcr_cli.methods.details.grafting import with_details
from fcr_cli.methods.hierarchy.pyramid import Pyramid
from fcr_cli.methods.hierarchy.tree import Tree
from fcr_cli.methods.result import Segmentation

_BYTES_PER_FULL_PIXEL = 24


def work_side(settings: Settings, is_map: bool) -> int | None:
    """The longest side to work at; None for the picture's own. A map's pixels have a known size."""
    if settings.work_size != AUTO:
        return settings.work_size
    return None if is_map else settings.usual_size


def run(
    picture: Picture, settings: Settings, threads: int = 1, is_map: bool = False
) -> Segmentation:
    """Labels and tree at the picture's size; the stages at the work size."""
    result = uncut(picture, settings, threads, is_map)
    if result.tree is None or not isinstance(settings, HierarchySettings):
        return result
    labels = result.tree.cut(
        regions=settings.regions, scale=settings.scale, min_size=settings.min_size
    )
    is_chosen = settings.regions is not None or settings.scale not in (None, DEFAULT_SCALE)
    return replace(result, labels=labels, hints=() if is_chosen else result.hints)


def uncut(
    picture: Picture, settings: Settings, threads: int = 1, is_map: bool = False
) -> Segmentation:
    shape = picture.rgb.shape[:2]
    if picture.visible is not None and not picture.visible.any():
        nothing = np.zeros(shape, np.int32)
        tree = Tree(nothing, [], []) if isinstance(settings, HierarchySettings) else None
        return Segmentation(nothing, tree=tree)
    method = import_module(f"{settings.package}.method")
    work_size = work_side(settings, is_map)
    with memory_for(*memory_needed(shape, settings, threads, is_map)):
        pyramid = Pyramid(picture, work_size)
        result = method.segment(*pyramid.work, settings, threads)
        if result.tree is not None:
            return _at_full_size(result, result.tree, pyramid, settings.work_size == AUTO)
        if pyramid.is_shrunk:
            return replace(result, labels=pyramid.regions(result.labels)[0])
        return result


def memory_needed(
    shape: tuple[int, ...], settings: Settings, threads: int, is_map: bool = False
) -> tuple[float, str]:
    """The bytes, and what to do if they are too many."""
    method = import_module(f"{settings.package}.method")
    at_full_size = _BYTES_PER_FULL_PIXEL * np.prod(shape)
    work = np.prod(fitted(shape, work_side(settings, is_map)))
    needed = at_full_size + method.bytes_per_pixel(settings, threads) * work
    remedy = "use a smaller --work-size" if needed > 2 * at_full_size else "shrink the image first"
    return needed, remedy


def _at_full_size(
    result: Segmentation, work_tree: Tree, pyramid: Pyramid, with_things: bool
) -> Segmentation:
    picture = pyramid.levels[0]
    tree = work_tree.enlarged(pyramid) if pyramid.is_shrunk else work_tree
    if with_things and (details := with_details(tree, picture)):
        tree = details.tree
        result = replace(result, hints=details.hints(), is_thing=details.scores > DEFAULT_SCALE)
    tree.rgb = picture.rgb
    return replace(result, labels=tree.pieces, tree=tree)
