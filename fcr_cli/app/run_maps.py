"""Label maps as runs of pixels, whose cost follows their borders and not their area."""

from typing import Any, NamedTuple

import numpy as np

from fcr_cli.core.errors import FcrError
from fcr_cli.core.label_arrays import box_around, runs_between
from fcr_cli.core.sizes import Shape, nearest_indices


class RunMap(NamedTuple):
    """Runs go along the rows, and may wrap from one to the next. The page has the same form."""

    shape: Shape
    ends: np.ndarray  # rising flat indices; the last is the number of pixels
    values: np.ndarray

    @classmethod
    def blank(cls, shape: Shape) -> "RunMap":
        return cls(shape, np.array([shape[0] * shape[1]]), np.zeros(1, int))

    @classmethod
    def of(cls, labels: np.ndarray) -> "RunMap":
        flat, (height, width) = labels.reshape(-1), labels.shape
        starts, lengths = runs_between(flat[1:] != flat[:-1])
        return cls((height, width), starts + lengths, flat[starts].astype(int))

    @classmethod
    def of_mask(cls, mask: np.ndarray) -> "RunMap":
        """Quicker than `of` for a small object in a large picture."""
        if not mask.any():
            return cls.blank(mask.shape)
        top, _, bottom, _ = box_around(mask)
        rows = cls.of(mask[top : bottom + 1])
        starts = np.append(0, rows.ends) + top * mask.shape[1]
        return _from_starts(mask.shape, np.append(0, starts), np.array([0, *rows.values, 0]))

    @classmethod
    def from_json(cls, content: Any, shape: Shape, highest: int) -> "RunMap":
        ends, values = (np.array(content[name], np.int64) for name in ("ends", "values"))
        is_whole = ends.ndim == 1 and ends.shape == values.shape and len(ends)
        if not (is_whole and (np.diff(ends, prepend=0) > 0).all() and ends[-1] == np.prod(shape)):
            raise FcrError("the marks do not fit the image; reload the page")
        if not 0 <= values.min() <= values.max() <= highest:
            raise FcrError("a mark has no class; reload the page")
        return cls(shape, ends, values)

    def json(self) -> dict[str, list[int]]:
        return {"ends": self.ends.tolist(), "values": self.values.tolist()}

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.ends, prepend=0)

    def at(self, places: np.ndarray) -> np.ndarray:
        return self.values[np.searchsorted(self.ends, places, side="right")]

    def pixels(self, shape: Shape | None = None) -> np.ndarray:
        """int32, at its own size or another."""
        if shape in (None, self.shape):
            return self.values.astype(np.int32).repeat(self.lengths).reshape(self.shape)
        rows, columns = map(nearest_indices, self.shape, shape or ())
        return self.at(rows[:, None] * self.shape[1] + columns).astype(np.int32)

    def relabelled(self, table: np.ndarray) -> "RunMap":
        return _from_starts(self.shape, self.ends - self.lengths, table[self.values])

    def transposed(self) -> "RunMap":
        """A run down a column starts wherever a pixel differs from the one above it."""
        (height, width), starts = self.shape, self.ends - self.lengths
        cuts = np.unique(np.concatenate([starts, starts + width]).clip(width, height * width))
        cuts = np.union1d(cuts, height * width)
        differs = self.at(cuts[:-1]) != self.at(cuts[:-1] - width)
        firsts, counts = cuts[:-1][differs], np.diff(cuts)[differs]
        below = np.repeat(firsts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
        places = np.concatenate([np.arange(width), below])
        turned = places % width * height + places // width
        order = np.argsort(turned)
        return _from_starts((width, height), turned[order], self.at(places[order]))


def _from_starts(shape: Any, starts: np.ndarray, values: np.ndarray) -> RunMap:
    """Without empty runs, and with like neighbours joined."""
    ends = np.append(starts[1:], shape[0] * shape[1])
    ends, values = ends[ends > starts], values[ends > starts]
    is_last = np.append(values[1:] != values[:-1], True)
    return RunMap(shape, ends[is_last], values[is_last])
