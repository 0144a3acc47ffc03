"""A polygon with holes as one closed path, for formats that have no holes."""

import numpy as np
import shapely

from fcr_cli.files.geo.edges import Edges
from fcr_cli.views.shapes.outlines import rings_of


def paths(polygons: np.ndarray) -> list[list[float]]:
    """Each polygon as one list x, y, x, y, ..., which also goes around its holes."""
    return [
        rings[0].ravel().tolist() if len(rings) == 1 else _seamed(polygon)
        for polygon, rings in zip(polygons, rings_of(polygons))
    ]


def _seamed(polygon: shapely.Polygon) -> list[float]:
    """Each hole is reached along a level seam from the nearest border on its left, and left by it.

    So a seam stays inside the region and crosses nothing, for readers that also draw the lines.
    """
    edges = Edges.of(np.array([shapely.orient_polygons(polygon)]))
    edge, y, x = edges.crossings(0.5)  # halfway between rows, where no corner lies
    along_rows = np.lexsort((x, y))
    edge, y, x = edge[along_rows], y[along_rows] + 0.5, x[along_rows]
    by_ring = np.lexsort((x, edges.ring[edge]))
    leftmost = by_ring[np.unique(edges.ring[edge][by_ring], return_index=True)[1]]
    ends = np.concatenate([leftmost[1:], leftmost[1:] - 1])

    # The seams' ends become points of their rings.
    points = np.concatenate([edges.starts, np.column_stack([x, y])[ends].round(2)])
    on_edge = np.concatenate([np.arange(len(edges.starts)), edge[ends]])
    order = np.lexsort((np.abs(points[:, 1] - edges.starts[on_edge, 1]), on_edge))
    first, second = np.argsort(order)[len(edges.starts) :].reshape(2, -1).tolist()
    across = dict(zip(first + second, second + first))
    ring_starts = np.flatnonzero(np.diff(edges.ring[on_edge[order]], prepend=-1))
    following = np.arange(1, len(points) + 1)
    following[np.append(ring_starts[1:], len(points)) - 1] = ring_starts

    walk, at = [0], following[0]
    while at:
        walk += [at, across[at]] if at in across else [at]
        at = following[walk[-1]]
    return [int(n) if n.is_integer() else n for n in points[order][walk].ravel().tolist()]
