"""A mask's alpha: a small network redraws its border from the picture's colours."""

import numpy as np
from PIL import Image
from scipy import ndimage

from fcr_cli.core.label_arrays import box_around, nearest_marked
from fcr_cli.core.pixels import Picture
from fcr_cli.core.sizes import fitted, resampled
from fcr_cli.core.tiles import Box, Grid, widened
from fcr_cli.models import runtime
from fcr_cli.models.table import MATTING
from fcr_cli.selection.matting.border import OUTER_BAND, border_planes
from fcr_cli.selection.matting.enlarging import enlarged

f32 = np.float32
_LARGEST_SIDE = 1200  # of the object as it is solved; the picture's own pixels give the rest
_SLIPS_PER_SIDE = 200  # a selection's border is out by about one such part of the object
_SLIMMEST = 3  # an object's side counts for at most this many roots of its area
_TILE, _MARGIN = 1500, 1.5 * OUTER_BAND  # in pixels, and in slips
_MOST_PASSES, _SETTLED = 3, 0.025  # the second is the share of the band that may change sides
_LACY = 0.12  # the share of the pixels around that changed sides
_LEAST_KEPT = 0.25
_SOFT, _TAIL = 0.3, 0.985  # the share of partial pixels near a soft edge, and the alpha just inside
_HAZE = 0.03  # alphas this near to 0 or 1 are noise
_CLEAR = 0.3  # a hole is real only if some of it has a lower alpha than this


def matte(mask: np.ndarray, picture: Picture, threads: int = 1) -> np.ndarray:
    """(H, W) float32 from 0 to 1. Pixels that the picture leaves out are 0."""
    alpha = np.zeros(mask.shape, f32)
    if not mask.any():
        return alpha
    top, left, bottom, right = box_around(mask)
    # A thin or scattered object is finer than its box suggests.
    side = min(max(bottom - top, right - left) + 1, _SLIMMEST * np.count_nonzero(mask) ** 0.5)
    box = _box(mask, round(_MARGIN * max(side / _SLIPS_PER_SIDE, 1)))
    rgb, mask = picture.rgb[box], mask[box]
    visible = None if picture.visible is None else picture.visible[box]
    if visible is not None:  # the edge of what is left out is the file's own, and stays
        nearest = tuple(nearest_marked(visible))
        rgb, mask = rgb[nearest], mask[nearest]
    shape = fitted(mask.shape, round(max(mask.shape) * _LARGEST_SIDE / side))
    slip = max(min(side, _LARGEST_SIDE) / _SLIPS_PER_SIDE, 1)
    if shape == mask.shape:
        found = small = _redrawn(mask, rgb, slip, threads)
    else:
        small_rgb, shares = (_shrunk(each, shape) for each in (rgb, mask * np.uint8(255)))
        small = _redrawn(shares > 127, small_rgb, slip, threads)
        found = enlarged(small, small_rgb, rgb)
    # The network ends a soft edge early. Just short of opaque, its tail is rid of the ground too.
    np.minimum(found, _TAIL, out=found, where=resampled(_near_soft_edges(small, slip), mask.shape))
    alpha[box] = _with_lost_parts(found, mask)
    if visible is not None:
        alpha[box] *= visible
    return alpha


def _shrunk(values: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    return np.array(Image.fromarray(values).resize(shape[::-1], Image.Resampling.BOX))


def _redrawn(mask: np.ndarray, rgb: np.ndarray, slip: float, threads: int) -> np.ndarray:
    """In tiles, of which only those on the border cost anything. Most objects fit in one."""
    alpha, margin = mask.astype(f32), round(_MARGIN * slip)
    for tile in Grid.regular(mask.shape, _TILE, _TILE).tiles(margin):
        seen = mask[tile.box]
        if seen.any():
            found, box = seen.astype(f32), _box(seen, margin)
            found[box] = _judged(seen[box], rgb[tile.box][box], slip, threads)
            alpha[tile.core] = found[tile.inner]
    alpha *= _reaches(alpha > 0, mask)  # specks that float beside the object
    return _filled_in(alpha, alpha < _CLEAR)


def _judged(mask: np.ndarray, rgb: np.ndarray, slip: float, threads: int) -> np.ndarray:
    """A border that moves far, as among leaves, is judged again from its new place."""
    alpha, given = mask.astype(f32), mask
    for _ in range(_MOST_PASSES):
        if mask.all() or not mask.any():
            break
        planes, band = border_planes(mask, rgb, slip)
        inputs = {"image": np.ascontiguousarray(rgb)[None], "planes": planes[None]}
        ((found,),) = runtime.run(MATTING, inputs, threads)
        alpha = np.where(band, ((found - _HAZE) / (1 - 2 * _HAZE)).clip(0, 1), mask)
        mask, before = alpha > 0.5, mask
        if np.count_nonzero(mask != before) <= _SETTLED * np.count_nonzero(band):
            break
    # A lone patch of the ground's colour within the border is a highlight or a letter, and no gap.
    is_lacy = ndimage.uniform_filter((mask != given).astype(f32), round(_MARGIN * slip)) > _LACY
    return _filled_in(alpha, is_lacy | ndimage.maximum_filter(~given, 2 * round(slip) + 1))


def _box(mask: np.ndarray, margin: int) -> Box:
    top, left, bottom, right = box_around(mask)
    return widened(np.s_[top : bottom + 1, left : right + 1], margin, mask.shape)


def _with_lost_parts(alpha: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """A part that matting would all but erase, such as a hairline, stays as the mask has it."""
    parts, _ = ndimage.label(mask, np.ones((3, 3)))
    owners = parts[mask]
    is_lost = np.bincount(owners, alpha[mask]) < _LEAST_KEPT * np.bincount(owners)
    return np.where(is_lost[parts], f32(1), alpha) if is_lost.any() else alpha


def _near_soft_edges(alpha: np.ndarray, slip: float) -> np.ndarray:
    is_partial = (alpha > 0) & (alpha < 1)
    is_soft = is_partial & (ndimage.uniform_filter(is_partial.astype(f32), 7) > _SOFT)
    return ndimage.maximum_filter(is_soft, 2 * round(0.5 + slip / 2) + 1)


def _filled_in(alpha: np.ndarray, is_real: np.ndarray) -> np.ndarray:
    """Opaque in each hole that holds no pixel of `is_real`."""
    return np.where(_reaches(alpha < 1, is_real), alpha, f32(1))


def _reaches(area: np.ndarray, goal: np.ndarray) -> np.ndarray:
    """The parts of `area` that hold some of `goal`. Pixels that share a corner are joined."""
    parts, count = ndimage.label(area, np.ones((3, 3)))
    return (np.bincount(parts[area & goal], minlength=count + 1) > 0)[parts]
