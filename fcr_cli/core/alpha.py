"""Pixels that are too transparent to see, such as resizing leaves around a shape."""

import numpy as np

from fcr_cli.core.label_arrays import nearest_marked

_FAINT = 0.02  # of the highest alpha


def seen(alpha: np.ndarray) -> np.ndarray:
    """Where alpha is not 0, but for islands that are faint throughout."""
    shown, faint = alpha > 0, _is_faint(alpha)
    if shown.all() or not faint.any():
        return shown
    from scipy import ndimage  # slow to import

    islands, count = ndimage.label(shown)
    return (np.bincount(islands[shown & ~faint], minlength=count + 1) > 0)[islands]


def without_faint_colours(
    rgb: np.ndarray, alpha: np.ndarray, visible: np.ndarray | None
) -> np.ndarray:
    """Faint pixels take the nearest clear one's colour, since rounding has spoilt their own."""
    faint = _is_faint(alpha)
    clear = ~faint if visible is None else visible & ~faint
    if not (faint.any() and clear.any()):
        return rgb
    return np.where(faint[..., None], rgb[tuple(nearest_marked(clear))], rgb)


def _is_faint(alpha: np.ndarray) -> np.ndarray:
    shown = alpha > 0
    return shown & (alpha <= _FAINT * np.max(alpha, initial=0, where=shown))
