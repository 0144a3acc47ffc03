"""The simulated user of the literature on interactive segmentation."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from fcr_cli.core.label_arrays import box_around

MOST_CLICKS, ENOUGH = 20, 0.9


def overlap(mask: np.ndarray, truth: np.ndarray, labelled: np.ndarray | np.bool_) -> float:
    return np.count_nonzero(mask & truth) / np.count_nonzero((mask | truth) & labelled)


def next_click(
    mask: np.ndarray,
    truth: np.ndarray,
    labelled: np.ndarray | np.bool_,
    rng: np.random.Generator | None = None,
) -> tuple[tuple[int, int], bool]:
    """The point deepest inside the largest error, and whether it is inside the object.

    With `rng`, any point of the error's deeper half.
    """
    top, left, bottom, right = box_around(wrong := (mask != truth) & labelled)
    box = np.s_[top : bottom + 1, left : right + 1]
    depths = np.array(
        [
            ndimage.distance_transform_edt(np.pad(wrong[box] & side, 1))
            for side in (truth[box], ~truth[box])
        ]
    )
    at = rng.choice(np.flatnonzero(depths > depths.max() / 2)) if rng else depths.argmax()
    side, row, column = np.unravel_index(at, depths.shape)
    return (int(top + row - 1), int(left + column - 1)), not side


def clicks_needed(select: Callable, truth: np.ndarray, labelled: np.ndarray) -> int:
    mask, clicks = np.zeros_like(truth), dict[bool, list]({True: [], False: []})
    for count in range(1, MOST_CLICKS):
        point, is_inside = next_click(mask, truth, labelled)
        clicks[is_inside].append(point)
        if overlap(mask := select(clicks[True], clicks[False]), truth, labelled) >= ENOUGH:
            return count
    return MOST_CLICKS
