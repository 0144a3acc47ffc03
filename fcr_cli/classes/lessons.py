"""A bounded sample of the marks at one work size: some windows, and some pixels in each."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fcr_cli.classes.bands import Bands, Scan
from fcr_cli.classes.local_features import local_features
from fcr_cli.classes.marks import Truth
from fcr_cli.classes.model import Scale
from fcr_cli.classes.objects import cores_of
from fcr_cli.classes.windows import Sight, Window, in_window, sight, windows
from fcr_cli.core.errors import about

_MOST_PIXELS = 5_000_000  # at the work size, in all windows
_WINDOW_SIDE, _WHOLE_SIDE = 512, 800  # an image up to the second is one window
_TAUGHT, _FEWEST_TAUGHT, _MOST_TAUGHT = 15_000, 800, 10_000  # pixels in all, and in one window
_SCORED_PER_TAUGHT = 4


class Example(NamedTuple):
    """A marked image, which is read whenever it is needed, since all may not fit in memory."""

    name: str
    read: Callable[[], tuple[Scan, Truth]]


class Points(NamedTuple):
    """Marked pixels. Small classes have more than their share."""

    spots: np.ndarray  # (2, points): the row and column, as shares of the whole image
    pixels: np.ndarray  # the flat index in the window
    classes: np.ndarray  # from 1
    weights: np.ndarray  # how many marked pixels each stands for
    is_taught: np.ndarray  # the others are only scored


class Lesson(NamedTuple):
    image: int
    window: Window
    seen: Sight
    truth: Truth  # in the window
    points: Points
    local: np.ndarray  # (taught points, features)
    is_core: np.ndarray  # by taught point


def lessons_at(
    examples: Sequence[Example], scale: Scale, bands: Bands, settings: Any, threads: int
) -> list[Lesson]:
    lessons, rng = [], np.random.default_rng(0)
    for number, example in enumerate(examples):
        with about(example.name):
            scan, truth = example.read()
            scan = bands.checked(scan)
            chosen = _best_windows(truth, scale.work_shape(scan), _MOST_PIXELS / len(examples))
        taught = np.clip(
            _TAUGHT / len(examples) / max(len(chosen), 1), _FEWEST_TAUGHT, _MOST_TAUGHT
        )
        for window in chosen:
            if seen := sight(scan, window, bands, settings, threads):
                points = _points(truth.classes, window, taught, rng)
                own = Truth(*(in_window(each, window).copy() for each in truth))
                pixels = points.pixels[points.is_taught]
                features = local_features(seen.planes)
                local = features.reshape(len(features), -1)[:, pixels].T
                is_core = cores_of(own.objects).take(pixels)
                lessons.append(Lesson(number, window, seen, own, points, local, is_core))
    return lessons


def _best_windows(truth: Truth, work_shape: tuple[int, int], allowance: float) -> list[Window]:
    """Those with marks. Each next one has the most of the classes that have had the least."""
    side = max(work_shape) if max(work_shape) <= _WHOLE_SIDE else _WINDOW_SIDE
    offered, count = windows(work_shape, side), int(truth.classes.max()) + 1
    parts = (truth.classes[each.core_at(truth.classes.shape)].reshape(-1) for each in offered)
    areas = np.array([np.bincount(each, minlength=count)[1:] for each in parts])
    most = max(int(allowance / np.prod(offered[0].shape)), 1)
    return [offered[each] for each in most_varied(areas, most)]


def most_varied(areas: np.ndarray, most: int) -> list[int]:
    """Rising indices of rows of (rows, classes). Each class is in some row, even past `most`."""
    shares, chosen = areas / areas.sum(0).clip(1), list[int]()
    waiting, taken = np.asarray(areas.any(1)), np.zeros(areas.shape[1])
    while waiting.any():
        if len(chosen) >= most:
            waiting &= areas[:, taken == 0].any(1)
            if not waiting.any():
                break
        gains = (np.sqrt(taken + shares) - np.sqrt(taken)).sum(1)
        chosen.append(best := int(np.where(waiting, gains, -1).argmax()))
        waiting[best], taken = False, taken + shares[best]
    return sorted(chosen)


def _points(classes: np.ndarray, window: Window, taught: float, rng: np.random.Generator) -> Points:
    """Drawn at full size, where no scribble is too thin. A class's share is by its area's root."""
    core = window.core_at(classes.shape)
    part = classes[core].reshape(-1)
    areas = np.bincount(part)
    areas[0] = 0
    quotas = np.ceil(taught * np.sqrt(areas) / np.sqrt(areas).sum()).astype(int)
    drawn, weights, is_taught = [], [], []
    for each in np.flatnonzero(areas):
        count = min(areas[each], _SCORED_PER_TAUGHT * quotas[each])
        drawn.append(rng.choice(np.flatnonzero(part == each), count, replace=False))
        weights.append(np.full(count, areas[each] / count))
        is_taught.append(np.arange(count) < quotas[each])
    flat = np.concatenate(drawn)
    places = np.array(np.divmod(flat, core[1].stop - core[1].start)) + [[s.start] for s in core]
    spots = (places + 0.5) / np.array(classes.shape)[:, None]
    pixels = np.ravel_multi_index(spots_in(window, spots), window.shape, "clip")
    return Points(spots, pixels, part[flat], np.concatenate(weights), np.concatenate(is_taught))


def spots_in(window: Window, spots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Their rows and columns in the window, which they may lie outside of."""
    rows, columns = (
        (own * size).astype(int) - box.start
        for own, size, box in zip(spots, window.work_shape, window.box)
    )
    return rows, columns
