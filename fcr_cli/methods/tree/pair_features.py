"""What the rule knows about two adjacent regions. "Small" and "large" are the two by area."""

import numpy as np

from fcr_cli.kernels.jit import helper
from fcr_cli.kernels.simd import LANES, bits, load, splat, store, to_floats, total
from fcr_cli.methods.tree.sums import (
    AREA,
    BLUE_YELLOW,
    CHANCE,
    CHROMAS,
    EDGE,
    FLAT,
    GREEN_RED,
    LENGTH,
    LENGTHS,
    LIGHT,
    LIGHTS,
    OBJECT_CHANCE,
    OBJECT_ODDS,
    ODDS,
    RIM,
    SQUARES,
    STEP,
    STRONG,
    TEXTURES,
    VECTORS,
    WEAK,
)

# How many inputs each group has, in the order that `describe_pair` writes them.
GROUPS = {"edges": 8, "colour": 9, "texture": 1, "size": 6}
PER_EMBEDDING = 4


def feature_count(embeddings: int) -> int:
    return sum(GROUPS.values()) + PER_EMBEDDING * embeddings


@helper
def describe_pair(
    means: np.ndarray,
    sums: np.ndarray,
    ends: np.ndarray,
    a: int,
    b: int,
    border: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write the logarithms of the inputs. Each offset sets where a value stops mattering."""
    if sums[a, AREA] > sums[b, AREA]:
        a, b = b, a
    small, large = means[a], means[b]
    at = _put(out, 0, _edges(small, large, border))
    at = _put(out, at, _colour(small, large, border))
    at = _put(out, at, (_histogram_distance(small, large, TEXTURES, VECTORS) + 0.2,))
    at = _put(out, at, _size(sums[a], sums[b], border[LENGTH], whole=sums[0, AREA]))
    for i in range(len(ends) - 1):
        at = _put(out, at, _embedding(small, large, ends[i], ends[i + 1], LENGTHS + i))
    for first in range(0, at, LANES):  # a float's bits are close to its logarithm
        store(out, first, to_floats(bits(load(out, first))) * 2.0**-23 - 127)


@helper
def _put(out: np.ndarray, at: int, values: tuple) -> int:
    for i in range(len(values)):
        out[at + i] = values[i]
    return at + len(values)


@helper
def _edges(small: np.ndarray, large: np.ndarray, border: np.ndarray) -> tuple:
    length = border[LENGTH]
    return (
        border[CHANCE] / length + 0.01,
        max(8.0 - border[ODDS] / length, 1.0),
        border[WEAK] / length + 0.3,
        border[STRONG] / length + 0.3,
        border[OBJECT_CHANCE] / length + 0.01,
        max(8.0 - border[OBJECT_ODDS] / length, 1.0),
        small[EDGE] + 0.01,
        large[EDGE] + 0.01,
    )


@helper
def _colour(small: np.ndarray, large: np.ndarray, border: np.ndarray) -> tuple:
    da, db = small[GREEN_RED] - large[GREEN_RED], small[BLUE_YELLOW] - large[BLUE_YELLOW]
    return (
        _histogram_distance(small, large, LIGHTS, CHROMAS) + 0.5,
        _histogram_distance(small, large, CHROMAS, TEXTURES) + 0.3,
        abs(small[LIGHT] - large[LIGHT]) + 2.0,
        da * da + db * db + 2.0,
        border[STEP] / border[LENGTH] + 0.5,
        small[SQUARES] + 1.0,
        large[SQUARES] + 1.0,
        small[FLAT] + 0.3,
        large[FLAT] + 0.3,
    )


@helper
def _size(small: np.ndarray, large: np.ndarray, length: float, whole: float) -> tuple:
    return (
        min(small[AREA] / whole, np.float32(1)) + 1e-4,
        min(large[AREA] / whole, np.float32(1)) + 1e-4,
        length / np.sqrt(whole) + 0.003,
        length / small[RIM] + 0.05,
        length / large[RIM] + 0.02,
        length / np.sqrt(small[AREA]) + 0.1,
    )


@helper
def _embedding(small: np.ndarray, large: np.ndarray, start: int, end: int, length: int) -> tuple:
    """The distance and the angle between the two means, and each region's spread."""
    across = _dot(small, large, start, end)
    first, second = _dot(small, small, start, end), _dot(large, large, start, end)
    return (
        max(first + second - 2.0 * across, 0.0) + 0.02,
        max(1.0 - across / np.sqrt(first * second + 1e-6), 0.0) + 0.02,
        max(small[length] - first, 0.0) + 0.05,
        max(large[length] - second, 0.0) + 0.05,
    )


@helper
def _histogram_distance(small: np.ndarray, large: np.ndarray, start: int, end: int) -> float:
    return np.sqrt(max(1 - _dot(small, large, start, end) * LANES / (end - start), 0))


@helper
def _dot(first: np.ndarray, second: np.ndarray, start: int, end: int) -> float:
    products = splat(0.0)
    for at in range(start, end, LANES):
        products += load(first, at) * load(second, at)
    return total(products)
