"""An object on a transparent ground, or on a colour."""

import numpy as np

from fcr_cli.core.label_arrays import box_around
from fcr_cli.core.pixels import Raster, as_rgb
from fcr_cli.core.profiles import from_srgb
from fcr_cli.core.scaling import Range, full_range
from fcr_cli.selection.matting.colours import REACH, unmixed


def cutout(raster: Raster, alpha: np.ndarray) -> np.ndarray:
    """(H, W, 4): the object's colours in the raster's own type, and alpha.

    Nothing of the ground is kept, even unseen. `alpha` is float32.
    """
    dtype = np.dtype(np.uint8) if raster.colours.dtype == bool else raster.colours.dtype
    result = np.zeros((*alpha.shape, 4), dtype)
    if not alpha.any():
        return result
    top, left, bottom, right = box_around(alpha)
    box = np.s_[max(top - REACH, 0) : bottom + REACH, max(left - REACH, 0) : right + REACH]
    alpha, colours, part = alpha[box], as_rgb(raster.colours[box]), result[box]
    if colours.dtype == bool:
        colours = colours * np.uint8(255)
    opacity, visible = raster.opacity(), raster.visible(None)[0]
    opacity = alpha if opacity is None else alpha * opacity[box]
    if visible is not None:
        opacity, alpha = opacity * visible[box], np.where(visible[box], alpha, np.float32(-1))
    part[..., 3] = _as_alpha(opacity, dtype)
    is_shown = part[..., 3] > 0
    np.copyto(part[..., :3], colours, where=is_shown[..., None])
    rim = np.argwhere(is_shown & (alpha < 1))
    part[(*rim.T, slice(3))] = _as_type(unmixed(colours, alpha, rim), dtype)
    return result


def on_colour(pixels: np.ndarray, colour: np.ndarray) -> np.ndarray:
    """(H, W, 3): a cut-out over a colour in its own values."""
    opaque, alpha = full_range(pixels.dtype).high, pixels[..., 3]
    result = np.where(alpha[..., None] > 0, pixels[..., :3], _as_type(colour, pixels.dtype))
    rim = np.nonzero((alpha > 0) & (alpha < opaque))
    shares = alpha[rim][:, None] / opaque
    result[rim] = _as_type(shares * result[rim] + (1 - shares) * colour, pixels.dtype)
    return result


def in_own_values(rgb: tuple[int, ...], raster: Raster, shown: Range | None) -> np.ndarray:
    """An sRGB colour as the raster would store it. `shown` became black and white, if any did."""
    colour, dtype = np.divide(rgb, 255), raster.colours.dtype
    if raster.profile:
        colour = from_srgb(colour, raster.profile)
    if dtype.kind in "bu" or shown is None:  # viewers show these types by their full range
        shown = full_range(np.dtype(np.uint8) if dtype.kind == "b" else dtype)
    return shown.low + colour.astype(float) * shown.span


def _as_type(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    if dtype.kind == "f":
        return values.astype(dtype)
    limits = np.iinfo(dtype)
    # The highest of the widest types is no float, and would round past it.
    return np.rint(values.clip(limits.min, np.nextafter(float(limits.max), 0))).astype(dtype)


def _as_alpha(opacity: np.ndarray, dtype: np.dtype) -> np.ndarray:
    if dtype.kind == "f":
        return opacity
    opaque, is_partial = dtype.type(full_range(dtype).high), (opacity > 0) & (opacity < 1)
    alpha = (opacity >= 1) * opaque
    alpha[is_partial] = _as_type(opacity[is_partial].astype(float) * opaque, dtype)
    return alpha
