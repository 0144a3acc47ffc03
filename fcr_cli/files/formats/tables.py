"""CSV files that a spreadsheet opens with every name still text."""

import codecs
import csv
import io
from collections.abc import Iterable, Sequence
from typing import BinaryIO

from fcr_cli.files.names import printable
from fcr_cli.files.safety.records import Record

_FORMULA_STARTS = ("=", "+", "-", "@")


def csv_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([_cell(value) for value in row] for row in rows)
    # Excel needs the mark to read accents; plain ASCII goes without, for every other reader.
    return text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig")


def write_table(
    file: BinaryIO, pieces: Iterable[Sequence[Sequence[object]]], record: Record, has_accents: bool
) -> None:
    """As `table_file`, from some rows at a time. The first piece starts with the headings."""
    file.write(codecs.BOM_UTF8 if has_accents else b"")
    for index, rows in enumerate(pieces):
        content = csv_bytes([*row, ""] for row in rows) if index else table_file(rows, record)
        file.write(content.removeprefix(codecs.BOM_UTF8))


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    risky = value.lstrip().startswith(_FORMULA_STARTS) or value.startswith(("\t", "\r"))
    return f"'{printable(value)}" if risky else printable(value)


def table_file(rows: Sequence[Sequence[object]], record: Record) -> bytes:
    """The record goes in a last column, in the first row below the headings."""
    header, first, *rest = rows if len(rows) > 1 else [rows[0], [""] * len(rows[0])]
    return csv_bytes([[*header, "made_by"], [*first, str(record)], *([*row, ""] for row in rest)])
