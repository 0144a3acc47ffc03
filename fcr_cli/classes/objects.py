"""From each pixel's class to regions: one for each object, and each connected area of the rest."""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from fcr_cli.classes.local_features import blurred
from fcr_cli.core.label_arrays import nearest_marked
from fcr_cli.kernels.jit import kernel, plain
from fcr_cli.kernels.regions import connected_regions, parts_of
from fcr_cli.kernels.sets import find

_RIM = 0.2  # of an object's greatest depth
_DEEPEST = 1.5  # usual radii; deeper places are no more of a centre
_CORE_BLUR = 1 / 8  # usual radii


class Splitting(NamedTuple):
    """Objects are the hills of a landscape that is high at their cores and far from their edge."""

    cores: float = 0  # the learned cores' share of the height
    valley: float = math.inf  # the least depth of one that parts two objects
    joins_classes: bool = False  # so that an object has one class even where its pixels differ


class Sizes(NamedTuple):
    """In pixels at the work size."""

    radius: float  # of the usual object
    least: tuple[float, ...]  # of a region of each class


def cores_of(objects: np.ndarray) -> np.ndarray:
    """Whether each pixel lies inside one of the numbered objects, and away from its rim."""
    is_edge = ndimage.maximum_filter(objects, 3) != ndimage.minimum_filter(objects, 3)
    if not is_edge.any():
        return objects > 0
    depths, deepest = ndimage.distance_transform_edt(~is_edge), np.zeros(objects.max() + 1)
    np.maximum.at(deepest, objects.reshape(-1), depths.reshape(-1))
    return (objects > 0) & (depths >= _RIM * deepest[objects])


def regions_of(
    classes: np.ndarray, cores: np.ndarray, is_object: np.ndarray, sizes: Sizes, how: Splitting
) -> tuple[np.ndarray, np.ndarray]:
    """The regions from 1, and the class of each.

    Classes count from 1, with 0 for hidden pixels, and `is_object` is by class. `cores` is each
    pixel's probability of being in a core.
    """
    codes, owners = classes.astype(np.int32), np.arange(len(is_object))
    least = np.append(0, sizes.least)
    if is_object[classes].any() and (how.valley < math.inf or how.joins_classes):
        # A speck inside an object would be a valley in it.
        labels, origins = _parts_without_specks(codes, least)
        classes = codes = origins[labels]
        in_object = is_object[classes]
        groups = in_object if how.joins_classes else classes * in_object
        hills, count = _hills(
            _heights(in_object, cores, sizes.radius, how.cores), groups, how.valley
        )
        cells = hills[in_object].astype(np.intp) * len(owners) + classes[in_object]
        votes = np.bincount(cells, minlength=(count + 1) * len(owners)).reshape(count + 1, -1)
        codes = np.where(in_object, hills + len(owners) - 1, codes)
        owners = np.append(owners, votes[1:].argmax(1))
    labels, origins = _parts_without_specks(codes, least[owners])
    return labels, owners[origins]


def _parts_without_specks(codes: np.ndarray, least: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `parts_of`, but a part under its code's `least` size takes the nearest other code."""
    labels, origins = parts_of(codes)
    is_large = np.bincount(labels.reshape(-1)) >= least[origins]
    is_large[0] = False
    if is_large[1:].all() or not is_large.any():
        return labels, origins
    return parts_of(codes[tuple(nearest_marked(is_large[labels]))] * (codes > 0))


def _heights(in_object: np.ndarray, cores: np.ndarray, radius: float, share: float) -> np.ndarray:
    heights = np.zeros(in_object.shape, np.float32)
    if share > 0:
        heights += share * blurred(cores, max(_CORE_BLUR * radius, 0.5))
    if share < 1 and not in_object.all():
        depths = blurred(ndimage.distance_transform_edt(in_object), 1) / radius
        heights += (1 - share) * depths.clip(max=_DEEPEST)
    return heights


def _hills(heights: np.ndarray, groups: np.ndarray, valley: float) -> tuple[np.ndarray, int]:
    """A watershed from the peaks down, within each group but 0. Its regions, and their count."""
    groups = plain(np.pad(groups, 1), np.uint8)
    flat = plain(np.pad(heights, 1), np.float32).reshape(-1)
    places = np.flatnonzero(groups)
    parents = np.zeros(groups.size, np.int32)
    order = places[np.argsort(-flat[places], kind="stable")]
    _descend(order, flat, groups.reshape(-1), groups.shape[1], valley, parents)
    return connected_regions(parents.reshape(groups.shape)[1:-1, 1:-1])


@kernel
def _descend(
    order: np.ndarray,
    heights: np.ndarray,
    groups: np.ndarray,
    width: int,
    valley: float,
    parents: np.ndarray,
) -> None:
    """Each pixel joins its highest neighbour. A hill's root is its peak; 0 is not yet reached."""
    for pixel in order:
        highest = pixel
        for other in (pixel - width, pixel - 1, pixel + 1, pixel + width):
            is_reached = parents[other] != 0 and groups[other] == groups[pixel]
            if is_reached and (highest == pixel or heights[other] > heights[highest]):
                highest = other
        parents[pixel] = highest
        for other in (pixel - width, pixel - 1, pixel + 1, pixel + width):
            if parents[other] != 0 and groups[other] == groups[pixel]:
                high, low = find(parents, pixel), find(parents, other)
                if heights[low] > heights[high]:
                    high, low = low, high
                if heights[low] - heights[pixel] < valley:
                    parents[low] = high
    for pixel in order:
        parents[pixel] = find(parents, pixel)
