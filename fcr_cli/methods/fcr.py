"""FCR: Mignotte, "Segmentation by Fusion of Histogram-Based K-Means Clusters in Different
Color Spaces", IEEE Transactions on Image Processing, 2008. docs/paper.md gives our readings.

`visible` marks the pixels to segment throughout, or is None for all.
"""

import math
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from fcr_cli.kernels.assign import assign_pixels
from fcr_cli.kernels.colour import RANGES, convert, quantise, rgb_planes
from fcr_cli.kernels.histograms import window_histograms
from fcr_cli.kernels.kmeans import MAX_ROUNDS, kmeans, random_centres
from fcr_cli.kernels.merging import merge_regions
from fcr_cli.kernels.regions import connected_regions, joint_bins
from fcr_cli.methods.result import Segmentation, Stage
from fcr_cli.settings import SPACES, FcrSettings

SPACE_TITLES = dict(zip(SPACES, ("RGB", "HSV", "YIQ", "XYZ", "Lab", "Luv")))
_FEWEST_WINDOWS = 1024  # a small image gets a denser lattice


def segment(
    image: np.ndarray, visible: np.ndarray | None, settings: FcrSettings, threads: int
) -> Segmentation:
    maps, merge_codes = cluster_spaces(image, visible, settings, threads)
    classes = fuse(maps, visible, settings)
    regions = merge(classes, merge_codes, settings)
    stages = [
        Stage(SPACE_TITLES[space], from_one(each, visible))
        for space, each in zip(settings.spaces, maps)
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
    rounds: int = MAX_ROUNDS,
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Section II: K1 classes in each colour space; and the coarser bins that merging uses."""
    rgb = rgb_planes(with_margin(image, settings.window))
    corners = lattice(image.shape, visible, settings)
    inner = tuple(slice(settings.window // 2, settings.window // 2 + n) for n in image.shape[:2])

    def in_space(space: str) -> tuple[np.ndarray, np.ndarray]:
        planes = convert(rgb, space)
        codes, ends = joint_bins([quantise(planes, RANGES[space], settings.bins)], settings.bins**3)
        draws = random_draws(settings.seed, SPACES.index(space), settings.k1)
        classes = cluster(codes, ends[-1], corners, draws, settings.window, "euclidean", rounds)
        return classes, quantise(planes, RANGES[space], settings.merge_bins)[inner]

    results = _map(in_space, settings.spaces, threads)
    return [classes for classes, _ in results], [codes for _, codes in results]


def fuse(maps: list[np.ndarray], visible: np.ndarray | None, settings: FcrSettings) -> np.ndarray:
    """Section III: K2 classes, from 1, of the local histograms of `maps`, which count from 0."""
    padded = list(map(partial(with_margin, window=settings.window), maps))
    codes, ends = joint_bins(padded, max(int(each.max()) for each in maps) + 1)
    corners = lattice(maps[0].shape, visible, settings)
    draws = random_draws(settings.seed, len(SPACES), settings.k2)
    classes = cluster(codes, ends[-1], corners, draws, settings.window, settings.distance)
    return from_one(classes, visible)


def merge(classes: np.ndarray, merge_codes: list[np.ndarray], settings: FcrSettings) -> np.ndarray:
    """Absorb the small regions of `classes`, then merge by Eq. 3 in passes."""
    merged = merge_regions(
        connected_regions(classes)[0],
        *joint_bins(merge_codes, settings.merge_bins**3),
        window=settings.window,
        stride=_stride(np.count_nonzero(classes), settings),
        min_size=settings.min_size,
        thresholds=[0.0, *[settings.kappa] * (settings.passes if settings.kappa else 0)],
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
    rounds: int = MAX_ROUNDS,
) -> np.ndarray:
    """K-means on the windows at `corners`; then every pixel goes to its nearest centre."""
    histograms = window_histograms(codes, bin_count, window, corners)
    centres = kmeans(histograms, random_centres(histograms, draws), distance, rounds)
    return assign_pixels(codes, window, centres, distance)


def with_margin(image: np.ndarray, window: int) -> np.ndarray:
    """Mirror half a window around the image."""
    for axis in (1, 0):
        extent = image.shape[axis]
        folded = np.arange(-(window // 2), extent + window // 2) % (2 * extent)
        image = image.take(np.minimum(folded, 2 * extent - 1 - folded), axis)
    return image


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


def _map(function: Callable, items: Iterable, threads: int) -> list:
    if threads == 1:
        return list(map(function, items))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, items))
