"""Local histograms (Eq. 1), kept sparse and without repeats."""

from typing import NamedTuple

import numpy as np

from fcr_cli.kernels.fours import FOUR, four_from
from fcr_cli.kernels.jit import helper, kernel, plain
from fcr_cli.kernels.sets import END, hash_slots, scrambled, slot_of


class Histograms(NamedTuple):
    """Histogram i has `counts[j]` in `bins[j]` for j in `starts[i]:starts[i + 1]`."""

    starts: np.ndarray
    bins: np.ndarray
    counts: np.ndarray
    repeats: np.ndarray  # how many windows have each histogram
    of_window: np.ndarray  # which histogram each window has
    bin_count: int
    mass: int  # the sum of any one histogram


def window_histograms(
    codes: np.ndarray, bin_count: int, window: int, corners: np.ndarray
) -> Histograms:
    """One histogram over all maps of `codes` (maps, H, W) for each window.

    `corners` holds the flat index, within a map, of each window's top left pixel.
    """
    maps, height, width = codes.shape
    steps = np.arange(window)
    offsets = (steps[:, None] * width + steps).reshape(-1, 1) + np.arange(maps) * height * width
    room = len(corners) * min(bin_count, offsets.size) + 1
    found = Histograms(
        starts=np.zeros(len(corners) + 1, np.uint64),
        bins=np.empty(room, np.uint32),
        counts=np.empty(room, np.float32),
        repeats=np.zeros(len(corners), np.int64),
        of_window=np.empty(len(corners), np.int64),
        bin_count=int(bin_count),
        mass=offsets.size,
    )
    distinct = _window_histograms(
        plain(codes, np.int32).reshape(-1).view(np.uint32),
        plain(corners, np.uint64),
        offsets.reshape(-1).astype(np.uint64),
        np.zeros((FOUR, bin_count), np.int32),
        np.empty((FOUR, offsets.size + 1), np.uint32),
        hash_slots(len(corners)),
        found,
    )
    return found._replace(starts=found.starts[: distinct + 1], repeats=found.repeats[:distinct])


@helper
def _count(code: int, tally: np.ndarray, met: np.ndarray, filled: np.uint64) -> np.uint64:
    count = tally[code]
    tally[code] = count + 1
    met[filled] = code  # kept only if it is new; a branch here would be unpredictable
    return filled + np.uint64(count == 0)


@helper
def _record(
    window: int,
    tally: np.ndarray,
    met: np.ndarray,
    seen: np.ndarray,
    distinct: int,
    found: Histograms,
) -> int:
    """Move a window's `tally` of the bins `met` to `found`. Returns the new `distinct`."""
    starts, bins, counts, repeats, of_window, _, _ = found
    # Equal hashes stand for equal histograms. With 63 bits, two of a million windows that
    # differ are taken for equal about once in twenty million images.
    fingerprint, end = 0, starts[distinct]
    for code in met:
        bins[end], counts[end] = code, tally[code]
        fingerprint += scrambled(np.int64(code)) * tally[code]
        tally[code], end = 0, end + np.uint64(1)
    fingerprint &= 0x7FFFFFFFFFFFFFFF
    slot = slot_of(seen, fingerprint)
    if seen[slot, 0] == END:
        seen[slot, 0], seen[slot, 1] = fingerprint, distinct
        distinct += 1
        starts[distinct] = end
    repeats[seen[slot, 1]] += 1
    of_window[window] = seen[slot, 1]
    return distinct


@kernel
def _window_histograms(
    codes: np.ndarray,
    corners: np.ndarray,
    offsets: np.ndarray,
    tallies: np.ndarray,
    met: np.ndarray,
    seen: np.ndarray,
    found: Histograms,
) -> int:
    """Four windows take turns, since a count must wait for the last one of its bin."""
    distinct, last = 0, len(corners) - 1
    for first in range(0, len(corners), FOUR):
        p, q, r, s = four_from(first, last)
        at = corners[p], corners[q], corners[r], corners[s]
        a = b = c = d = np.uint64(0)
        for i in range(len(offsets)):
            offset = offsets[i]
            a = _count(codes[at[0] + offset], tallies[0], met[0], a)
            b = _count(codes[at[1] + offset], tallies[1], met[1], b)
            c = _count(codes[at[2] + offset], tallies[2], met[2], c)
            d = _count(codes[at[3] + offset], tallies[3], met[3], d)
        for i in range(min(FOUR, len(corners) - first)):
            distinct = _record(
                first + i, tallies[i], met[i, : (a, b, c, d)[i]], seen, distinct, found
            )
    return distinct
