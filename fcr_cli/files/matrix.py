"""A map as rows of numbers in a CSV or text file."""

from pathlib import Path

import numpy as np

from fcr_cli.core.errors import FcrError
from fcr_cli.files.text import read_text


def read_matrix(path: Path) -> np.ndarray:
    text = read_text(path)
    lines = {n: line.rstrip(" \t,;") for n, line in enumerate(text.splitlines(), 1)}
    lines = {n: line for n, line in lines.items() if line and not line.startswith(("sep=", "# "))}
    if not lines:
        raise FcrError("holds no numbers")
    first = next(iter(lines.values()))
    separator = next((each for each in ";\t," if each in first), None)
    options: dict = {"delimiter": separator, "quotechar": '"', "ndmin": 2, "comments": None}
    try:
        values = np.loadtxt(list(lines.values()), **options)
    except ValueError:
        width = len(first.split(separator))
        for number, line in lines.items():
            if not _is_row(line, width, options):
                raise FcrError(
                    f"line {number} is {line[:40]!r}, not a row of {width} numbers; save the "
                    "map alone, without headings or gaps"
                ) from None
        raise
    counting = [(np.diff(each) == 1).all() for each in (values[0], values[1:, 0], values[-1])]
    if min(values.shape) > 4 and (counting[0] or counting[1]) and not counting[2]:
        raise FcrError("its first row or column counts up, as headings do; save it without them")
    return values.astype(np.int64) if (values % 1 == 0).all() else values


def _is_row(line: str, width: int, options: dict) -> bool:
    try:
        return np.loadtxt([line], **options).shape == (1, width)
    except ValueError:
        return False
