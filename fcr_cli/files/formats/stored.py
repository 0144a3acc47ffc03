"""What a file of results or truth can hold, and what the user has said about it."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from fcr_cli.core.errors import FcrError
from fcr_cli.files.formats.object_masks import Mask


class Reading(NamedTuple):
    edges: bool = False  # the results are edge maps
    invert: bool = False  # with dark edges
    is_compared: bool = False  # with other results, so it may be a label map among edge maps
    labels: bool = False  # it is a label map, whatever it looks like
    boundaries: str | None = None  # the truth is boundaries, "bright" or "dark"
    masks: str | None = None  # the truth's several masks are "objects" or "people"
    is_truth: bool = False
    is_result: bool = False
    may_be_mask: bool = False  # it is one of an image's several files
    variables: tuple[str, ...] = ()  # to take from a file of several
    image: str | None = None  # to take from a file of several
    truth_shape: tuple[int, ...] | None = None  # for results that give no size


class Stored(NamedTuple):
    """One of the first five, though maps may come with their lines. Left-out pixels are masked."""

    maps: tuple[np.ndarray, ...] = ()  # one label map, or a series
    ucm: np.ndarray | None = None
    edges: np.ndarray | None = None  # from 0 to 1
    lines: tuple[np.ndarray, ...] = ()  # the truth's boundaries
    masks: tuple[Mask, ...] = ()  # which may be objects or people's drawings
    palette: np.ndarray | None = None  # of the labels, if they are indices
    is_coloured: bool = False  # the labels are `colour_labels`
    is_berkeleys: bool = False  # the variable's name says what they are
    may_have_headings: bool = False  # a matrix whose first row or column counts up


def chosen_variable(candidates: Collection[str], wanted: Collection[str]) -> str:
    names = [name for name in candidates if name in wanted] or list(candidates)
    if not names:
        raise FcrError("holds no variable that is a map")
    if len(names) > 1:
        raise FcrError(f"holds several maps: {', '.join(names)}; say which with --variable NAME")
    return names[0]
