"""The columns of the regions table that are in a map's or a microscope's units."""

import math

import numpy as np

from fcr_cli.core.tiles import Box, whole_box
from fcr_cli.files.geo.georeference import Georeference
from fcr_cli.files.geo.projection import ground_areas, is_in_degrees, is_on_globe, on_map
from fcr_cli.files.images.pixel_size import PixelSize

PLACES = ("map_x", "map_y")  # which need all their digits
_SAMPLES = 129  # pixels measured along each side; a projection changes slowly between them
_FEWEST = 5  # along a tile's side
_SQUARE = 1e-3  # pixels whose sides differ by more have no one length for a perimeter


def size_columns(columns: dict, size: PixelSize) -> dict[str, np.ndarray]:
    found = {f"area_{size.unit}2": columns["area"] * (size.width * size.height)}
    if "perimeter" in columns and math.isclose(size.width, size.height, rel_tol=_SQUARE):
        found[f"perimeter_{size.unit}"] = columns["perimeter"] * size.width
    return found


def map_columns(columns: dict, place: Georeference) -> dict[str, np.ndarray]:
    centres = np.column_stack([columns["centroid_x"], columns["centroid_y"]]) + 0.5
    found = dict(zip(PLACES, on_map(place, centres).T))
    if place.transform and not is_in_degrees(place):
        a, b, _, d, e, _ = place.transform
        area = abs(a * e - b * d)
        found["map_area"] = columns["area"] * area
        if math.isclose(math.hypot(a, b, d, e) ** 2, 2 * area, rel_tol=_SQUARE**2):
            found["map_perimeter"] = columns["perimeter"] * math.sqrt(area)
    return found


def has_ground(place: Georeference | None, shape: tuple[int, ...]) -> bool:
    """Whether any of the image lies on the Earth."""
    if not (place and place.is_read and is_on_globe(place)):
        return False
    return bool(_pixel_areas(place, *(np.linspace(0, side - 1, 9) for side in shape)).any())


def areas_on_the_ground(
    labels: np.ndarray, place: Georeference, box: Box | None = None, shape: tuple[int, ...] = ()
) -> np.ndarray:
    """Square metres by label from 1, which a projection may stretch many times over.

    The labels are the image's, or those in a `box` of an image with that `shape`.
    """
    box, shape = box or whole_box(labels.shape), shape or labels.shape
    ys, xs = (
        np.linspace(part.start, part.stop - 1, min(own, max(_SAMPLES * own // side, _FEWEST)))
        for part, own, side in zip(box, labels.shape, shape)
    )
    sampled = _pixel_areas(place, ys, xs)
    rows = np.transpose([np.interp(np.r_[box[0]], ys, each) for each in sampled.T])
    totals, columns = np.zeros(labels.max() + 1), np.r_[box[1]]
    for owners, row in zip(labels, rows):
        np.add.at(totals, owners, np.interp(columns, xs, row))
    return totals[1:]


def _pixel_areas(place: Georeference, ys: np.ndarray, xs: np.ndarray) -> np.ndarray:
    centres = np.reshape(np.meshgrid(xs, ys), (2, -1)).T + 0.5
    return np.nan_to_num(np.abs(ground_areas(place, centres))).reshape(len(ys), len(xs))
