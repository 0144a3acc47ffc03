"""A small job: red berries, some of which touch, and a blue tile, on a noisy ground."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

SHAPE = (96, 128)
GROUND, BERRY, TILE = range(3)
BERRIES, RADIUS = 5, 9
COLOURS = np.array([[120, 130, 90], [200, 50, 50], [50, 80, 190]])


class Scene(NamedTuple):
    image: np.ndarray
    classes: np.ndarray
    objects: np.ndarray  # the berries, from 1


def scene(seed):
    rng, (y, x) = np.random.default_rng(seed), np.indices(SHAPE)
    pair = rng.integers([14, 14], [26, 50])
    centres = [pair, np.add(pair, [rng.integers(-3, 4), 2 * RADIUS - 2])]
    centres += [rng.integers([52, left], [84, left + 4]) for left in (12, 38, 64)]
    distances = np.array([np.hypot(y - row, x - column) for row, column in centres])
    objects = np.where(distances.min(0) < RADIUS, distances.argmin(0) + 1, 0).astype(np.uint8)
    classes, top = BERRY * (objects > 0).astype(np.uint8), rng.integers(5, 50)
    classes[top : top + 36, 90:120] = TILE
    image = COLOURS[classes] + rng.normal(0, 8, (*SHAPE, 3))
    return Scene(image.clip(0, 255).astype(np.uint8), classes, objects)


def scribbled(classes):
    """A few rows of each class, away from its borders; masked elsewhere."""
    is_inner = ndimage.minimum_filter(classes, 7) == ndimage.maximum_filter(classes, 7)
    return np.ma.MaskedArray(classes, ~is_inner | (np.indices(classes.shape)[0] % 12 > 2))


def mean_iou(found, wanted):
    pairs = [(found == each, wanted == each) for each in np.unique(wanted)]
    return np.mean([(a & b).sum() / (a | b).sum() for a, b in pairs])
