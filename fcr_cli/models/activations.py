"""The transformer's steps that work on one row at a time."""

from functools import partial
from typing import Any

import numpy as np

from fcr_cli.kernels.jit import helper, kernel, plain
from fcr_cli.kernels.simd import (
    LANES,
    bits,
    from_bits,
    larger,
    largest,
    load,
    smaller,
    splat,
    store,
    total,
)
from fcr_cli.models.products import rounded

f32 = np.float32
LOG2_E = 1.4426950409


def normalised(rows: np.ndarray, gain: np.ndarray, bias: np.ndarray) -> np.ndarray:
    result = np.empty(rows.shape, f32)
    _normalise(*map(partial(plain, dtype=f32), (rows, gain, bias)), result)
    return result


@kernel
def _normalise(rows: np.ndarray, gain: np.ndarray, bias: np.ndarray, result: np.ndarray) -> None:
    length = rows.shape[1]
    for first in range(0, rows.size, length):
        sums, squares = splat(0.0), splat(0.0)
        for at in range(first, first + length, LANES):
            sums += load(rows, at)
        mean = total(sums) / length
        for at in range(first, first + length, LANES):
            squares += (load(rows, at) - mean) * (load(rows, at) - mean)
        scale = 1 / np.sqrt(total(squares) / length + 1e-6)
        for at in range(0, length, LANES):
            value = (load(rows, first + at) - mean) * scale
            store(result, first + at, value * load(gain, at) + load(bias, at))


@helper
def _exp2(powers: Any) -> Any:
    """To four digits, and unlike the system's `exp` the same everywhere."""
    powers = smaller(larger(powers, -100.0), 100.0)
    whole = rounded(powers)
    rest = powers - (from_bits(whole) - from_bits(rounded(splat(0.0))))
    near_one = ((rest * 0.05517167 + 0.24261112) * rest + 0.69326099) * rest + 0.99992807
    return from_bits(bits(near_one) + (whole << 23))


def exponentiate(scores: np.ndarray) -> np.ndarray:
    """A softmax of each row in base 2, in place. It is yet to be divided by the sums returned."""
    sums = np.empty(len(scores), f32)
    _exponentiate(scores, sums)
    return sums


@kernel
def _exponentiate(scores: np.ndarray, totals: np.ndarray) -> None:
    length = scores.shape[1]
    for first in range(0, scores.size, length):
        peaks, sums = load(scores, first), splat(0.0)
        for at in range(first, first + length, LANES):
            peaks = larger(peaks, load(scores, at))
        peak = largest(peaks)
        for at in range(first, first + length, LANES):
            weights = _exp2(load(scores, at) - peak)
            store(scores, at, weights)
            sums += weights
        totals[first // length] = total(sums)


def gelu(values: np.ndarray) -> np.ndarray:
    """In place, by Hendrycks and Gimpel's approximation."""
    _gelu(values)
    return values


@kernel
def _gelu(values: np.ndarray) -> None:
    for at in range(0, values.size, LANES):
        x = load(values, at)
        odds = (x * x * 0.044715 + 1.0) * x * (-1.5957691 * LOG2_E)
        store(values, at, x / (_exp2(odds) + 1.0))
