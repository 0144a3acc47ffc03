"""Matrix products in 16-bit integers: twice as fast as floats, and exact on every processor."""

import math
from typing import Any, NamedTuple

import numpy as np

from fcr_cli.kernels.jit import helper, kernel, plain
from fcr_cli.kernels.simd import (
    LANES,
    bits,
    larger,
    largest,
    load,
    pair_products,
    splat,
    store,
    to_floats,
)

f32 = np.float32
ROWS = 4  # that share each load of the other matrix
_ROUNDER = 1.5 * 2**23  # adding it leaves the nearest integer in a float's low bits


class Scaled(NamedTuple):
    """Row i stands for its integers times `scales[i]`."""

    values: np.ndarray  # int16 (rows, length); or the same rows as `panels`
    scales: np.ndarray


def quantised(matrix: np.ndarray) -> Scaled:
    """Rows of a multiple of 16 floats, as fine as they can be without a product overflowing."""
    result = Scaled(np.empty(matrix.shape, np.int16), np.empty(len(matrix), f32))
    _quantise(plain(matrix, f32), math.isqrt(2**31 // matrix.shape[1]) - 1, *result)
    return result


def panels(rows: np.ndarray) -> np.ndarray:
    """int16 rows, in the order that `add_products` reads: (rows / 16, length / 2, 16) pairs."""
    pairs = plain(rows, np.int16).view(np.int32)
    return plain(pairs.reshape(-1, LANES, pairs.shape[1]).swapaxes(1, 2), np.int32)


def packed(matrix: np.ndarray) -> Scaled:
    """A multiple of 16 rows, as the second argument of `product`."""
    values, scales = quantised(matrix)
    return Scaled(panels(values), scales)


def product(first: Scaled, second: Scaled, bias: np.ndarray | None = None) -> np.ndarray:
    """`first @ second.T + bias`."""
    result = np.empty((len(first.values), len(second.scales)), f32)
    bias = np.zeros_like(second.scales) if bias is None else bias
    _multiply(first.values.view(np.int32).reshape(-1), first.scales, *second, bias, result)
    return result


@helper
def rounded(vector: Any) -> Any:
    """Integers whose low 16 bits are the nearest to each lane."""
    return bits(vector + _ROUNDER)


@kernel
def _quantise(matrix: np.ndarray, top: int, values: np.ndarray, scales: np.ndarray) -> None:
    length = matrix.shape[1]
    for row in range(len(matrix)):
        peak = splat(1e-20)
        for at in range(row * length, (row + 1) * length, LANES):
            peak = larger(peak, larger(load(matrix, at), load(matrix, at) * -1.0))
        scales[row], gain = largest(peak) / top, top / largest(peak)
        for at in range(row * length, (row + 1) * length, LANES):
            store(values, at, rounded(load(matrix, at) * gain))


@helper
def add_products(
    sums: tuple, pairs: np.ndarray, starts: tuple, panel: np.ndarray, first: int, count: int
) -> tuple:
    """Add `count` pairs from each of four `starts`, times a panel's rows from `first` on."""
    a, b, c, d = sums
    for j in range(count):
        weights = load(panel, (first + j) * LANES)
        a += pair_products(weights, pairs[np.uint64(starts[0] + j)])
        b += pair_products(weights, pairs[np.uint64(starts[1] + j)])
        c += pair_products(weights, pairs[np.uint64(starts[2] + j)])
        d += pair_products(weights, pairs[np.uint64(starts[3] + j)])
    return a, b, c, d


@helper
def four_from(first: int, last: int) -> tuple[int, int, int, int]:
    """At the end, the last one is simply computed again."""
    return first, min(first + 1, last), min(first + 2, last), min(first + 3, last)


@kernel
def _multiply(
    pairs: np.ndarray,
    row_scales: np.ndarray,
    panel: np.ndarray,
    column_scales: np.ndarray,
    bias: np.ndarray,
    result: np.ndarray,
) -> None:
    length, width, zero = panel.shape[1], result.shape[1], splat(0)
    for group in range(len(panel)):
        scales, shift = load(column_scales, group * LANES), load(bias, group * LANES)
        for first in range(0, len(result), ROWS):
            a, b, c, d = rows = four_from(first, len(result) - 1)
            starts = a * length, b * length, c * length, d * length
            sums = add_products(
                (zero, zero, zero, zero), pairs, starts, panel, group * length, length
            )
            for i in range(ROWS):
                value = to_floats(sums[i]) * scales * row_scales[rows[i]] + shift
                store(result, rows[i] * width + group * LANES, value)
