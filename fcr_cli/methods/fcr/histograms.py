"""Local histograms (Eq. 1), kept sparse and without repeats."""

from typing import NamedTuple

import numpy as np

from fcr_cli.kernels.jit import kernel, plain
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
    # Maps vary fastest: runs of one bin would make each count wait for the one before.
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
        np.zeros(bin_count, np.int32),
        hash_slots(len(corners)),
        found,
    )
    return found._replace(starts=found.starts[: distinct + 1], repeats=found.repeats[:distinct])


@kernel
def _window_histograms(
    codes: np.ndarray,
    corners: np.ndarray,
    offsets: np.ndarray,
    tally: np.ndarray,
    seen: np.ndarray,
    found: Histograms,
) -> int:
    starts, bins, counts, repeats, of_window, _, _ = found
    distinct = 0
    for window in range(len(corners)):
        corner = corners[window]
        start = end = starts[distinct]
        for i in range(len(offsets)):
            code = codes[corner + offsets[i]]
            count = tally[code]
            tally[code] = count + 1
            bins[end] = code  # kept only if it is new; a branch here would be unpredictable
            end += np.uint64(count == 0)
        # Equal hashes stand for equal histograms. With 63 bits, two of a million windows that
        # differ are taken for equal about once in twenty million images.
        fingerprint = 0
        for j in range(start, end):
            code = bins[j]
            counts[j] = tally[code]
            fingerprint += scrambled(np.int64(code)) * tally[code]
            tally[code] = 0
        fingerprint &= 0x7FFFFFFFFFFFFFFF
        slot = slot_of(seen, fingerprint)
        if seen[slot, 0] == END:
            seen[slot, 0], seen[slot, 1] = fingerprint, distinct
            distinct += 1
            starts[distinct] = end
        repeats[seen[slot, 1]] += 1
        of_window[window] = seen[slot, 1]
    return distinct
