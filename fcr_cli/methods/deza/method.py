"""Deza, "Merging Feature Vector based Image Segmentation" (poster)."""

from itertools import islice

import numpy as np

from fcr_cli.kernels.regions import connected_regions
from fcr_cli.methods.deza.kmeans import rounds
from fcr_cli.methods.deza.settings import DezaSettings
from fcr_cli.methods.result import Segmentation, Stage

THRESHOLD_SIDE = 320  # the merge threshold is in pixels of an image this long


def segment(
    image: np.ndarray, visible: np.ndarray | None, settings: DezaSettings, threads: int
) -> Segmentation:
    grey = equalised(greyscale(image), visible)
    features = pixel_features(grey).reshape(5, -1)
    chosen = slice(None) if visible is None else visible.reshape(-1)
    features, side = features[:, chosen], max(grey.shape)
    pixels = features.shape[1]
    rng = np.random.default_rng(settings.seed)
    starts = rng.choice(pixels, min(settings.clusters, pixels), replace=False)
    # Every feature spans about 1, so the weights hold at any size.
    scales = np.sqrt(settings.weights) / [side, side, 255, 4 * 255, 4 * 255]
    threshold = settings.merge_threshold * side / THRESHOLD_SIDE

    def as_map(members: np.ndarray) -> np.ndarray:
        classes = np.zeros(grey.size, np.int32)
        classes[chosen] = members + 1
        return classes.reshape(grey.shape)

    stages = [Stage("Starting centres", grey / 255, points=features[:2, starts].T)]
    states = rounds(features, scales, starts, threshold)
    for members, centres in islice(states, settings.iterations):
        if len(stages) == 1:
            stages.append(Stage("First round", as_map(members), points=centres[:, :2]))
    classes = as_map(members)
    stages.append(Stage("Last round", classes, points=centres[:, :2]))
    return Segmentation(connected_regions(classes)[0], stages, clusters=len(centres))


def bytes_per_pixel(settings: DezaSettings, threads: int) -> float:
    return 100


def greyscale(image: np.ndarray) -> np.ndarray:
    """Rec. 601 luma."""
    red, green, blue = (image[..., channel].astype(np.int32) for channel in range(3))
    return (299 * red + 587 * green + 114 * blue + 500) // 1000


def equalised(grey: np.ndarray, visible: np.ndarray | None) -> np.ndarray:
    counted = grey.reshape(-1) if visible is None else grey[visible]
    shares = np.bincount(counted, minlength=256).cumsum() / counted.size
    return np.rint(255 * shares).astype(np.int32).take(grey)


def pixel_features(grey: np.ndarray) -> np.ndarray:
    """(5, H, W): x, y, intensity, and the horizontal and vertical Sobel responses."""
    around = np.pad(grey, 1, mode="edge")
    across, down = around[:, 2:] - around[:, :-2], around[2:] - around[:-2]
    y, x = np.indices(grey.shape, np.int32)
    sobel_x = across[:-2] + 2 * across[1:-1] + across[2:]
    sobel_y = down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]
    return np.stack([x, y, grey, sobel_x, sobel_y])
