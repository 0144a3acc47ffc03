"""The boundaries that BDE measures between."""

from functools import cached_property

import numpy as np

from fcr_cli.core.label_arrays import nearest_marked


def gradient_boundary(labels: np.ndarray) -> np.ndarray:
    around = np.pad(labels, 1, mode="edge")
    return (around[1:-1, 2:] != around[1:-1, :-2]) | (around[2:, 1:-1] != around[:-2, 1:-1])


class Outline:
    """A boundary to measure distances to. A map with one region uses the image's frame."""

    def __init__(self, boundary: np.ndarray) -> None:
        if not boundary.any():
            boundary = np.ones_like(boundary)
            boundary[1:-1, 1:-1] = False
        self.boundary = boundary
        self.points = np.array(np.divmod(np.flatnonzero(boundary), boundary.shape[1]))

    @cached_property
    def _nearest(self) -> np.ndarray:
        return nearest_marked(self.boundary)

    def mean_distance_from(self, other: "Outline") -> float:
        rows, columns = other.points
        return float(np.hypot(*(self._nearest[:, rows, columns] - other.points)).mean())
