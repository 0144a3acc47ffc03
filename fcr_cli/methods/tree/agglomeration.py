"""Merge the adjacent pair that is least likely to be kept apart, until no pair is left.

A merge scores again only the borders that it changed. A region's other borders wait until
they reach the top of the heap or the region has grown by a fixed factor, so that a large region
can swallow many small ones in about n log n steps.
"""

import math
from typing import NamedTuple

import numpy as np

from fcr_cli.kernels.heap import heap_pop, heap_push
from fcr_cli.kernels.jit import helper, kernel
from fcr_cli.kernels.sets import END
from fcr_cli.kernels.simd import LANES, load, store, whole_vectors
from fcr_cli.methods.tree.pair_features import describe_pair, feature_count
from fcr_cli.methods.tree.rule import HIDDEN, Rule, judge
from fcr_cli.methods.tree.sums import AREA, LENGTH, RIM, Sums, summarise

_GROWTH = 1.2
_TICKS, MAX_ODDS = 2**20, 64  # log odds are fixed-point in heap keys
_DELAY = 3 * MAX_ODDS  # added to the odds of a merge that lies past the cut
_BORDER_BITS = 32  # the low ones of a key
_DEAD = -1


class History(NamedTuple):
    merges: np.ndarray  # (merges, 2): the piece that names the result, and the other one
    odds: np.ndarray  # the log odds of each merge
    features: np.ndarray  # of the pairs that were scored, if asked for
    scored: np.ndarray  # (pairs, 3): the two regions, and the number of merges before


class Terms(NamedTuple):
    """Merges are past the cut if they have higher odds and join no region under `least_area`.

    Those wait for all others, and their odds are given as more than `MAX_ODDS`.
    """

    whole: float  # the area that sizes are shares of
    cut: float = math.inf
    least_area: float = 0.0


class Waiting(NamedTuple):
    """By region, where the graph is only a part of the picture's."""

    # Such a region may have a better partner elsewhere, and so may any whose best partner it is.
    is_frozen: np.ndarray
    since: np.ndarray  # the odds of the merge that made it, before which it cannot merge again


class _Lists(NamedTuple):
    """Border b has the halves 2b and 2b + 1, each in the doubly linked list of its region."""

    region: np.ndarray  # by half, as are the next two
    before: np.ndarray
    after: np.ndarray
    first: np.ndarray  # by region, as is the next
    size: np.ndarray


class _Graph(NamedTuple):
    sums: np.ndarray
    means: np.ndarray
    borders: np.ndarray
    ends: np.ndarray
    changed_at: np.ndarray  # by region: the number of merges when it last grew
    refreshed_area: np.ndarray  # by region: its area when all of its borders were last scored
    key: np.ndarray  # by border: its current one in the heap
    scored_at: np.ndarray  # by border: the number of merges then


def agglomerate(
    sums: Sums,
    pairs: np.ndarray,
    rule: Rule,
    log: int = 0,
    terms: Terms | None = None,
    waiting: Waiting | None = None,
) -> History:
    """Keep up to `log` scored pairs, for training. More regions may get frozen in `waiting`."""
    of_regions, count = sums.of_regions.copy(), len(sums.of_regions)
    terms = terms or Terms(of_regions[1:, AREA].sum(dtype=np.float64))
    waiting = waiting or Waiting(np.zeros(count, bool), np.full(count, -np.inf))
    of_regions[0, AREA] = terms.whole
    features = feature_count(len(sums.ends) - 1)
    graph = _Graph(
        of_regions,
        np.empty_like(of_regions),
        sums.of_borders.copy(),
        sums.ends,
        np.zeros(count, np.int64),
        of_regions[:, AREA].copy(),
        *np.zeros((2, len(pairs)), np.int64),
    )
    before, after = np.empty((2, pairs.size), np.int64)
    owners = pairs.reshape(-1).astype(np.int64)
    history = History(
        np.empty((count, 2), np.int32),
        np.empty(count),
        np.empty((log, features), np.float32),
        np.empty((log, 3), np.int32),
    )
    merged, logged = _agglomerate(
        graph,
        _Lists(owners, before, after, np.full(count, END), np.zeros(count, np.int64)),
        rule,
        Terms(*map(float, terms)),
        waiting,
        np.arange(len(pairs)),
        np.zeros(3 * len(pairs) + 2, np.int64),
        np.ones(whole_vectors(features) + sum(HIDDEN), np.float32),
        history,
    )
    return History(*(each[:n] for each, n in zip(history, (merged, merged, logged, logged))))


@helper
def _link(lists: _Lists, half: int, region: int) -> None:
    first = lists.first[region]
    lists.region[half], lists.before[half], lists.after[half] = region, END, first
    if first != END:
        lists.before[first] = half
    lists.first[region] = half
    lists.size[region] += 1


