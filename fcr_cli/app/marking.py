"""One image's marks, and the COCO file that keeps them pixel for pixel."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fcr_cli.app.run_maps import RunMap
from fcr_cli.classes.legend import BACKGROUND, Class, Legend
from fcr_cli.classes.marks import BLANK, Marks
from fcr_cli.core.errors import FcrError
from fcr_cli.core.palette import class_colour
from fcr_cli.core.sizes import Shape
from fcr_cli.files.formats.coco import outlined_image
from fcr_cli.files.safety.records import Record, sealed


class Category(NamedTuple):
    name: str
    is_object: bool  # its marks are things to count, and not areas such as sky

    def json(self) -> dict[str, Any]:
        """As COCO lists it."""
        return {"name": self.name, "isthing": int(self.is_object)}


def legend_for(classes: Sequence[Category]) -> Legend:
    """As in `fcr learn`, the background is 0 and the others count from 1."""
    others = [each.name for each in classes if each.name != BACKGROUND]
    values = {BACKGROUND: 0} | {name: number for number, name in enumerate(others, 1)}
    return tuple(
        Class(name, values[name], class_colour(values[name]), is_object=is_object)
        for name, is_object in classes
    )


class Marking(NamedTuple):
    marks: RunMap  # numbered from 1; 0 is unmarked
    names: list[str]  # of each one's class

    @classmethod
    def blank(cls, shape: Shape) -> "Marking":
        return cls(RunMap.blank(shape), [])

    @classmethod
    def of(cls, found: Marks, blank: str | None = None) -> "Marking":
        """`blank` is the class of what is 0 or outside all shapes; by default that is unmarked."""
        keys = [a.key if a.key != BLANK or a.has_label else blank for a in found.areas]
        is_kept = np.array([each is not None for each in keys])
        marks = RunMap.of(found.numbers).relabelled(np.cumsum(is_kept) * is_kept)
        return cls(marks, [str(each) for each in keys if each is not None]).tidied()

    @classmethod
    def from_json(cls, content: Any, shape: Shape, classes: Sequence[Category]) -> "Marking":
        names = list(content["names"])
        if strays := set(names) - {each.name for each in classes}:
            raise FcrError(f"there is no longer a class {strays.pop()}; reload the page")
        return cls(RunMap.from_json(content["map"], shape, len(names)), names).tidied()

    def json(self) -> dict[str, Any]:
        return {"map": self.marks.json(), "names": self.names}

    def joined(self, name: str) -> "Marking":
        """With one mark for all of that class."""
        numbers = [self.names.index(e) + 1 if e == name else n for n, e in enumerate(self.names, 1)]
        return Marking(self.marks.relabelled(np.array([0, *numbers])), self.names).tidied()

    def tidied(self) -> "Marking":
        """Without marks that have no pixel."""
        is_used = np.isin(np.arange(len(self.names) + 1), self.marks.values)
        is_used[0] = False
        names = [name for name, kept in zip(self.names, is_used[1:]) if kept]
        return Marking(self.marks.relabelled(np.cumsum(is_used) * is_used), names)


def coco_file(marking: Marking, photo: str, classes: Sequence[Category], record: Record) -> bytes:
    """With run lengths, since polygons would move the borders a little at every saving."""
    ids = {each.name: number for number, each in enumerate(classes, 1)}
    columns = marking.marks.transposed()
    order = np.argsort(columns.values, kind="stable")
    cuts = np.searchsorted(columns.values[order], np.arange(1, len(marking.names) + 1))
    runs = np.split(np.column_stack([columns.ends - columns.lengths, columns.ends])[order], cuts)
    annotations = [
        {"id": number, "image_id": 1, "category_id": ids[name], "iscrowd": 0}
        | _run_lengths(own, marking.marks.shape)
        for number, (name, own) in enumerate(zip(marking.names, runs[1:]), 1)
    ]
    content = {
        "info": {"description": str(record)},
        "images": [{"id": 1, **outlined_image(photo, marking.marks.shape)}],
        "categories": [{"id": ids[each.name], **each.json()} for each in classes],
        "annotations": annotations,
    }
    return sealed(json.dumps(content, separators=(",", ":")).encode())


def _run_lengths(runs: np.ndarray, shape: Shape) -> dict[str, Any]:
    """An annotation's fields, from the starts and ends of its runs down the columns."""
    height, width = shape
    (first_x, last_x), (first_y, last_y) = np.divmod((runs - [0, 1]).T, height)
    top, bottom = (0, height - 1) if (first_x < last_x).any() else (first_y.min(), last_y.max())
    box = first_x[0], top, last_x[-1] - first_x[0] + 1, bottom - top + 1
    counts = np.trim_zeros(np.diff(runs.ravel(), prepend=0, append=height * width), "b")
    return {
        "area": int(counts[1::2].sum()),
        "bbox": list(map(int, box)),
        "segmentation": {"size": [height, width], "counts": counts.tolist()},
    }


def categories_in(found: Marks) -> list[Category]:
    """Those that a file lists or has, in its order."""
    areas = [each for each in found.present() if each.key not in (None, BLANK) or each.has_label]
    names = dict.fromkeys([*found.stated, *(str(each.key) for each in areas)])
    of_areas = {str(a.key) for a in areas} - {
        str(a.key) for a in areas if a.is_object or a.is_crowd
    }
    return [Category(name, name not in of_areas and name != BACKGROUND) for name in names]
