"""K-means on sparse histograms. Centres are (bins, K) arrays of mean counts."""

from typing import NamedTuple

import numpy as np

from fcr_cli.kernels.jit import helper, kernel
from fcr_cli.kernels.simd import LANES, bits, lane_numbers, largest, load, whole_vectors
from fcr_cli.methods.fcr.distances import nearest_centres
from fcr_cli.methods.fcr.histograms import Histograms

MAX_ROUNDS = 200  # means do not minimise every distance, so some runs would cycle


class _Clusters(NamedTuple):
    centres: np.ndarray
    sums: np.ndarray  # integers, so the order of updates does not matter
    sizes: np.ndarray
    members: np.ndarray  # each histogram's cluster


def random_centres(histograms: Histograms, draws: np.ndarray) -> np.ndarray:
    """Distinct windows as starting centres, one for each of `draws` (0..1) while they last."""
    centres = np.zeros((histograms.bin_count, min(len(draws), len(histograms.repeats))))
    _draw_centres(histograms, histograms.repeats.copy(), draws, centres)
    return centres


def kmeans(
    histograms: Histograms, centres: np.ndarray, distance: str, rounds: int = MAX_ROUNDS
) -> np.ndarray:
    """Lloyd's algorithm from `centres` until no histogram changes cluster."""
    clusters = _Clusters(
        centres.copy(),
        np.zeros(centres.shape, np.int64),
        np.zeros(centres.shape[1], np.int64),
        np.full(len(histograms.repeats), -1, np.int32),
    )
    if distance in ("euclidean", "bhattacharyya"):
        rooted = distance == "bhattacharyya"
        counts = histograms.counts[: histograms.starts[-1]]
        table = np.zeros((len(centres) + 1, whole_vectors(centres.shape[1])), np.float32)
        nearest = np.empty_like(clusters.members)
        values = np.sqrt(counts) if rooted else counts
        _lloyd(histograms, values, rooted, rounds, table, nearest, clusters)
    else:
        for _ in range(rounds):
            nearest = nearest_centres(histograms, clusters.centres, distance)
            if not _move(histograms, nearest, clusters):
                break
    return clusters.centres


@kernel
def _draw_centres(
    histograms: Histograms, chances: np.ndarray, draws: np.ndarray, centres: np.ndarray
) -> None:
    left = len(histograms.of_window)
    for k in range(centres.shape[1]):
        ticket, i = int(draws[k] * left), 0
        while ticket >= chances[i]:
            ticket -= chances[i]
            i += 1
        left -= chances[i]
        chances[i] = 0
        for j in range(histograms.starts[i], histograms.starts[i + 1]):
            centres[histograms.bins[j], k] = histograms.counts[j]


@kernel
def _move(histograms: Histograms, nearest: np.ndarray, clusters: _Clusters) -> bool:
    """Put each histogram in its `nearest` cluster and update the means. Did any move?"""
    starts, bins, counts, repeats, _, _, _ = histograms
    centres, sums, sizes, members = clusters
    moved = False
    for i in range(len(members)):
        old, new = members[i], nearest[i]
        if old == new:
            continue
        moved, members[i] = True, new
        sizes[new] += repeats[i]
        if old >= 0:
            sizes[old] -= repeats[i]
        for j in range(starts[i], starts[i + 1]):
            amount = np.int64(counts[j]) * repeats[i]
            sums[bins[j], new] += amount
            if old >= 0:
                sums[bins[j], old] -= amount
    for k in range(len(sizes)):
        if sizes[k] > 0:  # an empty cluster keeps its centre
            for n in range(len(centres)):
                centres[n, k] = sums[n, k] / sizes[k]
    return moved


@helper
def _fill_table(centres: np.ndarray, mass: int, rooted: bool, table: np.ndarray) -> None:
    """Both distances fall as a dot product rises. The last row keeps real scores above zero."""
    for k in range(centres.shape[1]):
        length = 0.0
        for n in range(len(centres)):
            table[n, k] = np.sqrt(centres[n, k]) if rooted else 2 * centres[n, k]
            length += centres[n, k] * centres[n, k]
        table[len(centres), k] = 1 if rooted else 1 + mass * mass - length


@kernel
def _lloyd(
    histograms: Histograms,
    values: np.ndarray,
    rooted: bool,
    rounds: int,
    table: np.ndarray,
    nearest: np.ndarray,
    clusters: _Clusters,
) -> None:
    starts, bins, _, _, _, bin_count, mass = histograms
    width = table.shape[1]
    for _ in range(rounds):
        _fill_table(clusters.centres, mass, rooted, table)
        for i in range(len(nearest)):
            best, winner = -1, 0
            for group in range(0, width, LANES):
                scores = load(table, bin_count * width + group)
                for j in range(starts[i], starts[i + 1]):
                    scores += load(table, np.int64(bins[j]) * width + group) * values[j]
                # Positive floats order as integers do; the lowest bits carry the lane.
                key = largest((bits(scores) | 15) - lane_numbers())
                if key | 15 > best:
                    best, winner = key | 15, group + 15 - (key & 15)
            nearest[i] = winner
        if not _move(histograms, nearest, clusters):
            break
