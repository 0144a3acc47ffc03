"""Thinning and one-to-one matching."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import morphology

from fcr_cli.metrics.edges.matching import Matcher
from fcr_cli.metrics.edges.thinning import thinned
from tests import reference


@pytest.mark.parametrize("seed", range(5))
def test_thinning_matches_scikit_image(seed):
    blobs = ndimage.uniform_filter(np.random.default_rng(seed).random((40, 50)), 1 + seed) > 0.5
    assert np.array_equal(thinned(blobs), np.flatnonzero(morphology.thin(blobs)))


@pytest.mark.parametrize("seed", range(20))
def test_matching_is_optimal(seed):
    rng = np.random.default_rng(seed)
    first, second = rng.random((2, 25, 30)) < rng.uniform(0.02, 0.3, (2, 1, 1))
    matcher = Matcher(np.flatnonzero(second), second.shape, reach := rng.uniform(0.5, 4))
    if seed % 2:
        matcher.expect(np.arange(first.size))
    for _ in range(5):  # each from the one before
        matched, pairs = matcher.match(np.flatnonzero(first)), matcher.pairs()
        assert first.flat[pairs[:, 0]].all() and second.flat[pairs[:, 1]].all()
        assert len(set(matched)) == len(set(pairs[:, 1])) == len(pairs)
        length = np.hypot(*np.diff(np.divmod(pairs, 30))).sum()
        assert (len(pairs), length) == pytest.approx(
            reference.matching(first, second, reach), abs=0.01
        )
        first = (first & (rng.random(first.shape) < rng.random())) | (rng.random(first.shape) < 0.1)


def test_nothing_matches_an_empty_boundary():
    assert len(Matcher(np.zeros(0, int), (5, 5), 2.0).match(np.arange(5))) == 0
