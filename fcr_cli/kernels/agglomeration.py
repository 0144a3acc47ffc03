"""Merge the adjacent pair that is least likely to be kept apart, until no pair is left.

A merge scores again only the borders that it changed. A region's other borders wait until
they reach the top of the heap or the region has grown by a fixed factor, so that a large region
can swallow many small ones in about n log n steps.
"""

from typing import NamedTuple

import numpy as np

from fcr_cli.kernels.heap import heap_pop, heap_push
from fcr_cli.kernels.jit import helper, kernel
from fcr_cli.kernels.merge_rule import (
    AREA,
    FEATURE_COUNT,
    HIDDEN,
    LENGTH,
    RIM,
    Rule,
    describe_pair,
    judge,
    summarise,
)
from fcr_cli.kernels.sets import END
from fcr_cli.kernels.simd import LANES, load, store, whole_vectors

_GROWTH = 1.2
_TICKS, _MAX_ODDS = 2**20, 64  # log odds are fixed-point in heap keys
_DEAD = -1


class History(NamedTuple):
    merges: np.ndarray  # (merges, 2): the piece that names the result, and the other one
    odds: np.ndarray  # the log odds of each merge
    features: np.ndarray  # of the pairs that were scored, if asked for
    scored: np.ndarray  # (pairs, 3): the two regions, and the number of merges before


class _Graph(NamedTuple):
    """Border b has the halves 2b and 2b + 1, each in the doubly linked list of its region."""

    sums: np.ndarray
    means: np.ndarray
    borders: np.ndarray
    halves: np.ndarray  # (halves, 3): region, previous, next
    heads: np.ndarray  # (regions, 3): first half, number of halves, merges when last changed
    keys: np.ndarray  # (borders, 2): current heap key, merges when scored


def agglomerate(
    of_regions: np.ndarray, of_borders: np.ndarray, pairs: np.ndarray, rule: Rule, log: int = 0
) -> History:
    """Merge the rows from `measure`, in place. Keep up to `log` scored pairs, for training."""
    count = len(of_regions)
    of_regions[0, AREA] = of_regions[:, AREA].sum(dtype=np.float64)
    halves, heads = np.empty((pairs.size, 3), np.int64), np.zeros((count, 3), np.int64)
    halves[:, 0], heads[:, 0] = pairs.reshape(-1), END
    keys = np.zeros((len(pairs), 2), np.int64)
    history = History(
        np.empty((count, 2), np.int32),
        np.empty(count),
        np.empty((log, FEATURE_COUNT), np.float32),
        np.empty((log, 3), np.int32),
    )
    merged, logged = _agglomerate(
        _Graph(of_regions, np.empty_like(of_regions), of_borders, halves, heads, keys),
        rule,
        of_regions[:, AREA].copy(),
        np.arange(len(pairs)),
        np.zeros(3 * len(pairs) + 2, np.int64),
        np.ones(whole_vectors(FEATURE_COUNT) + sum(HIDDEN), np.float32),
        history,
    )
    return History(*(each[:n] for each, n in zip(history, (merged, merged, logged, logged))))


@helper
def _link(halves: np.ndarray, heads: np.ndarray, half: int, region: int) -> None:
    first = heads[region, 0]
    halves[half, 0], halves[half, 1], halves[half, 2] = region, END, first
    if first != END:
        halves[first, 1] = half
    heads[region, 0] = half
    heads[region, 1] += 1


@helper
def _unlink(halves: np.ndarray, heads: np.ndarray, half: int) -> None:
    region, before, after = halves[half, 0], halves[half, 1], halves[half, 2]
    if before == END:
        heads[region, 0] = after
    else:
        halves[before, 2] = after
    if after != END:
        halves[after, 1] = before
    heads[region, 1] -= 1


