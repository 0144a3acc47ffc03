import numpy as np
import pytest
from skimage import measure

from fcr_cli.kernels.regions import renumber
from fcr_cli.methods.hierarchy.resampling import doubled, halved, snap_borders
from tests import reference
from tests.helpers import drawing, patches


@pytest.mark.parametrize("shape", [(1, 1), (8, 6), (7, 9)])
@pytest.mark.parametrize("masked", [False, True])
def test_halving_takes_the_mean_of_what_is_visible(shape, masked):
    rng = np.random.default_rng(0)
    image, visible = (
        rng.integers(256, size=(*shape, 3), dtype=np.uint8),
        rng.random(shape) > masked / 2,
    )
    half, shown = halved(image, visible if masked else None)
    for y, x in np.ndindex(half.shape[:2]):
        block = np.s_[2 * y : 2 * y + 2, 2 * x : 2 * x + 2]
        assert not masked or shown[y, x] == visible[block].any()
        if visible[block].any():
            assert half[y, x] == pytest.approx(image[block][visible[block]].mean(0), abs=0.501)
    expected = half[..., 0].repeat(2, 0).repeat(2, 1)[: shape[0], : shape[1]]
    assert np.array_equal(doubled(half[..., 0], shape), expected)


def test_borders_move_onto_the_edges():
    image, truth = drawing(200, 150)
    labels = doubled(truth[::2, ::2] + 1, truth.shape)
    wrong = (labels != truth + 1).sum()
    snap_borders(labels, image, 2)
    assert (labels != truth + 1).sum() < wrong / 10


@pytest.mark.parametrize("seed", range(10))
def test_snapping_keeps_every_region_and_contact(seed):
    rng = np.random.default_rng(seed)
    before = measure.label(patches(rng, (33, 50), 200) % 9, connectivity=1).astype(np.int32)
    snap_borders(after := before.copy(), rng.integers(256, size=(33, 50, 3), dtype=np.uint8), 4)
    assert (after != before).any()
    assert np.array_equal(after == 0, before == 0)
    assert measure.label(after, connectivity=1).max() == len(np.unique(after)) - 1 == before.max()
    for label in range(1, before.max() + 1):
        assert set(reference.neighbours(before, label)) <= set(reference.neighbours(after, label))


@pytest.mark.parametrize("seed", range(5))
def test_renumbering(seed):
    rng = np.random.default_rng(seed)
    expected = measure.label(patches(rng, (21, 70), 9), connectivity=1).astype(np.int32)
    table = np.append(0, 1 + rng.permutation(expected.max())).astype(np.int32)
    origins = renumber(shuffled := table[expected], expected.max())
    assert np.array_equal(shuffled, expected) and np.array_equal(origins, table)
