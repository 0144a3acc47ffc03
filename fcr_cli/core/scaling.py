"""Bring values of any type, and any number of bands, to 8-bit colours with their contrast kept."""

from functools import reduce

import numpy as np

_STRIP = 1 << 20  # values converted at a time, to bound the temporary floats
_FEWEST_LEVELS = 32  # an image that would keep fewer is stretched
_FEW_PIXELS, _FEW_SHARE = 16, 2e-5
_STRUCTURE = 5  # noise alone spans fewer than this many mean steps between neighbours
_SAMPLES = 1 << 16
# Lightness and two colour differences, as orthonormal directions in RGB.
_OPPONENTS = np.array([[1, 1, 1], [1, 0, -1], [-1, 2, -1]]) / np.sqrt([[3], [2], [6]])


def eight_bits(values: np.ndarray, visible: np.ndarray | None) -> np.ndarray:
    """docs/files.md gives the rules. All channels get the same scaling."""
    if values.dtype == bool:
        return np.where(values, np.uint8(255), np.uint8(0))
    if values.dtype == np.uint8:
        for step in (16, 1):  # a glance settles it for any photo
            chosen = (slice(None, None, step),) * 2
            shown = values[chosen] if visible is None else values[chosen][visible[chosen]]
            if shown.max(initial=0) >= _FEWEST_LEVELS:
                return values
    low, high = value_range(values, visible)
    if values.dtype.kind == "u":
        shift = max(int(high).bit_length() - 8, 0)
        if high - low >= _FEWEST_LEVELS << shift or high == low:
            return np.minimum(values >> shift, 255).astype(np.uint8)
    elif values.dtype.kind == "f" and 0 <= low <= high <= 1:
        low, high = (low, high) if 0 < high - low < _FEWEST_LEVELS / 255 else (0, 1)
    result = np.empty(values.shape, np.uint8)
    rows = max(1, _STRIP // values[0].size)
    for top in range(0, len(values), rows):
        strip = np.nan_to_num(values[top : top + rows].astype(float), nan=low).clip(low, high)
        result[top : top + rows] = np.rint((strip / 2 - low / 2) / (high / 2 - low / 2 or 1) * 255)
    return result


def value_range(values: np.ndarray, visible: np.ndarray | None) -> tuple[float, float]:
    """The lowest and highest values that are part of the picture, and not faults.

    Lone pixels and a few small clumps do not count, unless nothing but noise is left without
    them: then they are the picture, as stars are.
    """
    planes = list(np.moveaxis(values, 2, 0))
    dark, bright = (
        reduce(pick, planes).astype(np.result_type(values, np.float32))
        for pick in (np.minimum, np.maximum)
    )
    if visible is not None:
        dark[~visible] = bright[~visible] = np.nan
    lows, highs = dark[~np.isnan(dark)], bright[~np.isnan(bright)]
    if not len(lows):
        return 0, 0
    whole = float(lows.min()), float(highs.max())
    # Values that a whole 2x2 block of pixels reaches.
    floors, tops = _over_blocks(np.maximum, dark), _over_blocks(np.minimum, bright)
    few = max(_FEW_PIXELS, int(_FEW_SHARE * len(lows)))
    if len(tops) < 8 * few:
        return whole
    for spared in (few, 0):
        low = float(np.partition(floors, spared)[spared])
        high = float(np.partition(tops, -1 - spared)[-1 - spared])
        low, high = min(low, high), max(low, high)
        sample = bright[:: max(1, min(bright.size // _SAMPLES, len(bright) // 16))]
        steps = np.abs(np.diff(sample.clip(2 * low - high, 2 * high - low).astype(float)))
        if high - low > _STRUCTURE * np.nansum(steps) / max(np.count_nonzero(steps >= 0), 1):
            return -_tail_end(-lows, -low, high - low), _tail_end(highs, high, high - low)
    margin = 2 * (high - low)
    beyond = np.count_nonzero(lows < low - margin) + np.count_nonzero(highs > high + margin)
    if beyond > _FEW_PIXELS or not margin:
        return whole
    return float(lows[lows >= low - margin].min()), float(highs[highs <= high + margin].max())


def _tail_end(values: np.ndarray, end: float, span: float) -> float:
    """Highlights trail off from the other values, where a fault stands apart."""
    tail = np.append(end, np.unique(values[(values > end) & (values <= end + 1.5 * span)]))
    return float(tail[np.argmax(np.diff(tail, append=np.inf) > span / 3)])


def _over_blocks(pick: np.ufunc, plane: np.ndarray) -> np.ndarray:
    plane = pick(plane[1:], plane[:-1])
    plane = pick(plane[:, 1:], plane[:, :-1])
    return plane[~np.isnan(plane)]


def three_bands(values: np.ndarray, visible: np.ndarray | None) -> np.ndarray:
    """The three mixtures of the bands that vary most from place to place, as colours.

    They are the principal components of what neighbouring pixels agree on, so noise has no say.
    """
    count = values.shape[2]
    low, high = np.transpose([value_range(values[..., [b]], visible) for b in range(count)])
    shown = np.ones(values.shape[:2], bool) if visible is None else visible

    def scaled(pixels: np.ndarray) -> np.ndarray:
        return (np.nan_to_num(pixels).clip(low, high) - low) / np.where(high > low, high - low, 1)

    pixels = values.reshape(-1, count)
    places = np.flatnonzero(shown.reshape(-1)[1:] & shown.reshape(-1)[:-1])
    if len(places) < count:
        return values[..., :3]
    places = np.random.default_rng(0).choice(places, min(len(places), _SAMPLES), replace=False)
    mean = scaled(pixels[places]).mean(0)
    here, beside = scaled(pixels[places]) - mean, scaled(pixels[places + 1]) - mean
    agreed = np.einsum("pa,pb->ab", here, beside)
    trust = (agreed.diagonal() / (np.square(here).sum(0) + 1e-12)).clip(0.01, 1)
    axes = np.linalg.eigh((agreed + agreed.T) * np.outer(trust, trust))[1][:, :-4:-1]
    axes *= np.sign(axes[np.abs(axes).argmax(0), range(3)])
    mixing = trust[:, None] * axes @ _OPPONENTS
    strips = np.array_split(pixels, -(-pixels.size // _STRIP))
    mixed = [np.einsum("pb,bc->pc", scaled(s) - mean, mixing).astype(np.float32) for s in strips]
    return np.concatenate(mixed).reshape(*values.shape[:2], 3)
