"""Soft edge maps: whether one can be scored as it is, and the thinning that papers apply."""

import numpy as np

from fcr_cli.core.errors import FcrError
from fcr_cli.core.label_arrays import solid_share

_MARGIN, _FADE = 1.01, 5  # as in Dollár's code
_STRONG, _THICK = 0.25, 0.2  # a share of the top edge; thinned edges are seldom this solid


def ready_to_score(edges: np.ndarray, nms: bool | None) -> np.ndarray:
    """`nms` is None if the user has not said whether to thin."""
    if np.median(edges[::3, ::3]) > 0.5:
        raise FcrError(
            "would be mostly edges; --invert is needed for dark edges on white, and only for those"
        )
    if nms:
        return suppressed(edges)
    if nms is None and solid_share(edges > _STRONG * edges.max()) > _THICK:
        raise FcrError(
            "its edges are thick, as a network's raw output is; thin them as papers do with "
            "--nms, or score them as they are with --no-nms"
        )
    return edges


def suppressed(edges: np.ndarray) -> np.ndarray:
    """Dollár's non-maximum suppression, rounded to 8 bits as the files that papers score are."""
    from scipy import ndimage

    if min(edges.shape) < 2:
        return edges
    edges = _blurred(edges, 1)
    down, across = np.gradient(_blurred(edges, 4))
    yy, xy = np.gradient(down)
    with np.errstate(divide="ignore", invalid="ignore"):
        slope = yy * np.sign(-xy) / (np.gradient(across, axis=1) + 1e-5)
    angle = np.arctan(np.nan_to_num(slope))
    places, step = np.indices(edges.shape), np.array([np.sin(angle), np.cos(angle)])
    sides = [
        ndimage.map_coordinates(edges, places + way * step, order=1, mode="nearest")
        for way in (-1, 1)
    ]
    ridges = edges * (edges * _MARGIN >= np.maximum(*sides))
    fade = min(_FADE, min(edges.shape) // 2)
    rows, columns = (
        np.minimum(np.minimum(np.arange(n), np.arange(n)[::-1]) / fade, 1) for n in edges.shape
    )
    return np.rint(ridges * rows[:, None] * columns * 255) / 255


def _blurred(values: np.ndarray, radius: int) -> np.ndarray:
    from scipy import ndimage

    triangle = (radius + 1 - np.abs(np.arange(-radius, radius + 1))) / (radius + 1) ** 2
    return ndimage.convolve1d(ndimage.convolve1d(values, triangle, 0), triangle, 1)
