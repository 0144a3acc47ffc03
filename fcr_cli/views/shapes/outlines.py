"""Regions as polygons that fit together, in pixels from the first pixel's top left corner."""

from bisect import bisect_left
from functools import cache

import numpy as np
import shapely

from fcr_cli.core.label_arrays import runs_between
from fcr_cli.views.shapes.scanlines import Scanner

# By default, corners are cut by the largest of these that moves no more than this share of pixels.
_TOLERANCES, _MOST_MOVED = (0, 0.8, 1.05, 1.25, 1.45, 1.6, 1.75, 1.9, 2.05, 2.25, 2.5, 2.8), 0.0147
# Of a polygon with its pixels. Readers round differently, so 0.75 is promised and more is asked.
_DEFAULT_OVERLAP = 0.8
_CHOSEN_OVERLAP = 0.25  # under the user's own tolerance, a region must only not vanish


def outlines(
    labels: np.ndarray, tolerance: float | None = None, around: np.ndarray | None = None
) -> np.ndarray:
    """A polygon for each of the connected regions from 1. A shared border is simplified once.

    A region that simplifying would put out of shape keeps its exact outline. For a tile,
    `around` is its labels with a rim of one pixel, and the polygons fit those of the next tiles.
    """
    faces, regions = _faces(labels, around)
    if tolerance == 0 or not len(regions):
        return faces[regions]
    scanner = Scanner(labels)

    @cache
    def simplified(by: float) -> np.ndarray:
        return _simplified(faces, by, np.zeros(len(faces), bool))[regions]

    def is_too_much(by: float) -> bool:
        return scanner.moved(simplified(by)) > _MOST_MOVED * labels.size

    least = _DEFAULT_OVERLAP if tolerance is None else _CHOSEN_OVERLAP
    if tolerance is None:
        tolerance = _TOLERANCES[-1]
        if is_too_much(tolerance):
            tolerance = _TOLERANCES[bisect_left(_TOLERANCES[:-1], True, 1, key=is_too_much) - 1]
    polygons, is_exact = simplified(tolerance), np.zeros(len(faces), bool)
    # Keeping one region exact changes its neighbours, so they are checked again.
    while (misshapen := scanner.overlaps(polygons) < least).any():
        is_exact[regions[misshapen]] = True
        polygons = _simplified(faces, tolerance, is_exact)[regions]
    return polygons


def _faces(labels: np.ndarray, around: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Exact polygons that cover the picture, and the index of each region's.

    The left-out areas are faces too, so that their borders are simplified like any other.
    """
    around = np.full(np.add(labels.shape, 2), -1, np.int32) if around is None else -1 - around
    around[1:-1, 1:-1] = labels
    sides = np.concatenate([_straight_borders(around), _straight_borders(around.T)[..., ::-1]])
    faces = shapely.get_parts(shapely.polygonize(shapely.linestrings(sides)))
    x, y = shapely.get_coordinates(shapely.point_on_surface(faces)).astype(int).T
    owners = labels[y, x]
    return faces, np.argsort(owners, kind="stable")[np.count_nonzero(owners == 0) :]


def _straight_borders(around: np.ndarray) -> np.ndarray:
    """(borders, 2, 2): the ends of each horizontal stretch between the same two labels."""
    y, x = np.divmod(np.flatnonzero(around[1:] != around[:-1]), around.shape[1])
    above, below = around[y, x], around[y + 1, x]
    starts, lengths = runs_between(
        (np.diff(x) != 1) | (np.diff(y) != 0) | (np.diff(above) != 0) | (np.diff(below) != 0)
    )
    left, y = x[starts] - 1, y[starts]
    return np.array([[left, y], [left + lengths, y]], float).transpose(2, 0, 1)


def _simplified(faces: np.ndarray, tolerance: float, is_exact: np.ndarray) -> np.ndarray:
    """The exact faces are taken out, so that their borders are the rim, which is left alone."""
    result = faces.copy()
    if tolerance and not is_exact.all():
        others = faces[~is_exact]
        result[~is_exact] = shapely.coverage_simplify(others, tolerance, simplify_boundary=False)
    return result


def rings_of(polygons: np.ndarray) -> list[list[np.ndarray]]:
    """Each polygon's rings of whole (x, y), the outer one first. No point is repeated."""
    rings, owners = shapely.get_rings(polygons, return_index=True)
    points = shapely.get_coordinates(rings).astype(int)
    found: list[list[np.ndarray]] = [[] for _ in polygons]
    for owner, ring in zip(owners, np.split(points, np.cumsum(shapely.get_num_coordinates(rings)))):
        found[owner].append(ring[:-1])
    return found
