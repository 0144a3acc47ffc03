"""One mask per object, as one label map. The pixels that no mask covers are one region, label 0."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fcr_cli.classes.marks import BLANK, Area, Marks
from fcr_cli.core.errors import FcrError
from fcr_cli.core.label_arrays import check_one_size, row_runs

_HIDDEN, _VISIBLE = 128, 255  # the parts of an object in ADE20K's masks


class Mask(NamedTuple):
    """The runs of a map's pixels that are not 0, so that many masks fit in memory."""

    shape: tuple[int, ...]
    starts: np.ndarray
    lengths: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, pixels: np.ndarray) -> "Mask":
        starts, lengths, values = row_runs(np.asarray(pixels))
        return cls(pixels.shape, starts, lengths, values).only(values != 0)

    def only(self, chosen: np.ndarray) -> "Mask":
        return Mask(self.shape, self.starts[chosen], self.lengths[chosen], self.values[chosen])

    @property
    def area(self) -> int:
        return int(self.lengths.sum())

    def places(self) -> np.ndarray:
        """The flat indices of its pixels."""
        before = np.cumsum(self.lengths) - self.lengths
        return np.repeat(self.starts - before, self.lengths) + np.arange(self.area)

    def pixels(self) -> np.ndarray:
        pixels = np.zeros(self.shape, self.values.dtype)
        pixels.put(self.places(), np.repeat(self.values, self.lengths))
        return pixels


def is_mask(values: np.ndarray) -> bool:
    """Whether it holds 0 and at most one other value, or ADE20K's three."""
    marked = np.asarray(values)[np.asarray(values) != 0]
    if not marked.size or marked.min() == marked.max():
        return True
    return bool(np.isin(marked, (_HIDDEN, _VISIBLE)).all())


def overlap(masks: Sequence[Mask]) -> bool:
    """Whether any pixel lies in two of the masks."""
    starts = np.concatenate([each.starts for each in masks])
    ends = starts + np.concatenate([each.lengths for each in masks])
    return bool((np.sort(starts)[1:] < np.sort(ends)[:-1]).any())


def as_objects(masks: Sequence[Mask], shape: tuple[int, ...] | None = None) -> np.ndarray:
    """The label map of the masks' visible parts, in which the smaller of two masks wins."""
    if any(_HIDDEN in each.values and _VISIBLE in each.values for each in masks):
        masks = [each.only(each.values != _HIDDEN) for each in masks]
    return painted(masks, [-each.area for each in masks], shape)


def painted(masks: Sequence[Mask], ranks: Sequence, shape: tuple[int, ...] | None) -> np.ndarray:
    """Number the masks from 1. Where they overlap, the higher rank wins, and then the later."""
    if shape is None and not masks:
        raise FcrError("holds no masks, and does not give the image's size")
    shape = shape or masks[0].shape
    check_one_size({"the map": shape} | {f"mask {n}": m.shape for n, m in enumerate(masks, 1)})
    labels = np.zeros(shape, np.int32)
    for index in sorted(range(len(masks)), key=ranks.__getitem__):
        labels.put(masks[index].places(), index + 1)
    return labels


def object_marks(masks: Sequence[Mask], areas: Sequence[Area], shape: tuple[int, ...]) -> Marks:
    """Where shapes overlap, the smaller wins."""
    numbers = painted(masks, [-each.area for each in masks], shape)
    return Marks(numbers, [Area(BLANK), *areas], are_shapes=True)


def polygon_mask(geometry: Any, shape: tuple[int, ...]) -> Mask:
    """The pixels whose centres lie in one of shapely's polygons, or in a collection of them."""
    import shapely  # slow to import, and scoring seldom needs it

    from fcr_cli.files.geo.edges import Edges

    edges = Edges.of(shapely.get_parts(shapely.get_parts(geometry)))
    _, y, x = edges.spans(0.5, height=shape[0])
    left, right = np.ceil(x - 0.5).clip(0, shape[1]).astype(int)
    return Mask(shape, y * shape[1] + left, right - left, np.ones(len(y), bool))
