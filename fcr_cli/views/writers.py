"""The writers of `fcr_cli.files.outputs` that make label maps, pictures and tables."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fcr_cli.core.label_arrays import block_boundary
from fcr_cli.core.pixels import Raster
from fcr_cli.files.formats.label_files import label_bytes
from fcr_cli.files.formats.tables import table_file
from fcr_cli.files.geo.georeference import Georeference
from fcr_cli.files.images.encoding import png_bytes
from fcr_cli.files.images.pixel_size import PixelSize
from fcr_cli.files.safety.records import Record
from fcr_cli.methods.hierarchy.tree import Tree
from fcr_cli.methods.result import Segmentation
from fcr_cli.views import pictures

if TYPE_CHECKING:
    from fcr_cli.classes.model import Named


@dataclass(frozen=True)
class SegmentedImage:
    """All that any output is made from."""

    found: Segmentation
    rgb: np.ndarray
    raster: Raster
    source: Path
    place: Georeference | None
    tolerance: float | None
    command: str  # that makes this hierarchy
    pixel_size: PixelSize | None
    folder: Path  # of the outputs
    named: "Named | None"

    @property
    def labels(self) -> np.ndarray:
        return self.found.labels

    @property
    def tree(self) -> Tree:
        assert self.found.tree is not None
        return self.found.tree

    @cached_property
    def polygons(self) -> np.ndarray:
        from fcr_cli.views.shapes.outlines import outlines

        return outlines(self.labels, self.tolerance)

    @cached_property
    def columns(self) -> dict[str, Any]:
        """Of the regions table."""
        from fcr_cli.views.real_units import map_columns, size_columns
        from fcr_cli.views.region_table import region_columns

        columns = region_columns(self.labels, self.raster, self.rgb)
        if self.place and self.place.is_read:
            columns |= map_columns(columns, self.labels, self.place)
        elif self.pixel_size:
            columns |= size_columns(columns, self.pixel_size)
        return {"label": None} | (self.named.columns() if self.named else {}) | columns


def labels(result: SegmentedImage, record: Record, suffix: str) -> bytes:
    return label_bytes(result.labels, suffix, record, result.place.tags if result.place else ())


def classes(result: SegmentedImage, record: Record, suffix: str) -> bytes:
    from fcr_cli.files.classes.class_maps import About, class_map_bytes
    from fcr_cli.views.class_views import class_totals, class_values
    from fcr_cli.views.real_units import real_areas

    named = result.named
    assert named
    areas = real_areas(result.labels, result.place, result.pixel_size)
    about, values = (
        About(named.legend, class_totals(named, areas)),
        class_values(result.labels, named),
    )
    return class_map_bytes(values, about, suffix, record, result.place.tags if result.place else ())


def overlay(result: SegmentedImage, record: Record, suffix: str) -> bytes:
    if result.named:
        from fcr_cli.views.class_views import class_overlay

        return png_bytes(class_overlay(result.labels, result.rgb, result.named), record)
    return png_bytes(pictures.overlay(result.labels, result.rgb), record)


def mean(result: SegmentedImage, record: Record, suffix: str) -> bytes:
    return png_bytes(pictures.mean_picture(result.labels, result.rgb), record)


def boundaries(result: SegmentedImage, record: Record, suffix: str) -> bytes:
    return png_bytes(block_boundary(result.labels) * np.uint8(255), record)


def stages(result: SegmentedImage, record: Record, suffix: str) -> bytes:
    return png_bytes(pictures.stage_sheet(result.found, result.rgb), record)


def soft(result: SegmentedImage, record: Record, suffix: str) -> bytes:
    return png_bytes(pictures.grey_levels(result.tree.boundary_strength()), record)


def ucm2(result: SegmentedImage, record: Record, suffix: str) -> bytes:
    from fcr_cli.files.formats.mat import ucm_bytes  # SciPy is slow to import

    return ucm_bytes(result.tree.ucm2(), str(record))


def regions(result: SegmentedImage, record: Record, suffix: str) -> bytes:
    return table_file([list(result.columns), *table_cells(result.columns)], record)


def table_cells(columns: dict[str, Any]) -> list[tuple]:
    """The rows, as plain numbers and text."""
    from fcr_cli.views.real_units import PLACES

    cells = [
        [float(f"{value:.12g}") if name in PLACES else _cell(value) for value in column]
        for name, column in columns.items()
    ]
    return list(zip(*cells))


def _cell(value: Any) -> object:
    if isinstance(value, np.ndarray):
        return " ".join(map(str, value.tolist()))
    if isinstance(value, np.floating):  # six digits, and at least two decimals
        return round(float(value), 2) if abs(value) >= 1e4 else float(f"{value:.6g}")
    return value.item()
