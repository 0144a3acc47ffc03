"""Split a tree's finest pieces further, along the picture's own edges.

Pixels join across their gentlest steps first. The joins that unite the largest two areas are then
undone (a watershed hierarchy by area), which gives nested cuts into regions of like size.
"""

import numpy as np
from PIL import Image, ImageFilter

from fcr_cli.core.errors import FcrError
from fcr_cli.core.limits import memory_for
from fcr_cli.kernels.jit import kernel, plain
from fcr_cli.kernels.regions import connected_regions
from fcr_cli.kernels.sets import find

_BYTES_PER_PIXEL = 48
_BLURRED_WEIGHT = 6  # a blurred step withstands noise, and the sharp one places the edge
_STEEPEST = 1000  # steeper steps count as equal, so that a height fits in 16 bits
_GRID_RANKS = 64
_NEVER = 2**16 - 1


def subdivided(pieces: np.ndarray, rgb: np.ndarray | None, wanted: int) -> np.ndarray:
    """Exactly `wanted` connected regions, each within a piece. No picture counts as a flat one."""
    if wanted > (pixels := np.count_nonzero(pieces)):
        raise FcrError(f"{pixels} visible pixels cannot hold {wanted} regions; ask for fewer")
    with memory_for(_BYTES_PER_PIXEL * pieces.size, "ask for fewer regions, or shrink the image"):
        heights = _heights(pieces, rgb).reshape(-1)
        steps = np.argsort(heights, kind="stable")[: np.count_nonzero(heights != _NEVER)]
        areas = _joined(steps, pieces.shape)[1]
        # Of equal areas, the steepest steps are undone first.
        undone = wanted - int(pieces.max())
        least = np.partition(areas, -undone)[-undone]
        large = np.flatnonzero(areas >= least)
        areas[large[np.argsort(areas[large], kind="stable")[-undone:]]] = 0
        is_taken = np.zeros(len(heights), bool)
        is_taken[steps] = areas > 0
        del steps, areas
        roots = _joined(np.flatnonzero(is_taken), pieces.shape)[0]
        return connected_regions((roots + 1) * (pieces > 0))[0]


def _heights(pieces: np.ndarray, rgb: np.ndarray | None) -> np.ndarray:
    """(H, W, 2): of the steps to the right and down. Equal steps are ranked as a grid."""
    planes = []
    if rgb is not None:
        shown = Image.fromarray(rgb * (pieces > 0)[..., None])
        blurred = shown.filter(ImageFilter.BoxBlur(1))
        for weight, picture in ((1, shown), (_BLURRED_WEIGHT, blurred)):
            planes += [(weight, np.asarray(each)) for each in picture.split()]
    heights = np.full((*pieces.shape, 2), _NEVER, np.uint16)
    for down, right in ((0, 1), (1, 0)):
        here = np.s_[: pieces.shape[0] - down, : pieces.shape[1] - right]
        there = np.s_[down:, right:]
        change = np.zeros(pieces[here].shape, np.uint16)
        for weight, plane in planes:
            first, second = plane[here], plane[there]
            change += np.uint16(weight) * (np.maximum(first, second) - np.minimum(first, second))
        lines = np.arange(1, pieces.shape[right])
        ranks = (2 * np.log2(lines & -lines) + down).astype(np.uint16)
        change = change.clip(max=_STEEPEST) * _GRID_RANKS + (ranks[:, None] if down else ranks)
        is_inside = (pieces[here] == pieces[there]) & (pieces[here] > 0)
        heights[..., down][here] = np.where(is_inside, change, _NEVER)
    return heights


def _joined(steps: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's root after the steps; and the smaller area that each step joined, or 0."""
    roots, areas = np.arange(np.prod(shape), dtype=np.int32), np.zeros(len(steps), np.int32)
    _join(plain(steps, np.int64), shape[1], roots, np.ones_like(roots), areas)
    return roots.reshape(shape), areas


@kernel
def _join(
    steps: np.ndarray, width: int, parents: np.ndarray, sizes: np.ndarray, areas: np.ndarray
) -> None:
    for i in range(len(steps)):
        pixel = steps[i] >> 1
        first, second = find(parents, pixel), find(parents, pixel + (width if steps[i] & 1 else 1))
        if first != second:
            if sizes[first] < sizes[second]:
                first, second = second, first
            parents[second], areas[i] = first, sizes[second]
            sizes[first] += sizes[second]
    for pixel in range(len(parents)):
        parents[pixel] = find(parents, pixel)
