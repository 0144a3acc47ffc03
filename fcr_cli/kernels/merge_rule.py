"""What the tree knows about two adjacent regions, and the small network that judges them.

Regions and borders are rows of sums over their pixels, so that merging is addition.
"""

from typing import NamedTuple

import numpy as np

from fcr_cli.kernels.jit import helper, kernel, plain
from fcr_cli.kernels.regions import Borders
from fcr_cli.kernels.simd import LANES, bits, larger, load, root, splat, store, to_floats, total

f32 = np.float32

# A region's row: single sums, then histograms of 16 bins each.
AREA, LIGHT, GREEN_RED, BLUE_YELLOW, SQUARES, EDGE, FLAT, RIM = range(8)
LIGHTS, CHROMAS, TEXTURES, CLASSES = 16, 32, 64, 80
# A border's row.
LENGTH, CHANCE, ODDS, WEAK, STRONG, STEP, DISAGREED = range(7)

# The inputs by group, in the order that `describe_pair` writes them. "Small" and "large" are
# the two regions by area.
FEATURES = {
    "edges": ("chance", "odds", "weak share", "strong share", "inside small", "inside large"),
    "clusterings": ("histogram distance", "disagreement on the border"),
    "colour": (
        *("lightness histograms", "chroma histograms", "lightness", "chroma", "step on the border"),
        *("spread small", "spread large", "flat share small", "flat share large"),
    ),
    "texture": ("histogram distance",),
    "size": ("small", "large", "border", "share of small's rim", "of large's", "over small's side"),
}
FEATURE_COUNT = sum(map(len, FEATURES.values()))
HIDDEN = (64, 32)


class Evidence(NamedTuple):
    """Maps of one image."""

    odds: np.ndarray  # (H, W) log odds of a boundary
    lab: np.ndarray  # (3, H, W)
    flat: np.ndarray  # (H, W)
    classes: np.ndarray  # (maps, H, W), each below 16


class Rule(NamedTuple):
    """Each layer is (inputs + 1, outputs), with the bias in the last row."""

    first: np.ndarray
    second: np.ndarray
    last: np.ndarray  # (inputs + 1,)


