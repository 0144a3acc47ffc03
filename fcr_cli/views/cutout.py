"""An object on a transparent ground."""

import numpy as np
from PIL import Image, ImageFilter

from fcr_cli.core.pixels import Raster, as_rgb
from fcr_cli.core.scaling import full_range

_PIXELS_PER_SOFTNESS = 1500  # of the longest side
_LEAST_RADIUS = 0.7
# Over half, so that thin parts stay and a threshold gives the mask again.
_LEAST_OPACITY = 136


def cutout(raster: Raster, mask: np.ndarray) -> np.ndarray:
    """(H, W, 4): the raster's own colours in their own type, and alpha.

    The edge fades inside the mask, so nothing of the ground is kept, even unseen.
    """
    dtype = np.dtype(np.uint8) if raster.colours.dtype == bool else raster.colours.dtype
    result = np.zeros((*mask.shape, 4), dtype)
    if not mask.any():
        return result
    radius = max(_LEAST_RADIUS, max(mask.shape) / _PIXELS_PER_SOFTNESS)
    box = _box_around(mask, margin=int(4 * radius) + 1)
    kept, colours = mask[box], as_rgb(raster.colours[box])
    blurred = Image.fromarray(kept * np.uint8(255)).filter(ImageFilter.GaussianBlur(radius))
    fade = blurred.point([max(_LEAST_OPACITY, 2 * level - 255) for level in range(256)])
    opacity = np.asarray(fade) * kept / np.float32(255)
    if (own := raster.opacity()) is not None:
        opacity *= own[box]
    if colours.dtype == bool:
        colours = colours * np.uint8(255)
    np.copyto(result[box][..., :3], colours, where=kept[..., None])
    result[box][..., 3] = _as_alpha(opacity, dtype)
    return result


def _box_around(mask: np.ndarray, margin: int) -> tuple[slice, ...]:
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return tuple(slice(max(each[0] - margin, 0), each[-1] + margin + 1) for each in (rows, columns))


def _as_alpha(opacity: np.ndarray, dtype: np.dtype) -> np.ndarray:
    if dtype.kind == "f":
        return opacity
    opaque = full_range(dtype).high
    partial = np.rint(np.where(opacity < 1, opacity, 0) * np.float32(opaque)).astype(dtype)
    return np.where(opacity < 1, partial, opaque)  # floats cannot hold the widest types' highest
