"""Thinning and one-to-one matching."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import morphology

from fcr_cli.kernels.matching import matched_pixels
from fcr_cli.kernels.thinning import thinned
from tests import reference


@pytest.mark.parametrize("seed", range(5))
def test_thinning_matches_scikit_image(seed):
    blobs = ndimage.uniform_filter(np.random.default_rng(seed).random((40, 50)), 1 + seed) > 0.5
    assert np.array_equal(thinned(blobs), morphology.thin(blobs))


@pytest.mark.parametrize("seed", range(20))
def test_matching_is_optimal(seed):
    rng = np.random.default_rng(seed)
    first, second = rng.random((2, 25, 30)) < rng.uniform(0.02, 0.3, (2, 1, 1))
    pairs = matched_pixels(first, second, reach := rng.uniform(0.5, 4))
    assert first.flat[pairs[:, 0]].all() and second.flat[pairs[:, 1]].all()
    assert len(set(pairs[:, 0])) == len(set(pairs[:, 1])) == len(pairs)
    length = np.hypot(*np.diff(np.divmod(pairs, 30))).sum()
    assert (len(pairs), length) == pytest.approx(reference.matching(first, second, reach), abs=0.01)


def test_nothing_matches_an_empty_boundary():
    assert len(matched_pixels(np.eye(5, dtype=bool), np.zeros((5, 5), bool), 2.0)) == 0
