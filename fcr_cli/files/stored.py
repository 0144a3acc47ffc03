"""What a file of results or truth can hold, and what the user has said about it."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from fcr_cli.core.errors import FcrError


class Reading(NamedTuple):
    edges: bool = False  # it is an edge map
    labels: bool = False  # it is a label map, whatever it looks like
    is_truth: bool = False  # thin lines are then boundaries
    variables: tuple[str, ...] = ()  # to take from a file of several
    image: str | None = None  # to take from a file of several


class Stored(NamedTuple):
    """One of the first four. In our own files, left-out pixels are masked."""

    maps: tuple[np.ndarray, ...] = ()  # one label map, or a series
    ucm: np.ndarray | None = None
    edges: np.ndarray | None = None  # from 0 to 1
    lines: tuple[np.ndarray, ...] = ()  # truth that is boundaries alone
    palette: np.ndarray | None = None  # of the labels, if they are indices
    is_coloured: bool = False  # the labels are `colour_labels`
    is_berkeleys: bool = False  # the variable's name says what they are


def chosen_variable(candidates: Collection[str], wanted: Collection[str]) -> str:
    names = [name for name in candidates if name in wanted] or list(candidates)
    if not names:
        raise FcrError("holds no variable that is a map")
    if len(names) > 1:
        raise FcrError(f"holds several maps: {', '.join(names)}; say which with --variable NAME")
    return names[0]
