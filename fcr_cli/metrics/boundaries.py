"""Boundary scores. BDE and F come from different toolboxes and define a boundary differently.

BDE (Wright and Yang): a pixel whose left and right, or upper and lower, neighbours differ.
F (Berkeley): a pixel whose 2x2 block holds two labels, thinned to a line.
"""

import math
from functools import cached_property

import numpy as np

MATCH_TOLERANCE = 0.0075  # of the image's diagonal


def match_distance(shape: tuple[int, ...]) -> float:
    return MATCH_TOLERANCE * math.hypot(*shape)


def gradient_boundary(labels: np.ndarray) -> np.ndarray:
    around = np.pad(labels, 1, mode="edge")
    return (around[1:-1, 2:] != around[1:-1, :-2]) | (around[2:, 1:-1] != around[:-2, 1:-1])


def block_boundary(labels: np.ndarray) -> np.ndarray:
    around = np.pad(labels, (0, 1), mode="edge")
    return (labels != around[:-1, 1:]) | (labels != around[1:, :-1]) | (labels != around[1:, 1:])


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


def nearest_marked(marked: np.ndarray) -> np.ndarray:
    """(2, H, W): the row and column of the closest marked pixel."""
    from scipy import ndimage  # slow to import, and `fcr segment` seldom needs it

    return ndimage.distance_transform_edt(~marked, return_distances=False, return_indices=True)


def displacement_error(first: Outline, second: Outline) -> float:
    return (first.mean_distance_from(second) + second.mean_distance_from(first)) / 2
