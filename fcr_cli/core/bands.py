"""Mix any number of bands down to three colours."""

import numpy as np

from fcr_cli.core.scaling import Range, used_ranges

_STRIP = 1 << 20  # values mixed at a time, to bound the temporary floats
_SAMPLES = 1 << 16
_LEAST_TRUST = 0.01  # so that an image of nothing but noise still has its mixtures
# Lightness and two colour differences, as orthonormal directions in RGB.
OPPONENTS = np.array([[1, 1, 1], [1, 0, -1], [-1, 2, -1]]) / np.sqrt([[3], [2], [6]])


def three_bands(values: np.ndarray, visible: np.ndarray | None, limits: Range | None) -> np.ndarray:
    """The three mixtures of the bands that vary most from place to place, as colours.

    They are the principal components of what neighbouring pixels agree on, so noise has no say.
    Each band is first scaled by `limits`, or else by its own range.
    """
    count = values.shape[2]
    ranges = [limits or used_ranges(values[..., [band]], visible)[0] for band in range(count)]
    low, high = np.transpose(ranges)
    shown = np.ones(values.shape[:2], bool) if visible is None else visible

    def scaled(pixels: np.ndarray) -> np.ndarray:
        return (np.nan_to_num(pixels).clip(low, high) - low) / np.where(high > low, high - low, 1)

    pixels = values.reshape(-1, count)
    places = np.flatnonzero(shown.reshape(-1)[1:] & shown.reshape(-1)[:-1])
    if len(places) < count:
        return values[..., :3]
    places = np.random.default_rng(0).choice(places, min(len(places), _SAMPLES), replace=False)
    sampled = scaled(pixels[places])
    mean = sampled.mean(0)
    here, beside = sampled - mean, scaled(pixels[places + 1]) - mean
    agreed = np.einsum("pa,pb->ab", here, beside)
    # A band counts by the share of its variance that its neighbours have too.
    trust = (agreed.diagonal() / (np.square(here).sum(0) + 1e-12)).clip(_LEAST_TRUST, 1)
    axes = np.linalg.eigh((agreed + agreed.T) * np.outer(trust, trust))[1][:, :-4:-1]
    axes *= np.sign(axes[np.abs(axes).argmax(0), range(3)])
    mixing = trust[:, None] * axes @ OPPONENTS
    strips = np.array_split(pixels, -(-pixels.size // _STRIP))
    mixed = [np.einsum("pb,bc->pc", scaled(s) - mean, mixing).astype(np.float32) for s in strips]
    return np.concatenate(mixed).reshape(*values.shape[:2], 3)
