"""The mean values of regions."""

import numpy as np

from fcr_cli.core.label_arrays import row_runs


def region_means(labels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(regions + 1, channels), by label."""
    starts, lengths, owners = row_runs(labels)
    exact = np.uint32 if values.dtype == np.uint8 else float
    with np.errstate(invalid="ignore", over="ignore"):  # pixels without data hold anything
        sums = [
            np.bincount(owners, np.add.reduceat(each, starts, dtype=exact))
            for each in values.reshape(labels.size, -1).T
        ]
    return np.transpose(sums) / np.bincount(owners, lengths).clip(1)[:, None]
