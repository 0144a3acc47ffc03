"""Sequences of merges. A merge is a row of two pieces, numbered from 1, whose regions join."""

import numpy as np

from fcr_cli.kernels.jit import kernel, plain
from fcr_cli.kernels.sets import find, number_sets, unite


def after_merges(count: int, merges: np.ndarray) -> np.ndarray:
    """Each piece's region, numbered from 1 in the order of the regions' first pieces."""
    table = np.arange(count + 1)
    _apply_merges(plain(merges, np.int64), table)
    return table


@kernel
def _apply_merges(merges: np.ndarray, table: np.ndarray) -> None:
    for i in range(len(merges)):
        unite(table, merges[i, 0], merges[i, 1])
    number_sets(table)


def spanning(count: int, pairs: np.ndarray) -> np.ndarray:
    """Which of `pairs`, taken in order, join two regions that were still apart (Kruskal)."""
    return _lesser_areas(np.ones(count + 1), pairs) >= 0


def joining_merges(count: int, merges: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """The index of the merge that first joins each pair of pieces, or len(merges) for never."""
    joined = np.empty(len(pairs), np.int64)
    nodes = np.stack(
        [np.arange(count + 1), np.full(count + 1, len(merges)), np.ones(count + 1, int)]
    )
    _joining_merges(plain(merges, np.int64), plain(pairs, np.int64), nodes, joined)
    return joined


@kernel
def _joining_merges(
    merges: np.ndarray, pairs: np.ndarray, nodes: np.ndarray, joined: np.ndarray
) -> None:
    # Sets united by size and never flattened: paths stay short and their links stay in time order.
    parents, linked_at, sizes = nodes[0], nodes[1], nodes[2]
    for i in range(len(merges)):
        first, second = merges[i, 0], merges[i, 1]
        while parents[first] != first or parents[second] != second:
            first, second = parents[first], parents[second]
        if sizes[first] < sizes[second]:
            first, second = second, first
        parents[second], linked_at[second] = first, i
        sizes[first] += sizes[second]
    for i in range(len(pairs)):
        first, second, when = pairs[i, 0], pairs[i, 1], 0
        while first != second and when < len(merges):
            if linked_at[first] > linked_at[second]:
                first, second = second, first
            when, first = linked_at[first], parents[first]
        joined[i] = when


def small_merges(areas: np.ndarray, merges: np.ndarray, least: int) -> np.ndarray:
    """Which merges take a region that then has under `least` pixels. `areas` is by piece."""
    return _lesser_areas(areas, merges) < least


def _lesser_areas(areas: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """For each pair in turn, the smaller of the two regions that it joins; -1 if they are one."""
    lesser = np.full(len(pairs), -1)
    _join(plain(pairs, np.int64), np.arange(len(areas)), areas.astype(np.int64), lesser)
    return lesser


@kernel
def _join(pairs: np.ndarray, parents: np.ndarray, areas: np.ndarray, lesser: np.ndarray) -> None:
    for i in range(len(pairs)):
        first, second = find(parents, pairs[i, 0]), find(parents, pairs[i, 1])
        if first != second:
            lesser[i] = min(areas[first], areas[second])
            areas[min(first, second)] = areas[first] + areas[second]
            unite(parents, first, second)
