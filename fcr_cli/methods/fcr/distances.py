"""The distances of Table III that are not a dot product, on sparse histograms."""

import numpy as np

from fcr_cli.kernels.jit import helper, kernel, plain
from fcr_cli.methods.fcr.histograms import Histograms

_NAMES = ("manhattan", "chord", "intersection", "kullback", "jensen", "kolmogorov")
_MANHATTAN, _CHORD, _INTERSECTION, _KULLBACK, _JENSEN, _KOLMOGOROV = range(len(_NAMES))
# Stands in for a count of zero under a logarithm: the author's 0.01 of a 7x7 window.
EMPTY_BIN = 0.49


def nearest_centres(histograms: Histograms, centres: np.ndarray, distance: str) -> np.ndarray:
    """The closest column of `centres` to each histogram."""
    means = plain(centres.T, np.float64)
    nearest = np.zeros(len(histograms.repeats), np.int32)
    least = np.full(len(nearest), np.inf)
    kind = _NAMES.index(distance)
    if kind == _KOLMOGOROV:
        fullest = plain(np.argsort(-means, axis=1, kind="stable"), np.int64)
        _nearest_by_peak(histograms, means, fullest, np.full(len(centres), -1), least, nearest)
    else:
        _nearest_by_sum(histograms, means, kind, np.empty(len(centres)), least, nearest)
    return nearest


@helper
def _term(kind: int, own: float, centre: float) -> float:
    if kind == _MANHATTAN:
        return abs(own - centre)
    if kind == _CHORD:
        return (np.sqrt(own) - np.sqrt(centre)) ** 2
    if kind == _INTERSECTION:
        return -min(own, centre)
    own, centre = own if own > 0 else EMPTY_BIN, centre if centre > 0 else EMPTY_BIN
    if kind == _KULLBACK:
        return (own - centre) * np.log(own / centre)
    middle = (own + centre) / 2
    return own * np.log(own / middle) + centre * np.log(centre / middle)


@kernel
def _nearest_by_sum(
    histograms: Histograms,
    means: np.ndarray,
    kind: int,
    if_empty: np.ndarray,
    least: np.ndarray,
    nearest: np.ndarray,
) -> None:
    starts, bins, counts, _, _, bin_count, _ = histograms
    for k in range(len(means)):
        # Start from the distance to an empty histogram, and correct the few filled bins.
        to_empty = 0.0
        for n in range(bin_count):
            if_empty[n] = _term(kind, 0.0, means[k, n])
            to_empty += if_empty[n]
        for i in range(len(nearest)):
            distance = to_empty
            for j in range(starts[i], starts[i + 1]):
                n = bins[j]
                distance += _term(kind, np.float64(counts[j]), means[k, n]) - if_empty[n]
            if distance < least[i]:
                least[i], nearest[i] = distance, k


@kernel
def _nearest_by_peak(
    histograms: Histograms,
    means: np.ndarray,
    fullest: np.ndarray,
    filled_by: np.ndarray,
    least: np.ndarray,
    nearest: np.ndarray,
) -> None:
    starts, bins, counts, _, _, bin_count, _ = histograms
    for i in range(len(nearest)):
        for k in range(len(means)):
            distance = 0.0
            for j in range(starts[i], starts[i + 1]):
                filled_by[bins[j]] = i
                distance = max(distance, abs(np.float64(counts[j]) - means[k, bins[j]]))
            for rank in range(bin_count):  # the centre's fullest bin among the empty ones
                if filled_by[fullest[k, rank]] != i:
                    distance = max(distance, means[k, fullest[k, rank]])
                    break
            if distance < least[i]:
                least[i], nearest[i] = distance, k
