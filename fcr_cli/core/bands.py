"""Mix any number of bands down to three colours."""

from typing import NamedTuple

import numpy as np

from fcr_cli.core.scaling import Range, used_ranges

_STRIP = 1 << 20  # values mixed at a time, to bound the temporary floats
_SAMPLES = 1 << 16
_LEAST_TRUST = 0.01  # so that an image of nothing but noise still has its mixtures
# Lightness and two colour differences, as orthonormal directions in RGB.
OPPONENTS = np.array([[1, 1, 1], [1, 0, -1], [-1, 2, -1]]) / np.sqrt([[3], [2], [6]])


class BandMix(NamedTuple):
    """Three mixtures of the bands, as colours. Each band is first scaled from `low` to `high`."""

    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray
    mixing: np.ndarray  # (bands, 3)

    def applied(self, values: np.ndarray) -> np.ndarray:
        pixels = values.reshape(-1, values.shape[2])
        strips = np.array_split(pixels, -(-pixels.size // _STRIP))
        centred = (_scaled(strip, self.low, self.high) - self.mean for strip in strips)
        mixed = [np.einsum("pb,bc->pc", each, self.mixing).astype(np.float32) for each in centred]
        return np.concatenate(mixed).reshape(*values.shape[:2], 3)


def _scaled(pixels: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return (np.nan_to_num(pixels).clip(low, high) - low) / np.where(high > low, high - low, 1)


def band_mix(
    values: np.ndarray, visible: np.ndarray | None, limits: Range | None
) -> BandMix | None:
    """The mixtures that vary most from place to place; None if too few pixels are visible.

    They are the principal components of what neighbouring pixels agree on, so noise has no say.
    Each band is scaled by `limits`, or else by its own range.
    """
    count = values.shape[2]
    ranges = [limits or used_ranges(values[..., [band]], visible)[0] for band in range(count)]
    low, high = np.transpose(ranges)
    shown = np.ones(values.shape[:2], bool) if visible is None else visible
    pixels = values.reshape(-1, count)
    places = np.flatnonzero(shown.reshape(-1)[1:] & shown.reshape(-1)[:-1])
    if len(places) < count:
        return None
    places = np.random.default_rng(0).choice(places, min(len(places), _SAMPLES), replace=False)
    sampled = _scaled(pixels[places], low, high)
    mean = sampled.mean(0)
    here, beside = sampled - mean, _scaled(pixels[places + 1], low, high) - mean
    agreed = np.einsum("pa,pb->ab", here, beside)
    # A band counts by the share of its variance that its neighbours have too.
    trust = (agreed.diagonal() / (np.square(here).sum(0) + 1e-12)).clip(_LEAST_TRUST, 1)
    axes = np.linalg.eigh((agreed + agreed.T) * np.outer(trust, trust))[1][:, :-4:-1]
    axes *= np.sign(axes[np.abs(axes).argmax(0), range(3)])
    return BandMix(low, high, mean, trust[:, None] * axes @ OPPONENTS)
