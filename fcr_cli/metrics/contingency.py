"""The table of pixel counts that every region score is computed from."""

from typing import NamedTuple

import numpy as np

from fcr_cli.core.label_arrays import runs_between


class Contingency(NamedTuple):
    """The filled cells only, so memory follows the image and not the number of labels."""

    rows: np.ndarray
    columns: np.ndarray
    counts: np.ndarray
    row_totals: np.ndarray
    column_totals: np.ndarray


def contingency(first: np.ndarray, second: np.ndarray) -> Contingency:
    """The table of two compact maps, or of the same selection of pixels from both."""
    first, second = first.reshape(-1), second.reshape(-1)
    starts, lengths = runs_between((first[1:] != first[:-1]) | (second[1:] != second[:-1]))
    rows, columns = first[starts].astype(np.int64), second[starts]
    width = int(columns.max()) + 1
    cells, cell_of_run = np.unique(rows * width + columns, return_inverse=True)
    return Contingency(
        cells // width,
        cells % width,
        np.bincount(cell_of_run, lengths),
        np.bincount(rows, lengths),
        np.bincount(columns, lengths),
    )
