"""The clicks and the box that point to an object."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from fcr_cli.core.errors import FcrError
from fcr_cli.core.label_arrays import size_text


class Prompts(NamedTuple):
    inside: np.ndarray  # (clicks, 2): row and column
    outside: np.ndarray
    box: np.ndarray | None = None  # (2, 2): its first pixel and its last
    wants_subject: bool = False  # the clicks then correct the main subject

    @classmethod
    def checked(
        cls,
        inside: Iterable[Any],
        outside: Iterable[Any],
        box: Any,
        subject: bool,
        visible: np.ndarray,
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
            if subject:
                raise FcrError("a box and the main subject both say what to take; give only one")
        for point in picked:
            if not visible[tuple(point)]:
                raise FcrError(
                    f"{_text(point)} is on a pixel that was left out; pick a visible one"
                )
            if (dropped == point).all(axis=1).any():
                raise FcrError(f"{_text(point)} is both inside and outside the object; drop one")
        return cls(picked, dropped, box, bool(subject) or (box is None and not len(picked)))

    def moved(self, move: Callable[[np.ndarray], np.ndarray]) -> "Prompts":
        box = None if self.box is None else move(self.box)
        return self._replace(inside=move(self.inside), outside=move(self.outside), box=box)

    def clicks_within(self, shape: tuple[int, ...]) -> list[np.ndarray]:
        """Those inside the object and those outside it, which lie on a picture of that shape."""
        return [each[~_is_beyond(each, shape)] for each in (self.inside, self.outside)]

    def keep_to_box(self, values: np.ndarray, nothing: float = 0) -> None:
        """In place: clear what lies beyond the box. A click overrules the box."""
        if self.box is not None:
            held = np.vstack([self.box, self.inside])
            (top, left), (bottom, right) = held.min(0).clip(0), held.max(0).clip(-1) + 1
            values[:top] = values[bottom:] = values[:, :left] = values[:, right:] = nothing

    def enforce(self, mask: np.ndarray, radius: float) -> None:
        """In place, on a mask or an alpha: keep to the box, and paint a dot at each wrong click."""
        self.keep_to_box(mask)
        sides = ((self.inside, True), (self.outside, False))
        for points, wanted in sides:
            for point in points[(mask[tuple(points.T)] > 0.5) != wanted]:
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
    for point in points[_is_beyond(points, shape)]:
        raise FcrError(f"{_text(point)} is outside the picture, which is {size_text(shape)}")
    return points.astype(np.int64)


def _is_beyond(points: np.ndarray, shape: tuple[int, ...]) -> Any:
    return ((points < 0) | (points >= shape)).any(axis=1)


def _text(point: np.ndarray) -> str:
    return f"the point at x {point[1]:.0f}, y {point[0]:.0f}"
