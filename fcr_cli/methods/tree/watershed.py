"""Cut an image into small pieces along the ridges of an edge map."""

import numpy as np

from fcr_cli.kernels.jit import kernel, plain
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
    heights = np.rint(colour_weight * _LEVELS_PER_ODDS * np.log2(1 + np.arange(766) / 2))
    heights = heights.astype(np.int32)
    parents, sizes = np.arange(odds.size, dtype=np.uint32), np.ones(odds.size, np.int32)
    levels = np.full((*odds.shape, 2), _LEVELS, np.uint16)  # a step that is never taken is last
    planes = plain(np.moveaxis(image, 2, 0), np.int16).reshape(3, -1)
    maps = plain(odds, np.float32), flat, plain(visible, bool)
    for down, step in enumerate((1, odds.shape[1])):
        changes = colour_changes(planes, step)
        across = colour_changes(planes, 2 * step)
        sizes[step:-step] *= ~on_ramps(changes, across, flat.ravel(), step)
        _measure_steps(*maps, changes, heights, down, levels)
    levels = levels.reshape(-1)
    order, ends = np.empty(len(levels), np.uint32), np.zeros(_LEVELS + 1, np.int64)
    _sort_steps(levels, ends, order)
    _flood(order[: ends[-2]], ends[0], odds.shape[1], min_size, sizes, parents)
    return connected_regions((parents.view(np.int32).reshape(odds.shape) + 1) * visible)


def colour_changes(planes: np.ndarray, step: int) -> np.ndarray:
    """The change of colour from each pixel to the one `step` further on."""
    red, green, blue = (np.abs(each[step:] - each[:-step]) for each in planes)
    return red + green + blue


def on_ramps(changes: np.ndarray, across: np.ndarray, flat: np.ndarray, step: int) -> np.ndarray:
    """Whether each pixel that has a neighbour `step` away on both sides blends their colours."""
    least, most = (pick(changes[step:], changes[:-step]) for pick in (np.minimum, np.maximum))
    between = (10 * least > across) & (most < across) & (across >= _LEAST_RAMP)
    near_flat = flat.copy()
    for away in range(step, (_RINGING + 1) * step, step):
        near_flat[away:] |= flat[:-away]
        near_flat[:-away] |= flat[away:]
    return between | (near_flat[step:-step] & (least > 0) & (across > 0))


@kernel
def _measure_steps(
    odds: np.ndarray,
    flat: np.ndarray,
    visible: np.ndarray,
    changes: np.ndarray,
    heights: np.ndarray,
    down: int,
    levels: np.ndarray,
) -> None:
    """The steps from each pixel to the right, or `down`. `heights` is by change of colour."""
    for y in range(len(odds) - down):
        row = changes[y * odds.shape[1] :]
        for x in range(odds.shape[1] - 1 + down):
            v, u = np.uint64(y + down), np.uint64(x + 1 - down)
            both = odds[y, x] + odds[v, u] + np.float32(32)
            level = np.int32(both * np.float32(_LEVELS_PER_ODDS / 2)) + heights[np.uint16(row[x])]
            level = 0 if flat[y, x] | flat[v, u] else min(max(level, 1), _LEVELS - 1)
            levels[y, x, np.uint64(down)] = level if visible[y, x] & visible[v, u] else _LEVELS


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
        first = find(parents, np.uint32(step >> 1))
        second = find(parents, np.uint32((step >> 1) + (width if step & 1 else 1)))
        if sizes[first] < sizes[second]:
            first, second = second, first
        if first != second and (i < flat_steps or sizes[second] < min_size):
            parents[second] = first
            sizes[first] += sizes[second]
    for pixel in range(len(parents)):
        parents[pixel] = find(parents, np.uint32(pixel))
