"""The kernels of learned classes, against SciPy, scikit-image and plain loops."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import ndimage
from skimage import measure, segmentation

from fcr_cli.classes import objects
from fcr_cli.classes.local_features import SIGMAS, blurred, feature_count, local_features
from tests.helpers import same_regions


def smoothed(plane, sigma):
    return ndimage.gaussian_filter(plane.astype(float), sigma, mode="reflect", truncate=3)


@pytest.mark.parametrize("shape", [(1, 1), (2, 37), (31, 5), (40, 50)])
@pytest.mark.parametrize("sigma", [0.5, 1.6, 20])
def test_the_blur_is_scipys(shape, sigma):
    plane = np.random.default_rng(0).normal(size=shape)
    assert np.allclose(blurred(plane, sigma), smoothed(plane, sigma), atol=1e-5)


def slow_shapes(plane, sigma):
    mean = smoothed(plane, sigma)
    around, shapes = np.pad(mean, 1, "edge"), np.zeros((4, *plane.shape))
    for y, x in np.ndindex(plane.shape):
        near = around[y : y + 3, x : x + 3]
        slope = np.hypot(near[1, 2] - near[1, 0], near[2, 1] - near[0, 1]) / 2
        twist = (near[0, 0] - near[0, 2] - near[2, 0] + near[2, 2]) / 4
        hessian = [[near[1] @ [1, -2, 1], twist], [twist, near[:, 1] @ [1, -2, 1]]]
        shapes[:3, y, x] = slope * sigma, *np.linalg.eigvalsh(hessian)[::-1] * sigma**2
    shapes[3] = np.sqrt((smoothed(plane**2, sigma) - mean**2).clip(0))
    return shapes


@pytest.mark.parametrize(("count", "with_shapes"), [(1, 6), (3, 1), (4, 2)])
def test_local_features_are_shares_of_the_contrast_around_them(count, with_shapes):
    planes = np.random.default_rng(count).normal(size=(count, 13, 17)).astype(np.float32)
    spreads = [slow_shapes(each, SIGMAS[-1])[3] for each in planes[:with_shapes]]
    contrasts = [np.sqrt(smoothed(each**2, 16) + 0.01) for each in spreads]
    wanted = list(planes)
    for finer, sigma in pairwise([0, *SIGMAS]):
        for number, plane in enumerate(planes):
            step = smoothed(plane, finer) - smoothed(plane, sigma)
            wanted.append(step / contrasts[number if number < with_shapes else 0])
        for plane, contrast in zip(planes, contrasts):
            wanted += list(slow_shapes(plane, sigma) / contrast)
    assert len(wanted) == feature_count(count, with_shapes)
    assert np.allclose(
        local_features(planes, with_shapes), [*wanted, *np.log(contrasts)], atol=1e-4
    )


def slow_peaks(heights, groups, valley):
    """The pixels from which no higher one can be reached without going down by `valley`."""
    peaks = np.zeros(heights.shape, bool)
    for place in zip(*np.nonzero(groups)):
        is_open = (groups == groups[place]) & (heights > heights[place] - valley)
        parts = measure.label(is_open, connectivity=1)
        peaks[place] = heights[parts == parts[place]].max() == heights[place]
    return peaks


@pytest.mark.parametrize("valley", [1e-6, 0.05, 0.3, np.inf])
@pytest.mark.parametrize("seed", range(4))
def test_each_hill_has_one_peak_that_stands_out_by_the_valley(seed, valley):
    rng = np.random.default_rng(seed)
    heights = smoothed(rng.normal(size=(19, 23)), 1).astype(np.float32)
    groups = np.digitize(smoothed(rng.normal(size=heights.shape), 3), [-0.08, 0.03])
    hills, count = objects._hills(heights, groups, valley)
    assert sorted(hills[slow_peaks(heights, groups, valley)]) == list(range(1, count + 1))
    assert np.array_equal(hills > 0, groups > 0)
    assert len(np.unique([hills.ravel(), groups.ravel()], axis=1).T) == len(np.unique(hills))


def test_with_no_valley_the_hills_are_a_watershed():
    heights = smoothed(np.random.default_rng(0).normal(size=(30, 40)), 2).astype(np.float32)
    hills, _ = objects._hills(heights, np.ones(heights.shape, int), 0)
    assert same_regions(hills, segmentation.watershed(-heights, connectivity=1))
