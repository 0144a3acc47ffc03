"""Give every pixel the centre nearest to its window's histogram, without building histograms."""

import numpy as np

from fcr_cli.kernels.jit import helper, kernel, plain
from fcr_cli.kernels.simd import (
    LANES,
    choose,
    equal,
    largest,
    less,
    load,
    root,
    splat,
    store,
    to_floats,
    whole_vectors,
)
from fcr_cli.methods.fcr.distances import nearest_centres
from fcr_cli.methods.fcr.histograms import window_histograms

_STRIP_PIXELS = 1 << 16  # bounds the histograms that exist at once


def assign_pixels(codes: np.ndarray, window: int, centres: np.ndarray, distance: str) -> np.ndarray:
    """Labels from 0 for `codes` (maps, H, W), which come from `joint_bins` with a margin."""
    codes = plain(codes, np.int32)
    shape = (codes.shape[1] - window + 1, codes.shape[2] - window + 1)
    if distance == "euclidean":
        return _by_box_sums(codes, window, centres, shape)
    if distance == "bhattacharyya":
        return _by_tiles(codes, window, centres, shape)
    labels = np.empty(shape, np.int32)
    rows = max(1, _STRIP_PIXELS // shape[1])
    for top in range(0, shape[0], rows):
        strip = labels[top : top + rows]
        corners = np.arange(top, top + len(strip))[:, None] * codes.shape[2] + np.arange(shape[1])
        histograms = window_histograms(codes, len(centres), window, corners.reshape(-1))
        strip.flat[:] = nearest_centres(histograms, centres, distance)[histograms.of_window]
    return labels


def _by_box_sums(
    codes: np.ndarray, window: int, centres: np.ndarray, shape: tuple[int, int]
) -> np.ndarray:
    """A histogram's dot product with a centre is the box sum of `centre[bin]` over the window.

    Scores are fixed-point integers whose lowest byte carries the cluster number.
    """
    count = centres.shape[1]
    scale = 2.0**22 / (len(codes) * window**4)
    table = np.zeros((len(centres) + 1, whole_vectors(count)), np.int32)
    # Sums wrap around on the way and end in range, so the table may wrap as well.
    table[:-1, :count] = np.rint(2 * scale * centres).astype(np.int64) * 256
    table[-1, :count] = np.rint(-scale * np.square(centres).sum(0)) * 256 + 255 - np.arange(count)
    table[-1, count:] = -(2**31)
    keys = np.full(shape, -(2**31), np.int32)
    _best_box_sums(codes, window, table, np.empty(codes.shape[2] * LANES, np.int32), keys)
    return keys


@kernel
def _best_box_sums(
    codes: np.ndarray, window: int, table: np.ndarray, columns: np.ndarray, keys: np.ndarray
) -> None:
    maps, height, width = codes.shape
    pitch = table.shape[1]
    for group in range(0, pitch, LANES):
        for x in range(width):
            store(columns, x * LANES, splat(0))
        for y in range(height):
            for m in range(maps):
                for x in range(width):
                    column = load(columns, x * LANES) + load(table, codes[m, y, x] * pitch + group)
                    if y >= window:
                        column -= load(table, codes[m, y - window, x] * pitch + group)
                    store(columns, x * LANES, column)
            if y < window - 1:
                continue
            row = keys[y - window + 1]
            scores = load(table, (len(table) - 1) * pitch + group)
            for x in range(window - 1):
                scores += load(columns, x * LANES)
            for x in range(len(row)):
                scores += load(columns, (x + window - 1) * LANES)
                row[x] = max(row[x], largest(scores))
                scores -= load(columns, x * LANES)
    for y in range(len(keys)):
        for x in range(keys.shape[1]):
            keys[y, x] = 255 - (keys[y, x] & 255)


def _by_tiles(
    codes: np.ndarray, window: int, centres: np.ndarray, shape: tuple[int, int]
) -> np.ndarray:
    """Sum Eq. 2's coefficient over the few bins that occur near each square of 16x16 pixels."""
    side = LANES + window - 1
    labels = np.empty((whole_vectors(shape[0]), whole_vectors(shape[1])), np.int32)
    _best_coefficients(
        codes,
        window,
        np.sqrt(centres).astype(np.float32),
        np.zeros((side, side), np.int32),
        np.full(len(centres), -1),
        np.empty((side, LANES), np.int32),
        np.empty((centres.shape[1] + 1, LANES * LANES), np.float32),
        labels,
    )
    return labels[: shape[0], : shape[1]]


@helper
def _add_bin(
    tile: np.ndarray, code: int, roots: np.ndarray, across: np.ndarray, scores: np.ndarray
) -> None:
    """Add one bin's terms to each centre's scores. The last row of `scores` is scratch."""
    side, clusters = len(tile), roots.shape[1]
    window = side - LANES + 1
    counts = splat(0)
    for y in range(side):
        row = splat(0)
        for x in range(window):
            row -= equal(load(tile, y * side + x), code)
        store(across, y * LANES, row)
        counts += row
        if y >= window - 1:
            top = y - window + 1
            store(scores, (clusters * LANES + top) * LANES, root(to_floats(counts)))
            counts -= load(across, top * LANES)
    for k in range(clusters):
        weight = roots[code, k]
        for y in range(LANES):
            at = (k * LANES + y) * LANES
            term = load(scores, (clusters * LANES + y) * LANES) * weight
            store(scores, at, load(scores, at) + term)


@kernel
def _best_coefficients(
    codes: np.ndarray,
    window: int,
    roots: np.ndarray,
    tile: np.ndarray,
    added_in: np.ndarray,
    across: np.ndarray,
    scores: np.ndarray,
    labels: np.ndarray,
) -> None:
    maps, height, width = codes.shape
    side, clusters, pitch = len(tile), roots.shape[1], labels.shape[1]
    for top in range(0, len(labels), LANES):
        for left in range(0, pitch, LANES):
            for at in range(0, clusters * LANES * LANES, LANES):
                store(scores, at, splat(0.0))
            rows, columns = min(side, height - top), min(side, width - left)
            for m in range(maps):
                for y in range(rows):
                    for x in range(columns):
                        tile[y, x] = codes[m, np.uint64(top + y), np.uint64(left + x)]
                for y in range(rows):
                    for x in range(columns):
                        code = np.uint32(tile[y, x])
                        if added_in[code] != top * pitch + left:
                            added_in[code] = top * pitch + left
                            _add_bin(tile, code, roots, across, scores)
            for y in range(LANES):
                best, winner = load(scores, y * LANES), splat(0)
                for k in range(1, clusters):
                    score = load(scores, (k * LANES + y) * LANES)
                    better = less(best, score)
                    best, winner = choose(better, score, best), choose(better, splat(k), winner)
                store(labels, (top + y) * pitch + left, winner)
