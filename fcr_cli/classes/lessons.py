"""A bounded sample of the marks at one work size: some windows, and some pixels in each."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fcr_cli.classes.bands import Bands, Scan
from fcr_cli.classes.marks import Truth
from fcr_cli.classes.model import Scale
from fcr_cli.classes.objects import cores_of
from fcr_cli.classes.windows import MARGIN, Sight, in_window, sight, stretching
from fcr_cli.core.errors import about
from fcr_cli.core.tiles import Grid, Tile, whole_tile

_MOST_PIXELS = 5_000_000  # at the work size, in all windows
_WINDOW_SIDE, _WHOLE_SIDE = 512, 800  # an image up to the second is one window
_TAUGHT, _FEWEST_TAUGHT, _MOST_TAUGHT = 18_000, 800, 12_000  # pixels in all, and in one window
_SCORED_PER_TAUGHT = 3
_CLOSE_ZOOM = 1.5
# Further tokens to learn from, as a zoom and a step that may mirror. Few images overfit without.
_CLOSE_COPIES, _COPIES = ((_CLOSE_ZOOM, -1), (0.75, -1)), ((0.75, -1),)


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
    taught: np.ndarray  # indices of points; the others are only scored
    views: np.ndarray  # for each of those: which of the grids of tokens it is seen in

    @property
    def taught_pixels(self) -> np.ndarray:
        return self.pixels[self.taught]


class Lesson(NamedTuple):
    image: int
    window: Tile
    seen: Sight
    truth: Truth  # in the window
    points: Points
    local: np.ndarray  # (taught points, features)
    tokens: np.ndarray  # (taught points, length), where the length may be 0
    is_core: np.ndarray  # by taught point


def lessons_at(
    examples: Sequence[Example],
    scale: Scale,
    bands: Bands,
    settings: Any,
    threads: int,
    is_coarsest: bool,
) -> list[Lesson]:
    """Only the coarsest work size can afford tokens that are denser than the deep tree's."""
    zooms, copies = ((1, _CLOSE_ZOOM), _CLOSE_COPIES) if is_coarsest else ((1,), _COPIES)
    lessons, rng = [], np.random.default_rng(0)
    for number, example in enumerate(examples):
        with about(example.name):
            scan, truth = example.read()
            scan = bands.checked(scan)
            work_shape = scale.work_shape(scan.values.shape, scan.pixel_size)
            chosen = _best_windows(truth, work_shape, _MOST_PIXELS / len(examples))
        taught = np.clip(
            _TAUGHT / len(examples) / max(len(chosen), 1), _FEWEST_TAUGHT, _MOST_TAUGHT
        )
        for window in chosen:
            if seen := sight(scan, window, bands):
                seen = seen.with_tokens(zooms, settings, threads).with_tree(settings, threads)
                grids = list(seen.tokens.values())
                grids += [seen.tokens_at(z, settings, threads, step) for z, step in copies if grids]
                points = _points(truth.classes, window, taught, max(len(grids), 1), rng)
                lessons.append(_lesson(number, window, seen, truth, points, grids))
    return lessons


def whole_lesson(
    image: int, seen: Sight, truth: Truth, taught: float, rng: np.random.Generator
) -> Lesson:
    """Of an image that is seen in one window, with its tokens and its tree."""
    shape = truth.classes.shape
    window, grids = whole_tile(shape), list(seen.tokens.values())
    points = _points(truth.classes, window, taught, 1, rng)
    return _lesson(image, window, seen, truth, points, grids)


def _lesson(
    image: int, window: Tile, seen: Sight, truth: Truth, points: Points, grids: list[np.ndarray]
) -> Lesson:
    truth = Truth(*(in_window(each, window).copy() for each in truth))
    pixels, features = points.taught_pixels, seen.features()
    local = features.reshape(len(features), -1)[:, pixels].T
    tokens = np.empty((len(pixels), grids[0].shape[2] if grids else 0), np.float16)
    for view, grid in enumerate(grids):
        tokens[points.views == view] = _interpolated(grid, window, pixels[points.views == view])
    halved = {zoom: each.astype(np.float16) for zoom, each in seen.tokens.items()}
    is_core = cores_of(truth.objects).take(pixels)
    return Lesson(
        image, window, seen._replace(tokens=halved), truth, points, local, tokens, is_core
    )


def _interpolated(grid: np.ndarray, window: Tile, pixels: np.ndarray) -> np.ndarray:
    down, across = (sparse.csr_array(stretching(*each)) for each in zip(grid.shape, window.shape))
    return sparse.kron(down, across, "csr")[pixels] @ grid.reshape(-1, grid.shape[2])


def _best_windows(truth: Truth, work_shape: tuple[int, int], allowance: float) -> list[Tile]:
    """Those with marks. Each next one has the most of the classes that have had the least."""
    is_whole = max(work_shape) <= _WHOLE_SIDE and np.prod(work_shape) <= allowance
    side = max(work_shape) if is_whole else _WINDOW_SIDE
    offered, count = Grid.even(work_shape, side).tiles(MARGIN), int(truth.classes.max()) + 1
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


def _points(
    classes: np.ndarray, window: Tile, taught: float, views: int, rng: np.random.Generator
) -> Points:
    """Drawn at full size, where no scribble is too thin. A class's share is by its area's root."""
    core = window.core_at(classes.shape)
    part = classes[core].reshape(-1)
    areas = np.bincount(part)
    areas[0] = 0
    quotas = np.ceil(taught * np.sqrt(areas) / np.sqrt(areas).sum()).astype(int)
    drawn, weights, chosen, seen_in = list[np.ndarray](), [], [], []
    for each in np.flatnonzero(areas):
        count = min(areas[each], _SCORED_PER_TAUGHT * quotas[each])
        # Where there are few, each is taught once for each view.
        turns, own = np.divmod(np.arange(min(quotas[each], views * count)), count)
        chosen.append(sum(map(len, drawn)) + own)
        seen_in.append((turns + own) % views)
        drawn.append(rng.choice(np.flatnonzero(part == each), count, replace=False))
        weights.append(np.full(count, areas[each] / count))
    flat = np.concatenate(drawn)
    places = np.array(np.divmod(flat, core[1].stop - core[1].start)) + [[s.start] for s in core]
    spots = (places + 0.5) / np.array(classes.shape)[:, None]
    pixels = np.ravel_multi_index(spots_in(window, spots), window.shape, "clip")
    return Points(spots, pixels, part[flat], *map(np.concatenate, (weights, chosen, seen_in)))


def spots_in(window: Tile, spots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Their rows and columns in the window, which they may lie outside of."""
    rows, columns = (
        (own * size).astype(int) - box.start
        for own, size, box in zip(spots, window.whole, window.box)
    )
    return rows, columns
