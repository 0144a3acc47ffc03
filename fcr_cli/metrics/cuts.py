"""Label maps out of hierarchies and class maps."""

import numpy as np

from fcr_cli.core.label_arrays import compact


def even_thresholds(count: int) -> np.ndarray:
    return np.arange(1, count + 1) / (count + 1)


def ucm_regions(ucm: np.ndarray, threshold: float) -> np.ndarray:
    from scipy import ndimage

    return ndimage.label(np.asarray(ucm) <= threshold, np.ones((3, 3)))[0][1::2, 1::2]


def split_classes(labels: np.ndarray) -> np.ndarray:
    """A label for each 4-connected piece of a class."""
    from skimage.measure import label

    hidden = np.ma.getmaskarray(labels)
    return np.ma.MaskedArray(
        label((compact(np.asarray(labels)) + 1) * ~hidden, connectivity=1), hidden
    )
