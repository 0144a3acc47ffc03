"""A map as rows of numbers in a CSV or text file."""

from pathlib import Path

import numpy as np

from fcr_cli.core.errors import FcrError
from fcr_cli.files.text import read_text

_FEWEST_HEADINGS = 5  # fewer numbers count up by chance


def read_matrix(path: Path) -> np.ndarray:
    """Its numbers, without the headings that an empty corner marks as such, as pandas and R do."""
    lines = {n: line.rstrip(" \t,;") for n, line in enumerate(read_text(path).splitlines(), 1)}
    lines = {n: line for n, line in lines.items() if line and not line.startswith(("sep=", "# "))}
    if not lines:
        raise FcrError("holds no numbers")
    number, first = next(iter(lines.items()))
    separator = next((each for each in ";\t," if each in first.strip()), None)
    corner, *headings = (cell.strip('" ') for cell in first.split(separator))
    count = len(headings)
    by_pandas, by_r = [f"{n}" for n in range(count)], [f"V{n + 1}" for n in range(count)]
    is_headed = not corner and headings in (by_pandas, by_r)
    if is_headed and len(lines) > 1:
        lines[number] = str(separator).join(["0", *by_pandas])
    values = _numbers(lines, separator)
    for number, row in zip(lines, values):
        if not np.isfinite(row).all():
            raise FcrError(f"line {number} holds NaN or infinity; give every pixel a number")
    values = values[1:, 1:] if is_headed else values
    return values.astype(np.int64) if (values % 1 == 0).all() else values


def may_have_headings(values: np.ndarray) -> bool:
    """Whether the first row or column counts up from 0 or 1, and the last does not."""
    return any(
        _counts_up(first) and first[1] in (0, 1, 2) and not _counts_up(last)
        for first, last in ((values[0], values[-1]), (values[:, 0], values[:, -1]))
    )


def _counts_up(values: np.ndarray) -> bool:
    return len(values) >= _FEWEST_HEADINGS and bool((np.diff(values[1:]) == 1).all())


def _numbers(lines: dict[int, str], separator: str | None) -> np.ndarray:
    options: dict = {"delimiter": separator, "quotechar": '"', "ndmin": 2, "comments": None}
    try:
        return np.loadtxt(list(lines.values()), **options)
    except ValueError:
        width = len(next(iter(lines.values())).split(separator))
        for number, line in lines.items():
            if not _is_row(line, width, options):
                raise FcrError(
                    f"line {number} is {line[:40]!r}, not a row of {width} numbers; save the "
                    "map alone, without headings or gaps"
                ) from None
        raise


def _is_row(line: str, width: int, options: dict) -> bool:
    try:
        return np.loadtxt([line], **options).shape == (1, width)
    except ValueError:
        return False
