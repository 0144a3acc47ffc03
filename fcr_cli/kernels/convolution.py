"""The layers of a small convolutional network.

Maps are float32 (H + 2, W + 2, channels), with a rim of zeros, and at least 4 pixels wide.
Every layer puts out a multiple of 16 channels.
"""

import numpy as np

from fcr_cli.kernels.jit import kernel, plain
from fcr_cli.kernels.simd import LANES, larger, load, store


def rimmed(height: int, width: int, channels: int) -> np.ndarray:
    return np.zeros((height + 2, width + 2, channels), np.float32)


def opponent_blocks(image: np.ndarray, height: int, width: int) -> np.ndarray:
    """A rimmed map with the lightness and two colour differences of each 2x2 block of pixels.

    The image's last row and column are repeated to fill `height` by `width` blocks.
    """
    blocks = rimmed(height, width, 12)
    _opponent_blocks(plain(image, np.uint8), blocks)
    return blocks


@kernel
def _opponent_blocks(image: np.ndarray, blocks: np.ndarray) -> None:
    for y in range(2 * (len(blocks) - 2)):
        row, out = image[min(y, len(image) - 1)], blocks[y // 2 + 1]
        for x in range(2 * (blocks.shape[1] - 2)):
            at, first = min(x, len(row) - 1), 6 * (y & 1) + 3 * (x & 1)
            red, green, blue = np.int64(row[at, 0]), np.int64(row[at, 1]), np.int64(row[at, 2])
            out[x // 2 + 1, first] = (red + 2 * green + blue - 512) / 256
            out[x // 2 + 1, first + 1] = (red - green) / 32
            out[x // 2 + 1, first + 2] = (2 * blue - red - green) / 64


def convolved(source: np.ndarray, taps: np.ndarray, bias: np.ndarray, floor: float) -> np.ndarray:
    """`taps` is (side, side, inputs, outputs). Results under `floor` are raised to it."""
    result = np.zeros((*source.shape[:2], len(bias)), np.float32)
    _convolve(source.reshape(-1), taps, bias, floor, result)
    return result


@kernel
def _convolve(
    source: np.ndarray, taps: np.ndarray, bias: np.ndarray, floor: float, result: np.ndarray
) -> None:
    side, _, inputs, outputs = taps.shape
    height, width, _ = result.shape
    step = np.uint64(inputs)
    for y in range(1, height - 1):
        for start in range(1, width - 1, 4):  # four pixels share each load of the taps
            x = min(start, width - 5)
            for group in range(0, outputs, LANES):
                a = b = c = d = load(bias, group)
                for row in range(side):
                    first = ((y + row - side // 2) * width + x - side // 2) * inputs
                    for j in range(side * inputs):
                        tap = load(taps, (row * side * inputs + j) * outputs + group)
                        at = np.uint64(first + j)
                        a += tap * source[at]
                        b += tap * source[at + step]
                        c += tap * source[at + step + step]
                        d += tap * source[at + step + step + step]
                out = (y * width + x) * outputs + group
                store(result, out, larger(a, floor))
                store(result, out + outputs, larger(b, floor))
                store(result, out + 2 * outputs, larger(c, floor))
                store(result, out + 3 * outputs, larger(d, floor))


def pooled(source: np.ndarray) -> np.ndarray:
    """The maximum of each 2x2 block."""
    result = rimmed(len(source) // 2 - 1, source.shape[1] // 2 - 1, source.shape[2])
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
                store(target, at, load(target, at) + load(coarse, under + group))
