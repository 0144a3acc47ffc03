"""A small network's maps in fixed point, and the steps that resize them.

Maps are int16 (H + 2, W + 2, channels) with a rim of zeros, and `ONE` stands for 1.
"""

import numpy as np

from fcr_cli.kernels.jit import kernel, plain
from fcr_cli.kernels.simd import LANES, larger, load, smaller, store

ONE = 128


def rimmed(height: int, width: int, channels: int) -> np.ndarray:
    return np.zeros((height + 2, width + 2, channels), np.int16)


def as_map(values: np.ndarray) -> np.ndarray:
    result = rimmed(*values.shape)
    result[1:-1, 1:-1] = np.rint(values * ONE).clip(-(2**15), 2**15 - 1)
    return result


def as_floats(source: np.ndarray) -> np.ndarray:
    return source[1:-1, 1:-1] * np.float32(1 / ONE)


def opponent_blocks(image: np.ndarray) -> np.ndarray:
    """A map with the lightness and two colour differences of each 2x2 block of pixels."""
    blocks = rimmed(-(-image.shape[0] // 2), -(-image.shape[1] // 2), 12)
    _opponent_blocks(plain(image, np.uint8), blocks)
    return blocks


@kernel
def _opponent_blocks(image: np.ndarray, blocks: np.ndarray) -> None:
    for y in range(2 * (len(blocks) - 2)):
        row, out = image[min(y, len(image) - 1)], blocks[y // 2 + 1]
        for x in range(2 * (blocks.shape[1] - 2)):
            at, first = np.uint64(min(x, len(row) - 1)), 6 * (y & 1) + 3 * (x & 1)
            red, green, blue = np.int64(row[at, 0]), np.int64(row[at, 1]), np.int64(row[at, 2])
            out[x // 2 + 1, first] = (red + 2 * green + blue - 512) * ONE // 256
            out[x // 2 + 1, first + 1] = (red - green) * (ONE // 32)
            out[x // 2 + 1, first + 2] = (2 * blue - red - green) * (ONE // 64)


def unblocked(blocks: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """(planes, H, W) floats, from a map in which each plane has four channels for a 2x2 block."""
    planes = np.empty(shape, np.float32)
    _unblock(blocks, planes)
    return planes


@kernel
def _unblock(blocks: np.ndarray, planes: np.ndarray) -> None:
    for plane in range(len(planes)):
        for y in range(planes.shape[1]):
            row, first = blocks[y // 2 + 1], 4 * plane + 2 * (y & 1)
            for x in range(planes.shape[2]):
                planes[plane, y, x] = row[
                    np.uint64(x // 2 + 1), np.uint64(first + (x & 1))
                ] / np.float32(ONE)


def pooled(source: np.ndarray) -> np.ndarray:
    """The maximum of each 2x2 block of a rectified map. An odd last line is a block too."""
    result = rimmed((len(source) - 1) // 2, (source.shape[1] - 1) // 2, source.shape[2])
    _pool(source, result)
    return result


@kernel
def _pool(source: np.ndarray, result: np.ndarray) -> None:
    height, width, channels = result.shape
    line = source.shape[1] * channels
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            for group in range(0, channels, LANES):
                at = (2 * y - 1) * line + (2 * x - 1) * channels + group
                upper = larger(load(source, at), load(source, at + channels))
                lower = larger(load(source, at + line), load(source, at + line + channels))
                store(result, (y * width + x) * channels + group, larger(upper, lower))


def add_doubled(target: np.ndarray, coarse: np.ndarray) -> np.ndarray:
    """Add `coarse`, at twice its size, to `target` in place."""
    _add_doubled(target, coarse)
    return target


@kernel
def _add_doubled(target: np.ndarray, coarse: np.ndarray) -> None:
    height, width, channels = target.shape
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            under = ((y + 1) // 2 * coarse.shape[1] + (x + 1) // 2) * channels
            for group in range(0, channels, LANES):
                at = (y * width + x) * channels + group
                store(
                    target, at, smaller(load(target, at) + load(coarse, under + group), 2**15 - 1)
                )


def stretched(values: np.ndarray, shape: tuple[int, ...], spans: tuple[float, ...]) -> np.ndarray:
    """Floats at another size, bilinearly. They cover `spans` of the new rows and columns."""
    for size, span in zip(shape, spans):
        places = ((np.arange(size) + 0.5) * len(values) / span - 0.5).clip(0, len(values) - 1)
        before = places.astype(int)
        share = (places - before).astype(np.float32)[:, None, None]
        after = np.minimum(before + 1, len(values) - 1)
        values = (values[before] * (1 - share) + values[after] * share).swapaxes(0, 1)
    return values