def measure(
    pieces: np.ndarray, count: int, borders: Borders, evidence: Evidence
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the pieces and of their borders."""
    kinds = (f32, f32, bool, np.uint8)
    evidence = Evidence(*(plain(each, kind) for each, kind in zip(evidence, kinds)))
    of_regions = np.zeros((count + 1, CLASSES + LANES * len(evidence.classes)), f32)
    of_borders = np.zeros((len(borders.pairs), LANES), f32)
    _measure_regions(pieces, evidence, np.zeros((count + 1, LIGHTS)), of_regions)
    _measure_borders(borders, evidence, of_regions, of_borders)
    return of_regions, of_borders


@helper
def chance(odds: float) -> float:
    """A sigmoid without `exp`, whose last bit differs between systems."""
    return f32(0.5) + f32(0.5) * odds / np.sqrt(f32(3) + odds * odds)


@helper
def _bin(value: float, low: float, high: float) -> int:
    return min(max(int((value - low) * (LANES / (high - low))), 0), LANES - 1)


@kernel
def _measure_regions(
    pieces: np.ndarray, evidence: Evidence, exact: np.ndarray, sums: np.ndarray
) -> None:
    odds, lab, flat, classes = evidence
    height, width = pieces.shape
    for y in range(height):
        above, below = lab[0, max(y - 1, 0)], lab[0, min(y + 1, height - 1)]
        for x in range(width):
            piece = np.uint32(pieces[y, x])
            light, a, b = lab[0, y, x], lab[1, y, x], lab[2, y, x]
            exact[piece, AREA] += 1
            exact[piece, LIGHT] += light
            exact[piece, GREEN_RED] += a
            exact[piece, BLUE_YELLOW] += b
            exact[piece, SQUARES] += light * light + a * a + b * b
            exact[piece, EDGE] += chance(odds[y, x])
            exact[piece, FLAT] += flat[y, x]
            exact[piece, RIM] += (x == 0) + (y == 0) + (x == width - 1) + (y == height - 1)
            sums[piece, LIGHTS + _bin(light, 20, 100)] += 1
            sums[piece, CHROMAS + _bin(a, -26, 38)] += 1
            sums[piece, CHROMAS + LANES + _bin(b, -34, 46)] += 1
            dx, dy = (
                lab[0, y, min(x + 1, width - 1)] - lab[0, y, max(x - 1, 0)],
                below[x] - above[x],
            )
            power = dx * dx + dy * dy
            upright, slanted = dx * dx - dy * dy, 2 * dx * dy
            turn = 2 + (slanted > 0) if abs(slanted) > abs(upright) else int(upright > 0)
            sums[piece, TEXTURES + 4 * turn + (power > 2) + (power > 20) + (power > 150)] += 1
            for m in range(len(classes)):
                sums[piece, CLASSES + m * LANES + classes[m, y, x]] += 1
    for piece in range(len(sums)):
        for n in range(LIGHTS):
            sums[piece, n] = exact[piece, n]


@kernel
def _measure_borders(
    borders: Borders, evidence: Evidence, of_regions: np.ndarray, sums: np.ndarray
) -> None:
    odds, lab, _, classes = evidence
    width = np.uint32(odds.shape[1])
    for i in range(len(borders.steps)):
        here, there = np.uint32(borders.steps[i, 0]), np.uint32(borders.steps[i, 1])
        y, x, v, u = here // width, here % width, there // width, there % width
        border = borders.steps[i, 2]
        peak, step = max(odds[y, x], odds[v, u]), f32(0)
        for c in range(3):
            step += (lab[c, y, x] - lab[c, v, u]) * (lab[c, y, x] - lab[c, v, u])
        sums[border, LENGTH] += 1
        sums[border, CHANCE] += chance(peak)
        sums[border, ODDS] += peak
        sums[border, WEAK] += peak < -2
        sums[border, STRONG] += peak > 0
        sums[border, STEP] += np.sqrt(step)
        for m in range(len(classes)):
            sums[border, DISAGREED] += classes[m, y, x] != classes[m, v, u]
    for border in range(len(sums)):
        for side in range(2):
            of_regions[borders.pairs[border, side], RIM] += sums[border, LENGTH]


@helper
def summarise(sums: np.ndarray, means: np.ndarray, region: int) -> None:
    """Turn a region's sums into means, and its histograms into square roots of shares."""
    first, scale = region * sums.shape[1], f32(1) / sums[region, AREA]
    store(means, first, load(sums, first) * scale)
    for at in range(first + LIGHTS, first + sums.shape[1], LANES):
        store(means, at, root(load(sums, at) * scale))
    light, a, b = means[region, LIGHT], means[region, GREEN_RED], means[region, BLUE_YELLOW]
    means[region, SQUARES] = max(means[region, SQUARES] - light * light - a * a - b * b, f32(0))


@helper
def _histogram_distance(means: np.ndarray, first: int, second: int, start: int, end: int) -> float:
    overlap = splat(0.0)
    for at in range(start, end, LANES):
        overlap += load(means, first + at) * load(means, second + at)
    return np.sqrt(max(1 - total(overlap) * LANES / max(end - start, LANES), 0))


@helper
def describe_pair(
    sums: np.ndarray, means: np.ndarray, a: int, b: int, border: np.ndarray, out: np.ndarray
) -> None:
    """Write the inputs of `FEATURES` to `out`; the rule sees their logarithms.

    `sums[0, AREA]` is the whole image's area, which sizes are relative to.
    """
    if sums[a, AREA] > sums[b, AREA]:
        a, b = b, a
    small, large, pitch = means[a], means[b], means.shape[1]
    first, second, length, whole = a * pitch, b * pitch, border[LENGTH], sums[0, AREA]
    da, db = small[GREEN_RED] - large[GREEN_RED], small[BLUE_YELLOW] - large[BLUE_YELLOW]
    # Each offset sets where a value stops mattering on the log scale.
    out[0] = border[CHANCE] / length + 0.01
    out[1] = max(8 - border[ODDS] / length, 1)
    out[2] = border[WEAK] / length + 0.3
    out[3] = border[STRONG] / length + 0.3
    out[4], out[5] = small[EDGE] + 0.01, large[EDGE] + 0.01
    out[6] = _histogram_distance(means, first, second, CLASSES, pitch) + 0.5
    out[7] = border[DISAGREED] / length + 1
    out[8] = _histogram_distance(means, first, second, LIGHTS, CHROMAS) + 0.5
    out[9] = _histogram_distance(means, first, second, CHROMAS, TEXTURES) + 0.3
    out[10] = abs(small[LIGHT] - large[LIGHT]) + 2
    out[11] = da * da + db * db + 2
    out[12] = border[STEP] / length + 0.5
    out[13], out[14] = small[SQUARES] + 1, large[SQUARES] + 1
    out[15], out[16] = small[FLAT] + 0.3, large[FLAT] + 0.3
    out[17] = _histogram_distance(means, first, second, TEXTURES, CLASSES) + 0.2
    out[18], out[19] = sums[a, AREA] / whole + 1e-4, sums[b, AREA] / whole + 1e-4
    out[20] = length / np.sqrt(whole) + 0.003
    out[21], out[22] = length / sums[a, RIM] + 0.05, length / sums[b, RIM] + 0.02
    out[23] = length / np.sqrt(sums[a, AREA]) + 0.1
    for at in range(0, FEATURE_COUNT, LANES):  # a float's bits are close to its logarithm
        store(out, at, to_floats(bits(load(out, at))) * 2.0**-23 - 127)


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
    """The log odds that people separate the pair described at the start of `values`."""
    start = len(values) - HIDDEN[0] - HIDDEN[1]
    _layer(rule.first, values, 0, start)
    _layer(rule.second, values, start, start + HIDDEN[0])
    odds = splat(0.0)
    for at in range(0, HIDDEN[1], LANES):
        odds += load(values, start + HIDDEN[0] + at) * load(rule.last, at)
    return total(odds) + rule.last[HIDDEN[1]]
