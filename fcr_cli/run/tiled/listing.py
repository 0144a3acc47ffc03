"""The measures and polygons of a large image's regions: taken by tile, and listed by label."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import shapely

from fcr_cli.core.pixels import Raster
from fcr_cli.core.tiles import Place
from fcr_cli.files.tiled.scratch import Arrays, Mosaic
from fcr_cli.kernels.regions import parts_of
from fcr_cli.run.tiled.reading import Reader, Survey
from fcr_cli.run.tiled.stages import Stages
from fcr_cli.run.tiled.stitching import Regions
from fcr_cli.views import region_table
from fcr_cli.views.listing import Listing, Scene
from fcr_cli.views.real_units import areas_on_the_ground
from fcr_cli.views.region_table import Measures
from fcr_cli.views.shapes.layers import are_shapes
from fcr_cli.views.shapes.outlines import outlines

_AT_ONCE = 20_000  # regions
_RAGGED = ("points", "ring_ends", "polygon_ends")  # shapely's arrays for some polygons


@dataclass(frozen=True)
class _Listings:
    listing: Callable[..., Listing]
    ranges: list[tuple]

    def __iter__(self) -> Iterator[Listing]:
        return (self.listing(*each) for each in self.ranges)


class Lister(NamedTuple):
    """Each stage runs when it is first needed, and is kept like any other."""

    stages: Stages
    survey: Survey
    regions: Regions
    scene: Scene
    tolerance: float | None

    def areas(self) -> tuple[np.ndarray, np.ndarray]:
        """Of the regions from 1: in pixels, and in square metres if the image has ground."""
        labels, bare = self.regions.labels, replace(self.scene, named=None)
        found = self.stages.after(labels, "measuring.areas", partial(_areas, labels, bare))
        totals = np.zeros((2, self.regions.count + 1))
        for own in map(found.load, found.places()):
            np.add.at(totals[0], own["labels"], own["pixels"])
            np.add.at(totals[1], own["labels"], own["ground"])
        return totals[0, 1:].astype(int), totals[1, 1:]

    def listings(self, with_columns: bool, with_polygons: bool) -> Iterable[Listing]:
        """At least one, each time that they are gone through. The tiles' work is done by now."""
        labels, measures, shapes, ground = self.regions.labels, None, None, np.zeros(0)
        if with_columns:
            step = partial(_measure, labels, self.survey.reader)
            measures, ground = self.stages.after(labels, "measuring", step), self.areas()[1]
        if with_polygons:
            name, step = f"tracing.{self.tolerance}", partial(_trace, labels, self.tolerance)
            shapes = self.stages.after(labels, name, step)
        listing = partial(self._listing, measures=measures, shapes=shapes, ground=ground)
        return _Listings(listing, list(self._ranges()))

    def _ranges(self) -> Iterator[tuple[int, int, list[Place]]]:
        """A first and a last label, and the tiles that hold any from there to there."""
        places = self.regions.labels.places()
        ends = np.union1d(self.regions.row_ends, np.arange(0, self.regions.count, _AT_ONCE))
        ends = ends[ends > 0] if self.regions.count else ends
        holders: list[list[Place]] = [[] for _ in ends]
        for place, table in zip(places, self.regions.tables):
            for at in np.unique(np.searchsorted(ends, table)):
                holders[at].append(place)
        return zip(np.append(0, ends) + 1, ends, holders)

    def _listing(
        self,
        first: int,
        last: int,
        places: list[Place],
        measures: Mosaic | None,
        shapes: Mosaic | None,
        ground: np.ndarray,
    ) -> Listing:
        labels, columns, polygons = np.arange(first, last + 1), {}, np.zeros(0, object)
        if measures:
            parts = [region_table.chosen(Measures(**measures.load(p)), first, last) for p in places]
            whole = region_table.combined(parts) if parts else _no_measures()
            columns = self.scene.table(region_table.columns_of(whole), ground[first - 1 : last])
        if shapes:
            polygons = _polygons(shapes, places, labels, are_shapes(labels, self.scene.named))
        return Listing(labels, polygons, columns)


def _areas(labels: Mosaic, scene: Scene, place: Place) -> Arrays:
    parts, owners = parts_of(labels.get(place, "labels"))
    ground = np.zeros(len(owners) - 1)
    if scene.place and scene.has_ground:
        ground = areas_on_the_ground(parts, scene.place, labels.grid.tile(place).core, scene.shape)
    return {"labels": owners[1:], "pixels": np.bincount(parts.reshape(-1))[1:], "ground": ground}


def _measure(labels: Mosaic, reader: Reader, place: Place) -> Arrays:
    tile = labels.grid.tile(place, region_table.MARGIN)
    raster, picture = reader.read(tile.core)
    around = labels.window(tile.box, "labels")
    return region_table.measured(around, raster, picture.rgb, tile)._asdict()


def _no_measures() -> Measures:
    rgb = np.zeros((1, 1, 3), np.uint8)
    return region_table.measured(np.zeros((1, 1), np.int32), Raster(rgb, rgb), rgb)


def _trace(labels: Mosaic, tolerance: float | None, place: Place) -> Arrays:
    tile = labels.grid.tile(place, 1)
    around = tile.with_rim(labels.window(tile.box, "labels"))
    parts, owners = parts_of(around[1:-1, 1:-1])
    _, points, ends = shapely.to_ragged_array(outlines(parts, tolerance, around))
    points += [tile.core[1].start, tile.core[0].start]
    return {"labels": owners[1:], **dict(zip(_RAGGED, (points, *ends)))}


def _polygons(
    shapes: Mosaic, places: Sequence[Place], labels: np.ndarray, is_wanted: np.ndarray
) -> np.ndarray:
    """Of those consecutive labels, each from its parts. One that is not wanted is None."""
    parts: list[list] = [[] for _ in labels]
    for own in map(shapes.load, places):
        points, *ends = (own[key] for key in _RAGGED)
        found = shapely.from_ragged_array(shapely.GeometryType.POLYGON, points, ends)
        for at in np.flatnonzero(np.isin(own["labels"], labels[is_wanted])):
            parts[own["labels"][at] - labels[0]].append(found[at])
    polygons = np.full(len(labels), None)
    for index, each in enumerate(parts):
        if each:
            polygons[index] = each[0] if len(each) == 1 else shapely.union_all(each)
    return polygons
