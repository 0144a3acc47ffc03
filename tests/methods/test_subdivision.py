"""Cuts with more regions than the tree has pieces."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import ndimage

import fcr_cli
from fcr_cli.methods.hierarchy import subdivision
from tests.helpers import assert_valid, is_nested, same_regions


def one_piece(rgb):
    tree = fcr_cli.Tree(np.ones(rgb.shape[:2], int), [], [])
    tree.rgb = rgb
    return tree


def test_a_flat_area_and_a_tree_without_a_picture_get_a_grid():
    rows, columns = np.indices((64, 64)) // 16
    for tree in (one_piece(np.full((64, 64, 3), 90, np.uint8)), fcr_cli.Tree(rows * 0 + 1, [], [])):
        assert np.array_equal(tree.cut(regions=16), 4 * rows + columns + 1)


def test_borders_follow_the_picture():
    rng = np.random.default_rng(0)
    centres = (np.indices((6, 6)).reshape(2, -1).T + rng.uniform(0.25, 0.75, (36, 2))) * 37
    truth = np.hypot(*(np.indices((222, 222))[..., None] - centres.T[:, None, None])).argmin(2)
    rgb = rng.integers(20, 235, (36, 3))[truth] + rng.integers(-4, 5, (222, 222, 3))
    labels = one_piece(rgb.astype(np.uint8)).cut(regions=80)
    purity = sum(np.bincount(truth[labels == each]).max() for each in range(1, 81)) / truth.size
    assert purity > 0.99


def test_a_photo_gets_no_grid(data):
    labels = fcr_cli.segment(
        fcr_cli.read_image(data / "faults/small/grid.jpg"), "tree", regions=3000
    )
    assert labels.max() == 3000
    for crossings in ((each[1:] != each[:-1]).mean(1) for each in (labels, labels.T)):
        assert crossings[63::64].mean() < 2 * crossings.mean()


def test_every_count_is_exact_and_nested_under_a_mask(photo):
    visible = np.random.default_rng(0).random((9, 11)) < 0.9
    tree = fcr_cli.segment_tree(photo[40:49, 50:61], mask=visible)
    counts = range(visible.sum(), tree.piece_count - 1, -1)
    cuts = [tree.cut(regions=count) for count in counts]
    assert [cut.max() for cut in cuts] == list(counts)
    assert all(is_nested(*pair) for pair in pairwise(cuts))
    for cut in cuts:
        assert_valid(cut, visible.shape, visible)


def test_hidden_colours_move_no_border(photo):
    visible = ndimage.binary_dilation(
        np.random.default_rng(0).random((96, 120)) < 0.02, iterations=4
    )
    cuts = [
        fcr_cli.segment(each, "tree", mask=visible, regions=900)
        for each in (photo, np.where(visible[..., None], photo, ~photo))
    ]
    assert np.array_equal(*cuts)


@pytest.mark.parametrize("seed", range(3))
def test_joins_match_repainting(seed):
    steps = 2 * np.arange(42).reshape(6, 7)[:-1, :-1, None] + [0, 1]
    steps = np.random.default_rng(seed).permutation(steps.ravel())[:45]
    painted, expected = np.arange(42), []
    for step in steps:
        first, second = (painted == painted[step // 2 + away] for away in (0, 7 if step % 2 else 1))
        expected.append(0 if (first == second).all() else min(first.sum(), second.sum()))
        painted[second] = painted[step // 2]
    roots, areas = subdivision._joined(steps, (6, 7))
    assert areas.tolist() == expected and same_regions(roots + 1, painted.reshape(6, 7) + 1)
