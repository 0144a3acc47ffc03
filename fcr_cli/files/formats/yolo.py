"""YOLO's polygons: a text file for each image, and the `data.yaml` that names their classes."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import shapely
import yaml

from fcr_cli.classes.legend import Legend
from fcr_cli.classes.marks import Area, Marks
from fcr_cli.core.errors import FcrError, about, describe
from fcr_cli.files.formats.json_fields import class_name
from fcr_cli.files.formats.object_masks import object_marks, polygon_mask
from fcr_cli.files.safety.records import Record
from fcr_cli.files.text import read_text

_WITH_FRACTION, _CORNERS = rb"\d+(\.0*)?[ \t,][-\d \t,]*\.\d", rb"\d+( [01]){6,8}\s*?(\n|$)"
_START = re.compile(rb"(\xef\xbb\xbf)?\s*(%b|%b|$)" % (_WITH_FRACTION, _CORNERS))
_NAME_LISTS = ("classes.txt", "obj.names")
_FARTHEST = 1.5  # in image sizes; an exporter's point may stray a little past the frame


def is_yolo(path: Path) -> bool:
    """Whether it is text that is empty, or begins with a class's number and places from 0 to 1."""
    if path.suffix.lower() != ".txt":
        return False
    with about(path), path.open("rb") as file:
        return bool(_START.match(file.read(200).replace(b"\0", b"").lstrip(b"\xff\xfe")))


def read_yolo(path: Path, shape: tuple[int, int], given: Sequence[str]) -> Marks:
    """`given` names the classes from 0, unless a list in or above the file's folder does."""
    names, masks, areas = names_near(path.parent, given) or given, [], []
    for line, text in enumerate(read_text(path).splitlines(), 1):
        if text.strip():
            with about(f"line {line}"):
                number, points = _parsed(text)
                if names and number >= len(names):
                    raise FcrError(f"has class {number}, and only {len(names)} classes have names")
            masks.append(polygon_mask(shapely.polygons(points * shape[::-1]), shape))
            areas.append(Area(class_name(names[number] if names else number), is_object=True))
    return object_marks(masks, areas, shape)._replace(stated=list(map(class_name, names)))


def _parsed(text: str) -> tuple[int, np.ndarray]:
    """A last number that has no partner is a confidence."""
    try:
        number, *values = map(float, text.split())
    except ValueError:
        raise FcrError("is not numbers with spaces between them; export it again") from None
    points = np.reshape(values[: len(values) // 2 * 2], (-1, 2))
    if len(points) < 3:
        raise FcrError("has a box but no outline; export it as segmentation")
    if not (number.is_integer() and number >= 0 and (np.abs(points) <= _FARTHEST).all()):
        raise FcrError("is not a class's number and then places from 0 to 1; export it again")
    return int(number), points


def names_near(folder: Path, given: Sequence[str] = ()) -> Sequence[str]:
    """From the nearest folder that lists any. `given` may pick one of several lists."""
    for each in (folder.absolute(), *folder.absolute().parents[:2]):  # up from labels/train
        usual = [each / name for name in _NAME_LISTS]
        files = [path for path in (*usual, *sorted(each.glob("*.y*ml"))) if path.is_file()]
        lists = {tuple(read_names(path)): path for path in files if not is_yolo(path)}
        lists.pop((), None)
        if len(lists) > 1 and tuple(given) not in lists:
            first, second, *_ = lists.values()
            raise FcrError(f"{first} and {second.name} list other classes; give one as --names")
        if lists:
            return given if len(lists) > 1 else next(iter(lists))
    return ()


def read_names(path: Path) -> Sequence[str]:
    """The classes' names from 0; none if it is some other YAML file."""
    with about(path):
        return _names_in(read_text(path), path.name in _NAME_LISTS)


@lru_cache(8)
def _names_in(text: str, is_list: bool) -> Sequence[str]:
    if is_list:
        return text.strip().splitlines()
    if not re.search(r"\bnames\b", text):
        return ()
    try:
        names = yaml.load(text, yaml.BaseLoader).get("names", ())  # a class may be called "no"
        if isinstance(names, dict):
            return [str(names[str(number)]) for number in range(len(names))]
        return list(map(str, names)) if isinstance(names, list) else ()
    except (yaml.YAMLError, AttributeError, KeyError) as error:
        raise FcrError(f"its names cannot be read ({describe(error)}); list them from 0") from None


def shape_classes(legend: Legend | None) -> list[str]:
    """The names that shapes may have. Without classes, each is a "region"."""
    return [each.name for each in legend if not each.is_background] if legend else ["region"]


def yolo_bytes(
    numbers: Iterable[int], paths: Iterable[list[float]], shape: tuple[int, ...], record: Record
) -> bytes:
    """The first line is the record, which is stored apart since YOLO has no comments."""
    lines = [str(record)]
    for number, path in zip(numbers, paths):
        shares = np.reshape(path, (-1, 2)) / shape[::-1]
        lines.append(f"{number} " + " ".join(f"{each:.6f}" for each in shares.ravel().tolist()))
    return "\n".join([*lines, ""]).encode()


def data_bytes(names: Sequence[str], photos: Sequence[str], record: Record) -> bytes:
    """`photos` are folders, as seen from the file's own."""
    folders = photos[0] if len(photos) == 1 else list(photos)
    content = {"train": folders, "val": folders[:], "names": dict(enumerate(names))}
    note = "Before training, point val at other images than train."
    text = yaml.safe_dump(content, allow_unicode=True, sort_keys=False)
    return f"# {record}\n# {note}\n{text}".encode()
