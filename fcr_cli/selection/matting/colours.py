"""Take the ground's colour out of the pixels that the object only partly covers.

Such a pixel is a mix of the object's colour and the ground's. Both are first guessed from the
purer pixels around it, and then moved as little as will make their mix the pixel's own colour.
"""

import numpy as np

from fcr_cli.kernels.jit import helper, kernel, plain

_RINGS, _SPOKES = 10, 10
_TRACE = 1e-30  # of the pixel's own colour on each side, for when nothing near is pure
_BEST_RADIUS = 4  # nearer pixels hold some of the other side, whatever their alpha says
_SIDES_PER_RADIUS = 150  # a large picture's rim is wider
_MOST_DOUBT = 0.35  # by which an alpha may be too high
REACH = 70  # pixels: the radius of the widest ring


def unmixed(colours: np.ndarray, alpha: np.ndarray, places: np.ndarray) -> np.ndarray:
    """(places, channels) floats in the units of `colours`, for those rows and columns.

    A pixel whose alpha is below 0 holds neither colour.
    """
    radii = np.geomspace(1, REACH, _RINGS)[:, None]
    angles = 2 * np.pi / _SPOKES * (np.arange(_SPOKES) + np.arange(_RINGS)[:, None] / 2)
    offsets = np.rint(np.stack([radii * np.sin(angles), radii * np.cos(angles)], 2))
    offsets = np.vstack([[0, 0], offsets.reshape(-1, 2)]).astype(np.int64)
    best = max(_BEST_RADIUS, max(alpha.shape) / _SIDES_PER_RADIUS)
    squares = np.square(offsets).sum(1)
    nearness = (squares + 0.1) / (squares + best**2) ** 2
    found, sums = np.empty((len(places), colours.shape[2])), np.empty((2, colours.shape[2]))
    values = plain(colours, colours.dtype if colours.dtype in (np.uint8, np.uint16) else float)
    _unmix(
        values, plain(alpha, np.float32), plain(places, np.int64), offsets, nearness, sums, found
    )
    return found


@helper
def _purity(share: float) -> float:
    """Its 16th power: a pixel that is a tenth of the other side counts a fifth."""
    for _ in range(4):
        share *= share
    return share


@kernel
def _unmix(
    colours: np.ndarray,
    alpha: np.ndarray,
    places: np.ndarray,
    offsets: np.ndarray,
    nearness: np.ndarray,
    sums: np.ndarray,
    found: np.ndarray,
) -> None:
    height, width, channels = colours.shape
    for i in range(len(places)):
        y, x = places[i, 0], places[i, 1]
        of_object = of_ground = _TRACE
        for c in range(channels):
            sums[0, c] = sums[1, c] = _TRACE * colours[y, x, c]
        for k in range(len(offsets)):
            row = min(max(y + offsets[k, 0], 0), height - 1)
            column = min(max(x + offsets[k, 1], 0), width - 1)
            share = np.float64(alpha[row, column])
            if share >= 0:
                as_object, as_ground = (
                    nearness[k] * _purity(share),
                    nearness[k] * _purity(1 - share),
                )
                of_object, of_ground = of_object + as_object, of_ground + as_ground
                for c in range(channels):
                    sums[0, c] += as_object * colours[row, column, c]
                    sums[1, c] += as_ground * colours[row, column, c]
        along = length = _TRACE
        for c in range(channels):
            sums[0, c], sums[1, c] = sums[0, c] / of_object, sums[1, c] / of_ground
            along += (colours[y, x, c] - sums[1, c]) * (sums[0, c] - sums[1, c])
            length += (sums[0, c] - sums[1, c]) ** 2
        # Where the colour shows more ground than alpha does, the colour is believed.
        own = np.float64(alpha[y, x])
        own = min(max(along / length, own - _MOST_DOUBT, 0.0), own)
        for c in range(channels):
            left_over = colours[y, x, c] - own * sums[0, c] - (1 - own) * sums[1, c]
            found[i, c] = sums[0, c] + left_over * own / (own**2 + (1 - own) ** 2)
