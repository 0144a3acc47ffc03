"""Regions and borders as rows of sums over their pixels, so that merging is addition."""

from typing import NamedTuple

import numpy as np

from fcr_cli.core.sizes import nearest_indices
from fcr_cli.kernels.colour import convert, rgb_planes
from fcr_cli.kernels.jit import helper, kernel, plain
from fcr_cli.kernels.regions import Borders
from fcr_cli.kernels.simd import LANES, load, root, store
from fcr_cli.methods.evidence import Evidence

f32 = np.float32

# A region's row: single sums, among them each embedding's squared length; histograms of 16 bins
# each; then the embeddings.
AREA, LIGHT, GREEN_RED, BLUE_YELLOW, SQUARES, EDGE, FLAT, RIM, LENGTHS = range(9)
LIGHTS, CHROMAS, TEXTURES, VECTORS = 16, 32, 64, 80
# A border's row.
LENGTH, CHANCE, ODDS, WEAK, STRONG, STEP, OBJECT_CHANCE, OBJECT_ODDS = range(8)


class Sums(NamedTuple):
    of_regions: np.ndarray
    of_borders: np.ndarray
    ends: np.ndarray  # where in a region's row the histograms end, and then each embedding


def measure(
    pieces: np.ndarray, borders: Borders, image: np.ndarray, flat: np.ndarray, evidence: Evidence
) -> Sums:
    """The sums of each piece and border. `flat` marks the image's pixels in areas of one colour."""
    count = int(pieces.max())
    odds, lab = plain(evidence.edges[:2], f32), plain(convert(rgb_planes(image), "lab"), f32)
    ends = np.cumsum([VECTORS, *(each.vectors.shape[2] for each in evidence.embeddings)])
    of_regions = np.zeros((count + 1, ends[-1]), f32)
    of_borders = np.zeros((len(borders.pairs), LANES), f32)
    exact = np.zeros((count + 1, LIGHTS))  # a large flat piece would overwhelm float32
    for i, (vectors, step) in enumerate(evidence.embeddings):
        rows, columns = (
            np.arange(extent) // step if step else nearest_indices(cells, extent)
            for cells, extent in zip(vectors.shape, pieces.shape)
        )
        vectors = plain(vectors, f32)
        lengths = np.einsum("yxc,yxc->yx", vectors, vectors)
        _add_vectors(
            pieces, rows, columns, vectors, lengths, ends[i], LENGTHS + i, exact, of_regions
        )
    _measure_regions(pieces, odds[0], lab, plain(flat, bool), exact, of_regions)
    of_regions[:, :LIGHTS] = exact
    _measure_borders(borders.steps, odds, lab, of_borders)
    rims = np.bincount(borders.pairs.reshape(-1), of_borders[:, LENGTH].repeat(2), count + 1)
    of_regions[:, RIM] += rims
    return Sums(of_regions, of_borders, ends)


@kernel
def _add_vectors(
    pieces: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    vectors: np.ndarray,
    lengths: np.ndarray,
    first_column: int,
    length_column: int,
    exact: np.ndarray,
    sums: np.ndarray,
) -> None:
    """A run of pixels in one piece and one cell is added at once."""
    size, width = vectors.shape[2], len(columns)
    for y in range(len(pieces)):
        row, start = pieces[y], 0
        for x in range(width):
            if x + 1 < width and row[x + 1] == row[x] and columns[x + 1] == columns[x]:
                continue
            run, start = f32(x + 1 - start), x + 1
            exact[row[x], length_column] += run * lengths[rows[y], columns[x]]
            source = (rows[y] * vectors.shape[1] + columns[x]) * size
            target = row[x] * sums.shape[1] + first_column
            for at in range(0, size, LANES):
                store(sums, target + at, load(sums, target + at) + load(vectors, source + at) * run)


@helper
def chance(odds: float) -> float:
    """A sigmoid without `exp`, whose last bit differs between systems."""
    return f32(0.5) + f32(0.5) * odds / np.sqrt(f32(3) + odds * odds)


@helper
def _bin(value: float, low: float, high: float) -> int:
    return min(max(int((value - low) * (LANES / (high - low))), 0), LANES - 1)


@kernel
def _measure_regions(
    pieces: np.ndarray,
    odds: np.ndarray,
    lab: np.ndarray,
    flat: np.ndarray,
    exact: np.ndarray,
    sums: np.ndarray,
) -> None:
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
            dx = lab[0, y, min(x + 1, width - 1)] - lab[0, y, max(x - 1, 0)]
            dy = below[x] - above[x]
            power = dx * dx + dy * dy
            upright, slanted = dx * dx - dy * dy, 2 * dx * dy
            turn = 2 + (slanted > 0) if abs(slanted) > abs(upright) else int(upright > 0)
            sums[piece, TEXTURES + 4 * turn + (power > 2) + (power > 20) + (power > 150)] += 1


@kernel
def _measure_borders(
    steps: np.ndarray, odds: np.ndarray, lab: np.ndarray, sums: np.ndarray
) -> None:
    width = np.uint32(odds.shape[2])
    for i in range(len(steps)):
        here, there = np.uint32(steps[i, 0]), np.uint32(steps[i, 1])
        y, x, v, u = here // width, here % width, there // width, there % width
        border = steps[i, 2]
        peak, step = max(odds[0, y, x], odds[0, v, u]), f32(0)
        for c in range(3):
            step += (lab[c, y, x] - lab[c, v, u]) * (lab[c, y, x] - lab[c, v, u])
        sums[border, LENGTH] += 1
        sums[border, CHANCE] += chance(peak)
        sums[border, ODDS] += peak
        sums[border, WEAK] += peak < -2
        sums[border, STRONG] += peak > 0
        sums[border, STEP] += np.sqrt(step)
        peak = max(odds[1, y, x], odds[1, v, u])
        sums[border, OBJECT_CHANCE] += chance(peak)
        sums[border, OBJECT_ODDS] += peak


@helper
def summarise(sums: np.ndarray, means: np.ndarray, region: int) -> None:
    """Turn a region's sums into means, and its histograms into square roots of shares."""
    first, scale = region * sums.shape[1], f32(1) / sums[region, AREA]
    for at in range(0, sums.shape[1], LANES):
        mean = load(sums, first + at) * scale
        store(means, first + at, root(mean) if LIGHTS <= at < VECTORS else mean)
    light, a, b = means[region, LIGHT], means[region, GREEN_RED], means[region, BLUE_YELLOW]
    means[region, SQUARES] = max(means[region, SQUARES] - light * light - a * a - b * b, f32(0))
