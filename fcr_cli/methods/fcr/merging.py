"""Merge regions by Eq. 3: a region's histogram against the windows inside each neighbour.

Windows are compared sixteen at a time, in blocks of 4x4 neighbours on their lattice.
"""

from typing import NamedTuple

import numpy as np

from fcr_cli.kernels.jit import helper, kernel, plain
from fcr_cli.kernels.regions import region_borders, region_histograms, relabelled
from fcr_cli.kernels.sets import END, concatenate, find, push
from fcr_cli.kernels.simd import (
    LANES,
    choose,
    equal,
    failures,
    larger,
    largest,
    less,
    load,
    root,
    splat,
    store,
    to_floats,
    to_ints,
)

_ONE = 65535  # square roots of shares are stored in 16 bits
_SAMPLED_AREA = 320 * 320  # of a larger neighbour only this much is searched, to stay linear


class _Windows(NamedTuple):
    corners: np.ndarray  # (blocks, 16) flat indices
    offsets: np.ndarray  # of a window's pixels from its corner
    roots: np.ndarray  # (blocks, bins, 16)
    owners: np.ndarray  # (blocks, 16): the region that holds the whole window, or 0
    ends: np.ndarray  # for each region, a list of the first window that it owns in each block
    following: np.ndarray
    most_blocks: int


class _Regions(NamedTuple):
    parents: np.ndarray
    sizes: np.ndarray
    histograms: np.ndarray
    space_ends: np.ndarray  # where each colour space's bins end
    neighbours: np.ndarray
    ends: np.ndarray  # for each region, a list of indices into `neighbours`
    following: np.ndarray


def merge_regions(
    regions: np.ndarray,
    codes: np.ndarray,
    space_ends: np.ndarray,
    *,
    window: int,
    stride: int,
    min_size: int,
    thresholds: list[float],
) -> np.ndarray:
    """Make one pass for each of `thresholds`, smallest region first.

    A region joins its closest neighbour if that is within the threshold, or if it is
    under `min_size`. `codes` and `space_ends` come from `joint_bins`.
    """
    count = int(regions.max())
    regions, bins = plain(regions, np.int32), int(space_ends[-1])
    histograms = region_histograms(regions, count, codes, bins)
    pairs = region_borders(regions, count).pairs
    graph = _Regions(
        np.arange(count + 1),
        histograms[:, : space_ends[0]].sum(1, np.int64),
        histograms,
        space_ends,
        pairs.reshape(-1),
        np.full((count + 1, 2), END),
        np.empty(pairs.size, np.int64),
    )
    _list_neighbours(graph)
    windows = _lattice(regions.shape, window, stride, bins, count)
    _measure_windows(codes.reshape(len(codes), -1).view(np.uint32), windows)
    scratch = np.empty(bins, np.int64), np.empty(bins, np.float32), np.empty_like(space_ends)
    settled = None  # the threshold of a pass that merged nothing
    for threshold in thresholds:
        if threshold == settled:
            break
        _find_owners(regions.reshape(-1), graph.parents, windows)
        order = np.argsort(graph.sizes[1:], kind="stable") + 1
        marks = np.zeros((2, count + 1), np.int64)
        merged = _merge_pass(order, float(threshold), min_size, graph, windows, marks, scratch)
        settled = None if merged else threshold
    return relabelled(regions, graph.parents)


