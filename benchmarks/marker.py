"""A simulated user of `fcr label`, who knows the truth and has only the page's tools.

It goes to the error that costs the most mean IoU, and takes the tool that gains most for each
action there. A click, a key and a straight stroke are one action each. Changing the tool, the
scale or the brush is free.
"""

from collections.abc import Iterator
from typing import Self

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from fcr_cli.app.canvases import Canvas
from fcr_cli.app.run_maps import RunMap
from fcr_cli.kernels.regions import parts_of
from fcr_cli.methods.hierarchy.tree import Tree

ENOUGH, MOST_ACTIONS = 0.9, 1000
_SCALES = (0, 0.1, 0.3, 0.5)
_STROKE_LENGTHS, _DIRECTIONS = (8, 24, 72), 6  # in pixels to each side of the point
_LEAST_OBJECT = 400  # pixels; for a smaller error, a click on an object is not tried
_MOST_MISSES = 30  # errors in a row at which no tool gains anything


class Marker:
    def __init__(
        self, canvas: Canvas, truth: np.ndarray, accepted: np.ndarray | None = None
    ) -> None:
        """In the maps, 0 is unlabelled. To accept all suggestions is one action."""
        self._canvas, self._truth = canvas, truth.astype(int)
        self.marks = np.zeros(truth.shape, int) if accepted is None else accepted
        self._count = int(max(truth.max(), self.marks.max())) + 1
        self.actions, self._chosen = int(accepted is not None), 0
        self._given_up = np.zeros(truth.shape, bool)
        self._table = self._confusion(self.marks, self._truth)
        own = canvas.prepared()[1]
        pieces = RunMap.from_json(own["pieces"], canvas.shape, own["count"]).pixels()
        tree = Tree(pieces, np.reshape(own["merges"], (-1, 2)), own["levels"])
        self._cuts = [tree.cut(scale=each) for each in _SCALES]

    @property
    def score(self) -> float:
        return _mean_iou(self._table)

    def finished(self, most_actions: int) -> Self:
        misses = 0
        while self.score < ENOUGH and self.actions < most_actions and misses < _MOST_MISSES:
            misses = 0 if self._step() else misses + 1
        return self

    def _step(self) -> bool:
        error, wanted = self._worst_error()
        best, most = None, 0.0
        for mask, cost in self._offers(error, wanted):
            truths = self._truth[mask]
            table = self._table - self._confusion(self.marks[mask], truths)
            table[wanted] += np.bincount(truths, minlength=self._count)
            if (gain := (_mean_iou(table) - self.score) / cost) > most:
                best, most = (mask, cost, table), gain
        if best is None:
            self._given_up |= error
            return False
        mask, cost, self._table = best
        self.marks[mask], self._chosen = wanted, wanted
        self.actions += cost
        return True

    def _confusion(self, marks: np.ndarray, truths: np.ndarray) -> np.ndarray:
        cells = (marks * self._count + truths).ravel()
        return np.bincount(cells, minlength=self._count**2).reshape(self._count, -1)

    def _worst_error(self) -> tuple[np.ndarray, int]:
        """Its pixels, and their true class."""
        is_wrong = (self.marks != self._truth) & (self._truth > 0) & ~self._given_up
        parts, owners = parts_of(self._truth * is_wrong)
        weights = 1 / self._table.sum(0).clip(1) * (self._table.sum(0) > 0)
        costs = (weights[self._truth] + weights[self.marks] * (self.marks > 0)) * is_wrong
        worst = np.bincount(parts.ravel(), costs.ravel()).argmax()
        return parts == worst, int(owners[worst])

    def _offers(self, error: np.ndarray, wanted: int) -> Iterator[tuple[np.ndarray, int]]:
        """What each tool would mark, and how many actions that takes."""
        (box,) = ndimage.find_objects(error.astype(int))
        depths = ndimage.distance_transform_edt(np.pad(error[box], 1))[1:-1, 1:-1]
        y, x = np.add(np.unravel_index(depths.argmax(), depths.shape), [e.start for e in box])
        yield self.marks == 0, 2
        yield from ((cut == cut[y, x], 2) for cut in self._cuts)
        if np.count_nonzero(error) >= _LEAST_OBJECT:
            yield self._canvas.select([(y, x)], [], None, is_hasty=True)[0].pixels() > 0, 2
        for length in _STROKE_LENGTHS:
            for angle in np.arange(_DIRECTIONS) * np.pi / _DIRECTIONS:
                picture = Image.new("1", error.shape[::-1])
                dx, dy = length * np.cos(angle), length * np.sin(angle)
                ImageDraw.Draw(picture).line(
                    (x - dx, y - dy, x + dx, y + dy), 1, int(2 * depths.max())
                )
                yield np.array(picture), 1 + (wanted != self._chosen)


def _mean_iou(table: np.ndarray) -> float:
    """Over the truth's classes, from the counts of each mark in each truth."""
    labelled = table[:, 1:]
    shared, truths, marked = labelled[1:].diagonal(), labelled.sum(0), labelled[1:].sum(1)
    return float(np.mean((shared / (truths + marked - shared).clip(1))[truths > 0]))
