"""Polygons measured along rows, at a cost that grows with their outlines and not their areas."""

from typing import NamedTuple

import numpy as np
import shapely


class Edges(NamedTuple):
    """The sides of some polygons, ring by ring. Each polygon's outer ring is its first."""

    starts: np.ndarray  # (edges, 2)
    ends: np.ndarray
    ring: np.ndarray  # the index of each edge's ring
    owners: np.ndarray  # the index of each ring's polygon

    @classmethod
    def of(cls, polygons: np.ndarray) -> "Edges":
        rings, owners = shapely.get_rings(polygons, return_index=True)
        points, ring = shapely.get_coordinates(rings, return_index=True)
        first = np.flatnonzero(ring[1:] == ring[:-1])
        return cls(points[first], points[first + 1], ring[first], owners)

    def crossings(
        self, offset: float, height: int | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Wherever an edge crosses a whole y plus `offset`: the edge, that whole y, and the x.

        With a `height`, only the rows of a picture that high count.
        """
        (x0, y0), (x1, y1) = (self.starts - [0, offset]).T, (self.ends - [0, offset]).T
        ends = np.ceil([np.minimum(y0, y1), np.maximum(y0, y1)])
        top, bottom = ends if height is None else ends.clip(0, height)
        rows = (bottom - top).astype(int)
        edge = np.arange(len(rows)).repeat(rows)
        y = top[edge] + np.arange(len(edge)) - (np.cumsum(rows) - rows)[edge]
        return edge, y, x0[edge] + (y - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]

    def spans(
        self, offset: float, height: int | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each stretch of such a row inside a polygon: the polygon, the y, and (2, spans) of x."""
        edge, y, x = self.crossings(offset, height)
        owner = self.owners[self.ring[edge]]
        order = np.lexsort((x, y, owner))
        return owner[order][::2], y[order][::2].astype(int), x[order].reshape(-1, 2).T
