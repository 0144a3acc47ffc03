"""An object on a transparent ground."""

import numpy as np
from PIL import Image, ImageFilter

from fcr_cli.core.pixels import Picture

_PIXELS_PER_SOFTNESS = 1500  # of the longest side


def cutout(picture: Picture, mask: np.ndarray, alpha: np.ndarray | None = None) -> np.ndarray:
    """RGBA. The edge fades inside the mask, so nothing of the ground is kept, even unseen.

    `alpha` is the picture's own.
    """
    result = np.zeros((*mask.shape, 4), np.uint8)
    if not mask.any():
        return result
    radius = max(0.7, max(mask.shape) / _PIXELS_PER_SOFTNESS)
    spans = (np.flatnonzero(mask.any(axis)) for axis in (1, 0))
    margin = int(4 * radius) + 1
    box = tuple(slice(max(each[0] - margin, 0), each[-1] + margin + 1) for each in spans)
    kept = mask[box]
    blurred = Image.fromarray(kept * np.uint8(255)).filter(ImageFilter.GaussianBlur(radius))
    # Over half everywhere, so that thin parts stay and a threshold gives the mask again.
    opacity = np.asarray(blurred.point([max(136, 2 * level - 255) for level in range(256)])) * kept
    if alpha is not None and alpha.dtype.kind == "u":
        opacity = (opacity * (alpha[box] / np.iinfo(alpha.dtype).max)).astype(np.uint8)
    result[box] = np.dstack([picture.rgb[box] * kept[..., None], opacity])
    return result
