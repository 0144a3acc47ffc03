"""What the matting network knows of the pixels near a mask's border.

Lengths are in slips. A slip is the number of pixels by which the border may well be out.
"""

import numpy as np
from scipy import ndimage

from fcr_cli.selection.matting.sampling import sampled

f32 = np.float32
PLANES = 7
OUTER_BAND, _INNER_BAND = 14, 8  # the mask stays as it is beyond these
_SAME_COLOUR = 0.85  # where both sides fit better than this, only the mask can tell them apart
_SURE, _REACH = 2, 12  # colours are drawn from beyond the first, and from up to the second away


def border_planes(mask: np.ndarray, rgb: np.ndarray, slip: float) -> tuple[np.ndarray, np.ndarray]:
    """(H, W, `PLANES`), and the band of pixels that may change. The mask must have both sides."""
    inner, outer = (
        (ndimage.distance_transform_edt(each) / slip).astype(f32) for each in (mask, ~mask)
    )
    depth, band = inner - outer, (inner < _INNER_BAND) & (outer < OUTER_BAND)
    fits = sampled(rgb, np.argwhere(band), (_sure(inner, slip), _sure(outer, slip)), _REACH * slip)
    planes = np.zeros((*mask.shape, PLANES), f32)
    planes[..., 0] = mask
    planes[band, 0], planes[band, 1:4] = fits[:, 3], np.log(fits[:, :3] + f32(1e-4)) / 3 + 1.5
    planes[..., 4], planes[..., 5] = 2 * np.tanh(depth), (depth / 4).clip(-3, 2)
    planes[..., 6] = np.log(slip) - 1
    band[band] = fits[:, :2].min(1) < _SAME_COLOUR
    return planes, band


def _sure(depth: np.ndarray, slip: float) -> np.ndarray:
    """Deep within one side. The spine of a part that is too thin for that stands in."""
    deepest = ndimage.maximum_filter(depth, 2 * round(_SURE * slip) + 1)
    return (depth > _SURE) | ((depth > 0) & (depth >= deepest))
