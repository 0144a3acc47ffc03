"""A drawing's small things, such as letters and dots, which are finer than the decoder's views."""

import numpy as np

from fcr_cli.core.label_arrays import frame_of
from fcr_cli.kernels.regions import relabelled
from fcr_cli.methods.result import Segmentation
from fcr_cli.selection.prompts import Prompts

_MOSTLY = 0.8  # of a thing's pixels must lie in a box
_SAME_COLOUR = 24  # levels


def things_in(found: Segmentation) -> np.ndarray | None:
    """Each small thing with its own number, and 0 elsewhere."""
    if found.is_thing is None:
        return None
    return relabelled(found.labels, found.is_thing * np.arange(len(found.is_thing)))


def boxed(things: np.ndarray, rgb: np.ndarray, prompts: Prompts) -> np.ndarray:
    """The things in the box, but for those clicked away and the ground within an O or a B."""
    assert prompts.box is not None
    box = tuple(slice(first, last + 1) for first, last in prompts.box.T)
    held, areas, mask = things[box], np.bincount(things.ravel()), np.zeros(things.shape, bool)
    ground = np.median([frame_of(rgb[box][..., c]) for c in range(3)], axis=1)
    is_ink = np.abs(rgb[box][held > 0] - ground).max(1) > _SAME_COLOUR
    is_taken = np.bincount(held[held > 0], is_ink, len(areas)) > _MOSTLY * areas
    is_taken[things[tuple(prompts.outside.T)]] = False
    mask[box] = is_taken[held]
    return mask
