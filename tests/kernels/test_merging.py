import numpy as np
import pytest
from skimage import measure

from fcr_cli.kernels.regions import connected_regions, joint_bins, region_borders
from fcr_cli.methods.fcr.merging import merge_regions
from tests import reference
from tests.helpers import patches, same_regions


@pytest.mark.parametrize("seed", range(12))
def test_merging_follows_equation_3(seed):
    rng = np.random.default_rng(seed)
    regions = measure.label(patches(rng, (41, 50), 30), connectivity=1)  # one cell is left out
    things = patches(rng, regions.shape, 4)
    codes = [(things + rng.binomial(5, 0.3, things.shape)) % 8 for _ in range(3)]
    rules = {"window": 5, "stride": 1 + seed % 3, "min_size": 30, "thresholds": [0, 0.14, 0.14]}
    merged = merge_regions(regions, *joint_bins(codes, 8), **rules)
    assert same_regions(merged, reference.merge(regions, codes, 8, **rules))
    assert 3 < len(np.unique(merged)) < regions.max() - 3


@pytest.mark.parametrize("shape", [(1, 1), (1, 30), (30, 1), (25, 31)])
def test_connected_regions_and_their_borders(shape):
    classes = np.random.default_rng(0).integers(3, size=shape)
    regions, count = connected_regions(classes)
    assert np.array_equal(regions, measure.label(classes, connectivity=1))
    pairs, steps = region_borders(regions, count)
    touching = [
        (a, b) for a in range(1, count + 1) for b in reference.neighbours(regions, a) if a < b
    ]
    assert sorted(map(tuple, pairs)) == touching
    assert np.array_equal(np.sort(regions.reshape(-1)[steps[:, :2]]), pairs[steps[:, 2]])
