"""Intervals that miss the true value no more often than they say, with few images too."""

import numpy as np

RESAMPLES, CONFIDENCE = 2000, 0.95
FEWEST_FOR_INTERVALS = 10  # images; fewer say too little about the tails
# Skew and unequal weights defeat both intervals a little when images are few, so n images use
# n / (n + this) of the allowed misses. Simulated pooled scores set the value.
_CAUTION = 20
_VALUES_AT_ONCE = 2**20  # bounds the memory of resampling


def margins(values: np.ndarray) -> tuple[float, float]:
    """How far the interval of the mean of `values` reaches below and above it.

    Each side is the wider of two intervals: Student's, which holds for heavy tails, and the
    studentised bootstrap's, which follows skew.
    """
    from scipy.special import stdtrit

    count, centred = len(values), values - values.mean()
    error = centred.std(ddof=1) / np.sqrt(count)
    if error == 0:
        return 0.0, 0.0
    tail = (1 - CONFIDENCE) / 2 * count / (count + _CAUTION)
    student = stdtrit(count - 1, 1 - tail)
    low, high = np.quantile(_resampled_t(centred), [tail, 1 - tail])
    return float(max(student, high) * error), float(max(student, -low) * error)


def _resampled_t(centred: np.ndarray) -> np.ndarray:
    count, rng = len(centred), np.random.default_rng(0)
    least_spread = centred.std() / count  # a resample may hold one value alone
    step, found = max(_VALUES_AT_ONCE // count, 1), []
    for start in range(0, RESAMPLES, step):
        samples = centred[rng.integers(count, size=(min(step, RESAMPLES - start), count))]
        spreads = np.maximum(samples.std(1, ddof=1), least_spread)
        found.append(samples.mean(1) / spreads * np.sqrt(count))
    return np.concatenate(found)
