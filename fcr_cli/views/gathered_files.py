"""One file for a whole output folder, from each image's own. That is why it survives resuming."""

import csv
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from fcr_cli.core.errors import FcrError
from fcr_cli.files.classes.class_maps import read_about, read_tiff_about
from fcr_cli.files.formats.coco import Outlined, coco_bytes, read_outlined
from fcr_cli.files.formats.tables import table_file
from fcr_cli.files.gathered import Part, table_rows
from fcr_cli.files.names import printable
from fcr_cli.files.safety.records import Record
from fcr_cli.kernels.regions import connected_regions
from fcr_cli.views.shapes.outlines import outlines
from fcr_cli.views.shapes.seams import paths

_EDITED_PAST_READING = (FcrError, OSError, ValueError, LookupError, TypeError, csv.Error)


def gathered(kind: str, parts: Iterable[Part], record: Record) -> tuple[bytes, list[str]]:
    """The file's content, and the images that are not in it."""
    read, write = {
        "coco": (_read_coco, _coco),
        "csv": (_read_rows, _table),
        "classes": (_read_totals, _table),
    }[kind]
    lacking: list[str] = []
    return write(_readable(parts, read, lacking), record), lacking


def _readable(
    parts: Iterable[Part], read: Callable[[Path], Any], lacking: list[str]
) -> Iterator[tuple[str, Any]]:
    """Each image's name and content. The names of the others are added to `lacking`."""
    for name, path in parts:
        try:
            content = read(path) if path else None
        except _EDITED_PAST_READING:
            content = None
        if content is None:
            lacking.append(name)
        else:
            yield name, content


def _read_coco(path: Path) -> Outlined:
    def as_paths(mask: np.ndarray) -> list:
        return paths(outlines(connected_regions(np.ascontiguousarray(mask))[0], 0))

    part = read_outlined(path, as_paths)
    part.image["file_name"] = PurePosixPath(part.image["file_name"]).name
    return part


def _coco(contents: Iterable[tuple[str, Any]], record: Record) -> bytes:
    def in_its_folder(name: str, part: Outlined) -> Outlined:
        path = PurePosixPath(name).parent / part.image["file_name"]
        return part._replace(image=part.image | {"file_name": printable(path)})

    return coco_bytes((in_its_folder(*each) for each in contents), record)


def _read_rows(path: Path) -> list[dict]:
    return [
        {key: _number(value) for key, value in row.items() if key not in ("made_by", None)}
        for row in table_rows(path)
        if row["label"]
    ]


def _read_totals(path: Path) -> list[dict] | None:
    about = read_tiff_about(path) if path.suffix == ".tif" else read_about(path)
    return [about.totals] if about else None


def _number(text: str | None) -> float | str | None:
    """As text, a negative mean would be taken for a formula."""
    try:
        return float(text) if text and text.startswith("-") else text
    except ValueError:
        return text


def _table(contents: Iterable[tuple[str, Any]], record: Record) -> bytes:
    rows = [row | {"image": name} for name, own in contents for row in own]
    header = list(dict.fromkeys(["image", *(key for row in rows for key in row)]))
    return table_file([header, *([row.get(key) for key in header] for row in rows)], record)
