"""Matrix products in bytes: four times as fast as floats, and the same on every processor.

A row is cut into blocks of 64 values, stored as 16 words of four bytes. Products add up in 16 bits
over half a block. The rows are scaled so that this cannot overflow: a dot product is at most the
product of the two lengths.
"""

from typing import Any, NamedTuple

import numpy as np

from fcr_cli.kernels.fours import FOUR, four_from
from fcr_cli.kernels.jit import helper, kernel, plain
from fcr_cli.kernels.simd import (
    LANES,
    add_halves,
    bits,
    byte_products,
    larger,
    largest,
    load,
    pair_products,
    splat,
    store,
    to_floats,
    total,
)

f32 = np.float32
BLOCK = 4 * LANES
# The largest value, and the greatest length of half a block before rounding adds up to 2.9.
_ROW_LIMITS, _COLUMN_LIMITS = (127.0, 212.0), (64.0, 149.0)
_ROUNDER = 1.5 * 2**23  # adding it leaves the nearest integer in a float's low bits
_TILE = 32  # rows whose results are written together, which spares the cache
_SHIFT = 128  # makes the rows' bytes unsigned
_ONES = 0x00010001  # in both halves of a word
_PANEL = (LANES + 1) * LANES  # words for a block of 16 columns; the first 16 undo the shift


class Scaled(NamedTuple):
    """Row i stands for its bytes times `scales[i]`."""

    words: np.ndarray  # int32
    scales: np.ndarray


def quantised(matrix: np.ndarray) -> Scaled:
    """Rows of whole blocks, as the first argument of `product`."""
    return _in_bytes(matrix, _ROW_LIMITS, _SHIFT)


def packed(matrix: np.ndarray) -> Scaled:
    """A multiple of 16 rows of whole blocks, as the second argument of `product`."""
    words, scales = _in_bytes(matrix, _COLUMN_LIMITS, 0)
    shape = (len(matrix) // LANES, matrix.shape[1] // BLOCK)
    panels = np.empty((*shape, LANES + 1, LANES), np.int32)
    panels[:, :, 1:] = words.reshape(shape[0], LANES, shape[1], LANES).transpose(0, 2, 3, 1)
    _undo_shift(panels)
    return Scaled(panels, scales)


def product(first: Scaled, second: Scaled, bias: np.ndarray | None = None) -> np.ndarray:
    """`first @ second.T + bias`."""
    result = np.empty((len(first.scales), len(second.scales)), f32)
    bias = np.zeros_like(second.scales) if bias is None else bias
    _multiply(*first, *second, bias, result)
    return result


def _in_bytes(matrix: np.ndarray, limits: tuple[float, float], shift: int) -> Scaled:
    result = Scaled(np.empty(matrix.size // 4, np.int32), np.empty(len(matrix), f32))
    _quantise(plain(matrix, f32), *limits, shift, *result)
    return result


@helper
def rounded(vector: Any) -> Any:
    """Integers whose low bits are the nearest to each lane."""
    return bits(vector + _ROUNDER)


@helper
def _mixed(matrix: np.ndarray, at: int) -> tuple:
    """A block times a Hadamard matrix. That halves a lone peak, and quadruples dot products."""
    a, b = load(matrix, at), load(matrix, at + LANES)
    c, d = load(matrix, at + 2 * LANES), load(matrix, at + 3 * LANES)
    a, b, c, d = a + b, a - b, c + d, c - d
    return a + c, b + d, a - c, b - d


@kernel
def _quantise(
    matrix: np.ndarray,
    top: float,
    longest: float,
    shift: int,
    words: np.ndarray,
    scales: np.ndarray,
) -> None:
    length = matrix.shape[1]
    for row in range(len(matrix)):
        peaks, squares = splat(1e-30), f32(0)
        for at in range(row * length, (row + 1) * length, BLOCK):
            a, b, c, d = _mixed(matrix, at)
            a, b, c, d = a * a, b * b, c * c, d * d
            peaks = larger(peaks, larger(larger(a, b), larger(c, d)))
            squares = max(squares, total(a + b), total(c + d))
        step = max(np.sqrt(largest(peaks)) / top, np.sqrt(squares) / longest)
        scales[row], gain = step / 2, 1 / step
        for at in range(row * length, (row + 1) * length, BLOCK):
            word, parts = splat(0), _mixed(matrix, at)
            for i in range(4):
                word |= (rounded(parts[i] * gain) + shift & 255) << 8 * i
            store(words, at // 4, word)


@kernel
def _undo_shift(panels: np.ndarray) -> None:
    for first in range(0, panels.size, _PANEL):
        sums = splat(0)
        for at in range(first + LANES, first + _PANEL, LANES):
            sums = add_halves(sums, byte_products(load(panels, at), _SHIFT * 0x01010101))
        store(panels, first, add_halves(splat(-1) - sums, _ONES))


@helper
def _add_block(sums: tuple, words: np.ndarray, starts: tuple, panels: np.ndarray, at: int) -> tuple:
    """Add a block from each of four `starts`, times the panel `at`."""
    a = b = c = d = load(panels, at)
    for j in range(LANES):
        weights = load(panels, at + (j + 1) * LANES)
        a = add_halves(a, byte_products(weights, words[np.uint64(starts[0] + j)]))
        b = add_halves(b, byte_products(weights, words[np.uint64(starts[1] + j)]))
        c = add_halves(c, byte_products(weights, words[np.uint64(starts[2] + j)]))
        d = add_halves(d, byte_products(weights, words[np.uint64(starts[3] + j)]))
    return (
        sums[0] + pair_products(a, _ONES),
        sums[1] + pair_products(b, _ONES),
        sums[2] + pair_products(c, _ONES),
        sums[3] + pair_products(d, _ONES),
    )


@kernel
def _multiply(
    words: np.ndarray,
    row_scales: np.ndarray,
    panels: np.ndarray,
    column_scales: np.ndarray,
    bias: np.ndarray,
    result: np.ndarray,
) -> None:
    (height, width), length, zero = result.shape, panels.shape[1] * LANES, splat(0)
    for tile in range(0, height, _TILE):
        for column in range(0, width, LANES):
            scales, shift = load(column_scales, column), load(bias, column)
            for first in range(tile, min(tile + _TILE, height), FOUR):
                a, b, c, d = rows = four_from(first, height - 1)
                sums, at = (zero, zero, zero, zero), column * length * (LANES + 1) // LANES
                for k in range(0, length, LANES):
                    starts = a * length + k, b * length + k, c * length + k, d * length + k
                    sums, at = _add_block(sums, words, starts, panels, at), at + _PANEL
                for i in range(FOUR):
                    value = to_floats(sums[i]) * scales * row_scales[rows[i]] + shift
                    store(result, rows[i] * width + column, value)
