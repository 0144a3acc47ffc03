"""What an output may replace without `--force`: only our own file, as we wrote it."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO

from fcr_cli.core.errors import FcrError, about
from fcr_cli.files.safety.records import (
    Record,
    find_record,
    is_sealed,
    open_recorded,
    record_beside,
    record_in,
    without_record,
)

_OTHER_ORIGINS = {
    "input": "was made from another picture",
    "marks": "was not learned from these marks",
    "kind": "is another kind of output",
}
_LONGEST_HEADINGS, _LONGEST_TRAILER = 100, 1 << 24  # bytes; some programs append to a PNG file
_PNG_END = b"IEND\xaeB`\x82"
# A batch's table of format 1 has no record, so it is known by its headings and its kinds of row.
_FIRST_BATCH_HEADINGS = rb"(?:\xef\xbb\xbf)?input,status,regions,seconds,error,note\r\n"
_CELL = rb'(?:"(?:[^"]|"")*+"|[^",\r\n]*+)'
_FIRST_BATCH_ROW = (
    rb"%b,(?:(?:done|skipped),\d+,[\d.]+,,(?:only the first frame was used)?"
    rb"|failed,,,%b,|not run,,,,)\r\n" % (_CELL, _CELL)
)


def check_not_input(output: Path, inputs: Iterable[Path]) -> None:
    if output.is_dir():
        raise FcrError(f"{output}: is a folder; a file needs that name")
    if output.exists() and any(each.exists() and output.samefile(each) for each in inputs):
        raise FcrError(f"{output}: is an input, which is never overwritten; choose another output")


def check_replaceable(
    path: Path,
    record: Record,
    force: bool,
    same: Iterable[str] = ("input",),
    first_table: Callable[[], bytes | None] = lambda: None,
) -> Record | None:
    """Refuse unless the file there agrees with `record` in one of the fields `same`.

    Returns its record if it is whole and unedited. `first_table` gives what a regions table of
    format 1, which has no checksum, holds if it is unedited.
    """
    check_not_input(path, [])
    if not path.exists():
        return None
    with about(path), open_recorded(path) as file:
        is_empty, made = not file.read(1), _record_of(file)
        # We never leave part of a file, but an interrupted copy of the folder may have.
        cut_short = is_empty or bool(made and path.suffix == ".png" and not _has_png_end(file))
        intact = bool(made and not cut_short and _is_unedited(file, made, first_table))
    if made is None:
        # An empty YOLO file says that its image has no objects.
        cause = "was not made by fcr" if not is_empty or record_beside(path) else ""
    elif not (intact or cut_short) and "sum" not in made.fields:
        cause = "has been edited since fcr 0.1.0 made it, or can no longer be checked"
    elif not (intact or cut_short):
        cause = "has been edited since fcr made it"
    elif not any(record.agrees(made, name) for name in same):
        cause = _OTHER_ORIGINS[next(iter(same))]
    else:
        cause = ""
    if cause and not force:
        raise FcrError(f"{path} {cause}; replace it with --force, or choose another place with -o")
    return made if intact else None


def is_first_batch_table(content: bytes) -> bool:
    return bool(re.match(_FIRST_BATCH_HEADINGS, content))


def _record_of(file: BinaryIO) -> Record | None:
    file.seek(0)
    if is_first_batch_table(file.readline(_LONGEST_HEADINGS)):
        return Record({"kind": "batch"})
    located = find_record(file)
    return record_in(located[0][0]) if located else None


def _has_png_end(file: BinaryIO) -> bool:
    file.seek(max(file.seek(0, os.SEEK_END) - _LONGEST_TRAILER, 0))
    return _PNG_END in file.read()


def _is_unedited(file: BinaryIO, made: Record, first_table: Callable[[], bytes | None]) -> bool:
    if "sum" in made.fields:
        return is_sealed(file)
    file.seek(0)
    content = file.read()
    if made.fields.get("kind") == "csv":
        return without_record(content) == first_table()
    if made.fields.get("kind") == "batch":
        table = b"%b(?:%b)*+" % (_FIRST_BATCH_HEADINGS, _FIRST_BATCH_ROW)
        return bool(re.fullmatch(table, content))
    return True
