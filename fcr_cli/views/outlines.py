"""Regions as polygons that fit together, in pixels from the first pixel's top left corner."""

from bisect import bisect_left
from functools import cache

import numpy as np
import shapely

from fcr_cli.core.label_arrays import row_runs, runs_between

# By default, corners are cut by the largest of these that moves no more than this share of pixels.
_TOLERANCES, _MOST_MOVED = (0, 0.8, 1.05, 1.25, 1.45, 1.6, 1.75, 1.9, 2.05, 2.25, 2.5, 2.8), 0.0147


def outlines(labels: np.ndarray, tolerance: float | None = None) -> np.ndarray:
    """A polygon for each of the connected regions from 1. A shared border is simplified once."""
    around = np.pad(labels, 1, constant_values=-1)
    sides = np.concatenate([_straight_borders(around), _straight_borders(around.T)[..., ::-1]])
    # The left-out areas are faces too, so that their borders are simplified like any other.
    faces = shapely.get_parts(shapely.polygonize(shapely.linestrings(sides)))
    x, y = shapely.get_coordinates(shapely.point_on_surface(faces)).astype(int).T
    owners = labels[y, x]
    order = np.argsort(owners, kind="stable")[np.count_nonzero(owners == 0) :]

    @cache
    def simplified(by: float) -> np.ndarray:
        return (shapely.coverage_simplify(faces, by, simplify_boundary=False) if by else faces)[
            order
        ]

    def is_too_much(by: float) -> bool:
        return _moved(simplified(by), labels) > _MOST_MOVED * labels.size

    if tolerance is None:
        fits = not len(order) or not is_too_much(_TOLERANCES[-1])
        tolerance = _TOLERANCES[
            -1 if fits else bisect_left(_TOLERANCES, True, 1, key=is_too_much) - 1
        ]
    return simplified(tolerance)


def _straight_borders(around: np.ndarray) -> np.ndarray:
    """(borders, 2, 2): the ends of each horizontal stretch between the same two labels."""
    y, x = np.divmod(np.flatnonzero(around[1:] != around[:-1]), around.shape[1])
    above, below = around[y, x], around[y + 1, x]
    starts, lengths = runs_between(
        (np.diff(x) != 1) | (np.diff(y) != 0) | (np.diff(above) != 0) | (np.diff(below) != 0)
    )
    left, y = x[starts] - 1, y[starts]
    return np.array([[left, y], [left + lengths, y]], float).transpose(2, 0, 1)


def rings_of(polygons: np.ndarray) -> list[list[np.ndarray]]:
    """Each polygon's closed rings of whole (x, y), the outer one first."""
    rings, owners = shapely.get_rings(polygons, return_index=True)
    points = shapely.get_coordinates(rings).astype(int)
    found: list[list[np.ndarray]] = [[] for _ in polygons]
    for owner, ring in zip(owners, np.split(points, np.cumsum(shapely.get_num_coordinates(rings)))):
        found[owner].append(ring)
    return found


def run_lengths(rings: list[np.ndarray], shape: tuple[int, ...]) -> dict:
    """COCO's mask of a polygon with holes. Each ring is reached by a line that is walked back."""
    from pycocotools import mask as coco

    path = np.concatenate([*rings, *(ring[:1] for ring in reversed(rings[:-1]))])
    return coco.frPyObjects([path.ravel().tolist()], *shape)[0]


def _moved(polygons: np.ndarray, labels: np.ndarray) -> float:
    """How many pixels have their centre in another polygon than their own.

    It compares each polygon's spans along a row with its label's runs. A centre on an edge may go
    either way, and counts a half.
    """
    rings, owners = shapely.get_rings(polygons, return_index=True)
    points, ring = shapely.get_coordinates(rings, return_index=True)
    edges = np.flatnonzero(ring[1:] == ring[:-1])
    edge, y, x = row_crossings(points[edges], points[edges + 1], 0.5)
    label, wrong = owners[ring[edges[edge]]] + 1, 0.0
    order = np.lexsort((x, y, label))
    y, label = y[order][::2].astype(int), label[order][::2]
    starts, _, values = row_runs(labels)
    # Sorted by label and place, so that a running sum counts a label's pixels before any place.
    by_label = np.argsort(values, kind="stable")
    keys = values[by_label].astype(np.int64) * labels.size + starts[by_label]
    lengths = np.diff(starts, append=labels.size)[by_label]
    before = np.cumsum(lengths) - lengths
    for nudge in (-1e-6, 1e-6):
        ends = np.ceil(x[order].reshape(-1, 2).T - 0.5 + nudge).astype(int)
        places = label * labels.size + y * labels.shape[1] + ends
        run = (np.searchsorted(keys, places, "right") - 1).clip(0)
        own = before[run] + (places - keys[run]).clip(0, lengths[run])
        wrong += (np.diff(ends, axis=0) - np.diff(own, axis=0)).sum() / 2
    return wrong


def row_crossings(
    starts: np.ndarray, ends: np.ndarray, offset: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Wherever an edge crosses a whole y plus `offset`: the edge, that whole y, and the x."""
    (x0, y0), (x1, y1) = (starts - [0, offset]).T, (ends - [0, offset]).T
    top = np.ceil(np.minimum(y0, y1))
    rows = (np.ceil(np.maximum(y0, y1)) - top).astype(int)
    edge = np.arange(len(rows)).repeat(rows)
    y = top[edge] + np.arange(len(edge)) - (np.cumsum(rows) - rows)[edge]
    return edge, y, x0[edge] + (y - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
