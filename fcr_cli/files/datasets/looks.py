"""Tell a label map from the pictures that people give in its place by mistake."""

from enum import Enum

import numpy as np

from fcr_cli.core.label_arrays import compact, solid_share

_FEWEST = 24  # pixels; fewer prove nothing
_THICKEST, _SHORTEST = 7, 20  # pixels; a band that is wider or shorter may well be an object
# Marks are lines if they are a minority, seldom solid, and hardly ever lone pixels, as noise is.
_MOST_MARKED, _MOST_SOLID, _MOST_LONE = 0.45, 0.05, 0.03
_LEAST_LINE, _IN_LINES, _IN_BANDS = 12, 0.6, 0.9  # pixels; and the shares in pieces that are long
# Shares of the changes of label: on ramps, which flat regions seldom make; and beside blends.
_SOME_RAMPS, _MANY_RAMPS, _BESIDE_THIN, _BESIDE_STRAYS = 0.1, 0.25, 0.6, 0.7
_MOST_THIN, _MOST_STRAYS = 0.5, 0.15  # of the pixels, since blends only line the borders
_SPREAD = 0.4  # of the thin labels lie scattered, since a blend recurs along its border
_SMOOTH = 0.75  # of the step to a far pixel; in noisy classes, a neighbour is no nearer
_MOTLEY = 0.2  # colours for each pixel, which only a photo has
_FAR_FLUNG, _FAR_FLUNG_SHARE = 32, 0.02  # labels that recur all over, as shades do


class Looks(Enum):
    """Each value is the cause to give in a refusal."""

    LINES = "looks like an edge map: thin lines on a plain ground"
    BANDS = "looks like an edge map: thick lines on a plain ground"
    SHADED = "looks like a photo, an overlay or a soft edge map: its values shade into each other"
    BLURRED = (
        "looks like a mask that was resized with interpolation or smoothed: its borders have "
        "in-between values"
    )


def doubt(labels: np.ndarray, brightness: np.ndarray) -> Looks | None:
    """What else than a label map this may be. `brightness` orders the labels as a viewer would."""
    if min(labels.shape) < 5:
        return None
    for ground in (brightness.min(), brightness.max()):
        lines = _lines(brightness != ground)
        if lines is Looks.LINES or (lines and not _are_numbered_objects(brightness)):
            return lines
    across, down = labels[:, 1:] != labels[:, :-1], labels[1:] != labels[:-1]
    steps = np.count_nonzero(across) + np.count_nonzero(down)
    ramps = sum(np.count_nonzero(_between(each)) for each in (brightness, brightness.T))
    if ramps < max(_FEWEST, _SOME_RAMPS * steps):
        return None
    from skimage.measure import label

    numbers = compact(labels)
    parts = label(numbers + 1, connectivity=2)
    scattered, far_flung = _scattered_labels(numbers, parts)
    # A segmenter numbers its regions in a row, and keeps each in one place, however thin.
    is_numbered = np.ptp(labels.astype(float)) < len(scattered)
    is_between = ramps > _MANY_RAMPS * steps
    is_solid = _has_block(numbers)
    thin, solids = ~is_solid[numbers], is_solid.sum()
    has_blends = len(is_solid) - solids >= max(3, solids * (4 if is_numbered else 1))
    lines_borders = _touching(thin, across, down) > _BESIDE_THIN * steps
    if has_blends and thin.mean() < _MOST_THIN and lines_borders:
        is_spread = scattered[~is_solid].mean() > _SPREAD
        if is_spread or (is_between and not is_numbered):
            return Looks.BLURRED
    # Between two numbered regions, the blends are other regions' numbers.
    strays = ~_has_block(parts)[parts] & ~thin
    lines_borders = _touching(strays, across, down) > _BESIDE_STRAYS * steps
    if is_between and strays.mean() < _MOST_STRAYS and lines_borders:
        return Looks.BLURRED
    own, beside = brightness[:, 1:][across].astype(float), brightness[:, :-1][across]
    is_smooth = (
        len(own) and np.abs(own - beside).mean() < _SMOOTH * np.abs(own - beside[::-1]).mean()
    )
    is_motley = brightness is not labels and len(scattered) > _MOTLEY * labels.size
    has_shades = is_motley or far_flung >= max(_FAR_FLUNG, _FAR_FLUNG_SHARE * len(scattered))
    return Looks.SHADED if has_shades and is_smooth else None


