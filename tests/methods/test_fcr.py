import numpy as np
import pytest

import fcr_cli
from fcr_cli.methods.fcr.settings import DISTANCES
from tests.helpers import assert_valid

CHANGES = {
    **{"k1": 32, "k2": 32, "kappa": 0.3, "window": 9, "bins": 4, "spaces": "lab,hsv"},
    **{"distance": "jensen", "min_size": 300, "merge_bins": 2, "stride": 1, "seed": 1},
}


@pytest.mark.parametrize("name", CHANGES)
def test_each_setting_has_an_effect(name, photo):
    assert_valid(labels := fcr_cli.segment(photo, **{name: CHANGES[name]}), photo.shape)
    assert not np.array_equal(labels, fcr_cli.segment(photo))


@pytest.mark.parametrize("distance", DISTANCES)
def test_small_regions_are_absorbed_even_without_merging(distance, photo):
    labels = fcr_cli.segment(photo, distance=distance, kappa=0)
    assert np.bincount(labels.reshape(-1))[1:].min() >= 50


def test_textures_of_one_mean_colour_are_told_apart():
    image = np.full((80, 120), 128, np.uint8)
    image[:, 60:] = np.indices((80, 60)).sum(0) % 2 * 255
    labels = fcr_cli.segment(image, k2=2)
    assert (labels[:, :56] == 1).all() and (labels[:, 64:] == 2).all()
