"""Split a picture of plain areas at its own size: first its grounds, then what lies on them.

A colour's distance from another is their largest difference in one channel. A pixel belongs with
a colour if it is nearer to it than half the contrast around it, which is where a soft edge lies.
"""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter

from fcr_cli.core.pixels import Picture
from fcr_cli.kernels.jit import helper, kernel, plain
from fcr_cli.kernels.regions import connected_regions, relabelled
from fcr_cli.methods.details.survey import survey

_LEAST_TOLERANCE, _TOLERANCE_PER_NOISE = 4, 6  # 25 noisy pixels seldom span more
_SMOOTHED_ABOVE = (1.5, 5, 10)  # once more for each of these that the noise passes
_RINGING_REACH, _RINGING_SHARE = 11, 0.14  # a JPEG ripples this far from an edge
_LEAST_GROUND = 40  # plain pixels
_GROUND_SHARES, _THING_SHARE = (0.0, 0.25, 0.5), 0.58  # of the contrast
_PLAIN_REACH, _EDGE_REACH = 2, 3  # pixels that must be alike; and that a soft edge spans
_HIDDEN = -1


class Zones(NamedTuple):
    labels: np.ndarray  # connected, from 1; 0 where left out
    grounds: int  # they have the first labels
    colours: np.ndarray  # (H, W, 3): for each pixel, the colour that it was found to belong with
    rgb: np.ndarray  # the picture, smoothed if it is noisy
    tolerance: int  # the largest distance that noise explains


def find_zones(picture: Picture, noise: float) -> Zones:
    """`noise` is the picture's, as its survey found."""
    rgb, visible = picture
    rgb = rgb if visible is None else rgb * visible[..., None]
    if blurs := sum(noise > level for level in _SMOOTHED_ABOVE):
        for _ in range(blurs):
            rgb = np.asarray(Image.fromarray(rgb).filter(ImageFilter.BoxBlur(1)))
        noise = survey(Picture(rgb, visible)).noise
    tolerance = max(_LEAST_TOLERANCE, round(1 + _TOLERANCE_PER_NOISE * noise))
    rgb = plain(rgb, np.uint8)
    low, high = _widened(rgb, rgb, _PLAIN_REACH)
    is_plain = _largest_channel(high - low) <= tolerance
    labels, count = connected_regions(is_plain if visible is None else is_plain & visible)
    large = np.bincount(labels.reshape(-1), minlength=count + 1) >= _LEAST_GROUND
    large[0] = False
    labels, grounds = relabelled(labels, np.cumsum(large) * large), int(large.sum())
    if visible is not None:
        labels[~visible] = _HIDDEN
    low, high = _widened(low, high, _EDGE_REACH - _PLAIN_REACH)
    colours = rgb.copy()
    maps = (labels.reshape(-1), *(each.reshape(-1, 3) for each in (rgb, low, high, colours)))
    queue = np.empty(labels.size, np.int32)
    wide = (each.reshape(-1, 3) for each in _widened(low, high, _RINGING_REACH - _EDGE_REACH))
    rippled = (*maps[:2], *wide, maps[4])
    for share in _GROUND_SHARES:
        _grow(maps, labels.shape[1], _frontier(labels), queue, share, tolerance, False, 0)
    _grow(rippled, labels.shape[1], _frontier(labels), queue, _RINGING_SHARE, tolerance, False, 0)
    rest = np.flatnonzero(labels == 0)
    own, lows, highs = (each[rest] for each in maps[1:4])
    seeds = rest[np.argsort(~_largest_channel(np.maximum(own - lows, highs - own)), kind="stable")]
    _grow(maps, labels.shape[1], seeds, queue, _THING_SHARE, tolerance, True, grounds)
    return Zones(np.maximum(labels, 0, out=labels), grounds, colours, rgb, tolerance)


def _widened(low: np.ndarray, high: np.ndarray, reach: int) -> tuple[np.ndarray, np.ndarray]:
    return _around(np.minimum, low, reach), _around(np.maximum, high, reach)


def _around(pick: np.ufunc, values: np.ndarray, reach: int) -> np.ndarray:
    """The least or the greatest of each channel within `reach` pixels."""
    for axis in (0, 1):
        done = 0
        while done < reach:
            step = min(done + 1, reach - done)
            source, values, done = values.swapaxes(0, axis), values.copy(), done + step
            target = values.swapaxes(0, axis)
            pick(target[step:], source[:-step], out=target[step:])
            pick(target[:-step], source[step:], out=target[:-step])
    return values


def _largest_channel(values: np.ndarray) -> np.ndarray:
    return np.maximum(np.maximum(values[..., 0], values[..., 1]), values[..., 2])


def _frontier(labels: np.ndarray) -> np.ndarray:
    return np.flatnonzero(_around(np.maximum, labels == 0, 1) & (labels > 0))


@helper
def _distance(first: np.ndarray, here: int, second: np.ndarray, there: int) -> int:
    distance = 0
    for c in range(3):
        distance = max(distance, abs(np.int64(first[here, c]) - np.int64(second[there, c])))
    return distance


@kernel
def _grow(
    maps: tuple,
    width: int,
    seeds: np.ndarray,
    queue: np.ndarray,
    share: float,
    tolerance: int,
    are_new: bool,
    count: int,
) -> None:
    """Seeds that have a label spread side by side. New ones spread in turn, if still free."""
    labels, rgb, low, high, colours = maps
    taken = head = tail = 0
    while taken < len(seeds):
        least = 0
        for seed in seeds[taken : taken + 1 if are_new else len(seeds)]:
            taken += 1
            if are_new:
                if labels[seed] != 0:
                    continue
                count += 1
                labels[seed] = count
                least = max(_distance(low, seed, rgb, seed), _distance(high, seed, rgb, seed))
            queue[tail] = seed
            tail += 1
        while head < tail:
            here = np.int64(queue[head])
            head += 1
            x = here % width
            for there in (here - (x > 0), here + (x < width - 1), here - width, here + width):
                if there < 0 or there >= len(labels) or labels[there] != 0:
                    continue
                contrast = max(
                    _distance(low, there, colours, here), _distance(high, there, colours, here)
                )
                limit = max(tolerance, share * max(contrast, least))
                if _distance(rgb, there, colours, here) <= limit:
                    labels[there], queue[tail] = labels[here], there
                    tail += 1
                    for c in range(3):
                        colours[there, c] = colours[here, c]
