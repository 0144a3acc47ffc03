"""Match the pixels of two boundaries one to one, at the least total distance.

This is the Hungarian method, one pixel at a time. A pixel of either side can join or leave an
optimal matching by one search, so each cut of a result starts from the matching of the last.
"""

from typing import NamedTuple

import numpy as np

from fcr_cli.kernels.heap import heap_pop, heap_push
from fcr_cli.kernels.jit import helper, kernel

UNIT = 10_000  # the cost of a pair at the greatest distance
GAIN = 200 * UNIT  # of any pair: the Berkeley benchmark charges half of it to a pixel left over
_ABSENT, _FREE = -2, -1  # in place of a partner
_FAR = 2**31 - 1
_NODE_BITS = 32  # the low ones of a heap key
_BLOCK = 4096


class _Nodes(NamedTuple):
    """The human's pixels in raster order, and then those that the result has at any cut."""

    places: np.ndarray  # flat indices
    partners: np.ndarray
    duals: np.ndarray  # two add up to at least the gain of their pair; a free pixel's is 0
    before: np.ndarray  # (2, pixels + 1): on each side, the first node at or after a pixel
    width: int
    costs: np.ndarray  # by rows and columns apart
    spans: np.ndarray  # by rows apart: the most columns within reach


class _Search(NamedTuple):
    distances: np.ndarray
    came_from: np.ndarray
    touched: np.ndarray
    heap: np.ndarray


