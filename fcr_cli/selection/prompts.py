"""The clicks and the box that point to an object."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from fcr_cli.core.errors import FcrError
from fcr_cli.core.label_arrays import size_text


class Prompts(NamedTuple):
    inside: np.ndarray  # (clicks, 2): row and column
    outside: np.ndarray
    box: np.ndarray | None = None  # (2, 2): its first pixel and its last

    @classmethod
    def checked(
        cls, inside: Iterable[Any], outside: Iterable[Any], box: Any, visible: np.ndarray
    ) -> "Prompts":
        """`visible` is 0 where the picture is left out."""
        picked, dropped = (_points(each, visible.shape) for each in (inside, outside))
        if box is not None:
            corners = _numbers(box, 4, "a box is four numbers: top, left, bottom and right")
            # Programs differ on whether a box ends on its last pixel or just after it.
            corners = np.sort(corners.reshape(-1, 2), axis=0)
            corners[-1] -= corners[-1] == visible.shape
            box = _points(corners, visible.shape)
            if len(box) != 2:
                raise FcrError("give one box")
        elif not len(picked):
            raise FcrError("give at least one point inside the object, or a box around it")
        for point in picked:
            if not visible[tuple(point)]:
                raise FcrError(
                    f"{_text(point)} is on a pixel that was left out; pick a visible one"
                )
            if (dropped == point).all(axis=1).any():
                raise FcrError(f"{_text(point)} is both inside and outside the object; drop one")
        return cls(picked, dropped, box)

    def resized(self, old: tuple[int, ...], new: tuple[int, ...]) -> "Prompts":
        def moved(points: np.ndarray) -> np.ndarray:
            return (2 * points + 1) * new[:2] // (2 * np.array(old[:2]))

        return Prompts(
            moved(self.inside), moved(self.outside), None if self.box is None else moved(self.box)
        )

    def enforce(self, mask: np.ndarray, radius: float) -> None:
        """In place: clear what lies beyond the box, and paint a dot at each click that is wrong."""
        if self.box is not None:
            # A click overrules the box.
            top, left = np.vstack([self.box, self.inside]).min(0)
            bottom, right = np.vstack([self.box, self.inside]).max(0) + 1
            mask[:top] = mask[bottom:] = mask[:, :left] = mask[:, right:] = False
        sides = ((self.inside, True), (self.outside, False))
        for points, wanted in sides:
            for point in points[mask[tuple(points.T)] != wanted]:
                first = np.maximum(point - int(radius), 0)
                near = mask[tuple(map(slice, first, point + int(radius) + 1))]
                near[np.hypot(*(np.indices(near.shape).T + first - point).T) <= radius] = wanted
        for points, wanted in sides:
            mask[tuple(points.T)] = wanted


def _numbers(given: Any, width: int, expected: str) -> np.ndarray:
    try:
        values = np.atleast_2d(np.array(list(given), float))
    except (TypeError, ValueError):
        raise FcrError(expected) from None
    if values.size and (values.shape[1:] != (width,) or not np.isfinite(values).all()):
        raise FcrError(expected)
    return np.floor(values).reshape(-1, width)


def _points(given: Any, shape: tuple[int, ...]) -> np.ndarray:
    points = _numbers(given, 2, "points are a list of (row, column)")
    for point in points[((points < 0) | (points >= shape)).any(axis=1)]:
        raise FcrError(f"{_text(point)} is outside the picture, which is {size_text(shape)}")
    return points.astype(np.int64)


def _text(point: np.ndarray) -> str:
    return f"the point at x {point[1]:.0f}, y {point[0]:.0f}"
