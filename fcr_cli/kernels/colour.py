"""The six colour spaces, and their equal-width bins (Algorithm 1).

XYZ, Lab and Luv come straight from the stored RGB values, without removing gamma.
"""

import numpy as np

from fcr_cli.kernels.jit import helper, kernel, plain

f32 = np.float32
Range = tuple[float, float]

# What each channel spans over the RGB cube.
RANGES: dict[str, tuple[Range, Range, Range]] = {
    "rgb": ((0, 256), (0, 256), (0, 256)),
    "hsv": ((0, 1), (0, 1), (0, 1)),
    "yiq": ((0, 1), (-0.596, 0.596), (-0.523, 0.523)),
    "xyz": ((0, 0.9505), (0, 1), (0, 1.0888)),
    "lab": ((0, 100), (-86.2, 98.3), (-107.9, 94.5)),
    "luv": ((0, 100), (-83.1, 175.1), (-134.1, 107.4)),
}


def rgb_planes(image: np.ndarray) -> np.ndarray:
    """An (H, W, 3) 8-bit image as three float planes, 0..255."""
    planes = np.empty((3, *image.shape[:2]), f32)
    _split(plain(image, np.uint8).reshape(-1), *planes.reshape(3, -1))
    return planes


def convert(rgb: np.ndarray, space: str) -> np.ndarray:
    """The three planes of `space`, from `rgb_planes`."""
    if space == "rgb":
        return rgb
    planes = np.empty_like(rgb)
    _CONVERSIONS[space](*rgb.reshape(3, -1), *planes.reshape(3, -1))
    return planes


def quantise(planes: np.ndarray, ranges: tuple[Range, Range, Range], bins: int) -> np.ndarray:
    """Each pixel's bin, from 0 to bins³ - 1."""
    codes = np.empty(planes.shape[1:], np.int32)
    low = tuple(float(low) for low, _ in ranges)
    scale = tuple(bins / (high - low) for low, high in ranges)
    _quantise(*planes.reshape(3, -1), low, scale, bins, codes.reshape(-1))
    return codes


Plane = np.ndarray


@kernel
def _split(image: np.ndarray, red: Plane, green: Plane, blue: Plane) -> None:
    for i in range(len(red)):
        red[i], green[i], blue[i] = image[3 * i], image[3 * i + 1], image[3 * i + 2]


@kernel
def _quantise(
    first: Plane, second: Plane, third: Plane, low: tuple, scale: tuple, bins: int, codes: Plane
) -> None:
    base, top = f32(bins), f32(bins - 1)
    for i in range(len(codes)):
        a = min(max(np.floor((first[i] - f32(low[0])) * f32(scale[0])), f32(0)), top)
        b = min(max(np.floor((second[i] - f32(low[1])) * f32(scale[1])), f32(0)), top)
        c = min(max(np.floor((third[i] - f32(low[2])) * f32(scale[2])), f32(0)), top)
        codes[i] = np.int32((a * base + b) * base + c)


@kernel
def _to_hsv(red: Plane, green: Plane, blue: Plane, h: Plane, s: Plane, v: Plane) -> None:
    for i in range(len(red)):
        r, g, b = red[i], green[i], blue[i]
        top = max(r, max(g, b))
        spread = top - min(r, min(g, b))
        sixths = g - b + (f32(6) * spread if g < b else f32(0))
        sixths = b - r + f32(2) * spread if g == top else sixths
        sixths = r - g + f32(4) * spread if b == top else sixths
        h[i] = sixths / (f32(6) * max(spread, f32(1)))
        s[i] = spread / max(top, f32(1))
        v[i] = top / f32(255)


@kernel
def _to_yiq(red: Plane, green: Plane, blue: Plane, y: Plane, i: Plane, q: Plane) -> None:
    for n in range(len(red)):
        # In differences, so that greys are exactly neutral: zero can be the edge of a bin.
        warm, cool = red[n] - green[n], blue[n] - green[n]
        y[n] = (green[n] + f32(0.299) * warm + f32(0.114) * cool) / f32(255)
        i[n] = f32(0.59590059 / 255) * warm - f32(0.32134392 / 255) * cool
        q[n] = f32(0.21153661 / 255) * warm + f32(0.31119955 / 255) * cool


@helper
def _xyz(r: f32, g: f32, b: f32) -> tuple[f32, f32, f32]:
    return (
        f32(0.412453 / 255) * r + f32(0.357580 / 255) * g + f32(0.180423 / 255) * b,
        f32(0.212671 / 255) * r + f32(0.715160 / 255) * g + f32(0.072169 / 255) * b,
        f32(0.019334 / 255) * r + f32(0.119193 / 255) * g + f32(0.950227 / 255) * b,
    )


@helper
def _cie_root(t: f32) -> f32:
    """The cube root with its linear toe. Halley's method vectorises, and is the same everywhere."""
    half = np.sqrt(max(t, f32(0.008)))
    guess = f32(0.42) * half + f32(0.58) * np.sqrt(half)
    for _ in range(2):
        cube = guess * guess * guess
        guess *= (cube + t + t) / (cube + cube + t)
    return guess if t > f32(0.008856) else f32(7.787) * t + f32(16 / 116)


@kernel
def _to_xyz(red: Plane, green: Plane, blue: Plane, x: Plane, y: Plane, z: Plane) -> None:
    for i in range(len(red)):
        x[i], y[i], z[i] = _xyz(red[i], green[i], blue[i])


@kernel
def _to_lab(red: Plane, green: Plane, blue: Plane, light: Plane, a: Plane, b: Plane) -> None:
    for i in range(len(red)):
        x, y, z = _xyz(red[i], green[i], blue[i])
        level = _cie_root(y)
        light[i] = f32(116) * level - f32(16)
        a[i] = f32(500) * (_cie_root(x * f32(1 / 0.95047)) - level)
        b[i] = f32(200) * (level - _cie_root(z * f32(1 / 1.08883)))


@kernel
def _to_luv(red: Plane, green: Plane, blue: Plane, light: Plane, u: Plane, v: Plane) -> None:
    for i in range(len(red)):
        x, y, z = _xyz(red[i], green[i], blue[i])
        level = f32(116) * _cie_root(y) - f32(16)
        share = f32(1) / (x + f32(15) * y + f32(3) * z + f32(1e-12))
        light[i] = level
        u[i] = f32(13) * level * (f32(4) * x * share - f32(0.19783982))
        v[i] = f32(13) * level * (f32(9) * y * share - f32(0.46833630))


_CONVERSIONS = {"hsv": _to_hsv, "yiq": _to_yiq, "xyz": _to_xyz, "lab": _to_lab, "luv": _to_luv}
