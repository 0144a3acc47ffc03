"""A mask's alpha: a small network redraws its border from the picture's colours."""

import numpy as np
from PIL import Image
from scipy import ndimage

from fcr_cli.core.label_arrays import box_around
from fcr_cli.core.pixels import Picture
from fcr_cli.core.sizes import fitted
from fcr_cli.methods.hierarchy.pyramid import filled
from fcr_cli.models import runtime
from fcr_cli.models.table import MATTING
from fcr_cli.selection.matting.border import OUTER_BAND, border_planes
from fcr_cli.selection.matting.enlarging import enlarged
from fcr_cli.selection.windows import Window

f32 = np.float32
_LARGEST_SIDE = 1200  # of the object as it is solved; the picture's own pixels give the rest
_SLIPS_PER_SIDE = 200  # a selection's border is out by about one such part of the object
_HAZE = 0.03  # alphas this near to 0 or 1 are noise
_CLEAR = 0.3  # a hole is real only if some of it has a lower alpha than this


def matte(mask: np.ndarray, picture: Picture, threads: int = 1) -> np.ndarray:
    """(H, W) float32 from 0 to 1. Pixels that the picture leaves out are 0."""
    alpha = np.zeros(mask.shape, f32)
    if not mask.any():
        return alpha
    corners = np.reshape(box_around(mask), (2, 2))
    side = int(np.ptp(corners, axis=0).max()) + 1
    margin = 1.5 * OUTER_BAND * max(side / _SLIPS_PER_SIDE, 1) + 1
    corners = (corners + np.array([[-margin], [margin + 1]])).clip(0, mask.shape)
    box = Window(*corners.astype(int).ravel()).slices
    rgb, mask = picture.rgb[box], mask[box]
    visible = None if picture.visible is None else picture.visible[box]
    if visible is not None:  # the edge of what is left out is the file's own, and stays
        rgb, mask = filled(rgb, visible), filled(mask, visible)
    shape = fitted(mask.shape, round(max(mask.shape) * _LARGEST_SIDE / side))
    slip = max(min(side, _LARGEST_SIDE) / _SLIPS_PER_SIDE, 1)
    if shape == mask.shape:
        alpha[box] = _judged(mask, rgb, slip, threads)
    else:
        small_rgb, shares = (_shrunk(each, shape) for each in (rgb, mask * np.uint8(255)))
        alpha[box] = enlarged(_judged(shares > 127, small_rgb, slip, threads), small_rgb, rgb)
    if visible is not None:
        alpha[box] *= visible
    return alpha


def _shrunk(values: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    return np.array(Image.fromarray(values).resize(shape[::-1], Image.Resampling.BOX))


def _judged(mask: np.ndarray, rgb: np.ndarray, slip: float, threads: int) -> np.ndarray:
    if mask.all() or not mask.any():
        return mask.astype(f32)
    planes, band = border_planes(mask, rgb, slip)
    inputs = {"image": np.ascontiguousarray(rgb)[None], "planes": planes[None]}
    ((alpha,),) = runtime.run(MATTING, inputs, threads)
    alpha = ((alpha - _HAZE) / (1 - 2 * _HAZE)).clip(0, 1)
    return _tidied(np.where(band, alpha, mask), mask)


def _tidied(alpha: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Without specks that float beside the object, or faint spots within it."""
    alpha *= _reaches(alpha > 0, mask)
    return np.where(_reaches(alpha < 1, alpha < _CLEAR), alpha, f32(1))


def _reaches(area: np.ndarray, goal: np.ndarray) -> np.ndarray:
    """The parts of `area` that hold some of `goal`. Pixels that share a corner are joined."""
    parts, count = ndimage.label(area, np.ones((3, 3)))
    return (np.bincount(parts[area & goal], minlength=count + 1) > 0)[parts]
