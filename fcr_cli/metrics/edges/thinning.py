"""Thinning to one pixel, as MATLAB's `bwmorph(..., 'thin', Inf)` does (Guo and Hall, 1989)."""

from functools import cache

import numpy as np

from fcr_cli.kernels.jit import kernel


def thinned(marked: np.ndarray) -> np.ndarray:
    """The flat indices of the pixels that are left, in order."""
    padded = np.zeros((len(marked) + 2, marked.shape[1] + 2), np.uint8)
    padded[1:-1, 1:-1] = marked
    pitch = padded.shape[1]
    # Anticlockwise from the east.
    ring = np.array([1, 1 - pitch, -pitch, -1 - pitch, -1, pitch - 1, pitch, pitch + 1])
    points = np.flatnonzero(padded.view(bool))
    count = _thin(padded.reshape(-1), points, np.empty_like(points), ring, _removable())
    return points[:count] - 2 * (points[:count] // pitch) - (pitch - 1)


@cache
def _removable() -> np.ndarray:
    """For each of the two half-steps, the rings of neighbours that let the centre go."""
    x = (np.arange(256) >> np.arange(8)[:, None] & 1).astype(bool)
    side, corner, next_side = x[::2], x[1::2], np.roll(x[::2], -1, axis=0)
    one_crossing = (~side & (corner | next_side)).sum(0) == 1
    neighbours = np.minimum((side | corner).sum(0), (corner | next_side).sum(0))
    spare = one_crossing & (neighbours >= 2) & (neighbours <= 3)
    return spare & ~np.array([(x[1] | x[2] | ~x[7]) & x[0], (x[5] | x[6] | ~x[3]) & x[4]])


@kernel
def _thin(
    image: np.ndarray, points: np.ndarray, gone: np.ndarray, ring: np.ndarray, removable: np.ndarray
) -> int:
    count, before = len(points), -1
    while count != before:
        before = count
        for half in range(2):
            kept = removed = 0
            for i in range(count):
                code = 0
                for bit in range(8):
                    code |= np.int64(image[points[i] + ring[bit]]) << bit
                if removable[half, code]:
                    gone[removed] = points[i]
                    removed += 1
                else:
                    points[kept] = points[i]
                    kept += 1
            for i in range(removed):
                image[gone[i]] = 0
            count = kept
    return count
