"""Learn classes from marked images, with nothing to tune."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from fcr_cli.classes.bands import Scan, measured_bands
from fcr_cli.classes.choosing import Choice, marked_segments
from fcr_cli.classes.legend import Legend
from fcr_cli.classes.lessons import Example, Lesson, lessons_at
from fcr_cli.classes.model import Model, Scale
from fcr_cli.classes.objects import Sizes, Splitting
from fcr_cli.classes.trial import Trial
from fcr_cli.core.errors import FcrError, about
from fcr_cli.core.settings import AUTO
from fcr_cli.kernels.regions import parts_of

MOST_IMAGES = 24  # that are learned from
_COARSEST_SIDE = 400  # pixels; work sizes go up from there by doubling
_MOST_MAP_HALVINGS = 2
_LEAST_GAIN = {True: 0.01, False: 0.04}  # in mean IoU for a finer size, by whether marks meet
_SMALL_RADIUS = 25  # pixels, or two tokens
_PERFECT = 0.98
_THINNEST = 4  # pixels; marks that are thinner at a work size may need a far finer one
_MEETING = 0.2  # of the marks' outlines, which then lie along other marks
_SPECK, _SMALLEST_SHARE = 6, 1 / 6  # pixels; and of a class's usual region


class ClassReport(NamedTuple):
    """How well a class is found in marks that were held out. NaN where that is unknown."""

    images: int  # in which it is marked, of those that were learned from
    overlap: float
    f1: float  # of its objects


class Learned(NamedTuple):
    model: Model
    reports: list[ClassReport]  # for each class of the legend
    by_image: bool  # whole images were held out, and not stripes of them


class _Census:
    """What one pass over the images shows of them and their marks."""

    def __init__(self, count: int) -> None:
        self.images, self.areas, self.outlines = np.zeros((3, count + 1), int)
        self.meetings, self.sides, self.pixel_sizes = 0, list[int](), list[float | None]()

    def scans(self, examples: Sequence[Example]) -> Iterator[tuple[str, Scan]]:
        for example in examples:
            with about(example.name):
                scan, (classes, _) = example.read()
            areas = np.bincount(classes.reshape(-1), minlength=len(self.areas))
            self.areas += areas
            self.images += areas > 0
            for first, second in ((classes[1:], classes[:-1]), (classes[:, 1:], classes[:, :-1])):
                differs = first != second
                sides = np.array([first[differs], second[differs]])
                self.outlines += np.bincount(sides.reshape(-1), minlength=len(areas))
                self.meetings += 2 * np.count_nonzero(sides.all(0))
            self.sides.append(max(classes.shape))
            self.pixel_sizes.append(scan.pixel_size)
            yield example.name, scan

    @property
    def marks_meet(self) -> bool:
        """Whether they show where classes end, as scribbles do not."""
        return bool(self.meetings >= _MEETING * self.outlines[1:].sum())

    @property
    def thinnest(self) -> float:
        """The mean width of the thinnest class's marks."""
        widths = 2 * self.areas[1:] / self.outlines[1:].clip(1)
        return float(widths[widths > 0].min())

    def scales(self, work_size: Any) -> list[Scale]:
        """From coarse to fine; or only the one of the user's `work_size`."""
        stated = [each for each in self.pixel_sizes if each]
        pixel_size = float(np.median(stated)) if stated else None
        side = float(np.median(self.sides))
        if work_size != AUTO:
            return [Scale(min((work_size or side) / side, 1), pixel_size)]
        halvings = max(int(np.log2(side / _COARSEST_SIDE)), 0)
        if pixel_size:  # a larger map shows more ground, and not the same more closely
            halvings = min(halvings, _MOST_MAP_HALVINGS)
        return [Scale(0.5**each, pixel_size) for each in range(halvings, -1, -1)]


def learn(examples: Sequence[Example], legend: Legend, settings: Any, threads: int) -> Learned:
    """`settings` are those of a tree, with its model."""
    # On products this small, more threads only wait for each other, and they round differently.
    with threadpool_limits(1):
        return _learned(examples, legend, settings, threads)


def _learned(examples: Sequence[Example], legend: Legend, settings: Any, threads: int) -> Learned:
    census = _Census(len(legend))
    bands = measured_bands(census.scans(examples), settings.range)
    learned = (np.flatnonzero(census.areas[1:]) + 1).astype(np.uint8)
    if len(learned) < 2:
        raise FcrError("only one class has marks on pixels that are not transparent or nodata")
    is_object = np.array([False, *(each.is_object for each in legend)])
    best: tuple[Scale, Choice] | None = None
    for scale in census.scales(settings.work_size):
        lessons = lessons_at(examples, scale, bands, settings, threads, is_coarsest=best is None)
        choice = Choice(Trial(lessons, learned, census.marks_meet))
        if best is None or choice.gain_on(best[1]) > _gain_needed(best[1].trial, is_object):
            best = scale, choice
        elif census.thinnest * scale.factor >= _THINNEST:
            break
        if np.nanmean(choice.overlaps()) >= _PERFECT:
            break
    assert best
    scale, choice = best
    sizes = sizes_of(choice.trial.lessons, is_object)
    overlaps, f1 = np.full((2, len(is_object)), np.nan)
    overlaps[learned], splitting, cores = choice.overlaps(), Splitting(), None
    if is_object.any():
        splitting, cores, f1 = choice.splitting(is_object, sizes)
    places = tuple(learned.tolist())
    model = Model(
        legend, places, bands, scale, choice.experts(), choice.mix, cores, splitting, sizes
    )
    reports = list(map(ClassReport, census.images.tolist(), overlaps.tolist(), f1.tolist()))
    return Learned(model, reports[1:], choice.trial.by_image)


def _gain_needed(coarser: Trial, is_object: np.ndarray) -> float:
    """IoU hardly shows the gaps between small objects, so a finer size need only keep up."""
    least = _LEAST_GAIN[coarser.marks_meet]
    if coarser.marks_meet and is_object.any():
        return -least if sizes_of(coarser.lessons, is_object).radius < _SMALL_RADIUS else least
    return least


def sizes_of(lessons: list[Lesson], is_object: np.ndarray) -> Sizes:
    """From the marked regions."""
    areas, owners = [], []
    for segments in (marked_segments(each, len(is_object)) for each in lessons):
        parts, origins = parts_of(segments.labels)
        areas.append(np.bincount(parts.reshape(-1)))
        owners.append(segments.classes[origins])
    all_areas, all_owners = np.concatenate(areas), np.concatenate(owners)
    least = []
    for place in range(1, len(is_object)):
        own = all_areas[all_owners == place]
        size = float(_SMALLEST_SHARE * np.median(own)) if len(own) else _SPECK
        least.append(size if is_object[place] else min(size, _SPECK))
    objects = all_areas[is_object[all_owners]]
    radius = float(np.sqrt(np.median(objects) / np.pi)) if len(objects) else 1
    return Sizes(radius, tuple(least))
