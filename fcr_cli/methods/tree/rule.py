"""The small network that judges a pair of regions, or a cell after a click."""

from typing import NamedTuple

import numpy as np

from fcr_cli.kernels.jit import helper
from fcr_cli.kernels.simd import LANES, larger, load, splat, store, total

HIDDEN = (64, 32)


class Rule(NamedTuple):
    """Each layer is (inputs + 1, outputs), with the bias in the last row."""

    first: np.ndarray
    second: np.ndarray
    last: np.ndarray  # (inputs + 1,)


def sigmoid(odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(odds / 2)


@helper
def _layer(weights: np.ndarray, values: np.ndarray, start: int, end: int) -> None:
    """Feed `values[start:]` through a layer with a multiple of 32 outputs, to `values[end:]`."""
    inputs, outputs = len(weights) - 1, weights.shape[1]
    for group in range(0, outputs, 2 * LANES):
        low = load(weights, inputs * outputs + group)
        high = load(weights, inputs * outputs + group + LANES)
        for n in range(inputs):
            value = values[np.uint64(start + n)]
            low += load(weights, n * outputs + group) * value
            high += load(weights, n * outputs + group + LANES) * value
        store(values, end + group, larger(low, 0.0))
        store(values, end + group + LANES, larger(high, 0.0))


@helper
def judge(rule: Rule, values: np.ndarray) -> float:
    """The log odds for the inputs at the start of `values`, whose end is room to work in."""
    start = len(values) - HIDDEN[0] - HIDDEN[1]
    _layer(rule.first, values, 0, start)
    _layer(rule.second, values, start, start + HIDDEN[0])
    odds = splat(0.0)
    for at in range(0, HIDDEN[1], LANES):
        odds += load(values, start + HIDDEN[0] + at) * load(rule.last, at)
    return total(odds) + rule.last[HIDDEN[1]]
