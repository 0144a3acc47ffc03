"""One image's marks, whichever format they came in."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fcr_cli.classes.legend import Colour
from fcr_cli.core.label_arrays import compact, leaving_out

Key = int | str  # a label or a name
BLANK = 0  # the key of label 0, and of the area outside all shapes
NO_ANSWER = ""  # the key of a result's pixels that are wrong whatever the truth is


class Area(NamedTuple):
    key: Key | None  # None where it is certainly unmarked
    is_object: bool = False
    is_crowd: bool = False  # several objects that were not told apart

    @property
    def has_label(self) -> bool:
        """An object's may be 0, as a COCO category's id is."""
        is_shape = self.is_object or self.is_crowd
        return isinstance(self.key, int) and (self.key != BLANK or is_shape)


class Marks(NamedTuple):
    numbers: np.ndarray  # (H, W): each pixel's place in `areas`
    areas: Sequence[Area]
    stated: Sequence[str] = ()  # all the names that the file lists, in its order
    colours: Mapping[Key, Colour] = {}
    # What the values of a plain label map of the same classes are, if the file says:
    # the names of the labels, or the one class that each is an object of.
    meaning: Mapping[int, str] | str | None = None
    are_shapes: bool = False

    @classmethod
    def of(cls, labels: np.ndarray) -> "Marks":
        """From a label map, whose masked pixels are unmarked."""
        values, is_masked = np.ma.getdata(labels), np.ma.getmaskarray(labels)
        numbers = compact(values)
        keys = np.zeros(numbers.max() + 1, np.int64)
        keys[numbers] = values
        numbers[is_masked] = len(keys)
        return cls(numbers, [*map(Area, keys.tolist()), Area(None)])

    def sizes(self) -> np.ndarray:
        return np.bincount(self.numbers.reshape(-1), minlength=len(self.areas))

    def present(self) -> list[Area]:
        """The areas that have any pixel."""
        return [area for area, size in zip(self.areas, self.sizes()) if size]

    @property
    def has_names(self) -> bool:
        return bool(self.stated) or any(isinstance(each.key, str) for each in self.areas)

    def label_map(self) -> np.ndarray:
        """The areas' numbers, masked where they are unmarked."""
        return leaving_out(self.numbers, [n for n, a in enumerate(self.areas) if a.key is None])

    def ignoring(self, *keys: Key) -> "Marks":
        return self._replace(areas=[Area(None) if a.key in keys else a for a in self.areas])

    def without_excuses(self) -> "Marks":
        """As a result, whose void is scored like the rest."""
        void = Area(NO_ANSWER if self.has_names else BLANK)
        return self._replace(areas=[void if each.key is None else each for each in self.areas])

    def as_objects(self, name: str) -> "Marks":
        """With each label but 0 as one object of that class."""
        return self._replace(areas=[Area(name, True) if a.has_label else a for a in self.areas])


class Truth(NamedTuple):
    """Marks in terms of a legend."""

    classes: np.ndarray  # (H, W) uint8: each pixel's place in the legend from 1; 0 is unmarked
    objects: np.ndarray  # (H, W): a number for each object, and 0 elsewhere