@helper
def _border_between(halves: np.ndarray, heads: np.ndarray, first: int, second: int) -> int:
    if heads[first, 1] > heads[second, 1]:
        first, second = second, first
    half = heads[first, 0]
    while half != END and halves[half ^ 1, 0] != second:
        half = halves[half, 2]
    return half >> 1  # END stays END


@helper
def _add_row(rows: np.ndarray, target: int, source: int) -> None:
    pitch = rows.shape[1]
    for at in range(0, pitch, LANES):
        added = load(rows, target * pitch + at) + load(rows, source * pitch + at)
        store(rows, target * pitch + at, added)


@helper
def _absorb(graph: _Graph, kept: int, gone: int, changed: np.ndarray) -> int:
    """Hand `gone`'s sums and borders to `kept`. List the borders that changed, and count them."""
    sums, means, borders, halves, heads, keys = graph
    _add_row(sums, kept, gone)
    count = 0
    while heads[gone, 0] != END:
        half = heads[gone, 0]
        _unlink(halves, heads, half)
        border, other = half >> 1, halves[half ^ 1, 0]
        if other == kept:
            sums[kept, RIM] -= 2 * borders[border, LENGTH]
        else:
            twin = _border_between(halves, heads, kept, other)
            changed[count] = border if twin == END else twin
            count += 1
            if twin == END:
                _link(halves, heads, half, kept)
                continue
            _add_row(borders, twin, border)
        _unlink(halves, heads, half ^ 1)
        keys[border, 0] = _DEAD
    summarise(sums, means, kept)
    return count


@kernel
def _agglomerate(
    graph: _Graph,
    rule: Rule,
    refreshed_at: np.ndarray,
    waiting: np.ndarray,
    heap: np.ndarray,
    values: np.ndarray,
    history: History,
) -> tuple[int, int]:
    sums, means, borders, halves, heads, keys = graph
    for half in range(len(halves)):
        _link(halves, heads, half, halves[half, 0])
    for region in range(1, len(sums)):
        summarise(sums, means, region)
    merged, logged, count = 0, 0, len(waiting)
    while True:
        if heap[0] + count + 2 > len(heap):  # full of outdated keys
            heap[0] = 0
            for border in range(len(keys)):
                if keys[border, 0] != _DEAD:
                    heap_push(heap, keys[border, 0])
        for i in range(count):
            border = waiting[i]
            a, b = halves[2 * border, 0], halves[2 * border + 1, 0]
            describe_pair(sums, means, a, b, borders[border], values)
            if logged < len(history.scored):
                for n in range(FEATURE_COUNT):
                    history.features[logged, n] = values[n]
                history.scored[logged, 0], history.scored[logged, 1] = a, b
                history.scored[logged, 2] = merged
                logged += 1
            odds = min(max(judge(rule, values), -_MAX_ODDS), _MAX_ODDS)
            keys[border, 0], keys[border, 1] = (
                int((odds + _MAX_ODDS) * _TICKS) << 32 | border,
                merged,
            )
            heap_push(heap, keys[border, 0])
        if heap[0] == 0:
            return merged, logged
        key, count = heap_pop(heap), 0
        border = key & 0xFFFFFFFF
        if key != keys[border, 0]:
            continue
        kept, gone = halves[2 * border, 0], halves[2 * border + 1, 0]
        if keys[border, 1] < max(heads[kept, 2], heads[gone, 2]):
            waiting[0], count = border, 1
            continue
        if heads[kept, 1] < heads[gone, 1]:
            kept, gone = gone, kept
        history.merges[merged, 0], history.merges[merged, 1] = kept, gone
        history.odds[merged] = (key >> 32) / _TICKS - _MAX_ODDS
        merged += 1
        count, heads[kept, 2] = _absorb(graph, kept, gone, waiting), merged
        if sums[kept, AREA] > _GROWTH * refreshed_at[kept]:
            refreshed_at[kept], count, half = sums[kept, AREA], 0, heads[kept, 0]
            while half != END:
                waiting[count], half = half >> 1, halves[half, 2]
                count += 1
