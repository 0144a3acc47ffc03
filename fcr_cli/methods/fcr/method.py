"""FCR: Mignotte, "Segmentation by Fusion of Histogram-Based K-Means Clusters in Different
Color Spaces", IEEE Transactions on Image Processing, 2008. docs/paper.md gives our readings.

`visible` marks the pixels to segment throughout, or is None for all.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from fcr_cli.core.threads import in_threads
from fcr_cli.kernels.colour import RANGES, convert, quantise, rgb_planes
from fcr_cli.kernels.regions import connected_regions, joint_bins
from fcr_cli.methods.fcr.assign import assign_pixels
from fcr_cli.methods.fcr.histograms import window_histograms
from fcr_cli.methods.fcr.kmeans import kmeans, random_centres
from fcr_cli.methods.fcr.merging import merge_regions
from fcr_cli.methods.fcr.settings import SPACES, FcrSettings
from fcr_cli.methods.result import Segmentation, Stage

_TITLES = dict(zip(SPACES, ("RGB", "HSV", "YIQ", "XYZ", "Lab", "Luv")))
_FEWEST_WINDOWS = 1024  # a small image gets a denser lattice


def with_margin(image: np.ndarray, window: int) -> np.ndarray:
    """Mirror half a window around the image."""
    return np.pad(image, [(window // 2,) * 2] * 2 + [(0, 0)] * (image.ndim - 2), "symmetric")


class Readings(NamedTuple):
    """The steps that the paper leaves open. `make readings` tries others."""

    ranges: Mapping[str, Any] = RANGES
    margin: Callable = with_margin
    starts: Callable = random_centres
    kmeans: Callable = kmeans
    merge: Callable = merge_regions


OURS = Readings()


def segment(
    image: np.ndarray,
    visible: np.ndarray | None,
    settings: FcrSettings,
    threads: int,
    readings: Readings = OURS,
) -> Segmentation:
    maps, merge_codes = cluster_spaces(image, visible, settings, threads, readings)
    classes = fuse(maps, visible, settings, readings)
    regions = merge(classes, merge_codes, settings, readings)
    stages = [
        Stage(_TITLES[space], from_one(each, visible)) for space, each in zip(settings.spaces, maps)
    ]
    return Segmentation(regions, [*stages, Stage("Fused", classes)])


def bytes_per_pixel(settings: FcrSettings, threads: int) -> float:
    """A generous estimate of the peak."""
    spaces, area = len(settings.spaces), settings.window**2
    per_window = 2 * spaces * settings.merge_bins**3 + 8 * min(settings.bins**3, area) + 100
    return 60 + 16 * spaces + 30 * min(threads, spaces) + per_window / settings.stride**2


def cluster_spaces(
    image: np.ndarray,
    visible: np.ndarray | None,
    settings: FcrSettings,
    threads: int = 1,
    readings: Readings = OURS,
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Section II: K1 classes in each colour space; and the coarser bins that merging uses."""
    rgb = rgb_planes(readings.margin(image, settings.window))
    corners = lattice(image.shape, visible, settings)
    inner = tuple(slice(settings.window // 2, settings.window // 2 + n) for n in image.shape[:2])

    def in_space(space: str) -> tuple[np.ndarray, np.ndarray]:
        planes = convert(rgb, space)
        codes, ends = joint_bins(
            [quantise(planes, readings.ranges[space], settings.bins)], settings.bins**3
        )
        draws = random_draws(settings.seed, SPACES.index(space), settings.k1)
        classes = cluster(codes, ends[-1], corners, draws, settings.window, "euclidean", readings)
        return classes, quantise(planes, readings.ranges[space], settings.merge_bins)[inner]

    results = in_threads(in_space, settings.spaces, threads)
    return [classes for classes, _ in results], [codes for _, codes in results]


def fuse(
    maps: list[np.ndarray],
    visible: np.ndarray | None,
    settings: FcrSettings,
    readings: Readings = OURS,
) -> np.ndarray:
    """Section III: K2 classes, from 1, of the local histograms of `maps`, which count from 0."""
    padded = [readings.margin(each, settings.window) for each in maps]
    codes, ends = joint_bins(padded, max(int(each.max()) for each in maps) + 1)
    corners = lattice(maps[0].shape, visible, settings)
    draws = random_draws(settings.seed, len(SPACES), settings.k2)
    classes = cluster(codes, ends[-1], corners, draws, settings.window, settings.distance, readings)
    return from_one(classes, visible)


def merge(
    classes: np.ndarray,
    merge_codes: list[np.ndarray],
    settings: FcrSettings,
    readings: Readings = OURS,
) -> np.ndarray:
    """Absorb the small regions of `classes`, then merge by Eq. 3 in passes."""
    merged = readings.merge(
        connected_regions(classes)[0],
        *joint_bins(merge_codes, settings.merge_bins**3),
        window=settings.window,
        stride=_stride(np.count_nonzero(classes), settings),
        min_size=settings.min_size,
        thresholds=[0.0, *[settings.kappa] * settings.passes] if settings.kappa else [0.0],
    )
    return connected_regions(merged)[0]


def merging_codes(image: np.ndarray, settings: FcrSettings) -> list[np.ndarray]:
    """What `merge` needs, for classes that came from elsewhere."""
    rgb = rgb_planes(image)
    return [quantise(convert(rgb, s), RANGES[s], settings.merge_bins) for s in settings.spaces]


def cluster(
    codes: np.ndarray,
    bin_count: int,
    corners: np.ndarray,
    draws: np.ndarray,
    window: int,
    distance: str,
    readings: Readings = OURS,
) -> np.ndarray:
    """K-means on the windows at `corners`; then every pixel goes to its nearest centre."""
    histograms = window_histograms(codes, bin_count, window, corners)
    centres = readings.kmeans(histograms, readings.starts(histograms, draws), distance)
    return assign_pixels(codes, window, centres, distance)


def lattice(
    shape: tuple[int, ...], visible: np.ndarray | None, settings: FcrSettings
) -> np.ndarray:
    """Where the sampled pixels' windows begin, as flat indices into the image with its margin."""
    height, width = shape[:2]
    stride = _stride(height * width if visible is None else np.count_nonzero(visible), settings)
    if visible is not None and not visible[::stride, ::stride].any():
        stride = 1
    pitch = width + settings.window - 1
    corners = np.arange(0, height, stride)[:, None] * pitch + np.arange(0, width, stride)
    return corners.reshape(-1) if visible is None else corners[visible[::stride, ::stride]]


def random_draws(seed: int, stage: int, count: int) -> np.ndarray:
    """Each stage has its own stream, so threads cannot change what it draws."""
    return np.random.default_rng([seed, stage]).random(count)


def from_one(classes: np.ndarray, visible: np.ndarray | None) -> np.ndarray:
    return classes + 1 if visible is None else (classes + 1) * visible


def _stride(pixels: int | np.integer, settings: FcrSettings) -> int:
    return min(settings.stride, max(1, math.isqrt(pixels // _FEWEST_WINDOWS)))
