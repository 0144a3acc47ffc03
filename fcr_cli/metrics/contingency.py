"""The table of pixel counts that every region score is computed from."""

from typing import NamedTuple

import numpy as np


class Contingency(NamedTuple):
    """The filled cells only, so memory follows the image and not the number of labels."""

    rows: np.ndarray
    columns: np.ndarray
    counts: np.ndarray
    row_totals: np.ndarray
    column_totals: np.ndarray


def compact(labels: np.ndarray) -> np.ndarray:
    """The same regions, numbered from 0 in raster order whatever values they had."""
    flat = labels.reshape(-1)
    starts, lengths = _runs(flat[1:] != flat[:-1])
    _, first_seen, numbers = np.unique(flat[starts], return_index=True, return_inverse=True)
    ranks = np.empty(len(first_seen), np.int32)
    ranks[np.argsort(first_seen)] = np.arange(len(first_seen))
    return np.repeat(ranks[numbers], lengths).reshape(labels.shape)


def contingency(first: np.ndarray, second: np.ndarray) -> Contingency:
    """Of two compact maps, or of the same selection of pixels from both."""
    first, second = first.reshape(-1), second.reshape(-1)
    starts, lengths = _runs((first[1:] != first[:-1]) | (second[1:] != second[:-1]))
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


def _runs(changes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    starts = np.append(0, np.flatnonzero(changes) + 1)
    return starts, np.diff(starts, append=len(changes) + 1)
