"""The size, place and colour of each region."""

import numpy as np

_BOX, _CENTROID = ("left", "top", "right", "bottom"), ("centroid_x", "centroid_y")
COLUMNS = ("label", "area", *_BOX, *_CENTROID, "red", "green", "blue")


def row_runs(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The flat start, length and label of each run within a row."""
    begins = np.ones(labels.shape, bool)
    begins[:, 1:] = labels[:, 1:] != labels[:, :-1]
    starts = np.flatnonzero(begins)
    return starts, np.diff(starts, append=labels.size), labels.reshape(-1)[starts]


def mean_colours(labels: np.ndarray, rgb: np.ndarray) -> np.ndarray:
    """(regions + 1, 3), by label."""
    starts, lengths, owners = row_runs(labels)
    channels = rgb.reshape(-1, 3).T
    sums = [
        np.bincount(owners, np.add.reduceat(each, starts, dtype=np.uint32)) for each in channels
    ]
    return np.transpose(sums) / np.bincount(owners, lengths).clip(1)[:, None]


def region_rows(labels: np.ndarray, rgb: np.ndarray) -> list[list[object]]:
    """One row of `COLUMNS` for each region. Boxes include their last row and column."""
    starts, lengths, owners = row_runs(labels)
    y, x = np.divmod(starts, labels.shape[1])
    areas = np.bincount(owners, lengths).astype(int)
    first, last = np.full((len(areas), 2), labels.size), np.zeros((len(areas), 2), int)
    np.minimum.at(first, owners, np.column_stack([x, y]))
    np.maximum.at(last, owners, np.column_stack([x + lengths - 1, y]))
    moments = [np.bincount(owners, lengths * each) for each in (x + (lengths - 1) / 2, y)]
    counts = np.column_stack([np.arange(len(areas)), areas, first, last])
    means = np.column_stack([*(moments / areas.clip(1)), mean_colours(labels, rgb)]).round(2)
    return [a + b for a, b in zip(counts[1:].tolist(), means[1:].tolist())]
