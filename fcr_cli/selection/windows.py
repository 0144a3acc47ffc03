"""The part of a picture that one view shows, and where to zoom next."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from fcr_cli.selection.view import SIDE, TOKEN_STEP

_MARGIN = 0.18  # of an object's size, on each side
_MOST_STRETCH = 1.8  # of a zoom's long side over its short one
_LEAST_SIDE = 48  # pixels; there is nothing more to see in fewer
_LATTICE = 8  # a zoom's corners snap to about this share of its side, so that views are reused


class Window(NamedTuple):
    """In the picture's pixels. It ends before `bottom` and `right`."""

    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def around(cls, points: np.ndarray, shape: tuple[int, ...]) -> "Window":
        """A zoom on these (row, column) of a picture of that shape."""
        first, end = points.min(0), points.max(0) + 1
        size = (end - first) * (1 + 2 * _MARGIN)
        size = size.clip(max(size.max() / _MOST_STRETCH, _LEAST_SIDE))
        step = 2 ** np.floor(np.log2(size / _LATTICE))
        corners = np.rint(((first + end) / 2 + np.array([-size, size]) / 2) / step) * step
        return cls(*corners.clip(0, shape[:2]).astype(int).ravel().tolist())

    @property
    def corner(self) -> np.ndarray:
        return np.array([self.top, self.left])

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def overlap(self, other: "Window") -> float:
        """The area that both cover, over the area that either does."""
        sides = np.minimum(self[2:], other[2:]) - np.maximum(self[:2], other[:2])
        both = sides.clip(0).prod()
        return float(both / (np.prod(self.shape) + np.prod(other.shape) - both))

    @property
    def view_shape(self) -> tuple[int, int]:
        """About `SIDE` squared pixels in whole tokens, stretched halfway to a square."""
        stretch = np.clip(self.shape[0] / self.shape[1], 1 / 4, 4) ** 0.25
        rows, columns = (round(SIDE * each / TOKEN_STEP) for each in (stretch, 1 / stretch))
        return rows * TOKEN_STEP, columns * TOKEN_STEP

    def pixels(self, image: Image.Image) -> np.ndarray:
        """What its view shows of the picture."""
        size, box = self.view_shape[::-1], (self.left, self.top, self.right, self.bottom)
        return np.array(image.resize(size, Image.Resampling.LANCZOS, box, reducing_gap=3))

    def to_view(self, points: np.ndarray) -> np.ndarray:
        """The view's pixels that hold these pixels of the picture."""
        return (2 * (points - self.corner) + 1) * self.view_shape // (2 * np.array(self.shape))