def _lattice(shape: tuple[int, ...], window: int, stride: int, bins: int, count: int) -> _Windows:
    def in_fours(extent: int) -> np.ndarray:
        starts = np.arange(0, extent - window + 1, stride)
        return starts[np.minimum(np.arange(-(-len(starts) // 4) * 4), len(starts) - 1)]

    rows, columns = in_fours(shape[0]).reshape(-1, 1, 4, 1), in_fours(shape[1]).reshape(-1, 1, 4)
    corners = (rows * shape[1] + columns).reshape(-1, LANES)
    most_blocks = -(-_SAMPLED_AREA // (LANES * stride * stride))
    if len(corners) > most_blocks:  # so that the first blocks of a list are an even sample
        corners = corners[np.argsort(np.arange(len(corners)) * 0.6180339887 % 1, kind="stable")]
    steps = np.arange(window)
    return _Windows(
        plain(corners, np.uint64),
        (steps[:, None] * shape[1] + steps).reshape(-1).astype(np.uint64),
        np.zeros((len(corners), bins, LANES), np.uint16),
        np.zeros(corners.shape, np.int32),
        np.empty((count + 1, 2), np.int64),
        np.empty(corners.size, np.int64),
        most_blocks,
    )


@kernel
def _list_neighbours(graph: _Regions) -> None:
    for i in range(len(graph.neighbours)):
        push(graph.ends, graph.following, graph.neighbours[i ^ 1], i)


@kernel
def _measure_windows(codes: np.ndarray, windows: _Windows) -> None:
    corners, offsets, roots = windows.corners, windows.offsets, windows.roots
    scale = _ONE / np.sqrt(len(offsets))
    for block in range(len(corners)):
        counts, at = roots[block], corners[block]
        for space in range(len(codes)):
            plane = codes[space]
            for i in range(len(offsets)):
                offset = offsets[i]
                for lane in range(LANES):
                    counts[plane[at[lane] + offset], lane] += 1
        for i in range(0, counts.size, LANES):
            store(counts, i, to_ints(root(to_floats(load(counts, i))) * scale + 0.5))


@kernel
def _find_owners(regions: np.ndarray, parents: np.ndarray, windows: _Windows) -> None:
    corners, offsets, _, owners, ends, following, _ = windows
    for region in range(len(ends)):
        ends[region, 0] = END
    for block in range(len(corners)):
        for lane in range(LANES):
            corner = corners[block, lane]
            owner = parents[regions[corner]]
            if owners[block, lane] == 0:  # once inside a region, always inside
                for i in range(len(offsets)):
                    if parents[np.uint32(regions[corner + offsets[i]])] != owner:
                        owner = 0
                        break
            owners[block, lane] = owner
            if owner > 0 and (ends[owner, 0] == END or ends[owner, 1] // LANES != block):
                push(ends, following, owner, block * LANES + lane)


@helper
def _list_roots(graph: _Regions, region: int, scratch: tuple) -> None:
    """The filled bins of a region, the square roots of their shares, and where each space ends."""
    bins, roots, ends = scratch
    filled = first = 0
    for space in range(len(ends)):
        for n in range(first, graph.space_ends[space]):
            if graph.histograms[region, n] > 0:
                bins[filled] = n
                roots[filled] = np.sqrt(graph.histograms[region, n] / graph.sizes[region])
                filled += 1
        first, ends[space] = graph.space_ends[space], filled


@helper
def _distance(
    graph: _Regions, windows: _Windows, other: int, scratch: tuple, least: float
) -> float:
    """Eq. 3, as the mean over colour spaces, from the region in `scratch` to `other`.

    It is only exact if it is below `least`.
    """
    bins, roots, ends = scratch
    item = windows.ends[other, 0]
    if item == END:  # too thin to hold a window: its whole histogram stands in
        whole, first = 0.0, 0
        for space in range(len(ends)):
            overlap = 0.0
            for j in range(first, ends[space]):
                overlap += roots[j] * np.sqrt(graph.histograms[other, bins[j]] / graph.sizes[other])
            whole, first = whole + np.sqrt(max(1 - overlap, 0.0)), ends[space]
        return whole / len(ends)
    unit = np.sqrt(_ONE) * len(ends)
    best = np.float32(-1.001 * least * unit - 1)
    for _ in range(windows.most_blocks):
        block = item // LANES
        inside = equal(load(windows.owners, block * LANES), windows.owners[block, item % LANES])
        base, first = block * windows.roots.shape[1], 0
        closeness = choose(inside, splat(0.0), splat(-np.inf))
        for space in range(len(ends)):
            gap = splat(float(_ONE))
            for j in range(first, ends[space]):
                gap -= to_floats(load(windows.roots, (base + bins[j]) * LANES)) * roots[j]
            closeness, first = closeness - root(larger(gap, 0.0)), ends[space]
            if not failures(less(closeness, best)):  # further spaces only make it worse
                break
        best, item = max(best, largest(closeness)), windows.following[item]
        if item == END:
            break
    return -best / unit


@kernel
def _merge_pass(
    order: np.ndarray,
    threshold: float,
    min_size: int,
    graph: _Regions,
    windows: _Windows,
    marks: np.ndarray,
    scratch: tuple,
) -> bool:
    parents, sizes, histograms, _, neighbours, ends, following = graph
    seen_from, around = marks[0], marks[1]
    merged = False
    for region in order:
        small = sizes[region] < min_size
        if parents[region] != region or not (small or threshold > 0):
            continue
        seen_from[region], count, item = region, 0, ends[region, 0]
        while item != END:
            other = find(parents, np.int64(neighbours[item]))
            if seen_from[other] != region:
                seen_from[other], around[count] = region, other
                count += 1
            item = following[item]
        closest, least = 0, np.inf if small else threshold
        if small and count == 1:
            closest = around[0]
        else:
            _list_roots(graph, region, scratch)
            for i in range(count):
                distance = _distance(graph, windows, around[i], scratch, least)
                if distance < least:
                    closest, least = around[i], distance
        if closest > 0:
            merged, parents[region] = True, closest
            sizes[closest] += sizes[region]
            for n in range(histograms.shape[1]):
                histograms[closest, n] += histograms[region, n]
            concatenate(ends, following, closest, region)
            concatenate(windows.ends, windows.following, closest, region)
    for region in order:
        parents[region] = find(parents, region)
    return merged
