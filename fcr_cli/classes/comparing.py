"""A result's classes and objects beside the truth's, whichever way each one names them."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from fcr_cli.classes.legend import BACKGROUND
from fcr_cli.classes.marks import BLANK, NO_ANSWER, Area, Marks
from fcr_cli.core.errors import FcrError
from fcr_cli.core.sizes import resampled
from fcr_cli.kernels.regions import parts_of
from fcr_cli.metrics.classes import PIXEL_SUMS, Segments, class_tallies

ANY_OBJECT = "objects"  # the class of a plain label map's values, for PQ


def compared(
    result: Marks,
    truth: Marks,
    shape: tuple[int, int],
    names: Mapping[int, str] | None = None,
    connected: bool = False,
) -> dict[str, np.ndarray]:
    """The sums of `ClassScores` at that size, by class. docs/scores.md gives the rules.

    `names` are those of plain labels. `connected` makes each connected area of a class an object.
    """
    result, truth = (
        each._replace(numbers=resampled(each.numbers, shape)) for each in (result, truth)
    )
    are_plain = not (result.has_names or truth.has_names or names or connected)
    sums = _sums(_named(result, truth, names), _named(truth, result, names), connected)
    if not are_plain or result.are_shapes or truth.are_shapes:
        return sums
    # Nothing says what the values are. They are classes for IoU, and objects for PQ.
    ours, theirs = (_named(each.as_objects(ANY_OBJECT), each, {}) for each in (result, truth))
    by_object = _sums(ours, theirs, connected=False).get(ANY_OBJECT, np.zeros(len(PIXEL_SUMS)))
    return {name: own * PIXEL_SUMS for name, own in sums.items()} | {
        ANY_OBJECT: by_object * ~PIXEL_SUMS
    }


def _named(marks: Marks, other: Marks, names: Mapping[int, str] | None) -> Marks:
    """With a name in place of each label."""
    has_labels = any(each.has_label for each in marks.areas)
    meaning = other.meaning if names is None else names
    if isinstance(meaning, str):
        marks, meaning = marks.as_objects(meaning), {}
    elif has_labels and other.has_names and meaning is None:
        raise FcrError(
            "of it and its truth, one names its classes and one has only labels; say what those "
            "are with --names a,b,c, or with --objects NAME if each is one object"
        )
    known: dict[Any, str] = {BLANK: BACKGROUND, **(meaning or {})}
    # Beside shapes, 0 is the area outside them, even if a category has that id.
    has_outside = marks.are_shapes or (other.are_shapes and names is None)

    def named(area: Area) -> Area:
        if not isinstance(area.key, int):
            return area
        if has_outside and not area.has_label:
            return area._replace(key=BACKGROUND)
        return area._replace(key=known.get(area.key, str(area.key)))

    return marks._replace(areas=list(map(named, marks.areas)))


def _sums(result: Marks, truth: Marks, connected: bool) -> dict[str, np.ndarray]:
    areas = [*truth.areas, *result.areas]
    names: list[Any] = list(dict.fromkeys([None, *(each.key for each in areas)]))
    # A class that is objects on one side is its connected areas on the other.
    is_all = connected or result.are_shapes or truth.are_shapes
    split = {each.key for each in areas if is_all or each.is_object}
    ours, theirs = _segments(result, names, split), _segments(truth, names, split)
    assert ours.is_void is not None
    left_out = ours.is_void[ours.labels]
    theirs = theirs._replace(labels=np.where(left_out, 0, theirs.labels))
    tallies = class_tallies(ours, theirs, len(names))
    return {name: own for name, own in zip(names, tallies) if name and own.any()}


def _segments(marks: Marks, names: list[Any], split: Collection[Any]) -> Segments:
    """Label 0 is void. As in COCO's panoptic task, a class without objects is one segment."""
    places = {name: place for place, name in enumerate(names)}
    areas = [*map(Area, names), *marks.areas]
    own = np.array([each.is_object or each.is_crowd for each in marks.areas])
    classes = np.array([places[each.key] for each in areas])
    owners = np.arange(len(areas))
    labels = np.where(own, owners[len(names) :], classes[len(names) :])[marks.numbers]
    is_split = np.array(
        [place < len(names) and each.key in split for place, each in enumerate(areas)]
    )
    if is_split.any():
        parts, origins = parts_of(labels * is_split[labels])
        labels = np.where(parts > 0, parts + len(areas), labels)
        owners = np.append(owners, origins)
    is_counted = np.array([each.key not in (None, NO_ANSWER, BACKGROUND) for each in areas])
    is_crowd = np.array([each.is_crowd for each in areas])
    return Segments(
        labels, classes[owners], is_counted[owners], classes[owners] == 0, is_crowd[owners]
    )
