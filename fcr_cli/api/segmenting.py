"""The library's segmenters, on arrays."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from fcr_cli.core.errors import SettingError
from fcr_cli.core.label_arrays import as_label_maps, check_one_size
from fcr_cli.core.pixels import as_picture
from fcr_cli.core.settings import AUTO, THREADS, one_of
from fcr_cli.files.hub import with_model
from fcr_cli.methods import pipeline
from fcr_cli.methods.hierarchy.tree import Tree
from fcr_cli.methods.registry import (
    DEFAULT_CUTTER,
    DEFAULT_HIERARCHY,
    DEFAULT_METHOD,
    HIERARCHIES,
    make_settings,
)
from fcr_cli.run.trees import selectable_tree
from fcr_cli.selection.selector import Selector


def segment(
    image: Any, method: str = DEFAULT_METHOD, *, mask: Any = None, threads: int = 1, **settings: Any
) -> np.ndarray:
    """Split an image into connected regions.

    Parameters
    ----------
    image : (H, W) or (H, W, channels) array, or a Pillow image
        Grey or RGB, with or without alpha, of any depth. Transparent and NaN pixels are left out.
        More than four channels are bands, and all are used.
    method : "fcr", "tree", "deep" or "deza"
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

    Examples
    --------
    >>> import fcr_cli, skimage.data
    >>> labels = fcr_cli.segment(skimage.data.astronaut(), "tree", regions=12)
    >>> labels.shape, int(labels.max())
    ((512, 512), 12)
    """
    chosen = make_settings({"method": method, **settings})
    picture, threads = as_picture(image, mask, chosen), THREADS.check("threads", threads)
    return pipeline.run(picture, with_model(chosen), threads).labels


def segment_tree(
    image: Any,
    method: str = DEFAULT_HIERARCHY,
    *,
    mask: Any = None,
    seed: int = 0,
    work_size: Any = AUTO,
    threads: int = 1,
    **settings: Any,
) -> Tree:
    """The whole hierarchy of regions, to cut or select from any number of times.

    Parameters
    ----------
    image, mask, threads
        As for `segment`.
    method : "tree" or "deep"
    seed : int
        Neither method draws random numbers, so it has no effect.
    work_size : int, "native" or "auto"
        The longest side to work at. "auto" is 320 for "tree" and 481 for "deep", with small things
        on plain ground added.
    **settings
        `bands`, `range`, `min_size`, and for "deep" `model`, as for `segment`.

    Examples
    --------
    >>> import fcr_cli, skimage.data
    >>> tree = fcr_cli.segment_tree(skimage.data.astronaut())
    >>> int(tree.cut(regions=8).max())
    8
    """
    if misplaced := settings.keys() & {"regions", "scale"}:
        raise SettingError(f"{misplaced.pop()} chooses a cut; give it to the tree's cut()")
    method = one_of(HIERARCHIES).check("method", method)
    chosen = make_settings({"method": method, "seed": seed, "work_size": work_size, **settings})
    picture, threads = as_picture(image, mask, chosen), THREADS.check("threads", threads)
    own = picture._replace(rgb=picture.rgb.copy())  # the caller may reuse its array
    return selectable_tree(own, chosen, threads)


def select(
    image: Any,
    inside: Iterable[Any] = (),
    outside: Iterable[Any] = (),
    box: Any = None,
    *,
    subject: bool = False,
    method: str = DEFAULT_CUTTER,
    threads: int = 1,
    **settings: Any,
) -> np.ndarray:
    """(H, W) bool: the mask that `fcr cut` takes. By default it is the picture's main subject.

    This is `Tree.select` without the cost of a tree. To correct a mask click by click, use a tree,
    which keeps what it has seen.

    Parameters
    ----------
    image, threads
        As for `segment`.
    inside, outside, box, subject
        As for `Tree.select`.
    method : "deep" or "tree"
    **settings
        `bands`, `range`, `work_size`, and for "deep" `model`, as for `segment_tree`.

    Examples
    --------
    >>> import fcr_cli, skimage.data
    >>> mask = fcr_cli.select(skimage.data.coffee(), method="tree")
    >>> bool(mask[150, 290]), bool(mask[10, 10])
    (True, False)
    """
    if misplaced := settings.keys() & {"regions", "scale", "min_size"}:
        raise SettingError(f"{misplaced.pop()} is a setting of regions, not of a selection")
    chosen = make_settings({"method": one_of(HIERARCHIES).check("method", method), **settings})
    picture, threads = as_picture(image, None, chosen), THREADS.check("threads", threads)
    return Selector(picture, with_model(chosen), threads).select(inside, outside, box, subject)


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

    Examples
    --------
    >>> import fcr_cli, numpy
    >>> halves = numpy.arange(40)[None].repeat(30, 0) // 20
    >>> int(fcr_cli.fuse([halves, 1 - halves], k2=2).max())
    2
    """
    from fcr_cli.methods.fcr.fusion import fused, fusion_settings

    chosen, given = fusion_settings(settings, merging=image is not None), as_label_maps(maps)
    picture = None if image is None else as_picture(image)
    shapes = {f"map {number}": each.shape for number, each in enumerate(given, 1)}
    check_one_size(shapes | ({"the image": picture.rgb.shape} if picture else {}))
    return fused(given, picture, chosen)
