"""Halve an image, and bring labels back up so that their borders follow its edges."""

import numpy as np

from fcr_cli.kernels.jit import helper, kernel, plain
from fcr_cli.kernels.simd import LANES, equal, failures, highest_bit, load, lowest_bit

_REACH = 2  # a pixel is judged by its 5x5 neighbourhood
_COLOUR_VOTES = 12  # a clear match of colour counts as this many neighbours
_NOISE = 200  # squared colour differences below this count for little


def halved(image: np.ndarray, visible: np.ndarray | None) -> tuple[np.ndarray, np.ndarray | None]:
    """The mean of each 2x2 block's visible pixels; a block with any of them is visible."""
    shape = (-(-image.shape[0] // 2), -(-image.shape[1] // 2))
    half = np.empty((*shape, 3), np.uint8)
    if visible is None:
        _halve(plain(image, np.uint8).reshape(len(image), -1), half.reshape(len(half), -1))
        return half, None
    shown = np.empty(shape, bool)
    _halve_visible(plain(image, np.uint8), plain(visible, bool), half, shown)
    return half, shown


@kernel
def _halve(image: np.ndarray, half: np.ndarray) -> None:
    for y in range(len(half)):
        upper, lower, out = image[2 * y], image[min(2 * y + 1, len(image) - 1)], half[y]
        for x in range(len(upper) // 6):
            for c in range(3):
                at = 6 * x + c
                out[3 * x + c] = (upper[at] + upper[at + 3] + lower[at] + lower[at + 3] + 2) >> 2
        for c in range(len(upper) % 6):
            out[c - 3] = (upper[c - 3] + lower[c - 3] + 1) >> 1


@kernel
def _halve_visible(
    image: np.ndarray, visible: np.ndarray, half: np.ndarray, shown: np.ndarray
) -> None:
    for y in range(len(half)):
        for x in range(half.shape[1]):
            count = red = green = blue = 0
            for v in range(2 * y, min(2 * y + 2, len(image))):
                for u in range(2 * x, min(2 * x + 2, image.shape[1])):
                    if visible[v, u]:
                        count, red = count + 1, red + image[v, u, 0]
                        green, blue = green + image[v, u, 1], blue + image[v, u, 2]
            shown[y, x], share = count > 0, 1 / max(count, 1)
            half[y, x, 0], half[y, x, 1] = int(red * share + 0.5), int(green * share + 0.5)
            half[y, x, 2] = int(blue * share + 0.5)


def doubled(labels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Undo `halved`'s change of size."""
    result = np.empty(shape[:2], np.int32)
    _double(plain(labels, np.int32), result)
    return result


@kernel
def _double(labels: np.ndarray, result: np.ndarray) -> None:
    for y in range(len(result)):
        source, row = labels[y >> 1], result[y]
        for x in range(len(row) // 2):
            row[2 * x] = row[2 * x + 1] = source[x]
        row[-1] = source[-1]


def snap_borders(labels: np.ndarray, image: np.ndarray, sweeps: int) -> None:
    """Move border pixels, in place, to the side that their colour and their neighbours favour.

    No region is split or lost, regions that touch go on touching, and label 0 stays as it is.
    """
    colours = plain(image, np.uint8).reshape(-1)
    for sweep in range(sweeps):
        _sweep(labels, colours, sweep % 2 == 1, np.empty(9, np.int32))


@helper
def _squared_gap(colours: np.ndarray, pixel: int, sums: int) -> float:
    """From a pixel's colour to the mean of `sums`: 16 bits each of count, red, green and blue."""
    share, gap = 1 / (sums >> 48), 0.0
    for c in range(3):
        difference = (sums >> 16 * c & 0xFFFF) * share - colours[3 * pixel + c]
        gap += difference * difference
    return gap


@helper
def _side_sums(
    labels: np.ndarray, colours: np.ndarray, first: int, rows: int, columns: int, sides: tuple
) -> tuple[int, int]:
    """The sums of each of two labels, in a box whose top left pixel has the flat index `first`."""
    own_sums = other_sums = 0
    for v in range(rows):
        start = first + v * labels.shape[1]
        for u in range(columns):
            at, label = np.uint64(3 * (start + u)), labels.flat[np.uint64(start + u)]
            packed = np.int64(colours[at]) | np.int64(colours[at + np.uint64(1)]) << 16
            packed |= np.int64(colours[at + np.uint64(2)]) << 32 | 1 << 48
            own_sums += packed if label == sides[0] else 0
            other_sums += packed if label == sides[1] else 0
    return own_sums, other_sums


@helper
def _gain(labels: np.ndarray, colours: np.ndarray, y: int, x: int, other: int) -> float:
    """Positive if the pixel belongs with `other`."""
    (height, width), top, left = labels.shape, max(y - _REACH, 0), max(x - _REACH, 0)
    rows, columns = min(y + _REACH + 1, height) - top, min(x + _REACH + 1, width) - left
    first, sides = top * width + left, (labels[y, x], other)
    if columns == 2 * _REACH + 1:  # a known length is unrolled
        own_sums, other_sums = _side_sums(labels, colours, first, rows, 2 * _REACH + 1, sides)
    else:
        own_sums, other_sums = _side_sums(labels, colours, first, rows, columns, sides)
    stay = _squared_gap(colours, y * width + x, own_sums)
    go = _squared_gap(colours, y * width + x, other_sums)
    votes = (other_sums >> 48) - (own_sums >> 48)
    return votes + _COLOUR_VOTES * (stay - go) / (stay + go + _NOISE)


@helper
def _can_leave(ring: np.ndarray, own: int, other: int) -> bool:
    """`ring` holds the eight neighbours in turn, from a side, and then the first again."""
    pieces = 0
    for side in range(0, 8, 2):
        pieces += ring[side] == own and not (ring[side + 1] == own and ring[side + 2] == own)
        third = ring[side]
        if third != own and third != other and third != 0:
            touches = False
            for i in range(8):
                low, high = min(ring[i], ring[i + 1]), max(ring[i], ring[i + 1])
                touches |= low == min(own, third) and high == max(own, third)
            if not touches:
                return False
    return pieces == 1


@helper
def _moved(labels: np.ndarray, colours: np.ndarray, y: int, x: int, ring: np.ndarray) -> bool:
    """Give the pixel to the neighbour that it gains most by, if any."""
    height, width = labels.shape
    own, best, winner, count = labels[y, x], 0.0, 0, 0
    tried = own
    for other in (
        labels[y, max(x - 1, 0)],
        labels[y, min(x + 1, width - 1)],
        labels[max(y - 1, 0), x],
        labels[min(y + 1, height - 1), x],
    ):
        ring[count], is_new = other, (other != own) & (other != tried) & (other != 0)
        count, tried = count + is_new, other if is_new else tried
    for i in range(count if own else 0):
        gain = _gain(labels, colours, y, x, ring[i])
        if gain > best:
            best, winner = gain, ring[i]
    if winner == 0:
        return False
    for i in range(9):
        v, u = y + (0, 1, 1, 1, 0, -1, -1, -1, 0)[i], x + (1, 1, 0, -1, -1, -1, 0, 1, 1)[i]
        ring[i] = labels[v, u] if 0 <= v < height and 0 <= u < width else 0
    if _can_leave(ring, own, winner):
        labels[y, x] = winner
    return labels[y, x] != own


@kernel
def _sweep(labels: np.ndarray, colours: np.ndarray, backwards: bool, ring: np.ndarray) -> None:
    height, width = labels.shape
    groups = -(-width // LANES)
    for row in range(height):
        y = height - 1 - row if backwards else row
        for group in range(groups):
            left = (groups - 1 - group if backwards else group) * LANES
            at, count = y * width + left, min(LANES, width - left)
            waiting = everyone = (1 << count) - 1
            if 0 < y < height - 1 and count == LANES:  # only those on a border
                here = load(labels, at)
                same = equal(here, load(labels, at - 1)) & equal(here, load(labels, at + 1))
                above, below = load(labels, at - width), load(labels, at + width)
                waiting = failures(same & equal(here, above) & equal(here, below))
            while waiting:
                i = highest_bit(waiting) if backwards else lowest_bit(waiting)
                waiting ^= 1 << i
                if _moved(labels, colours, y, left + i, ring):  # so the next one is on a border
                    waiting |= (1 << i >> 1 if backwards else 2 << i) & everyone
