"""Berkeley's `.seg` format: a header, a line `data`, then runs of `segment row first last`."""

import re
from pathlib import Path

import numpy as np

from fcr_cli.core.errors import FcrError, about
from fcr_cli.core.label_arrays import row_runs
from fcr_cli.core.limits import check_size
from fcr_cli.files.text import read_text

_DATA_LINE = re.compile(r"^[ \t]*data[ \t]*(#.*)?$", re.MULTILINE | re.IGNORECASE)
_RUN_LINE = re.compile(r"\s*([+-]?[0-9]{1,18}(\s+|$)){4}")


def read_seg(path: Path) -> np.ndarray:
    with about(path):
        text = read_text(path)
        marker = _DATA_LINE.search(text)
        if marker is None:
            raise FcrError("not a .seg file: it has no line 'data'")
        head = text[: marker.start()]
        header = _parse_header(head)
        runs = _parse_runs(text[marker.end() :], first_line=head.count("\n") + 1)
        return _paint(runs, int(header["height"]), int(header["width"]))


def _parse_header(text: str) -> dict[str, str]:
    fields = (line.split("#")[0].split() for line in text.splitlines())
    header = {words[0].lower(): " ".join(words[1:]) for words in fields if words}
    for key in ("width", "height"):
        if not re.fullmatch(r"0*[1-9][0-9]{0,17}", header.get(key, "")):
            raise FcrError(f"the header needs a line '{key} N', with N a positive whole number")
    if not header.get("format", "ascii").lower().startswith("ascii"):
        raise FcrError(f"format '{header['format']}' is not supported; save it as 'ascii cr'")
    check_size(int(header["width"]), int(header["height"]))
    return header


def _parse_runs(text: str, first_line: int) -> np.ndarray:
    if not re.search(r"^\s*[^#\s]", text, re.MULTILINE):
        raise FcrError("no runs follow the line 'data'; the file is cut short")
    lines = text.split("\n")
    try:
        runs = np.loadtxt(lines, dtype=np.int64, ndmin=2)
        if runs.shape[1] == 4:
            return runs
    except ValueError:
        pass
    for number, line in enumerate(lines, first_line):
        content = line.split("#")[0].strip()
        if content and not _RUN_LINE.fullmatch(content):
            raise FcrError(
                f"line {number} is {content[:40]!r}; expected 'segment row first last' "
                "as four whole numbers"
            )
    raise FcrError("expected lines of 'segment row first last' after 'data'")


def _paint(runs: np.ndarray, height: int, width: int) -> np.ndarray:
    _, row, first, last = runs.T
    outside = (row < 0) | (row >= height) | (first < 0) | (last < first) | (last >= width)
    if outside.any():
        run = " ".join(map(str, runs[outside.argmax()]))
        raise FcrError(f"the run '{run}' does not lie inside the {width}x{height} image")
    segment, row, first, last = runs[np.argsort(row * width + first)].T
    starts = np.append(row * width + first, height * width)
    expected = np.append(0, row * width + last + 1)
    if (wrong := starts != expected).any():
        start, due = starts[wrong.argmax()], expected[wrong.argmax()]
        y, x = divmod(min(start, due), width)
        fault = "is named twice" if start < due else "is in no run; is the file cut short?"
        raise FcrError(f"the pixel at row {y}, column {x} {fault}")
    return np.repeat(segment, last - first + 1).reshape(height, width)


def format_seg(labels: np.ndarray, comment: str) -> str:
    """Write labels that count from 0 as `.seg` text."""
    height, width = labels.shape
    starts, lengths, segments = row_runs(labels)
    row, first = np.divmod(starts, width)
    fields = {"format": "ascii cr", "width": width, "height": height}
    fields |= {"segments": int(labels.max()) + 1, "#": comment}
    runs = np.column_stack([segments, row, first, first + lengths - 1]).tolist()
    lines = [f"{key} {value}" for key, value in fields.items()]
    return "\n".join([*lines, "data", *(" ".join(map(str, run)) for run in runs), ""])
