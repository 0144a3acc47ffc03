"""Connected regions, and the borders between them. Label 0 is left out."""

from typing import NamedTuple

import numpy as np

from fcr_cli.kernels.jit import kernel, plain
from fcr_cli.kernels.sets import END, hash_slots, number_sets, slot_of, unite
from fcr_cli.kernels.simd import LANES, equal, failures, load, lowest_bit, splat, store


class Borders(NamedTuple):
    """`pairs` of adjacent regions, and the steps between two pixels that their borders cross."""

    pairs: np.ndarray  # (borders, 2), the lower label first
    steps: np.ndarray  # (steps, 3): the two pixels' flat indices, and the row of `pairs`


def connected_regions(classes: np.ndarray) -> tuple[np.ndarray, int]:
    """Number the 4-connected pieces of one class from 1, in raster order; and their count."""
    regions = np.empty(classes.shape, np.int32)
    parents = np.empty(classes.size + 1, np.int32)
    return regions, _connected_regions(plain(classes, np.int32), parents, regions)


@kernel
def _connected_regions(classes: np.ndarray, parents: np.ndarray, regions: np.ndarray) -> int:
    height, width = classes.shape
    parents[0] = used = 0
    for y in range(height):
        row, above = classes[y], classes[max(y - 1, 0)]
        numbers, numbers_above = regions[y], regions[max(y - 1, 0)]
        value = value_above = number = 0
        for x in range(width):
            begins = row[x] != value
            if begins or above[x] != value_above:
                value, value_above = row[x], above[x]
                if value == 0:
                    number = 0
                elif y > 0 and value == value_above:
                    if begins:
                        number = numbers_above[x]
                    else:
                        unite(parents, number, np.int64(numbers_above[x]))
                elif begins:
                    used += 1
                    parents[used] = number = used
            numbers[x] = number
    count = number_sets(parents[: used + 1])
    for y in range(height):
        for x in range(width):
            regions[y, x] = parents[np.uint32(regions[y, x])]
    return count


def parts_of(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The connected parts of the labels, and the label of each."""
    parts, count = connected_regions(labels)
    origins = np.zeros(count + 1, np.int32)
    origins[parts] = labels
    return parts, origins


def renumber(regions: np.ndarray, count: int) -> np.ndarray:
    """In place, from 1 in raster order: quicker than `connected_regions` if each is in one piece.

    Returns each new number's old one.
    """
    origins = np.zeros(count + 1, np.int32)
    return origins[: _renumber(regions.reshape(-1), np.zeros_like(origins), origins) + 1]


@kernel
def _renumber(regions: np.ndarray, numbers: np.ndarray, origins: np.ndarray) -> int:
    count = 0
    for start in range(0, len(regions), LANES):
        old = regions[start]
        is_whole = start + LANES <= len(regions)
        if is_whole and numbers[old] > 0 and not failures(equal(load(regions, start), old)):
            store(regions, start, splat(numbers[old]))
            continue
        for i in range(start, min(start + LANES, len(regions))):
            old = regions[i]
            if old > 0 and numbers[old] == 0:
                count += 1
                numbers[old], origins[count] = count, old
            regions[i] = numbers[old]
    return count


def relabelled(labels: np.ndarray, table: np.ndarray) -> np.ndarray:
    """`table[labels]`, without NumPy's 64-bit copy of the indices."""
    result = np.empty(labels.shape, np.int32)
    _relabel(plain(labels, np.int32).reshape(-1), plain(table, np.int32), result.reshape(-1))
    return result


@kernel
def _relabel(labels: np.ndarray, table: np.ndarray, result: np.ndarray) -> None:
    for i in range(len(labels)):
        result[i] = table[np.uint32(labels[i])]


def region_borders(regions: np.ndarray, count: int) -> Borders:
    """The borders between `count` connected regions."""
    most = 3 * count  # the graph is planar
    pairs, steps = np.empty((most, 2), np.int32), np.empty((2 * regions.size, 3), np.int32)
    found, crossed = _region_borders(plain(regions, np.int32), hash_slots(most), pairs, steps)
    return Borders(pairs[:found], steps[:crossed])


@kernel
def _region_borders(
    regions: np.ndarray, known: np.ndarray, pairs: np.ndarray, steps: np.ndarray
) -> tuple[int, int]:
    height, width = regions.shape
    found = crossed = 0
    for y in range(height):
        for down in range(min(2, height - y)):
            row, beside = regions[y], regions[y + down, 1 - down :]
            for left in range(0, len(beside), LANES):
                waiting = (1 << min(len(beside) - left, LANES)) - 1
                if left + LANES <= len(beside):
                    waiting = failures(equal(load(row, left), load(beside, left)))
                while waiting:
                    x, waiting = np.uint32(left + lowest_bit(waiting)), waiting & waiting - 1
                    low, high = min(row[x], beside[x]), max(row[x], beside[x])
                    if low == 0 or low == high:
                        continue
                    key = np.int64(low) << 32 | high
                    slot = slot_of(known, key)
                    if known[slot, 0] == END:
                        known[slot, 0], known[slot, 1] = key, found
                        pairs[found, 0], pairs[found, 1] = low, high
                        found += 1
                    steps[crossed, 0] = y * width + x
                    steps[crossed, 1] = (y + down) * width + x + 1 - down
                    steps[crossed, 2] = known[slot, 1]
                    crossed += 1
    return found, crossed


def region_histograms(
    regions: np.ndarray, count: int, codes: np.ndarray, bin_count: int
) -> np.ndarray:
    """(count + 1, bin_count) counts of `codes` (maps, H, W) in each region."""
    histograms = np.zeros((count + 1, bin_count), np.int32)
    flat = plain(codes, np.int32).reshape(len(codes), -1).view(np.uint32)
    _region_histograms(plain(regions, np.int32).reshape(-1).view(np.uint32), flat, histograms)
    return histograms


@kernel
def _region_histograms(regions: np.ndarray, codes: np.ndarray, histograms: np.ndarray) -> None:
    for i in range(len(regions)):
        for m in range(len(codes)):
            histograms[regions[i], codes[m, i]] += 1


def joint_bins(maps: list[np.ndarray], bin_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Renumber the bins that occur in `maps`, one map after another, and say where each ends."""
    codes = np.empty((len(maps), *maps[0].shape), np.int32)
    ends = np.zeros(len(maps) + 1, np.int64)
    for m, each in enumerate(maps):
        numbers = np.zeros(bin_count, np.int32)
        ends[m + 1] = _number_bins(plain(each, np.int32), numbers, ends[m], codes[m])
    return codes, ends[1:]


@kernel
def _number_bins(given: np.ndarray, numbers: np.ndarray, first: int, codes: np.ndarray) -> int:
    height, width = given.shape
    for y in range(height):
        for x in range(width):
            numbers[np.uint32(given[y, x])] = 1
    for n in range(len(numbers)):
        first, numbers[n] = first + numbers[n], first
    for y in range(height):
        for x in range(width):
            codes[y, x] = numbers[np.uint32(given[y, x])]
    return first
