"""Regions as the tables and the files of polygons list them, all at once or some at a time."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fcr_cli.core.sizes import Shape
from fcr_cli.files.geo.georeference import Georeference
from fcr_cli.files.images.pixel_size import PixelSize
from fcr_cli.files.inputs import Frame
from fcr_cli.views.real_units import PLACES, has_ground, map_columns, size_columns

if TYPE_CHECKING:
    from fcr_cli.classes.model import Named


class Listing(NamedTuple):
    """Some regions, in the order of their labels. What no output needs may be missing."""

    labels: np.ndarray
    polygons: np.ndarray
    columns: dict[str, Any]


@dataclass(frozen=True)
class Scene:
    """What is known of an image and its regions, besides their pixels."""

    shape: Shape
    place: Georeference | None
    pixel_size: PixelSize | None
    frame: Frame | None
    named: "Named | None" = None

    @cached_property
    def has_ground(self) -> bool:
        """Whether its pixels have an area on the Earth."""
        return has_ground(self.place, self.shape)

    def table(self, columns: dict[str, Any], ground: np.ndarray) -> dict[str, Any]:
        """The regions table, from the columns in pixels and the square metres on the ground."""
        labels = columns["label"]
        first = {"label": labels}
        if self.frame:
            time = np.nan if self.frame.time is None else self.frame.time
            first["frame"] = np.full(len(labels), self.frame.number)
            first["time"] = np.full(len(labels), time)
        if self.named:
            first |= self.named.columns(labels)
        return first | columns | self.in_real_units(columns, ground)

    def in_real_units(self, columns: dict[str, Any], ground: np.ndarray) -> dict[str, np.ndarray]:
        """With only `area` among the columns, these are the areas on the ground or the slide."""
        if not (self.place and self.place.is_read):
            return size_columns(columns, self.pixel_size) if self.pixel_size else {}
        found = map_columns(columns, self.place) if "centroid_x" in columns else {}
        return found | ({"area_m2": ground} if self.has_ground else {})


def table_cells(columns: dict[str, Any]) -> list[tuple]:
    """The rows, as plain numbers and text."""
    cells = [
        [_exact(value) if name in (*PLACES, "time") else _cell(value) for value in column]
        for name, column in columns.items()
    ]
    return list(zip(*cells))


def _exact(value: float) -> float | None:
    return None if np.isnan(value) else float(f"{value:.12g}")


def _cell(value: Any) -> object:
    if isinstance(value, np.ndarray):
        return " ".join(map(str, value.tolist()))
    if isinstance(value, np.floating):  # six digits, and at least two decimals
        return round(float(value), 2) if abs(value) >= 1e4 else float(f"{value:.6g}")
    return value.item()
