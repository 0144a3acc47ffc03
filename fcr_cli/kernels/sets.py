"""Disjoint sets, hash slots and linked lists on plain arrays, for use in kernels."""

import numpy as np

from fcr_cli.kernels.jit import helper

END = -1  # of a linked list; also an empty hash slot


@helper
def find(parents: np.ndarray, item: int) -> int:
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@helper
def unite(parents: np.ndarray, first: int, second: int) -> None:
    """The lower number becomes the root, so that roots keep the raster order."""
    first, second = find(parents, first), find(parents, second)
    parents[max(first, second)] = min(first, second)


@helper
def number_sets(parents: np.ndarray) -> int:
    """Replace each parent by its set's number, from 1, and count the sets. Item 0 stays."""
    count = 0
    for item in range(1, len(parents)):  # a parent comes first, so it is renumbered already
        if parents[item] == item:
            count += 1
            parents[item] = count
        else:
            parents[item] = parents[parents[item]]
    return count


@helper
def scrambled(value: int) -> int:
    """A non-negative hash in which every bit depends on every bit of `value`."""
    value = (value + 1) * 0x5851F42D4C957F2D
    value = (value ^ (value >> 29)) * 0x2545F4914F6CDD1D
    return (value ^ (value >> 32)) & 0x7FFFFFFFFFFFFFFF


def hash_slots(items: int) -> np.ndarray:
    """An empty table of (key, value) rows, at most half full with `items` keys."""
    return np.full((1 << (2 * items).bit_length(), 2), END, np.int64)


@helper
def slot_of(slots: np.ndarray, key: int) -> int:
    """The row that holds the non-negative `key`, or the empty row where it belongs."""
    last = len(slots) - 1
    slot = scrambled(key) & last
    while slots[slot, 0] != key and slots[slot, 0] != END:
        slot = (slot + 1) & last
    return slot


@helper
def push(ends: np.ndarray, following: np.ndarray, owner: int, item: int) -> None:
    """Append `item` to `owner`'s list, whose first and last items are `ends[owner]`."""
    following[item] = END
    if ends[owner, 0] == END:
        ends[owner, 0] = item
    else:
        following[ends[owner, 1]] = item
    ends[owner, 1] = item


@helper
def concatenate(ends: np.ndarray, following: np.ndarray, owner: int, other: int) -> None:
    """Move `other`'s list to the end of `owner`'s."""
    if ends[other, 0] == END:
        return
    if ends[owner, 0] == END:
        ends[owner, 0] = ends[other, 0]
    else:
        following[ends[owner, 1]] = ends[other, 0]
    ends[owner, 1] = ends[other, 1]
    ends[other, 0] = END
