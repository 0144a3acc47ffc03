"""The pixels around each place, at four scales: their step, slope, bend and spread."""

import numpy as np

from fcr_cli.kernels.jit import kernel, plain

SIGMAS = (0.7, 1.6, 3.5, 8.0)  # pixels
_REACH = 3  # sigmas
_SHAPES = 4  # the slope, the two bends and the spread
_CONTRAST_SIGMA = 16  # pixels
_LEAST_CONTRAST = 0.1  # of the planes' spread over all images, so that noise is not blown up


def local_features(planes: np.ndarray, with_shapes: int) -> np.ndarray:
    """(features, H, W): the planes, each scale's features, and the logarithms of the contrasts.

    A scale has each plane's step from the finer scale's mean, and the shapes of the first few
    planes. All are shares of the contrast around them, which differs from camera to camera.
    """
    count, shaped = len(planes), min(len(planes), with_shapes)
    features = np.empty((feature_count(count, shaped) + shaped, *planes.shape[1:]), np.float32)
    features[:count] = finer = planes
    scales, contrasts = np.split(features[count:-shaped], len(SIGMAS)), features[-shaped:]
    for own, sigma in zip(scales, SIGMAS):
        means = np.array([blurred(plane, sigma) for plane in planes])
        np.subtract(finer, means, out=own[:count])
        for plane, mean, shapes in zip(planes, means, np.split(own[count:], shaped)):
            blurred(plane * plane, sigma, shapes[3])
            _measure_shapes(np.pad(mean, 1, "edge"), np.float32(sigma), shapes)
        finer = means
    for contrast, shapes in zip(contrasts, np.split(scales[-1][count:], shaped)):
        np.sqrt(blurred(shapes[3] ** 2, _CONTRAST_SIGMA) + _LEAST_CONTRAST**2, out=contrast)
    for own in scales:
        own[:shaped] /= contrasts
        own[shaped:count] /= contrasts[0]
        for contrast, shapes in zip(contrasts, np.split(own[count:], shaped)):
            shapes /= contrast
    np.log(contrasts, out=contrasts)
    return features


def feature_count(planes: int, with_shapes: int, scales: int = len(SIGMAS)) -> int:
    """Of the planes themselves, and of that many of the finest scales; without the contrasts."""
    return planes + scales * (planes + _SHAPES * min(planes, with_shapes))


def blurred(plane: np.ndarray, sigma: float, out: np.ndarray | None = None) -> np.ndarray:
    """By a Gaussian, with the picture mirrored at its frame."""
    radius = int(_REACH * sigma + 0.5)
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    around = plain(np.pad(plane, radius, "symmetric"), np.float32)
    out = np.empty(plane.shape, np.float32) if out is None else out
    _blur(around, plain(taps / taps.sum(), np.float32), np.empty(around.shape[1], np.float32), out)
    return out


@kernel
def _blur(around: np.ndarray, taps: np.ndarray, line: np.ndarray, out: np.ndarray) -> None:
    for y in range(len(out)):
        row = out[y]
        line[:], row[:] = 0, 0
        for i in range(len(taps)):
            source, tap = around[y + i], taps[i]
            for x in range(len(line)):
                line[x] += tap * source[x]
        for i in range(len(taps)):
            source, tap = line[i:], taps[i]
            for x in range(len(row)):
                row[x] += tap * source[x]


@kernel
def _measure_shapes(around: np.ndarray, sigma: float, shapes: np.ndarray) -> None:
    """`around` is the mean with a rim of one pixel. The last of `shapes` holds the mean square."""
    half, area = np.float32(0.5), sigma * sigma
    for y in range(shapes.shape[1]):
        above, row, below = around[y], around[y + 1], around[y + 2]
        for x in range(shapes.shape[2]):
            here = row[x + 1]
            across, down = row[x + 2] - row[x], below[x + 1] - above[x + 1]
            xx, yy = row[x] + row[x + 2] - here - here, above[x + 1] + below[x + 1] - here - here
            xy = (above[x] - above[x + 2] + below[x + 2] - below[x]) * half
            gap = np.sqrt((xx - yy) * (xx - yy) + xy * xy)
            shapes[0, y, x] = np.sqrt(across * across + down * down) * half * sigma
            shapes[1, y, x] = (xx + yy + gap) * half * area
            shapes[2, y, x] = (xx + yy - gap) * half * area
            shapes[3, y, x] = np.sqrt(max(shapes[3, y, x] - here * here, np.float32(0)))
