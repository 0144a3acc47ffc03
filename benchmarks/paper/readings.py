"""Other readings of the paper. Each is FCR with one piece swapped."""

from typing import Any

import numpy as np
from scipy import sparse

from fcr_cli.kernels.colour import RANGES
from fcr_cli.methods.fcr import method as fcr
from fcr_cli.methods.fcr.histograms import Histograms
from fcr_cli.methods.fcr.kmeans import kmeans, random_centres
from fcr_cli.methods.fcr.merging import merge_regions
from fcr_cli.methods.fcr.settings import FcrSettings

_RESTARTS, _THRESHOLD_STEPS = 3, 8


def segment(
    image: np.ndarray, swap: str = "", ranges: dict | None = None, **settings: Any
) -> np.ndarray:
    readings = fcr.Readings(RANGES | (ranges or {}), **_SWAPS[swap])
    return fcr.segment(image, None, FcrSettings(**settings), 1, readings).labels


def _wrapped(image: np.ndarray, window: int) -> np.ndarray:
    return np.pad(image, [(window // 2,) * 2] * 2 + [(0, 0)] * (image.ndim - 2), mode="wrap")


def _squared_gaps(histograms: Histograms, centres: np.ndarray, rooted: bool = False) -> np.ndarray:
    """From each distinct histogram to its nearest centre, times its repeats."""
    end, power = histograms.starts[-1], 0.5 if rooted else 1
    parts = (histograms.counts[:end] ** power, histograms.bins[:end], histograms.starts)
    rows = sparse.csr_array(parts, (len(histograms.repeats), histograms.bin_count))
    gaps = ((centres ** (2 * power)).sum(0) - 2 * rows @ centres**power).min(1)
    return (gaps + (rows * rows).sum(1)).clip(1e-9) * histograms.repeats


def _spread_centres(histograms: Histograms, draws: np.ndarray) -> np.ndarray:
    """k-means++."""
    centres = random_centres(histograms, draws)
    for k in range(1, centres.shape[1]):
        chances = _squared_gaps(histograms, centres[:, :k]).cumsum()
        chosen = chances.searchsorted(draws[k] * chances[-1])
        span = slice(*histograms.starts[chosen : chosen + 2])
        centres[:, k] = np.bincount(histograms.bins[span], histograms.counts[span], len(centres))
    return centres


def _best_restart(histograms: Histograms, centres: np.ndarray, distance: str) -> np.ndarray:
    draws = np.random.default_rng(centres.astype(int).sum(1)).random(
        (_RESTARTS - 1, centres.shape[1])
    )
    starts = [centres, *(random_centres(histograms, each) for each in draws)]
    ends = [kmeans(histograms, each, distance) for each in starts]
    return min(ends, key=lambda end: _squared_gaps(histograms, end, distance != "euclidean").sum())


def _closest_first(*arrays: np.ndarray, thresholds: list[float], **rest: Any) -> np.ndarray:
    """Raising the threshold to κ in steps lets close pairs merge before far ones."""
    steps = np.linspace(0, thresholds[-1], _THRESHOLD_STEPS + 1)
    return merge_regions(*arrays, thresholds=list(steps), **rest)


_SWAPS: dict[str, dict[str, Any]] = {
    "": {},
    "wrapped windows": {"margin": _wrapped},
    "k-means++": {"starts": _spread_centres},
    "restarts": {"kmeans": _best_restart},
    "closest first": {"merge": _closest_first},
}
