"""Choose the values that become black and white, and scale an image to 8 bits by them.

The choice moves smoothly with the values, so two pictures that are nearly the same look it.
docs/files.md gives the rules.
"""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np

_STRIP = 1 << 20  # values converted at a time, to bound the temporary floats
_SAMPLES = 1 << 18  # pixels that the percentiles and the noise are measured on
# A fault is at most this many pixels, or this share of a large image.
_FEW_PIXELS, _FEW_SHARE = 16, 2e-5
_SURE = 4  # a clump counts more and more from there, and in full at this many times the size
# Highlights trail off within this share of the range, where a stuck pixel stands apart.
_TRAIL = 0.1
# The bulk leaves out about 1% on each side. It takes a mean over these shares, so that a bright
# patch moves it gradually as it grows. A share of its span is then added on each side.
_TAIL_SHARES, _BULK_MARGIN = np.geomspace(0.005, 0.04, 32), 0.25
# A range, in mean steps between neighbours: noise alone spans under the first, a scene the second.
_NOISE_SPAN, _SCENE_SPAN = 5, 8
# Shares of the type's range: an image that uses the first is stretched, and the second is not.
_DARK_PICTURE, _NARROW_MEASUREMENT = (1 / 16, 1 / 4), (0.25, 0.4)
_FLOAT_WHITE = (1, 2)  # floats up to the first are a picture, and from the second a measurement


class Range(NamedTuple):
    """The values that become black and white."""

    low: float
    high: float

    @property
    def span(self) -> float:
        return self.high - self.low


def full_range(dtype: np.dtype) -> Range:
    """Black and white in a picture of this type."""
    return Range(0, np.iinfo(dtype).max if dtype.kind in "iu" else 1)


def chosen_range(values: np.ndarray, visible: np.ndarray | None, has_profile: bool) -> Range:
    """The type's full range if the image uses it well, and else the range that it does use."""
    full = full_range(values.dtype)
    is_picture = values.dtype == np.uint8 or (has_profile and values.dtype.kind == "u")
    if values.dtype == bool or (is_picture and _is_plainly_bright(values, visible, full)):
        return full
    bulk, extent = used_ranges(values, visible)
    if values.dtype.kind == "f":
        size = max(-extent.low, extent.high)
        fullness = _ramp(extent.span, *_DARK_PICTURE) if extent.span else 1
        fullness *= 1 - _ramp(size, *_FLOAT_WHITE)
        full = Range(min(extent.low, 0), max(extent.high, 1))
    elif values.dtype.kind == "i":
        fullness = 0
    elif is_picture:
        fullness = _ramp(extent.high / full.high, *_DARK_PICTURE)
    else:
        fullness = _ramp(bulk.span / full.high, *_NARROW_MEASUREMENT)
    return _widened(bulk, full, fullness) if bulk.span else full