def _has_block(numbers: np.ndarray) -> np.ndarray:
    """By number: whether it fills any square of 3x3 pixels."""
    pairs = numbers[:, 1:] == numbers[:, :-1]
    squares = pairs[1:] & pairs[:-1] & (numbers[1:, 1:] == numbers[:-1, 1:])
    centres = squares[1:, 1:] & squares[1:, :-1] & squares[:-1, 1:] & squares[:-1, :-1]
    return np.bincount(numbers[1:-1, 1:-1][centres], minlength=numbers.max() + 1) > 0


def _touching(marked: np.ndarray, across: np.ndarray, down: np.ndarray) -> int:
    """How many changes of label have a marked pixel on either side."""
    sideways = np.count_nonzero(across & (marked[:, 1:] | marked[:, :-1]))
    return int(sideways + np.count_nonzero(down & (marked[1:] | marked[:-1])))


def _lines(marked: np.ndarray) -> Looks | None:
    """Whether the marked pixels are thin lines or thick ones."""
    count = np.count_nonzero(marked)
    if (
        not _FEWEST <= count < _MOST_MARKED * marked.size
        or solid_share(marked, _THICKEST) >= _MOST_SOLID
    ):
        return None
    from scipy import ndimage

    pieces = ndimage.label(marked, np.ones((3, 3)))[0]
    sizes = np.bincount(pieces[marked])[1:]
    if (sizes == 1).sum() >= _MOST_LONE * count:
        return None
    if solid_share(marked) < _MOST_SOLID:
        return Looks.LINES if sizes[sizes >= _LEAST_LINE].sum() > _IN_LINES * count else None
    spans = np.array([max(pieces[box].shape) for box in ndimage.find_objects(pieces)])
    # Handwriting and other thin objects have more short pieces than outlines do.
    return Looks.BANDS if sizes[spans >= _SHORTEST].sum() > _IN_BANDS * count else None


def _are_numbered_objects(values: np.ndarray) -> bool:
    """Whether several values count up in a row, as labels do and the strengths of edges do not."""
    used = np.unique(values)
    return len(used) > 2 and float(used[-1]) - float(used[0]) < 2 * len(used)


def is_flat_areas(values: np.ndarray) -> bool:
    """Whether a supposed edge map looks like a label map instead."""
    marked = values != values.min()
    is_flat = (values[1:, 1:] == values[:-1, 1:]) & (values[1:, 1:] == values[1:, :-1])
    if np.count_nonzero(is_flat & marked[1:, 1:]) <= np.count_nonzero(marked) / 2:
        return False
    return doubt(values, values) is None


def _between(values: np.ndarray) -> np.ndarray:
    before, here, after = values[:-2], values[1:-1], values[2:]
    return ((before < here) & (here < after)) | ((before > here) & (here > after))


def _scattered_labels(numbers: np.ndarray, parts: np.ndarray) -> tuple[np.ndarray, int]:
    """Which labels have at most half of their pixels in one place; and how many of those are also
    spread far wider than a region of their size could be."""
    parts, flat = parts.reshape(-1), numbers.reshape(-1)
    areas, largest = np.bincount(flat), np.zeros(numbers.max() + 1, np.int64)
    np.maximum.at(largest, flat, np.bincount(parts)[parts])
    places = np.indices(numbers.shape, float).reshape(2, -1)
    spread = sum(
        np.bincount(flat, v**2) / areas - (np.bincount(flat, v) / areas) ** 2 for v in places
    )
    scattered = 2 * largest <= areas
    is_far_flung = spread > np.minimum(10 * areas, flat.size / 40) + 50
    return scattered, int((scattered & is_far_flung).sum())
