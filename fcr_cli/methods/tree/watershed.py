"""Cut an image into small pieces along the ridges of an edge map."""

import numpy as np

from fcr_cli.kernels.jit import helper, kernel, plain
from fcr_cli.kernels.regions import connected_regions
from fcr_cli.kernels.sets import find

_LEVELS = 2048
_LEVELS_PER_ODDS = 24  # the edge map is in log odds
_RINGING = 4  # pixels from a drawn edge to the flat area, after resampling
_LEAST_RAMP = 16  # summed over the channels


def flat_pixels(image: np.ndarray) -> np.ndarray:
    """Pixels whose 3x3 neighbourhood is all one colour."""
    flat = np.empty(image.shape[:2], bool)
    _mark_flat(plain(image, np.uint8), np.empty(flat.shape, np.int32), flat)
    return flat


@kernel
def _mark_flat(image: np.ndarray, packed: np.ndarray, flat: np.ndarray) -> None:
    height, width = flat.shape
    for y in range(height):
        for x in range(width):
            packed[y, x] = image[y, x, 0] << 16 | image[y, x, 1] << 8 | image[y, x, 2]
    for y in range(height):
        above, row, below = packed[max(y - 1, 0)], packed[y], packed[min(y + 1, height - 1)]
        for x in range(width):
            differs = 0
            for at in (np.uint64(max(x - 1, 0)), np.uint64(x), np.uint64(min(x + 1, width - 1))):
                differs |= (above[at] ^ row[x]) | (row[at] ^ row[x]) | (below[at] ^ row[x])
            flat[y, x] = differs == 0


def watershed(
    odds: np.ndarray,
    image: np.ndarray,
    flat: np.ndarray,
    visible: np.ndarray,
    min_size: int,
    colour_weight: float,
) -> tuple[np.ndarray, int]:
    """Connected pieces from 1, and their count.

    Steps between neighbouring pixels are taken from the lowest up, and join two pieces if
    either is under `min_size`. A step's height is the edge map plus the log of the change of
    colour, which puts the ridge's own pixels on the right side. Flat areas stay whole.
    Pixels that blend their neighbours' colours have no size, or each soft edge would be a piece.
    """
    changes = np.rint(colour_weight * _LEVELS_PER_ODDS * np.log2(1 + np.arange(766) / 2))
    parents = np.arange(odds.size, dtype=np.int32)
    levels = np.full(2 * odds.size, _LEVELS, np.uint16)  # a step that is never taken is last
    colours, sizes = plain(image, np.uint8).reshape(-1, 3), np.ones(odds.size, np.int32)
    for step in (1, odds.shape[1]):
        zero_ramps(colours, flat.reshape(-1), step, sizes)
    _measure_steps(
        plain(odds, np.float32),
        colours,
        flat.reshape(-1),
        plain(visible, bool).reshape(-1),
        changes.astype(np.int64),
        levels,
    )
    order, ends = np.empty(len(levels), np.int32), np.zeros(_LEVELS + 1, np.int64)
    _sort_steps(levels, ends, order)
    _flood(order[: ends[-2]], ends[0], odds.shape[1], min_size, sizes, parents)
    return connected_regions((parents.reshape(odds.shape) + 1) * visible)


@helper
def _change(colours: np.ndarray, here: int, there: int) -> int:
    change = 0
    for c in range(3):
        change += abs(np.int64(colours[here, c]) - np.int64(colours[there, c]))
    return change


def zero_ramps(colours: np.ndarray, flat: np.ndarray, step: int, sizes: np.ndarray) -> None:
    """All are flat arrays, in which neighbours are `step` apart."""
    around, near_flat = np.pad(flat, _RINGING * step, "edge"), np.zeros_like(flat)
    for away in range(2 * _RINGING + 1):
        near_flat |= around[away * step :][: len(flat)]
    planes = plain(colours.T, np.int16)
    first, across = (
        np.abs(planes[:, n:] - planes[:, :-n]).sum(0, np.int16) for n in (step, 2 * step)
    )
    least, most = (pick(first[step:], first[:-step]) for pick in (np.minimum, np.maximum))
    between = (10 * least > across) & (most < across) & (across >= _LEAST_RAMP)
    sizes[step:-step] *= ~(between | (near_flat[step:-step] & (least > 0) & (across > 0)))


@kernel
def _measure_steps(
    odds: np.ndarray,
    colours: np.ndarray,
    flat: np.ndarray,
    visible: np.ndarray,
    changes: np.ndarray,
    levels: np.ndarray,
) -> None:
    """Step 2p goes right from pixel p, and 2p + 1 goes down."""
    height, width = odds.shape
    for y in range(height):
        for down in range(min(2, height - y)):
            row, beside = odds[y], odds[y + down, 1 - down :]
            for x in range(len(beside)):
                here, there = np.uint64(y * width + x), np.uint64((y + down) * width + x + 1 - down)
                if not (visible[here] and visible[there]):
                    continue
                change = _change(colours, here, there)
                level = int((row[x] + beside[x] + 32) * _LEVELS_PER_ODDS / 2) + changes[change]
                level = 0 if flat[here] or flat[there] else min(max(level, 1), _LEVELS - 1)
                levels[2 * (y * width + x) + down] = level


@kernel
def _sort_steps(levels: np.ndarray, ends: np.ndarray, order: np.ndarray) -> None:
    """A counting sort."""
    for step in range(len(levels)):
        ends[levels[step]] += 1
    start = 0
    for level in range(len(ends)):
        start, ends[level] = start + ends[level], start
    for step in range(len(levels) - 1, -1, -1):
        order[ends[levels[step]]] = step
        ends[levels[step]] += 1


@kernel
def _flood(
    order: np.ndarray,
    flat_steps: int,
    width: int,
    min_size: int,
    sizes: np.ndarray,
    parents: np.ndarray,
) -> None:
    for i in range(len(order)):
        step = order[i]
        first = find(parents, step >> 1)
        second = find(parents, (step >> 1) + (width if step & 1 else 1))
        if sizes[first] < sizes[second]:
            first, second = second, first
        if first != second and (i < flat_steps or sizes[second] < min_size):
            parents[second] = first
            sizes[first] += sizes[second]
    for pixel in range(len(parents)):
        parents[pixel] = find(parents, pixel)