def eight_bits(values: np.ndarray, limits: Range) -> np.ndarray:
    """(H, W, channels) uint8. Every channel gets the same scaling."""
    if values.dtype.kind == "u" and limits == full_range(values.dtype):
        return values if values.itemsize == 1 else (values >> 8 * values.itemsize - 8).astype("u1")
    if values.dtype.kind == "u" and values.itemsize <= 2 and values.size > 2**16:
        every_value = np.arange(full_range(values.dtype).high + 1)
        return eight_bits(every_value[None], limits)[0][values]
    result = np.empty(values.shape, np.uint8)
    rows, (low, high) = max(1, _STRIP // values[0].size), limits
    for top in range(0, len(values), rows):
        strip = np.nan_to_num(values[top : top + rows].astype(float), nan=low).clip(low, high)
        # Halved, since the span of the widest floats would overflow.
        result[top : top + rows] = np.rint((strip / 2 - low / 2) / (high / 2 - low / 2 or 1) * 255)
    return result


def used_ranges(values: np.ndarray, visible: np.ndarray | None) -> tuple[Range, Range]:
    """The range of the bulk of the pixels, and that of all but the faults.

    Faults are lone pixels, single lines and a few small clumps. A range that holds nothing but
    noise widens to the rare values, which are then the picture, as stars are.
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
        return Range(0, 0), Range(0, 0)
    whole, few = _without_extremes(lows, highs, 0, 0), _few(len(lows))
    floors, tops = _over_blocks(np.maximum, dark), _over_blocks(np.minimum, bright)
    if len(tops) < 2 * _SURE * few:  # too small to tell a fault from the picture
        return whole, whole
    rows = slice(None, None, max(1, min(bright.size // _SAMPLES, len(bright) // 16)))

    def unless_noise(inner: Range, outer: Range) -> Range:
        sceneness = _ramp(_span_in_steps(bright[rows], inner), _NOISE_SPAN, _SCENE_SPAN)
        return _widened(inner, outer, 1 - sceneness)

    solid = _without_extremes(floors, tops, few, _SURE * few)
    rare = _without_extremes(lows, highs, _FEW_PIXELS, _FEW_PIXELS)
    extent = unless_noise(solid, rare if rare.span else whole)
    reach = _with_margin(extent, _TRAIL)
    extent = Range(
        min(extent.low, float(lows[lows >= reach.low].min())),
        max(extent.high, float(highs[highs <= reach.high].max())),
    )
    ends = _without_extremes(floors, tops, _SURE * few, _SURE * few)
    low, high = np.clip(_bulk(floors, tops, ends), *extent).tolist()
    return unless_noise(Range(low, high), extent), extent


def _bulk(floors: np.ndarray, tops: np.ndarray, ends: Range) -> Range:
    """From the blocks' lowest and highest values."""
    step = max(1, len(tops) // _SAMPLES)
    floors, tops = floors[::step].astype(float), tops[::step].astype(float)
    # A saturated area and a blank border hold one extreme value, and need no contrast.
    has_detail = (floors != ends.high) & (tops != ends.low)
    if not has_detail.any():
        return ends
    lows = np.quantile(floors[has_detail], _TAIL_SHARES)
    highs = np.quantile(tops[has_detail], 1 - _TAIL_SHARES)
    middle = np.median(floors[has_detail] / 2 + tops[has_detail] / 2)
    with np.errstate(divide="ignore"):
        below, above = (np.exp(np.log(np.abs(each - middle)).mean()) for each in (lows, highs))
    return _with_margin(Range(middle - below, middle + above), _BULK_MARGIN)


def _is_plainly_bright(values: np.ndarray, visible: np.ndarray | None, full: Range) -> bool:
    """Whether a glance shows what the whole measurement would, as it does for any usual photo."""
    corners = [np.s_[y : y - 1 or None : 16, x : x - 1 or None : 16] for y, x in np.ndindex(2, 2)]
    bright = np.logical_and.reduce(
        [values[each].max(2) >= _DARK_PICTURE[1] * full.high for each in corners]
        + [visible[each] for each in corners if visible is not None]
    )
    return bool(np.count_nonzero(bright) > _SURE * _few(values[..., 0].size))


def _few(pixels: int) -> int:
    return max(_FEW_PIXELS, int(_FEW_SHARE * pixels))


def _over_blocks(pick: np.ufunc, plane: np.ndarray) -> np.ndarray:
    """A value for each whole block of 2x2 pixels."""
    plane = pick(plane[1:], plane[:-1])
    plane = pick(plane[:, 1:], plane[:, :-1])
    return plane[~np.isnan(plane)]


def _without_extremes(lows: np.ndarray, highs: np.ndarray, fewest: int, most: int) -> Range:
    """The mean of the ranges that spare from `fewest` to `most` values at each end."""
    low = np.sort(np.partition(lows, most)[: most + 1])
    high = np.sort(np.partition(highs, -1 - most)[-1 - most :])[::-1]
    return Range(*sorted(float(each[fewest:].mean(dtype=float)) for each in (low, high)))


def _span_in_steps(plane: np.ndarray, limits: Range) -> float:
    """How many mean steps between neighbours the range spans. Faults count as its ends."""
    steps = np.abs(np.diff(plane.clip(*_with_margin(limits, 1)).astype(float)))
    mean_step = np.nansum(steps) / max(np.count_nonzero(steps >= 0), 1)
    if not mean_step:
        return math.inf if limits.span else 0
    return limits.span / mean_step


def _with_margin(limits: Range, share: float) -> Range:
    return Range(limits.low - share * limits.span, limits.high + share * limits.span)


def _ramp(value: float, start: float, end: float) -> float:
    """0 up to `start` and 1 from `end`, with equal steps for equal ratios between them."""
    return math.log(min(max(value, start), end) / start) / math.log(end / start)


def _widened(inner: Range, outer: Range, weight: float) -> Range:
    """`inner` at a weight of 0 and `outer` at 1. Between them, the span grows by equal ratios."""
    if weight == 1 or not inner.span:
        return outer
    if weight == 0 or outer.span <= inner.span:
        return inner
    share = inner.span * ((outer.span / inner.span) ** weight - 1) / (outer.span - inner.span)
    return Range(*(near + share * (far - near) for near, far in zip(inner, outer)))
