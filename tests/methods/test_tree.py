from itertools import pairwise

import numpy as np
import pytest
from PIL import Image

import fcr_cli
from fcr_cli.methods.tree import WEIGHTS_FILE
from fcr_cli.metrics.cuts import ucm_regions
from tests.helpers import assert_valid, drawing, is_nested, resized, same_regions


@pytest.fixture(scope="module", params=[(120, 96), (700, 500)])
def tree(request, photo):
    return fcr_cli.segment_tree(resized(photo, *request.param))


def test_any_number_of_regions_in_nested_cuts(tree):
    counts = [tree.piece_count + 500, tree.piece_count + 1, tree.piece_count, 50, 7, 2, 1]
    cuts = [tree.cut(regions=count) for count in counts]
    assert [cut.max() for cut in cuts] == counts
    assert all(is_nested(*pair) for pair in pairwise(cuts))
    for cut in cuts:
        assert_valid(cut, tree.pieces.shape)


def test_scale_goes_from_the_pieces_to_one_region(tree):
    cuts = [tree.cut(scale=scale) for scale in np.linspace(0, 1, 6)]
    assert (cuts[0].max(), cuts[-1].max()) == (tree.piece_count, 1)
    assert all(is_nested(*pair) for pair in pairwise(cuts))


@pytest.mark.parametrize("scale", [0.1, 0.5, 0.8])
def test_the_ucm2_and_the_soft_map_hold_the_same_cuts(tree, scale):
    labels = tree.cut(scale=scale)
    assert same_regions(ucm_regions(tree.ucm2(), scale), labels)
    around = np.pad(labels, (0, 1), "edge")
    borders = (labels != around[1:, :-1]) | (labels != around[:-1, 1:])
    assert np.array_equal(tree.boundary_strength() > scale, borders)


def test_segment_cuts_the_same_tree(photo):
    expected = fcr_cli.segment_tree(photo).cut(regions=9)
    assert np.array_equal(fcr_cli.segment(photo, "tree", regions=9), expected)


def test_impossible_counts_are_refused(photo):
    assert fcr_cli.segment(photo[:3, :3], "tree", regions=9).max() == 9
    with pytest.raises(fcr_cli.FcrError, match="cannot hold 10"):
        fcr_cli.segment(photo[:3, :3], "tree", regions=10)
    with pytest.raises(fcr_cli.FcrError, match="2 separate parts"):
        fcr_cli.segment(photo[:3, :3], "tree", regions=1, mask=[[1, 0, 1]] * 3)


@pytest.mark.parametrize(
    "size", [(160, 120, 1), (320, 240, 1), (320, 240, 4), (800, 600, 1), (900, 700, 2)]
)
def test_a_drawing_gives_its_shapes(size):
    image, truth = drawing(*size)
    labels = fcr_cli.segment(image, "tree")
    assert labels.max() == 5
    assert fcr_cli.evaluate(labels, truth).covering > 0.99


@pytest.mark.parametrize("seed", range(10))
def test_soft_edges_leave_no_slivers(seed):
    rng = np.random.default_rng(seed)
    plan = np.array(Image.fromarray(drawing(1000, 800)[1]).rotate(rng.uniform(-2, 2)))
    colours = rng.integers(256, size=(5, 3), dtype=np.uint8)
    assert fcr_cli.segment(resized(colours[plan], *rng.integers(250, 900, 2)), "tree").max() == 5


def test_the_weights_are_small_and_only_numbers():
    assert WEIGHTS_FILE.stat().st_size < 200_000
    with np.load(WEIGHTS_FILE, allow_pickle=False) as weights:
        assert {weights[name].dtype.kind for name in weights} == {"f"}
