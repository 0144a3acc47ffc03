"""How an image is divided when it is too large to be seen at once.

Each tile answers for its core, and sees a margin around that. Networks and rasters share this.
"""

import math
from bisect import bisect_left, bisect_right
from itertools import product
from typing import NamedTuple

import numpy as np

from fcr_cli.core.sizes import Shape

Box = tuple[slice, slice]  # rows and columns
Place = tuple[int, int]  # of a tile in its grid


class Tile(NamedTuple):
    """Two boxes in an image of the shape `whole`."""

    whole: Shape
    core: Box
    box: Box

    @property
    def shape(self) -> Shape:
        return shape_of(self.box)

    @property
    def inner(self) -> Box:
        """The core's place in the box."""
        return within(self.core, self.box)

    def weights(self) -> np.ndarray:
        """For the box, rising from 1 at its sides, so that tiles fade into each other."""
        steps = (np.arange(1, extent + 1, dtype=np.float32) for extent in self.shape)
        down, across = (np.minimum(each, each[::-1]) for each in steps)
        return np.outer(down, across)

    def with_rim(self, values: np.ndarray) -> np.ndarray:
        """From the box: the core and one pixel around it, which is 0 beyond the image."""
        rows, columns = self.inner
        return np.pad(values, 1)[rows.start : rows.stop + 2, columns.start : columns.stop + 2]

    def core_at(self, shape: tuple[int, ...]) -> Box:
        """The core's place in the image at another size."""
        rows, columns = (
            slice(-(-core.start * size // own), -(-core.stop * size // own))
            for core, size, own in zip(self.core, shape, self.whole)
        )
        return rows, columns

    def box_at(self, shape: tuple[int, ...]) -> tuple[Box, tuple[float, ...]]:
        """The pixels under the box at another size; and in them its left, top, right and bottom."""
        (top, bottom), (left, right) = (
            (part.start * size / own, part.stop * size / own)
            for part, size, own in zip(self.box, shape, self.whole)
        )
        y, x = int(top), int(left)
        box = slice(y, math.ceil(bottom)), slice(x, math.ceil(right))
        return box, (left - x, top - y, right - x, bottom - y)


class Grid(NamedTuple):
    """The lines between the cores, with the image's own edges."""

    rows: tuple[int, ...]
    columns: tuple[int, ...]

    @classmethod
    def even(cls, shape: tuple[int, ...], side: int) -> "Grid":
        """Cores of equal size, and none longer than `side`."""
        lines = (np.linspace(0, each, -(-each // side) + 1).round() for each in shape[:2])
        return cls(*(tuple(map(int, each)) for each in lines))

    @classmethod
    def regular(cls, shape: tuple[int, ...], height: int, width: int) -> "Grid":
        """Cores of that size, but for the last in each direction."""
        return cls((*range(0, shape[0], height), shape[0]), (*range(0, shape[1], width), shape[1]))

    @property
    def shape(self) -> Shape:
        return self.rows[-1], self.columns[-1]

    @property
    def counts(self) -> Shape:
        """Of tiles, down and across."""
        return len(self.rows) - 1, len(self.columns) - 1

    def places(self, box: Box | None = None) -> list[Place]:
        """Row by row: all tiles, or those whose cores reach into the box."""
        down, across = (
            range(bisect_right(lines, part.start) - 1, bisect_left(lines, part.stop))
            for lines, part in zip(self, box or whole_box(self.shape))
        )
        return list(product(down, across))

    def tile(self, place: Place, margin: int = 0) -> Tile:
        rows, columns = (slice(lines[at], lines[at + 1]) for lines, at in zip(self, place))
        return Tile(self.shape, (rows, columns), widened((rows, columns), margin, self.shape))

    def tiles(self, margin: int = 0) -> list[Tile]:
        return [self.tile(place, margin) for place in self.places()]


def whole_box(shape: tuple[int, ...]) -> Box:
    return slice(0, shape[0]), slice(0, shape[1])


def whole_tile(shape: tuple[int, ...]) -> Tile:
    """The one tile of an image that is seen at once."""
    box = whole_box(shape)
    return Tile(shape_of(box), box, box)


def shape_of(box: Box) -> Shape:
    rows, columns = box
    return rows.stop - rows.start, columns.stop - columns.start


def widened(box: Box, margin: int, shape: tuple[int, ...]) -> Box:
    """As far as an image of that shape reaches."""
    rows, columns = (
        slice(max(part.start - margin, 0), min(part.stop + margin, extent))
        for part, extent in zip(box, shape)
    )
    return rows, columns


def within(box: Box, outer: Box) -> Box:
    """The part of `box` that lies in `outer`, counted from the corner of `outer`."""
    rows, columns = (
        slice(max(part.start, out.start) - out.start, min(part.stop, out.stop) - out.start)
        for part, out in zip(box, outer)
    )
    return rows, columns
