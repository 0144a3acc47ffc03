"""Compare each pixel with colours drawn from the sure object and the sure ground nearby."""

import numpy as np

from fcr_cli.core.label_arrays import nearest_marked
from fcr_cli.kernels.jit import helper, kernel, plain

f32 = np.float32
_SAMPLES, _PATTERNS = 16, 8  # of each side; each pixel of 8 by 8 has its own pattern of them
_NOISE = f32(5)  # in levels


def sampled(
    rgb: np.ndarray, places: np.ndarray, sides: tuple[np.ndarray, np.ndarray], reach: float
) -> np.ndarray:
    """(places, 4): the fit of the object's colours, the ground's and their mixes, and the mix.

    A fit is from 0 to 1, and the mix is the object's share. `sides` are the sure object and the
    sure ground, whose colours are drawn from up to `reach` pixels away.
    """
    colours = np.array([rgb[tuple(nearest_marked(each))] for each in sides])
    offsets, found = np.rint(_offsets() * reach).astype(np.int64), np.empty((len(places), 4), f32)
    drawn, mixes = np.empty((2, 3, _SAMPLES), f32), np.empty((2, _SAMPLES), f32)
    _compare(plain(rgb, np.uint8), colours, plain(places, np.int64), offsets, drawn, mixes, found)
    return found


def _offsets() -> np.ndarray:
    """(patterns, samples, 2): each pattern is a spiral, denser near its middle."""
    rng = np.random.default_rng(0)
    radii = (np.arange(_SAMPLES) + rng.random((_PATTERNS**2, _SAMPLES))) / _SAMPLES
    golden_angle = np.pi * (3 - np.sqrt(5))
    angles = golden_angle * np.arange(_SAMPLES) + rng.uniform(0, 2 * np.pi, (_PATTERNS**2, 1))
    return radii[..., None] ** 1.5 * np.stack([np.sin(angles), np.cos(angles)], axis=2)


@helper
def _fit(red: f32, green: f32, blue: f32) -> f32:
    """How likely noise is to leave that gap between two colours. Its tails are long."""
    spread = f32(1) + (red * red + green * green + blue * blue) / (f32(4) * _NOISE * _NOISE)
    return f32(1) / (spread * spread * spread)


@kernel
def _compare(
    rgb: np.ndarray,
    colours: np.ndarray,
    places: np.ndarray,
    offsets: np.ndarray,
    drawn: np.ndarray,
    mixes: np.ndarray,
    found: np.ndarray,
) -> None:
    height, width = rgb.shape[:2]
    for i in range(len(places)):
        y, x = places[i, 0], places[i, 1]
        pattern = y % _PATTERNS * _PATTERNS + x % _PATTERNS
        found[i] = mixes[:] = 0
        for k in range(_SAMPLES):
            row = min(max(y + offsets[pattern, k, 0], 0), height - 1)
            column = min(max(x + offsets[pattern, k, 1], 0), width - 1)
            for side in range(2):
                for c in range(3):  # from here on, the pixel's own colour is the origin
                    drawn[side, c, k] = f32(colours[side, row, column, c]) - f32(rgb[y, x, c])
                fit = _fit(drawn[side, 0, k], drawn[side, 1, k], drawn[side, 2, k])
                found[i, side] += fit / f32(_SAMPLES)
        for j in range(_SAMPLES):
            red, green, blue = drawn[1, 0, j], drawn[1, 1, j], drawn[1, 2, j]
            for k in range(_SAMPLES):
                r, g, b = drawn[0, 0, k] - red, drawn[0, 1, k] - green, drawn[0, 2, k] - blue
                share = -(r * red + g * green + b * blue) / (r * r + g * g + b * b + f32(1))
                share = min(max(share, f32(0)), f32(1))
                fit = _fit(red + share * r, green + share * g, blue + share * b)
                mixes[0, k] += fit
                mixes[1, k] += fit * share
        for k in range(_SAMPLES):
            found[i, 2] += mixes[0, k]
            found[i, 3] += mixes[1, k]
        found[i, 3] /= found[i, 2]
        found[i, 2] /= f32(_SAMPLES * _SAMPLES)
