"""FCR written plainly with NumPy and scikit-learn's K-means: the kernels' yardstick."""

import numpy as np
from scipy import ndimage
from skimage import measure
from sklearn.cluster import KMeans

from fcr_cli.kernels.colour import RANGES, convert, quantise, rgb_planes
from fcr_cli.methods.fcr.settings import SPACES, FcrSettings

_DEFAULTS = FcrSettings()
_WINDOW = (_DEFAULTS.window, _DEFAULTS.window)


def segment(image: np.ndarray) -> np.ndarray:
    planes = {space: convert(rgb_planes(image), space) for space in SPACES}

    def codes(bins: int) -> list[np.ndarray]:
        return [quantise(planes[space], RANGES[space], bins) for space in SPACES]

    maps = [
        _kmeans(_local_histograms(each, _DEFAULTS.bins**3), _DEFAULTS.k1)
        for each in codes(_DEFAULTS.bins)
    ]
    # scikit-learn has one distance; on square roots it ranks as Bhattacharyya's does.
    shares = np.dstack([_local_histograms(each, _DEFAULTS.k1) for each in maps])
    regions = measure.label(_kmeans(np.sqrt(shares), _DEFAULTS.k2) + 1, connectivity=1)
    return _merged(regions, np.array(codes(_DEFAULTS.merge_bins)), _DEFAULTS.merge_bins**3)


def _local_histograms(codes: np.ndarray, bins: int) -> np.ndarray:
    return ndimage.uniform_filter(np.eye(bins, dtype=np.float32)[codes], (*_WINDOW, 1)).clip(0)


def _kmeans(features: np.ndarray, k: int) -> np.ndarray:
    model = KMeans(k, init="random", n_init=1, random_state=0)
    return model.fit_predict(features.reshape(-1, features.shape[2])).reshape(features.shape[:2])


def _merged(regions: np.ndarray, codes: np.ndarray, bins: int) -> np.ndarray:
    windows = np.sqrt([_local_histograms(each, bins) for each in codes])

    def roots(region: np.ndarray) -> np.ndarray:
        return np.sqrt([np.bincount(each[region], minlength=bins) / region.sum() for each in codes])

    for threshold in [0, *[_DEFAULTS.kappa] * _DEFAULTS.passes]:
        inside = ndimage.minimum_filter(regions, _WINDOW) == ndimage.maximum_filter(
            regions, _WINDOW
        )
        labels, sizes = np.unique(regions, return_counts=True)
        for label in labels[sizes.argsort()]:
            small = (region := regions == label).sum() < _DEFAULTS.min_size
            if not (small or threshold):
                continue
            own, distances = roots(region)[..., None].astype(np.float32), {}
            for other in np.unique(regions[ndimage.binary_dilation(region) & ~region]):
                held = inside & (regions == other)
                theirs = windows[:, held] if held.any() else roots(regions == other)[:, None]
                distances[np.sqrt((1 - theirs @ own).clip(0)).mean(0).min()] = other
            if distances and (small or min(distances) < threshold):
                regions[region] = distances[min(distances)]
    return regions