class Matcher:
    """Holds one human's boundary, as sorted flat indices, and its latest matching."""

    def __init__(self, lines: np.ndarray, shape: tuple[int, ...], reach: float) -> None:
        self._lines, self._shape = lines, shape
        rows, columns = (np.arange(min(int(reach) + 1, extent)) for extent in shape)
        lengths = np.hypot(rows[:, None], columns)
        self._costs = (lengths / max(reach, 1e-9) * UNIT + 0.5).astype(np.int32)
        self._spans = (lengths <= reach).sum(1) - 1
        self._nodes: _Nodes | None = None
        self._present = np.zeros(0, np.int64)  # the result's nodes at the last cut

    def expect(self, candidates: np.ndarray) -> None:
        """Start afresh, with room for any cuts within these sorted pixels."""
        places = np.concatenate([self._lines, candidates])
        before = np.zeros((2, self._shape[0] * self._shape[1] + 1), np.int32)
        before[0, self._lines + 1] = before[1, candidates + 1] = 1
        before[1, 0] = len(self._lines)
        np.cumsum(before, axis=1, out=before)
        partners, duals = np.full(len(places), _ABSENT, np.int32), np.zeros(len(places), np.int32)
        self._nodes = _Nodes(
            places, partners, duals, before, self._shape[1], self._costs, self._spans
        )
        distances, came_from, touched = np.full((3, len(places)), _FAR, np.int32)
        self._search = _Search(
            distances, came_from, touched, np.zeros(2 * len(places) + 4, np.int64)
        )
        self._present = self._present[:0]

    def match(self, lines: np.ndarray) -> np.ndarray:
        """Those of the result's `lines` that get a partner."""
        if self._nodes is None or not _knows(self._nodes.before[1], lines):
            self.expect(lines)
        assert self._nodes is not None
        nodes, count = self._nodes, len(self._lines)
        wanted = nodes.before[1][lines].astype(np.int64)
        if len(self._present):
            joining = _change(self._present, wanted, nodes.partners)
        else:
            # A pixel that stays unmatched costs a long search, so the larger side waits.
            waiting, joining = sorted((np.arange(count), wanted), key=len, reverse=True)
            nodes.partners[joining], nodes.partners[waiting], nodes.duals[:] = _ABSENT, _FREE, 0
        # Neighbours in a row would push each other along a line, one search at a time.
        steps = np.arange(len(joining))
        order = np.argsort(steps // _BLOCK + steps * 0.6180339887 % 1)
        _join(joining[order], count, nodes, self._search)
        self._present = wanted
        return lines[nodes.partners[wanted] >= 0]

    def pairs(self) -> np.ndarray:
        """(pairs, 2) flat indices, the result's first."""
        assert self._nodes is not None
        matched = self._present[self._nodes.partners[self._present] >= 0]
        return self._nodes.places[np.column_stack([matched, self._nodes.partners[matched]])]


def _knows(before: np.ndarray, lines: np.ndarray) -> bool:
    return bool((before[lines] != before[lines + 1]).all())


def _change(present: np.ndarray, wanted: np.ndarray, partners: np.ndarray) -> np.ndarray:
    """Take out the pixels that have gone. Returns the new ones, and the partners left behind."""
    stays = np.zeros(len(partners), bool)
    stays[wanted] = True
    gone, new = present[~stays[present]], wanted[partners[wanted] == _ABSENT]
    left = partners[gone][partners[gone] >= 0]
    partners[gone] = partners[left] = _ABSENT
    return np.concatenate([left, new])


@helper
def _reach_out(
    node: int, distance: int, side: int, nodes: _Nodes, search: _Search, count: int, bound: int
) -> tuple[int, int, int]:
    """Relax a node's links to `side`, near rows first, as far as any could beat `bound`.

    Returns the new count of touched nodes, the new bound, and the free node that set it, if any.
    """
    width, before, end = nodes.width, nodes.before[side], _FREE
    y, x = nodes.places[node] // width, nodes.places[node] % width
    base, span = distance + nodes.duals[node] - GAIN, nodes.spans[0]
    for turn in range(1, 2 * len(nodes.spans)):
        apart = turn >> 1
        span = min(span, nodes.spans[apart])
        while span >= 0 and base + nodes.costs[apart, span] >= bound:
            span -= 1
        if span < 0:
            break
        start = (y + apart if turn & 1 else y - apart) * width
        if start < 0 or start >= len(before) - 1:
            continue
        for other in range(
            before[start + max(x - span, 0)], before[start + min(x + span + 1, width)]
        ):
            partner = nodes.partners[other]
            cost = nodes.costs[apart, abs(nodes.places[other] - start - x)]
            further = base + cost + nodes.duals[other]
            if partner == _ABSENT or further >= min(bound, search.distances[other]):
                continue
            if search.distances[other] == _FAR:
                search.touched[count] = other
                count += 1
            search.distances[other], search.came_from[other] = further, node
            if partner == _FREE:
                bound, end = further, other
            else:
                heap_push(search.heap, further << _NODE_BITS | other)
    return count, bound, end


@kernel
def _join(sources: np.ndarray, human_count: int, nodes: _Nodes, search: _Search) -> None:
    """Each source takes the cheapest path to a free pixel, or to one that is better off free."""
    partners, duals = nodes.partners, nodes.duals
    distances, came_from, touched, heap = search
    for source in sources:
        side = int(source < human_count)
        partners[source], duals[source], heap[0] = _FREE, GAIN, 0
        node, distance, count, bound, end, dropped = source, 0, 0, GAIN, _FREE, source
        while node != _FREE:
            if distance + duals[node] < bound:
                bound, end, dropped = distance + duals[node], _FREE, node
            if 2 * heap[0] + 4 > len(heap):  # full of outdated keys
                kept, heap[0] = heap[0], 0
                for i in range(1, kept + 1):
                    if heap[i] >> _NODE_BITS == distances[heap[i] & (1 << _NODE_BITS) - 1]:
                        heap_push(heap, heap[i])
            count, bound, found = _reach_out(node, distance, side, nodes, search, count, bound)
            end, node = end if found == _FREE else found, _FREE
            while heap[0] > 0 and node == _FREE and heap[1] >> _NODE_BITS < bound:
                key = heap_pop(heap)
                other, distance = key & (1 << _NODE_BITS) - 1, key >> _NODE_BITS
                if distance == distances[other]:
                    node = np.int64(partners[other])
        duals[source] -= bound
        for other in touched[:count]:
            if distances[other] < bound:
                duals[other] += bound - distances[other]
                duals[partners[other]] -= bound - distances[other]
            distances[other] = _FAR
        if end == _FREE:
            end, partners[dropped] = np.int64(partners[dropped]), _FREE
        while end != _FREE:
            node = np.int64(came_from[end])
            partners[end] = node
            partners[node], end = end, np.int64(partners[node])
