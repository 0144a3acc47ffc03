"""Open a JSON file as COCO's or LabelMe's."""

import json
import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fcr_cli.classes.marks import Marks
from fcr_cli.core.errors import FcrError, about
from fcr_cli.files.formats.coco import CocoImage, coco_images, coco_marks, read_coco
from fcr_cli.files.formats.json_fields import well_formed
from fcr_cli.files.formats.labelme import is_labelme, labelme_marks, read_labelme
from fcr_cli.files.formats.stored import Reading
from fcr_cli.files.text import read_text

_FORMATS_KEYS = re.compile(rb"""["'](shapes|annotations|segmentation)["']\s*:""")


class Annotations(NamedTuple):
    """One of the two, or neither if the file is something else."""

    coco: dict[str, CocoImage]
    labelme: dict[str, Any] | None = None


def open_annotations(path: Path) -> Annotations:
    with about(path), well_formed():
        status = path.stat()
        return _parsed(path.absolute(), status.st_mtime_ns, status.st_size)


@lru_cache(8)  # one file may hold thousands of images, which are read one by one
def _parsed(path: Path, modified: int, size: int) -> Annotations:
    content = json.loads(read_text(path))
    return Annotations({}, content) if is_labelme(content) else Annotations(coco_images(content))


def may_be_annotations(path: Path) -> bool:
    """Whether a file is worth parsing. A damaged one is, and another program's log is not."""
    with about(path):
        content = path.read_bytes().replace(b"\0", b"")  # which UTF-16 has between the letters
    return not content.strip(b"[] \r\n") or bool(_FORMATS_KEYS.search(content))


def read_annotations(path: Path, reading: Reading) -> np.ndarray:
    """The label map of the file's only image, or of `reading.image`."""
    coco, labelme = open_annotations(path)
    with well_formed():
        if labelme is not None:
            return read_labelme(labelme)
        if not coco:
            raise FcrError("is neither COCO's JSON with masks nor LabelMe's")
        key = next(iter(coco)) if len(coco) == 1 else reading.image
        if key not in coco:
            raise FcrError(f"holds {len(coco)} images, where one is needed")
        return read_coco(path, coco[key], reading.is_result, reading.truth_shape)


def read_annotated_marks(path: Path, key: str | None, size: Callable[[], tuple[int, int]]) -> Marks:
    """Of the image that has that key in a COCO file. `size` is for a file that states none."""
    coco, labelme = open_annotations(path)
    with well_formed():
        return (
            coco_marks(path, coco[key or ""], size) if labelme is None else labelme_marks(labelme)
        )
