"""Tell a label map from the pictures that people give in its place by mistake."""

from enum import Enum

import numpy as np

from fcr_cli.core.label_arrays import compact, solid_share

_FEWEST = 24  # pixels; fewer prove nothing


class Looks(Enum):
    """Each value is the cause to give in a refusal."""

    LINES = "looks like an edge map: thin lines on a plain ground"
    SHADED = "looks like a photo, an overlay or a soft edge map: its values shade into each other"
    BLURRED = (
        "looks like a mask that was resized with interpolation or smoothed: its borders have "
        "in-between values"
    )


def doubt(labels: np.ndarray, brightness: np.ndarray) -> Looks | None:
    """What else than a label map this may be. `brightness` orders the labels as a viewer would."""
    if min(labels.shape) < 5:
        return None
    if _is_lines(brightness):
        return Looks.LINES
    across, down = labels[:, 1:] != labels[:, :-1], labels[1:] != labels[:-1]
    steps = np.count_nonzero(across) + np.count_nonzero(down)
    ramps = sum(np.count_nonzero(_between(each)) for each in (brightness, brightness.T))
    if ramps < max(_FEWEST, 0.1 * steps):
        return None
    scattered, count = _scattered_labels(labels)
    # A segmenter keeps each label in one place, however thin, ragged or many its regions are.
    is_numbered = np.ptp(labels.astype(float)) < 2 * count or count > 256
    if scattered < 0.2 * count and is_numbered and scattered < 0.01 * labels.size:
        return None
    if ramps > 0.35 * steps and steps < 0.4 * labels.size:
        return Looks.BLURRED
    # In a noisy map of classes, a neighbour's value is no nearer than any other.
    own, beside = brightness[:, 1:][across].astype(float), brightness[:, :-1][across]
    is_smooth = len(own) and np.abs(own - beside).mean() < 0.75 * np.abs(own - beside[::-1]).mean()
    return Looks.SHADED if scattered >= 32 and is_smooth else None


def _is_lines(brightness: np.ndarray) -> bool:
    for ground in (brightness.min(), brightness.max()):
        marked = brightness != ground
        count = np.count_nonzero(marked)
        if _FEWEST <= count < 0.45 * marked.size and solid_share(marked) < 0.05:
            from scipy import ndimage

            sizes = np.bincount(ndimage.label(marked, np.ones((3, 3)))[0][marked])
            # Specks are not lines, and neither is noise, which has many loose pixels.
            return sizes[sizes >= 12].sum() > 0.6 * count and (sizes == 1).sum() < 0.03 * count
    return False


def _between(values: np.ndarray) -> np.ndarray:
    before, here, after = values[:-2], values[1:-1], values[2:]
    return ((before < here) & (here < after)) | ((before > here) & (here > after))


def _scattered_labels(labels: np.ndarray) -> tuple[int, int]:
    """How many labels have at most half of their pixels in any one place; and how many there are."""
    from skimage.measure import label

    numbers = compact(labels)
    parts = label(numbers + 1, connectivity=2).reshape(-1)
    largest = np.zeros(numbers.max() + 1, np.int64)
    np.maximum.at(largest, numbers.reshape(-1), np.bincount(parts)[parts])
    return int((2 * largest <= np.bincount(numbers.reshape(-1))).sum()), len(largest)
