"""The kernels that find small things."""

import numpy as np
import pytest
from scipy import ndimage

from fcr_cli.methods.details import survey, zones


@pytest.mark.parametrize("reach", [1, 2, 8])
def test_extremes_around_each_pixel(photo, reach):
    expected = ndimage.minimum_filter(photo, 2 * reach + 1, axes=(0, 1))
    assert np.array_equal(zones._around(np.minimum, photo, reach), expected)


def test_sampled_steps(photo):
    places = np.arange(96 * 120).reshape(96, 120)
    blocks = np.array([[places[30:34, 50:54].ravel(), places[38:42, 58:62].ravel()]])
    fine, coarse = np.zeros((2, 1))
    survey._measure_steps(photo.reshape(-1, 3), blocks, fine, coarse)
    block = photo[30:, 50:].astype(float)
    between = np.abs(block[:4, :4].mean((0, 1)) - block[8:12, 8:12].mean((0, 1))).max()
    assert [*fine, *coarse] == pytest.approx([np.abs(block[0, 0] - block[2, 2]).mean(), between])


def test_each_new_seed_floods_what_is_nearer_to_it_than_its_share_of_the_contrast(photo):
    low, high = (
        each(photo, 3, axes=(0, 1)) for each in (ndimage.minimum_filter, ndimage.maximum_filter)
    )
    labels, expected = np.zeros((2, 96, 120), np.int32)
    maps = (labels.reshape(-1), *(each.reshape(-1, 3) for each in (photo, low, high, photo.copy())))
    seeds = np.random.default_rng(0).integers(labels.size, size=60)
    zones._grow(maps, 120, seeds, np.empty(labels.size, np.int32), 0.5, 9, True, 0)
    for seed in seeds:
        if not expected.flat[seed]:
            gaps = np.abs(np.array([photo, low, high], int) - photo.reshape(-1, 3)[seed]).max(3)
            contrast = gaps[1:].max(0)
            near = gaps[0] <= np.maximum(0.5 * np.maximum(contrast, contrast.flat[seed]), 9)
            parts = ndimage.label(near & (expected == 0))[0]
            expected[parts == parts.flat[seed]] = expected.max() + 1
    assert np.array_equal(labels, expected)
