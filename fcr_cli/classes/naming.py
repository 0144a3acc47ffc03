"""From the labels, colours and names in the marks, and what the user says of them, to a legend."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fcr_cli.classes.legend import BACKGROUND, LEFT_OUT_VALUE, Class, Colour, Legend
from fcr_cli.classes.marks import BLANK, Key, Marks, Truth
from fcr_cli.core.errors import FcrError
from fcr_cli.core.label_arrays import colour_labels, size_text
from fcr_cli.core.palette import class_colour
from fcr_cli.core.settings import Ignored, Names
from fcr_cli.core.words import counted, some
from fcr_cli.kernels.regions import relabelled

MOST_CLASSES = LEFT_OUT_VALUE - 1
_MOST_UNNAMED = 32  # more labels than this are objects, or the blends of a soft brush


@dataclass
class Survey:
    """What all the marks hold."""

    are_labels: bool = False  # the user says so, whatever colours they have
    is_object: dict[Key, bool] = field(default_factory=dict)  # for each key that occurs
    stated: dict[str, None] = field(default_factory=dict)
    colours: dict[Key, Colour] = field(default_factory=dict)

    def add(self, marks: Marks) -> Counter[Key]:
        """Returns how many pixels each key has in these marks."""
        keys = Counter[Key]()
        for (key, is_object, _), size in zip(marks.areas, marks.sizes().tolist()):
            if key is not None and size:
                self.is_object[key] = self.is_object.get(key, False) or is_object
                keys[key] += size
        self.stated |= dict.fromkeys(marks.stated)
        for key in keys.keys() & marks.colours.keys():
            colour = self.colours.setdefault(key, marks.colours[key])
            if isinstance(key, int) and colour != marks.colours[key] and not self.are_labels:
                raise FcrError(
                    f"the marks' palettes give label {key} different colours; if the colours are "
                    "the classes, save them as RGB, and if the labels are, add --labels"
                )
        return keys


def check_marks_size(marks: Marks, shape: tuple[int, ...], image: str) -> None:
    if marks.numbers.shape != shape[:2]:
        raise FcrError(
            f"is {size_text(marks.numbers.shape)} and {image} is {size_text(shape)}; "
            "marks must have their upright image's size"
        )


def label_of(given: Ignored) -> int:
    return int(colour_labels(np.array(given))) if isinstance(given, tuple) else given


def labels_named(names: Any) -> dict[int, str]:
    """`Names` by label. Those in order count from 1, or from a background's 0."""
    if isinstance(names, Mapping):
        return {label_of(label): name for label, name in names.items()}
    return dict(enumerate(names, 0 if names[0] == BACKGROUND else 1))


def legend_of(survey: Survey, names: Names | None, is_sure: bool = False) -> Legend:
    """Classes keep the marks' own values where a class map can hold them, or else count from 1.

    `is_sure` says that 0 and 255 are labels like any other.
    """
    keys = survey.is_object.keys() - {BACKGROUND}
    labels = sorted(key for key in keys if isinstance(key, int))
    named = sorted(key for key in keys if isinstance(key, str))
    if named and set(labels) - {BLANK}:
        raise FcrError(
            f"some marks have names ({some(named)}) and others only labels; learn from one kind, "
            "or if the labels are objects, name them with --objects"
        )
    found: dict[Key, str]
    if named:
        found = {name: name for name in _in_order(named, survey.stated, names)}
        found = ({BLANK: BACKGROUND} if labels else {}) | found
    else:
        found = dict(named_labels(labels, names, survey.colours, is_sure).items())
        _check_meant(labels, found, survey.colours, is_sure)
    if BACKGROUND in survey.is_object and BACKGROUND not in found.values():
        found = {BACKGROUND: BACKGROUND} | found
    _check_count(found, survey)
    are_own = all(isinstance(key, int) and 0 <= key < LEFT_OUT_VALUE for key in found)
    others = [key for key, name in found.items() if key != BLANK and name != BACKGROUND]
    legend = []
    for key, name in found.items():
        number = others.index(key) + 1 if key in others else 0
        label = key if isinstance(key, int) and not named else None
        colour = survey.colours.get(key, (0, 0, 0))
        colour = colour if len(set(colour)) > 1 else class_colour(number)  # greys look alike
        is_object = survey.is_object.get(key, False) and name != BACKGROUND
        legend.append(Class(name, int(key) if are_own else number, colour, label, is_object))
    return tuple(legend)


