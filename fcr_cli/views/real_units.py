"""The columns of the regions table that are in a map's or a microscope's units."""

import math

import numpy as np

from fcr_cli.files.geo.georeference import Georeference
from fcr_cli.files.geo.projection import ground_areas, is_in_degrees, is_on_globe, on_map
from fcr_cli.files.images.pixel_size import PixelSize

PLACES = ("map_x", "map_y")  # which need all their digits
_SAMPLES = 129  # pixels measured along each side; a projection changes slowly between them
_SQUARE = 1e-3  # pixels whose sides differ by more have no one length for a perimeter


def real_areas(
    labels: np.ndarray, place: Georeference | None, size: PixelSize | None
) -> dict[str, np.ndarray]:
    """The columns of areas alone: in pixels, and on the ground or the slide if that is known."""
    areas = {"area": np.bincount(labels.reshape(-1))[1:]}
    if place and place.is_read:
        return areas | (
            {"area_m2": _areas_on_the_ground(labels, place)} if is_on_globe(place) else {}
        )
    return areas | (size_columns(areas, size) if size else {})


def size_columns(columns: dict, size: PixelSize) -> dict[str, np.ndarray]:
    found = {f"area_{size.unit}2": columns["area"] * (size.width * size.height)}
    if "perimeter" in columns and math.isclose(size.width, size.height, rel_tol=_SQUARE):
        found[f"perimeter_{size.unit}"] = columns["perimeter"] * size.width
    return found


def map_columns(columns: dict, labels: np.ndarray, place: Georeference) -> dict[str, np.ndarray]:
    centres = np.column_stack([columns["centroid_x"], columns["centroid_y"]]) + 0.5
    found = dict(zip(PLACES, on_map(place, centres).T))
    if place.transform and not is_in_degrees(place):
        a, b, _, d, e, _ = place.transform
        area = abs(a * e - b * d)
        found["map_area"] = columns["area"] * area
        if math.isclose(math.hypot(a, b, d, e) ** 2, 2 * area, rel_tol=_SQUARE**2):
            found["map_perimeter"] = columns["perimeter"] * math.sqrt(area)
    if is_on_globe(place) and (areas := _areas_on_the_ground(labels, place)).any():
        found["area_m2"] = areas
    return found


def _areas_on_the_ground(labels: np.ndarray, place: Georeference) -> np.ndarray:
    """Each region's square metres, which a projection may stretch many times over."""
    ys, xs = (np.linspace(0, side - 1, min(side, _SAMPLES)) for side in labels.shape)
    centres = np.reshape(np.meshgrid(xs, ys), (2, -1)).T + 0.5
    sampled = np.nan_to_num(np.abs(ground_areas(place, centres))).reshape(len(ys), len(xs))
    rows = np.transpose([np.interp(np.arange(len(labels)), ys, each) for each in sampled.T])
    totals, columns = np.zeros(labels.max() + 1), np.arange(labels.shape[1])
    for owners, row in zip(labels, rows):
        np.add.at(totals, owners, np.interp(columns, xs, row))
    return totals[1:]
