"""The outputs of an image that was worked in tiles. Few of them ever need all of it."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fcr_cli.core.pixels import Picture
from fcr_cli.core.tiles import Box, Grid, Place, whole_box
from fcr_cli.files.formats.label_files import ZERO_IS_NODATA, label_bytes
from fcr_cli.files.formats.tables import write_table
from fcr_cli.files.images.encoding import png_bytes
from fcr_cli.files.safety.records import Record
from fcr_cli.files.safety.writing import Content
from fcr_cli.files.tiled.rasters import tiff_block, write_png, write_tiff
from fcr_cli.files.tiled.scratch import Arrays, Mosaic
from fcr_cli.kernels.regions import relabelled
from fcr_cli.methods.hierarchy.resampling import halved
from fcr_cli.run.tiled.listing import Lister
from fcr_cli.run.tiled.reading import Reader
from fcr_cli.run.tiled.stages import filled_blocks
from fcr_cli.views.listing import Listing, table_cells
from fcr_cli.views.pictures import mean_picture
from fcr_cli.views.shapes.layers import geojson_file, geopackage_file
from fcr_cli.views.writers import overlay_picture

if TYPE_CHECKING:
    from fcr_cli.files.classes.class_maps import About

PREVIEW_SIDE = 4096


@dataclass(frozen=True)
class TiledImage:
    """It has a method for each streamed kind of output, which does the work in the tiles."""

    lister: Lister

    def labels(self, record: Record, suffix: str) -> Content:
        labels = self.lister.regions.labels
        if suffix == ".png":
            sample = label_bytes(np.zeros((1, 1), np.int32), suffix, record)
            return partial(write_png, sample=sample, grid=labels.grid, read=self._labels_in)
        return self._tiff("labels", None, 0, record, (ZERO_IS_NODATA,), dtype=np.int32)

    def classes(self, record: Record, suffix: str) -> Content:
        from fcr_cli.classes.legend import LEFT_OUT_VALUE
        from fcr_cli.files.classes.class_maps import class_map_bytes
        from fcr_cli.views.class_views import class_values

        named, grid = self.lister.scene.named, self.lister.regions.labels.grid
        assert named
        values = class_values(np.arange(len(named.places)), named)
        if suffix == ".png":
            sample = class_map_bytes(np.zeros((1, 1), np.uint8), self._about, suffix, record, ())
            return partial(
                write_png, sample=sample, grid=grid, read=lambda box: values[self._labels_in(box)]
            )
        tags, options = self._about.tiff_terms()
        return self._tiff("classes", values, LEFT_OUT_VALUE, record, tags, dtype="u1", **options)

    def overlay(self, record: Record, suffix: str) -> Content:
        return png_bytes(overlay_picture(*self._preview(), self.lister.scene.named), record)

    def mean(self, record: Record, suffix: str) -> Content:
        return png_bytes(mean_picture(*self._preview()), record)

    def csv(self, record: Record, suffix: str) -> Content:
        named = self.lister.scene.named
        has_accents = not all(each.name.isascii() for each in (named.legend if named else ()))
        listings = self.lister.listings(with_columns=True, with_polygons=False)

        def write(path: Path) -> None:
            with path.open("xb") as file:
                write_table(file, _rows(listings), record, has_accents)

        return write

    def geojson(self, record: Record, suffix: str) -> Content:
        listings = self.lister.listings(with_columns=False, with_polygons=True)
        return partial(geojson_file, listings, self.lister.scene, record)

    def gpkg(self, record: Record, suffix: str) -> Content:
        listings = self.lister.listings(with_columns=True, with_polygons=True)
        return partial(geopackage_file, listings, self.lister.scene, record)

    def whole_labels(self) -> np.ndarray:
        return self._labels_in(whole_box(self.lister.scene.shape))

    def _labels_in(self, box: Box) -> np.ndarray:
        return self.lister.regions.labels.window(box, "labels")

    @cached_property
    def _about(self) -> "About":
        from fcr_cli.views.class_views import about_classes

        return about_classes(self.lister.scene, *self.lister.areas())

    def _tiff(
        self,
        kind: str,
        values: np.ndarray | None,
        blank: int,
        record: Record,
        tags: tuple,
        **options: Any,
    ) -> Content:
        """Of the labels, or of their `values`. Each overview takes every second pixel."""
        stages, regions, place = self.lister.stages, self.lister.regions, self.lister.scene.place
        tables = {
            at: np.append(blank, own if values is None else values[own]).astype(options["dtype"])
            for at, own in zip(regions.parts.places(), regions.tables)
        }
        step = partial(_encode, regions.parts, stages.side, blank)
        levels = [stages.after(regions.parts, f"writing.{kind}", step, tables)]
        while (finer := levels[-1]).is_filled.size > 1:
            grid = stages.grid(_halves(finer).grid.shape)
            name = f"overviews.{kind}.{len(levels)}"
            step = partial(_encode_overview, _halves(finer), grid, stages.side, blank)
            levels.append(stages.run(name, grid, filled_blocks(finer.is_filled), step))
        return partial(
            write_tiff,
            levels=levels,
            key="block",
            record=record,
            geotags=place.tags if place else (),
            extratags=tags,
            tile=(stages.side, stages.side),
            **options,
        )

    def _preview(self) -> tuple[np.ndarray, np.ndarray]:
        """The labels and the picture, halved until they are small enough."""
        labels = self.lister.regions.labels
        halvings = max(math.ceil(math.log2(max(labels.grid.shape) / PREVIEW_SIDE)), 0)
        step = partial(_shrink, labels, self.lister.survey.reader, halvings)
        small = _halves(self.lister.stages.after(labels, "previews", step), halvings)
        box = whole_box(small.grid.shape)
        rgb = small.window(box, "rgb", kind=np.uint8)
        return small.window(box, "labels"), rgb if rgb.ndim == 3 else np.dstack([rgb] * 3)


def _rows(listings: Iterable[Listing]) -> Iterator[list]:
    for index, each in enumerate(listings):
        yield ([] if index else [list(each.columns)]) + table_cells(each.columns)


def _halves(mosaic: Mosaic, times: int = 1) -> Mosaic:
    """The same tiles, for those of their arrays that are halved so many times."""
    lines = (tuple(math.ceil(at / 2**times) for at in each) for each in mosaic.grid)
    return mosaic._replace(grid=Grid(*lines))


def _encode(parts: Mosaic, side: int, blank: int, place: Place, table: np.ndarray) -> Arrays:
    values = relabelled(parts.get(place, "parts"), table).astype(table.dtype, copy=False)
    return {"block": tiff_block(values, side, blank), "half": values[::2, ::2]}


def _encode_overview(halves: Mosaic, grid: Grid, side: int, blank: int, place: Place) -> Arrays:
    values = halves.window(grid.tile(place).core, "half", blank)
    return {"block": tiff_block(values, side, blank), "half": values[::2, ::2]}


def _shrink(labels: Mosaic, reader: Reader, halvings: int, place: Place) -> Arrays:
    picture, step = reader.picture(labels.grid.tile(place).core), 2**halvings
    for _ in range(halvings):
        picture = Picture(*halved(*picture))
    return {"rgb": picture.rgb, "labels": labels.get(place, "labels")[::step, ::step]}