def _check_count(found: Mapping[Key, str], survey: Survey) -> None:
    if len(set(found.values())) < len(found):
        raise FcrError("two classes have one name; check --names")
    marked = {found.get(key, BACKGROUND) for key in survey.is_object}
    if len(marked) < 2:
        held = f"only one class, {marked.pop()}" if marked else "nothing"
        raise FcrError(
            f"the marks hold {held}; mark two or more, or make the rest a class "
            "with --unmarked background"
        )
    if len(found) > MOST_CLASSES:
        raise FcrError(f"there are {len(found)} classes, and at most {MOST_CLASSES} can be learned")


def _in_order(named: list[str], stated: Collection[str], names: Names | None) -> list[str]:
    if isinstance(names, Mapping):
        raise FcrError("the marks name their classes themselves; give --names only as their order")
    if names and (lacking := [each for each in named if each not in names]):
        raise FcrError(f"the marks hold {some(lacking)}, which --names lacks; add that, or drop it")
    return [each for each in dict.fromkeys([*(names or stated), *named]) if each != BACKGROUND]


def named_labels(
    labels: list[int], names: Names | None, colours: Mapping[Key, Colour], is_sure: bool
) -> dict[int, str]:
    """A name for each of the rising `labels`, and for any further ones that `names` lists."""
    usual = {label: _usual_name(label, colours) for label in labels}
    shown = some([name for label, name in usual.items() if label != BLANK])
    if isinstance(names, Mapping):
        by_colour: dict[Any, Any] = {colours[n]: n for n in labels if n in colours}
        given = labels_named({by_colour.get(key, key): name for key, name in names.items()})
        if strays := [name for label, name in given.items() if label not in usual]:
            raise FcrError(f"no mark has the label or colour of {strays[0]}; they have {shown}")
    else:
        given = _by_place(labels, names, shown, is_sure) if names else {}
    return dict(sorted((usual | given).items()))


def _check_meant(
    labels: list[int], found: Mapping[Key, str], colours: Mapping[Key, Colour], is_sure: bool
) -> None:
    """Whether the labels that were given no name can well be classes."""
    unnamed = [n for n in labels if n != BLANK and found[n] == _usual_name(n, colours)]
    if len(unnamed) > _MOST_UNNAMED:
        raise FcrError(
            f"the marks hold {len(unnamed)} labels or colours. If each is one object, add "
            "--objects NAME; if a soft brush blended them, draw with a hard one; and if they "
            "are classes, give their --names"
        )
    if LEFT_OUT_VALUE in unnamed and len(set(labels) - {BLANK}) > 1 and not is_sure:
        raise FcrError(
            "the marks hold 255 or white, which often means unmarked; pass over it with "
            "--ignore-label 255, or learn it with --names 255=NAME"
        )


def _by_place(labels: list[int], names: Sequence[str], shown: str, is_sure: bool) -> dict[int, str]:
    others = [label for label in labels if label != BLANK]
    highest = max(labels, default=0)
    if highest > LEFT_OUT_VALUE and len(others) > 1:
        raise FcrError(
            f"{shown} have no order; pair each with its name, as in --names '#ff0000=crop,...'"
        )
    if BLANK in labels and names[0] == BACKGROUND:
        names = names[1:]
    elif BLANK in labels and len(names) == len(labels) and is_sure:
        return dict(zip(labels, names))
    elif len(names) == len(labels) > len(others) or (
        names[0] == BACKGROUND and len(names) > highest
    ):
        pairs = ",".join(f"{n}={name}" for n, name in zip(labels, names[-len(labels) :]))
        raise FcrError(f"--names could count from 0 or from 1; give each its label, as in {pairs}")
    if len(names) >= highest and min(labels, default=0) >= 0:
        return dict(enumerate(names, 1))
    if len(names) != len(others):
        raise FcrError(f"--names has {counted(len(names), 'name')}, and the marks hold {shown}")
    return dict(zip(others, names))


def _usual_name(label: int, colours: Mapping[Key, Colour]) -> str:
    if label == BLANK:
        return BACKGROUND
    is_colour = label > LEFT_OUT_VALUE and label in colours
    return f"#{bytes(colours[label]).hex()}" if is_colour else str(label)


def places_in(legend: Legend) -> dict[Key | None, int]:
    """The place from 1 of each key's class."""
    places: dict[Key | None, int] = {None: 0}
    for place, each in enumerate(legend, 1):
        places[each.name] = place
        if each.label is not None or each.is_background:
            places[each.label or BLANK] = place
    return places


def truth_of(marks: Marks, legend: Legend) -> Truth:
    places = places_in(legend)
    classes = np.array([places.get(each.key, 0) for each in marks.areas], np.uint8)
    is_object = [
        place and each.is_object and legend[place - 1].is_object
        for place, each in zip(classes.tolist(), marks.areas)
    ]
    numbers = np.arange(1, len(classes) + 1, dtype=np.int32) * np.array(is_object, bool)
    return Truth(classes[marks.numbers], relabelled(marks.numbers, numbers))
