"""K-means on sparse histograms. Centres are (bins, K) arrays of mean counts."""

from typing import NamedTuple

import numpy as np

from fcr_cli.kernels.jit import helper, kernel
from fcr_cli.kernels.simd import (
    LANES,
    bits,
    lane_numbers,
    largest,
    less,
    load,
    lowest_bit,
    whole_vectors,
)
from fcr_cli.methods.fcr.distances import nearest_centres
from fcr_cli.methods.fcr.histograms import Histograms

MAX_ROUNDS = 200  # means do not minimise every distance, so some runs would cycle
_LANE_BITS = LANES - 1


class _Bounds(NamedTuple):
    offsets: np.ndarray  # by histogram, as is the next
    expiry: np.ndarray  # the drift of its centre up to which no other can be nearer
    drifts: np.ndarray  # by centre, as are the next two: its moves, plus the largest of another's
    moves: np.ndarray
    lengths: np.ndarray  # squared
    order: np.ndarray  # by number of bins, so that the processor foresees where each loop ends
    due: np.ndarray  # the histograms to look at in this round
    near: np.ndarray  # by place in `due`, as is the next: the scores of the two nearest
    far: np.ndarray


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
    everyone = np.arange(len(clusters.members), dtype=np.uint32)
    if distance in ("euclidean", "bhattacharyya"):
        rooted = distance == "bhattacharyya"
        counts = histograms.counts[: histograms.starts[-1]]
        table = np.zeros((len(centres) + 1, whole_vectors(centres.shape[1])), np.float32)
        nearest = np.zeros_like(clusters.members)
        order = np.argsort(np.diff(histograms.starts).astype(np.uint16), kind="stable")
        offsets, expiry = np.zeros((2, len(order)))
        drifts, moves, lengths = np.zeros((3, centres.shape[1]))
        near, far = np.empty((2, len(order)), np.float32)
        bounds = _Bounds(
            offsets, expiry, drifts, moves, lengths, order.astype(np.uint32), everyone, near, far
        )
        values = np.sqrt(counts) if rooted else counts
        _lloyd(histograms, values, rooted, rounds, table, nearest, bounds, clusters)
    else:
        for _ in range(rounds):
            nearest = nearest_centres(histograms, clusters.centres, distance)
            if not _move_all(histograms, nearest, everyone, clusters):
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


@helper
def _move(
    histograms: Histograms, nearest: np.ndarray, due: np.ndarray, clusters: _Clusters
) -> bool:
    """Put each `due` histogram in its `nearest` cluster and update the means. Did any move?"""
    starts, bins, counts, repeats, _, _, _ = histograms
    centres, sums, sizes, members = clusters
    moved = False
    for i in due:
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
    for n in range(len(centres)):
        for k in range(len(sizes)):  # an empty cluster keeps its centre
            centres[n, k] = sums[n, k] / sizes[k] if sizes[k] > 0 else centres[n, k]
    return moved


@kernel
def _move_all(
    histograms: Histograms, nearest: np.ndarray, everyone: np.ndarray, clusters: _Clusters
) -> bool:
    return _move(histograms, nearest, everyone, clusters)


@helper
def _fill_table(
    centres: np.ndarray,
    mass: int,
    rooted: bool,
    table: np.ndarray,
    moves: np.ndarray,
    lengths: np.ndarray,
) -> None:
    """Both distances fall as a dot product rises. The last row keeps real scores above zero.

    `moves` gets how far each centre has moved since the table was last filled.
    """
    for k in range(len(moves)):
        lengths[k] = moves[k] = 0
    for n in range(len(centres)):
        for k in range(len(moves)):
            centre, before = centres[n, k], table[n, k]
            table[n, k] = np.sqrt(centre) if rooted else 2 * centre
            lengths[k] += centre * centre
            moves[k] += (table[n, k] - before) * (table[n, k] - before)
    for k in range(len(moves)):
        table[len(centres), k] = 1 if rooted else 1 + mass * mass - lengths[k]
        moves[k] = np.sqrt(moves[k]) * (1 if rooted else 0.5)


@helper
def _best_two(
    histograms: Histograms, i: int, values: np.ndarray, table: np.ndarray
) -> tuple[int, np.float32, np.float32]:
    """The centre with the highest score, that score, and the next highest."""
    starts, bins, width = histograms.starts, histograms.bins, table.shape[1]
    best = second = winner = 0
    for group in range(0, width, LANES):
        scores = load(table, histograms.bin_count * width + group)
        for j in range(starts[i], starts[i + 1]):
            scores += load(table, np.int64(bins[j]) * width + group) * values[j]
        # Positive floats order as integers do. The lowest bits carry the lane, first lane highest.
        keys = (bits(scores) | _LANE_BITS) - lane_numbers()
        key = largest(keys)
        score, runner_up = key | _LANE_BITS, largest(keys & less(keys, key))
        second = max(second, runner_up, min(best, score))
        if score > best:
            best, winner = score, group + _LANE_BITS - (key & _LANE_BITS)
    return winner, np.int32(best).view(np.float32), np.int32(second).view(np.float32)


@helper
def _list_due(bounds: _Bounds, nearest: np.ndarray) -> int:
    """Sixty-four are tested before any is listed, since a store would hold up the next test."""
    count = 0
    for first in range(0, len(nearest), 64):
        some, marks = bounds.order[first : first + 64], 0
        for j in range(len(some)):
            marks |= (bounds.expiry[some[j]] <= bounds.drifts[np.uint32(nearest[some[j]])]) << j
        while marks:
            bounds.due[count] = some[lowest_bit(marks)]
            count, marks = count + 1, marks & marks - 1
    return count


@kernel
def _lloyd(
    histograms: Histograms,
    values: np.ndarray,
    rooted: bool,
    rounds: int,
    table: np.ndarray,
    nearest: np.ndarray,
    bounds: _Bounds,
    clusters: _Clusters,
) -> None:
    """A histogram is looked at again only when the centres may have used up its lead (Hamerly)."""
    offsets, expiry, drifts, moves, lengths, _, due, near, far = bounds
    mass = histograms.mass
    # A squared distance is an offset less a multiple of the score, within this much rounding.
    multiple, rounding = (2.0, 2e-4 * mass) if rooted else (1.0, 2e-5 * mass * mass)
    for i in range(len(nearest)):
        offsets[i] = 2 + 2 * mass if rooted else 1 + mass * mass
        for j in range(histograms.starts[i], histograms.starts[i + 1]):
            offsets[i] += 0 if rooted else values[j] * values[j]
    for _ in range(rounds):
        _fill_table(clusters.centres, mass, rooted, table, moves, lengths)
        most = next_most = 0.0
        for move in moves:
            most, next_most = max(most, move), max(next_most, min(most, move))
        for k in range(len(moves)):
            drifts[k] += moves[k] + (next_most if moves[k] == most else most)
        count = _list_due(bounds, nearest)
        # Two short loops, whose steps overlap, are quicker than a long one.
        for j in range(count):
            i = due[j]
            nearest[i], near[j], far[j] = _best_two(histograms, i, values, table)
        for j in range(count):
            i = due[j]
            far_off = np.float32(max(offsets[i] - multiple * far[j] - 2 * rounding, 0.0))
            near_by = np.float32(max(offsets[i] - multiple * near[j] + 2 * rounding, 0.0))
            expiry[i] = drifts[np.uint32(nearest[i])] + np.sqrt(far_off) - np.sqrt(near_by)
        if not _move(histograms, nearest, due[:count], clusters):
            break
