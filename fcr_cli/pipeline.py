"""The library's segmenters: shrink, run the method, enlarge, renumber."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from fcr_cli.errors import FcrError, SettingError
from fcr_cli.kernels.regions import connected_regions
from fcr_cli.label_arrays import as_label_maps, size_text
from fcr_cli.limits import memory_for
from fcr_cli.methods import fcr
from fcr_cli.methods.hierarchy import Tree
from fcr_cli.methods.result import Segmentation
from fcr_cli.metrics.contingency import compact
from fcr_cli.pixels import Picture, as_picture
from fcr_cli.resample import Pyramid, filled
from fcr_cli.settings import (
    DEFAULT_METHOD,
    FUSION_SETTINGS,
    MERGING_SETTINGS,
    THREADS,
    FcrSettings,
    Settings,
    TreeSettings,
    make_settings,
)
from fcr_cli.sizes import fitted

_BYTES_PER_FULL_PIXEL = 24


def segment(
    image: Any,
    method: str = DEFAULT_METHOD,
    *,
    mask: Any = None,
    threads: int = 1,
    **settings: Any,
) -> np.ndarray:
    """Split an image into connected regions.

    Parameters
    ----------
    image : (H, W) or (H, W, 1 to 4) array, or a Pillow image
        Grey or RGB, with or without alpha, of any depth. Transparent and NaN pixels are left out.
    method : "fcr", "tree" or "deza"
    mask : (H, W) array, optional
        Pixels where it is 0 are left out.
    threads : int
        Has no effect on the result.
    **settings
        The command's flags, with underscores: `k1`, `kappa`, `regions`, `seed`, `work_size`...

    Returns
    -------
    (H, W) int32
        Regions from 1 in raster order, each one 4-connected piece; 0 where left out.

    References
    ----------
    M. Mignotte, "Segmentation by Fusion of Histogram-Based K-Means Clusters in Different Color
    Spaces", IEEE Transactions on Image Processing 17(5), 2008.
    """
    chosen = make_settings({"method": method, **settings})
    return run(as_picture(image, mask), chosen, THREADS.check("threads", threads)).labels


def segment_tree(
    image: Any,
    *,
    mask: Any = None,
    seed: int = 0,
    work_size: Any = Settings.work_size,
    threads: int = 1,
) -> Tree:
    """The whole hierarchy of method "tree", to cut any number of times. See `segment`."""
    chosen = TreeSettings(seed=seed, work_size=work_size)
    tree = run(as_picture(image, mask), chosen, THREADS.check("threads", threads)).tree
    assert tree is not None
    return tree


def run(picture: Picture, settings: Settings, threads: int = 1) -> Segmentation:
    """Labels and tree at the picture's size; the stages at the work size."""
    shape = picture.rgb.shape[:2]
    if picture.visible is not None and not picture.visible.any():
        nothing = np.zeros(shape, np.int32)
        tree = Tree(nothing, np.zeros((0, 2), np.int32), np.zeros(0, np.float32))
        result = Segmentation(nothing, tree=tree if isinstance(settings, TreeSettings) else None)
    else:
        result = _at_work_size(picture, settings, threads)
    if isinstance(settings, TreeSettings) and result.tree is not None:
        return replace(
            result, labels=result.tree.cut(regions=settings.regions, scale=settings.scale)
        )
    return result


def _at_work_size(picture: Picture, settings: Settings, threads: int) -> Segmentation:
    method = import_module(f"fcr_cli.methods.{settings.method}")
    pixels, work = picture.rgb.size // 3, np.prod(fitted(picture.rgb.shape, settings.work_size))
    needed = _BYTES_PER_FULL_PIXEL * pixels + method.bytes_per_pixel(settings, threads) * work
    remedy = "use a smaller --work-size" if needed > 48 * pixels else "shrink the image first"
    with memory_for(needed, remedy):
        pyramid = Pyramid(picture, settings.work_size)
        result = method.segment(*pyramid.work, settings, threads)
        if not pyramid.is_shrunk:
            return result
        labels = pyramid.enlarged(result.labels)
        if result.tree is not None:
            return replace(result, tree=result.tree.redrawn(labels))
        return replace(result, labels=connected_regions(labels)[0])


def fuse(maps: Sequence[np.ndarray], *, image: Any = None, **settings: Any) -> np.ndarray:
    """Fuse label maps by K-means on their local label histograms (the paper's section III).

    Parameters
    ----------
    maps : (H, W) arrays of whole numbers
        Every value is a label, 0 too. Pixels masked in any masked array are left out.
    image : array or Pillow image of the same size, optional
        If given, the fused regions are then merged by their colours.
    **settings
        `k2`, `window`, `distance`, `stride` and `seed`; with an image also `kappa`, `min_size`,
        `spaces`, `merge_bins` and `passes`.

    Returns
    -------
    (H, W) int32
        As for `segment`. The maps are fused at their own size.
    """
    chosen = fusion_settings(settings, merging=image is not None)
    given = as_label_maps(maps)
    picture = None if image is None else as_picture(image)
    shapes = [each.shape for each in given] + ([picture.rgb.shape[:2]] if picture else [])
    if len(set(shapes)) > 1:
        raise FcrError(f"the sizes must be equal, not {', '.join(map(size_text, shapes))}")
    shown = ~np.logical_or.reduce([np.ma.getmaskarray(each) for each in given])
    if picture and picture.visible is not None:
        shown &= picture.visible
    if not shown.any():
        return np.zeros(shown.shape, np.int32)
    visible = None if shown.all() else shown
    needed = shown.size * (fcr.bytes_per_pixel(chosen, 1) + 16 * len(given))
    with memory_for(needed, "shrink the maps first"):
        classes = fcr.fuse(
            [compact(filled(np.asarray(m), visible)) for m in given], visible, chosen
        )
        if picture is None:
            return connected_regions(classes)[0]
        return fcr.merge(classes, fcr.merging_codes(filled(picture.rgb, visible), chosen), chosen)


def fusion_settings(values: dict[str, Any], merging: bool) -> FcrSettings:
    for name in values:
        if name in MERGING_SETTINGS and not merging:
            raise SettingError(f"{name} is a setting of the merging step, which needs the image")
        if name not in (known := FUSION_SETTINGS + MERGING_SETTINGS):
            raise SettingError(f"unknown setting {name!r}; fusion has {', '.join(known)}")
    return FcrSettings(**values)
