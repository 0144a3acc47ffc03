"""Learned classes, and how they are found in an image."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from fcr_cli.classes.bands import Bands, Scan
from fcr_cli.classes.experts import Experts, Mix, mixed
from fcr_cli.classes.legend import Class, Legend
from fcr_cli.classes.objects import Sizes, Splitting, regions_of
from fcr_cli.classes.windows import MARGIN, Sight, sight
from fcr_cli.core.errors import FcrError
from fcr_cli.core.limits import memory_for
from fcr_cli.core.pixels import Picture
from fcr_cli.core.settings import AUTO
from fcr_cli.core.sizes import Shape, fitted, resampled
from fcr_cli.core.tiles import Box, Grid, Tile, shape_of, whole_box, within
from fcr_cli.kernels.regions import parts_of
from fcr_cli.methods.hierarchy.pyramid import Pyramid

_WINDOW_SIDE = 1024
_SAME_PIXEL_SIZE = 0.05  # a smaller difference is not worth resampling for
_MOST_ENLARGED = 4
_DIGITS = 4  # of a confidence
_BYTES_PER_FULL_PIXEL, _BYTES_PER_WORK_PIXEL, _BYTES_PER_WINDOW_PIXEL = 24, 60, 600
_BYTES_PER_CLASS = 16  # in each pixel of a window


class Named(NamedTuple):
    """What the regions of a label map are. The arrays are by label."""

    legend: Legend
    places: np.ndarray  # in the legend, from 1; 0 for label 0
    confidences: np.ndarray  # the mean probability of its class, over the region's pixels

    def classes(self) -> list[Class]:
        """Of the regions from 1."""
        return [self.legend[place - 1] for place in self.places[1:].tolist()]

    def confidence(self, label: int) -> float:
        return round(float(self.confidences[label]), _DIGITS)

    def columns(self, labels: np.ndarray | slice = slice(1, None)) -> dict[str, np.ndarray]:
        names = np.array([each.name for each in self.legend], str)[self.places[labels] - 1]
        return {"class": names, "confidence": self.confidences[labels].round(_DIGITS)}


class Maps(NamedTuple):
    """What the experts say of each pixel."""

    places: np.ndarray  # of its likeliest class in the legend, from 1
    chances: np.ndarray  # of that class
    cores: np.ndarray  # the chance that it lies in an object's core


class Scale(NamedTuple):
    factor: float  # from the marked images to the work size
    pixel_size: float | None  # of those images in metres, if they state it

    def work_shape(
        self, shape: tuple[int, ...], pixel_size: float | None, work_size: Any = AUTO
    ) -> Shape:
        """Ground of one size has one size in pixels, unless the user gives a `work_size`."""
        if work_size != AUTO:
            return fitted(shape, work_size)
        factor, shape = self.factor, shape[:2]
        if self.pixel_size and pixel_size:
            ratio = pixel_size / self.pixel_size
            factor *= ratio if abs(ratio - 1) > _SAME_PIXEL_SIZE else 1
        if factor > _MOST_ENLARGED * (1 + _SAME_PIXEL_SIZE):
            raise FcrError(
                f"its pixels are {pixel_size:.3g} m wide, and the classes are learned at "
                f"{self.pixel_size:.3g} m; learn from images like this one"
            )
        if factor > 1:
            return round(shape[0] * factor), round(shape[1] * factor)
        return fitted(shape, max(round(max(shape) * factor), 1))


@dataclass(frozen=True)
class Model:
    legend: Legend
    learned: tuple[int, ...]  # the place from 1 of each output's class; the others had no marks
    bands: Bands
    scale: Scale
    experts: Experts
    mix: Mix
    core_experts: Experts | None  # whose second output is an object's core
    splitting: Splitting
    sizes: Sizes

    def regions(
        self, scan: Scan, picture: Picture, settings: Any, threads: int
    ) -> tuple[np.ndarray, Named]:
        """The label map at full size, whose borders follow the `picture`'s edges."""
        scan, shape = self.bands.checked(scan), scan.values.shape[:2]
        if not picture.shown().any():
            return np.zeros(shape, np.int32), Named(self.legend, np.zeros(1, int), np.zeros(1))
        work_shape = self.scale.work_shape(shape, scan.pixel_size, settings.work_size)
        work = work_shape[0] * work_shape[1]
        needed = _BYTES_PER_FULL_PIXEL * np.prod(shape) + _BYTES_PER_WORK_PIXEL * work
        needed += self.bytes_for_window(min(work, _WINDOW_SIDE**2))
        with memory_for(float(needed), "crop the image first"), threadpool_limits(1):
            pyramid = Pyramid(picture, max(work_shape))
            places, chances, cores = self._maps(scan, work_shape, settings, threads)
            places *= resampled(pyramid.work.shown(), work_shape)
            least = settings.min_size * work / np.prod(shape)
            labels, owners, own = self.work_regions(Maps(places, chances, cores), least)
            flat = labels.reshape(-1)
            confidences = np.bincount(flat, own.reshape(-1)) / np.bincount(flat).clip(1)
            if pyramid.is_shrunk:
                labels, origins = pyramid.regions(labels)
            else:
                labels, origins = parts_of(resampled(labels, shape))
        return labels, Named(self.legend, owners[origins], confidences[origins])

    @property
    def is_object(self) -> np.ndarray:
        """By place in the legend, from 1."""
        return np.array([False, *(each.is_object for each in self.legend)])

    def bytes_for_window(self, pixels: int) -> int:
        per_pixel = 4 * len(self.experts.linear.local) + _BYTES_PER_CLASS * len(self.learned)
        return (_BYTES_PER_WINDOW_PIXEL + per_pixel) * pixels

    def work_regions(self, maps: Maps, least: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The labels, each one's class, and each pixel's probability of its region's class."""
        places, chances, cores = maps
        sizes = self.sizes._replace(least=tuple(np.maximum(self.sizes.least, least)))
        labels, owners = regions_of(places, cores, self.is_object, sizes, self.splitting)
        # A pixel that lost to its region's class has at most the rest of the probability.
        own = np.where(places == owners[labels], chances, np.minimum(chances, 1 - chances))
        return labels, owners, own

    def _maps(self, scan: Scan, shape: Shape, settings: Any, threads: int) -> Maps:
        windows = Grid.even(shape, _WINDOW_SIDE).tiles(MARGIN)
        sights = ((window, sight(scan, window, self.bands)) for window in windows)
        opinions = ((w, self.window_maps(seen, settings, threads)) for w, seen in sights if seen)
        if len(windows) == 1:
            return next(opinions)[1]
        return self.blended(whole_box(shape), opinions)

    def blended(self, box: Box, opinions: Iterable[tuple[Tile, Maps]]) -> Maps:
        """The maps in a box, from those of overlapping windows. They fade, so no seam shows.

        Where two differ on a class, the surer wins. For two classes that is their weighted mean.
        """
        places = np.full(shape_of(box), self.learned[0], np.uint8)
        chances, cores, strongest, totals = np.zeros((4, *places.shape), np.float32)
        for window, maps in opinions:
            own, at = within(box, window.box), within(window.box, box)
            weights = window.weights()[own]
            strengths = weights * (maps.chances[own] - np.float32(1 / len(self.learned)))
            wins = (strengths > strongest[at]) | (totals[at] == 0)
            for whole, part in (places, maps.places[own]), (chances, maps.chances[own]):
                np.copyto(whole[at], part, where=wins)
            np.copyto(strongest[at], strengths, where=wins)
            cores[at] += weights * maps.cores[own]
            totals[at] += weights
        return Maps(places, chances, cores / totals.clip(1))

    def window_maps(self, seen: Sight, settings: Any, threads: int) -> Maps:
        """The networks look only if they have not yet."""
        experts = filter(None, (self.experts, self.core_experts))
        if not seen.tokens and any(each.need_tokens(self.mix) for each in experts):
            seen = seen.with_tokens([self.mix.zoom], settings, threads)
        if seen.pieces is None and self.mix.pixel < 1:
            seen = seen.with_tree(settings, threads)
        features = seen.features()
        chances = mixed(self.experts.odds(seen, features, self.mix), seen, self.mix)
        cores = np.zeros(chances.shape[1:], np.float32)
        if self.core_experts:
            odds = self.core_experts.odds(seen, features, self.mix)
            # The regions have no vote, since a core is a part of one.
            cores = mixed(odds, seen, self.mix._replace(pixel=1))[1]
        return Maps(np.array(self.learned, np.uint8)[chances.argmax(0)], chances.max(0), cores)
