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
from fcr_cli.files.images.encoding import png_bytes
from fcr_cli.files.images.geotags import Tags
from fcr_cli.files.safety.records import Record
from fcr_cli.methods.hierarchy.tree import Tree
from fcr_cli.methods.result import Segmentation
from fcr_cli.views import pictures
from fcr_cli.views.listing import Scene, table_cells
from fcr_cli.views.real_units import areas_on_the_ground

if TYPE_CHECKING:
    from fcr_cli.classes.model import Named


@dataclass(frozen=True)
class SegmentedImage:
    """All that any output is made from."""

    found: Segmentation
    rgb: np.ndarray
    raster: Raster
    source: Path  # of the picture that shapes belong to
    scene: Scene
    tolerance: float | None
    command: str  # that makes this hierarchy
    folder: Path  # of the outputs

    @property
    def named(self) -> "Named | None":
        return self.scene.named

    @property
    def geotags(self) -> Tags:
        return self.scene.place.tags if self.scene.place else ()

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
    def ground(self) -> np.ndarray:
        """Each region's square metres, if it has any."""
        if self.scene.place and self.scene.has_ground:
            return areas_on_the_ground(self.labels, self.scene.place)
        return np.zeros(0)

    @cached_property
    def columns(self) -> dict[str, Any]:
        """Of the regions table."""
        from fcr_cli.views.region_table import region_columns

        return self.scene.table(region_columns(self.labels, self.raster, self.rgb), self.ground)


def labels(result: SegmentedImage, record: Record, suffix: str) -> bytes:
    return label_bytes(result.labels, suffix, record, result.geotags)


def classes(result: SegmentedImage, record: Record, suffix: str) -> bytes:
    from fcr_cli.files.classes.class_maps import class_map_bytes
    from fcr_cli.views.class_views import about_classes, class_values

    assert result.named
    about = about_classes(result.scene, np.bincount(result.labels.reshape(-1))[1:], result.ground)
    values = class_values(result.labels, result.named)
    return class_map_bytes(values, about, suffix, record, result.geotags)


def overlay(result: SegmentedImage, record: Record, suffix: str) -> bytes:
    return png_bytes(overlay_picture(result.labels, result.rgb, result.named), record)


def overlay_picture(labels: np.ndarray, rgb: np.ndarray, named: "Named | None") -> np.ndarray:
    if named:
        from fcr_cli.views.class_views import class_overlay

        return class_overlay(labels, rgb, named)
    return pictures.overlay(labels, rgb)


def frame(result: SegmentedImage, record: Record, suffix: str) -> bytes:
    return png_bytes(pictures.without_hidden(result.rgb, result.labels), record)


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
