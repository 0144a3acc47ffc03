"""Other libraries' segmenters, each as a function from an RGB image to labels."""

from typing import Any

import cv2
import numpy as np
from scipy import ndimage, sparse
from skimage import color, filters, measure, morphology, segmentation

cv2.setNumThreads(1)


def felzenszwalb(image: np.ndarray, **settings: Any) -> np.ndarray:
    return segmentation.felzenszwalb(image, **settings)


def slic(image: np.ndarray, **settings: Any) -> np.ndarray:
    return segmentation.slic(image, sigma=1, **settings)


def slic_superpixels(image: np.ndarray, regions: int, compactness: float) -> np.ndarray:
    return segmentation.slic(image, regions, compactness)


def seeds(image: np.ndarray, regions: int, prior: int) -> np.ndarray:
    height, width = image.shape[:2]
    finder = cv2.ximgproc.createSuperpixelSEEDS(width, height, 3, regions, 4, prior)
    finder.iterate(cv2.cvtColor(image, cv2.COLOR_RGB2Lab), 4)
    return finder.getLabels()


def quickshift(image: np.ndarray, **settings: Any) -> np.ndarray:
    return segmentation.quickshift(image, **settings)


def watershed(image: np.ndarray, sigma: float, depth: float) -> np.ndarray:
    """Of the colour gradient, from its minima that are at least `depth` deep."""
    lab = filters.gaussian(color.rgb2lab(image), sigma, channel_axis=2)
    slope = np.sqrt(sum(filters.sobel(lab[..., channel]) ** 2 for channel in range(3)))
    return segmentation.watershed(slope, measure.label(morphology.h_minima(slope, depth)))


def opencv_graph(image: np.ndarray, sigma: float, k: float, min_size: int) -> np.ndarray:
    return cv2.ximgproc.segmentation.createGraphSegmentation(sigma, k, min_size).processImage(image)


def mean_shift(
    image: np.ndarray, space: float, colour: float, tolerance: float, min_size: int
) -> np.ndarray:
    """OpenCV only filters, so like neighbours are grouped here and small groups are absorbed."""
    lab = cv2.cvtColor(image, cv2.COLOR_RGB2Lab)
    modes = cv2.pyrMeanShiftFiltering(lab, space, colour, maxLevel=0).reshape(-1, 3).astype(float)
    first, second = _neighbours(np.arange(len(modes)).reshape(image.shape[:2]))
    alike = np.linalg.norm(modes[first] - modes[second], axis=1) <= tolerance
    links = sparse.coo_array((alike[alike], (first[alike], second[alike])), (len(modes),) * 2)
    groups = sparse.csgraph.connected_components(links)[1].reshape(image.shape[:2])
    small = np.bincount(groups.reshape(-1))[groups] < min_size
    return groups[tuple(ndimage.distance_transform_edt(small, None, False, True))]


def normalised_cuts(image: np.ndarray, segments: int, sigma: float) -> np.ndarray:
    """Yu and Shi's multiclass cuts, on superpixels linked by their difference in colour."""
    from sklearn.cluster import spectral_clustering

    cells = segmentation.slic(image, 600, start_label=0)
    lab, numbers = color.rgb2lab(image), np.arange(cells.max() + 1)
    colours = np.column_stack([ndimage.mean(lab[..., c], cells, numbers) for c in range(3)])
    first, second = _neighbours(cells)
    gaps = np.square(colours[first] - colours[second]).sum(1)
    affinity = np.zeros((len(numbers),) * 2)
    affinity[first, second] = affinity[second, first] = np.exp(-gaps / sigma**2) + 1e-4
    options = {"n_clusters": segments, "assign_labels": "discretize", "random_state": 0}
    return spectral_clustering(affinity, **options)[cells]


def _neighbours(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.append(values[:, :-1], values[:-1]), np.append(values[:, 1:], values[1:])
