import hashlib
import io
import pickle
from itertools import pairwise

import numpy as np
import pytest
from PIL import Image

import fcr_cli
from fcr_cli.methods.tree.settings import DeepSettings, TreeSettings
from fcr_cli.metrics.cuts import ucm_regions
from fcr_cli.models.table import SHIPPED
from tests.helpers import HIERARCHIES, assert_valid, drawing, is_nested, resized, same_regions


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
@pytest.mark.parametrize("method", HIERARCHIES)
def test_a_drawing_gives_its_shapes(size, method):
    image, truth = drawing(*size)
    labels = fcr_cli.segment(image, method)
    assert labels.max() == 5
    assert fcr_cli.evaluate(labels, truth).covering > 0.99


@pytest.mark.parametrize("seed", range(10))
def test_soft_edges_leave_no_slivers(seed):
    rng = np.random.default_rng(seed)
    plan = np.array(Image.fromarray(drawing(1000, 800)[1]).rotate(rng.uniform(-2, 2)))
    colours = rng.integers(256, size=(5, 3), dtype=np.uint8)
    assert fcr_cli.segment(resized(colours[plan], *rng.integers(250, 900, 2)), "tree").max() == 5


def test_the_weights_are_small_and_belong_together():
    files = {each.weights_file: SHIPPED[each.method] for each in (TreeSettings, DeepSettings)}
    assert sum(each.stat().st_size for pair in files.items() for each in pair) < 10_000_000
    for rule, network in files.items():
        named = np.load(rule, allow_pickle=False)["network_digest"].tobytes()
        assert named == hashlib.sha256(network.read_bytes()).digest()


def test_min_size_keeps_the_cuts_nested_and_the_count_exact(tree):
    least = tree.pieces.size // 60
    cuts = [
        tree.cut(scale=0, min_size=least),
        *(tree.cut(regions=n, min_size=least) for n in (9, 4)),
    ]
    assert [cut.max() for cut in cuts[1:]] == [9, 4] and all(is_nested(*p) for p in pairwise(cuts))
    for cut in cuts:
        assert_valid(cut, tree.pieces.shape)
        assert np.bincount(cut.ravel())[1:].min() >= least
    with pytest.raises(fcr_cli.FcrError, match="smaller min_size"):
        tree.cut(regions=61, min_size=least)


def test_bad_arrays_never_reach_a_kernel(tree):
    pieces, merges, levels = tree.pieces, tree.merges, tree.levels
    for arrays in (
        (pieces[:20, :20].copy(), merges, levels),
        (pieces, merges + 10**6, levels),
        (pieces, merges[[0, 0]], levels[:2]),
        (pieces, merges, levels[::-1]),
        (pieces, merges, levels * np.nan),
        (-pieces, merges, levels),
        (pieces % 7 + 1, merges[:0], levels[:0]),
        (pieces[0], merges, levels),
    ):
        with pytest.raises(fcr_cli.FcrError):
            fcr_cli.Tree(*arrays)
    with pytest.raises(ValueError, match="read-only"):
        tree.pieces[0, 0] = 10**9
    with pytest.raises(fcr_cli.FcrError):
        tree.redrawn(pieces + 10**6)
    assert np.array_equal(fcr_cli.Tree(pieces, merges, levels).cut(), tree.cut())


def test_a_tree_shows_itself_and_can_be_pickled(tree):
    assert "\n" not in repr(tree) and f"{tree.cut().max()} regions" in repr(tree)
    assert np.array(Image.open(io.BytesIO(tree._repr_png_()))).std() > 30
    assert np.array_equal(
        pickle.loads(pickle.dumps(tree)).select([(40, 40)]), tree.select([(40, 40)])
    )


@pytest.mark.parametrize("seed", range(8))
def test_every_click_is_obeyed(tree, seed):
    rng, shape = np.random.default_rng(seed), tree.pieces.shape
    points = np.unique(
        rng.integers(0, shape, 2) + rng.integers(-2 - 9 * seed, 3 + 9 * seed, (12, 2)), axis=0
    )
    points = rng.permutation(np.unique(points.clip(0, np.subtract(shape, 1)), axis=0))
    mask = tree.select(points[::2], points[1::2], box=(10, 10, 60, 70) if seed % 2 else None)
    assert mask.dtype == bool and mask.shape == shape
    assert mask[tuple(points[::2].T)].all() and not mask[tuple(points[1::2].T)].any()


def test_a_selection_keeps_to_its_box_and_to_what_is_visible(photo):
    visible = np.indices(photo.shape[:2])[1] < 60
    tree = fcr_cli.segment_tree(photo, mask=visible)
    mask = tree.select(box=(30, 10, 90, 80))
    assert mask[30:91, 10:60].sum() == mask.sum() > 500
    with pytest.raises(fcr_cli.FcrError, match="left out"):
        tree.select([(5, 70)])
    assert fcr_cli.segment_tree(photo[:1, :1]).select([(0, 0)]).all()


def test_a_box_includes_its_last_row_and_column():
    image = np.full((96, 120, 3), 230, np.uint8)
    image[20:60, 30:90] = (200, 40, 40)
    mask = fcr_cli.segment_tree(image).select(box=(20, 30, 59, 89))
    assert mask[:, 60].nonzero()[0].tolist() == list(range(20, 60))
    assert mask[40].nonzero()[0].tolist() == list(range(30, 90))


def test_the_caller_may_reuse_its_array(photo):
    frame = photo.copy()
    tree = fcr_cli.segment_tree(frame)
    frame[:] = 0
    assert np.array_equal(tree.select([(70, 40)]), fcr_cli.segment_tree(photo).select([(70, 40)]))
