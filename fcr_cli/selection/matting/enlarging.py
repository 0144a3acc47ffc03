"""Take an alpha up to the picture's size, with the detail that only the full picture has.

Around each small pixel, alpha is fitted as a linear function of the colour. The large pixels
blend the fits beside them, as in the fast guided filter (He and Sun, 2015).
"""

import numpy as np
from scipy import ndimage

from fcr_cli.kernels.jit import kernel, plain

f32 = np.float32
_NOISE = 4.0  # in levels
_HAZE = 0.04  # alphas this near to 0 or 1 are only the noise of the large pixels


def enlarged(alpha: np.ndarray, small_rgb: np.ndarray, rgb: np.ndarray) -> np.ndarray:
    """`alpha` is that of `small_rgb`, which is `rgb` shrunk."""
    large = np.empty(rgb.shape[:2], f32)
    rows, columns = (
        ((np.arange(new) + 0.5) * old / new - 0.5).clip(0, old - 1).astype(f32)
        for old, new in zip(alpha.shape, rgb.shape[:2])
    )
    _apply(_fits(alpha, small_rgb), rows, columns, plain(rgb, np.uint8), large)
    return large


def _fits(alpha: np.ndarray, rgb: np.ndarray) -> np.ndarray:
    """(H, W, 4): the slopes along red, green and blue, and the alpha of black."""
    fits = np.zeros((*alpha.shape, 4), f32)
    fits[..., 3] = alpha
    varies = ndimage.maximum_filter(alpha, 3) > ndimage.minimum_filter(alpha, 3)
    y, x = (each[:, None] for each in np.nonzero(varies))
    down, across = np.indices((3, 3)).reshape(2, 9) - 1
    near = (y + down).clip(0, len(alpha) - 1), (x + across).clip(0, alpha.shape[1] - 1)
    colours = rgb[near].astype(f32)
    colours -= colours.mean(1, keepdims=True)
    spreads = colours.mT @ colours + 9 * _NOISE**2 * np.eye(3, dtype=f32)
    slopes = np.linalg.solve(spreads, colours.mT @ alpha[near][..., None])[..., 0]
    # Through the small pixel's own value, so that the large ones keep it as their mean.
    fits[varies] = np.column_stack([slopes, alpha[varies] - (slopes * rgb[varies]).sum(1)])
    return fits


@kernel
def _apply(
    fits: np.ndarray, rows: np.ndarray, columns: np.ndarray, rgb: np.ndarray, large: np.ndarray
) -> None:
    for y in range(len(rows)):
        top = int(rows[y])
        bottom, down = min(top + 1, len(fits) - 1), rows[y] - f32(top)
        for x in range(len(columns)):
            left = int(columns[x])
            right, across = min(left + 1, fits.shape[1] - 1), columns[x] - f32(left)
            value = f32(0)
            for c in range(4):
                upper = fits[top, left, c] + across * (fits[top, right, c] - fits[top, left, c])
                lower = fits[bottom, left, c]
                lower += across * (fits[bottom, right, c] - lower)
                value += (upper + down * (lower - upper)) * (f32(rgb[y, x, c]) if c < 3 else f32(1))
            large[y, x] = min(max((value - f32(_HAZE)) / f32(1 - 2 * _HAZE), f32(0)), f32(1))