@helper
def _unlink(lists: _Lists, half: int) -> None:
    region, before, after = lists.region[half], lists.before[half], lists.after[half]
    if before == END:
        lists.first[region] = after
    else:
        lists.after[before] = after
    if after != END:
        lists.before[after] = before
    lists.size[region] -= 1


@helper
def _border_between(lists: _Lists, first: int, second: int) -> int:
    if lists.size[first] > lists.size[second]:
        first, second = second, first
    half = lists.first[first]
    while half != END and lists.region[half ^ 1] != second:
        half = lists.after[half]
    return half >> 1  # END stays END


@helper
def _add_row(rows: np.ndarray, target: int, source: int) -> None:
    pitch = rows.shape[1]
    for at in range(0, pitch, LANES):
        added = load(rows, target * pitch + at) + load(rows, source * pitch + at)
        store(rows, target * pitch + at, added)


@helper
def _absorb(graph: _Graph, lists: _Lists, kept: int, gone: int, changed: np.ndarray) -> int:
    """Hand `gone`'s sums and borders to `kept`. List the borders that changed, and count them."""
    sums, means, borders = graph.sums, graph.means, graph.borders
    _add_row(sums, kept, gone)
    count = 0
    while lists.first[gone] != END:
        half = lists.first[gone]
        _unlink(lists, half)
        border, other = half >> 1, lists.region[half ^ 1]
        if other == kept:
            sums[kept, RIM] -= 2 * borders[border, LENGTH]
        else:
            twin = _border_between(lists, kept, other)
            changed[count] = border if twin == END else twin
            count += 1
            if twin == END:
                _link(lists, half, kept)
                continue
            _add_row(borders, twin, border)
        _unlink(lists, half ^ 1)
        graph.key[border] = _DEAD
    summarise(sums, means, kept)
    return count


@kernel
def _agglomerate(
    graph: _Graph,
    lists: _Lists,
    rule: Rule,
    terms: Terms,
    waiting: Waiting,
    unscored: np.ndarray,
    heap: np.ndarray,
    values: np.ndarray,
    history: History,
) -> tuple[int, int]:
    sums, means, borders = graph.sums, graph.means, graph.borders
    for half in range(len(lists.region)):
        _link(lists, half, lists.region[half])
    for region in range(1, len(sums)):
        summarise(sums, means, region)
    merged, logged, count = 0, 0, len(unscored)
    while True:
        if heap[0] + count + 2 > len(heap):  # full of outdated keys
            heap[0] = 0
            for border in range(len(borders)):
                if graph.key[border] != _DEAD:
                    heap_push(heap, graph.key[border])
        for i in range(count):
            border = unscored[i]
            a, b = lists.region[2 * border], lists.region[2 * border + 1]
            describe_pair(means, sums, graph.ends, a, b, borders[border], values)
            if logged < len(history.scored):
                for n in range(history.features.shape[1]):
                    history.features[logged, n] = values[n]
                history.scored[logged, 0], history.scored[logged, 1] = a, b
                history.scored[logged, 2] = merged
                logged += 1
            odds = min(max(judge(rule, values), -MAX_ODDS), MAX_ODDS)
            if odds > terms.cut and min(sums[a, AREA], sums[b, AREA]) >= terms.least_area:
                odds += _DELAY
            odds = max(odds, waiting.since[a], waiting.since[b])
            graph.key[border] = int((odds + MAX_ODDS) * _TICKS) << _BORDER_BITS | border
            graph.scored_at[border] = merged
            heap_push(heap, graph.key[border])
        if heap[0] == 0:
            return merged, logged
        key, count = heap_pop(heap), 0
        border = key & (1 << _BORDER_BITS) - 1
        if key != graph.key[border]:
            continue
        kept, gone = lists.region[2 * border], lists.region[2 * border + 1]
        if graph.scored_at[border] < max(graph.changed_at[kept], graph.changed_at[gone]):
            unscored[0], count = border, 1
            continue
        if waiting.is_frozen[kept] or waiting.is_frozen[gone]:
            waiting.is_frozen[kept] = waiting.is_frozen[gone] = True
            continue
        if lists.size[kept] < lists.size[gone]:
            kept, gone = gone, kept
        history.merges[merged, 0], history.merges[merged, 1] = kept, gone
        history.odds[merged] = (key >> _BORDER_BITS) / _TICKS - MAX_ODDS
        merged += 1
        count, graph.changed_at[kept] = _absorb(graph, lists, kept, gone, unscored), merged
        if sums[kept, AREA] > _GROWTH * graph.refreshed_area[kept]:
            graph.refreshed_area[kept], count, half = sums[kept, AREA], 0, lists.first[kept]
            while half != END:
                unscored[count], half = half >> 1, lists.after[half]
                count += 1
