"""The tree's kernels: pieces, their measures, the rule and the order of merges."""

import numpy as np
import pytest
from scipy import ndimage

from fcr_cli.kernels.colour import convert, rgb_planes
from fcr_cli.methods.evidence import Embedding
from fcr_cli.methods.hierarchy.forests import after_merges, joining_merges, small_merges, spanning
from fcr_cli.methods.tree import method as tree
from fcr_cli.methods.tree.agglomeration import agglomerate
from fcr_cli.methods.tree.settings import TreeSettings
from fcr_cli.methods.tree.watershed import colour_changes, flat_pixels, on_ramps, watershed
from fcr_cli.models.table import SHIPPED
from tests import reference
from tests.helpers import drawing, same_regions

RULE = tree.read_rule(TreeSettings.weights_file)


@pytest.fixture(scope="module")
def run(photo):
    image = photo.copy()
    image[:25, :40] = 90, 140, 60  # something flat
    evidence = tree.gather_evidence(image, SHIPPED["tree"])
    # One on a stretched grid, as the deep tree's tokens are.
    evidence.embeddings[1] = Embedding(evidence.embeddings[1].vectors[::3, ::3])
    pieces = tree.split(image, None, evidence, 0.5)
    lab = convert(rgb_planes(image), "lab")
    maps = evidence.edges, lab, flat_pixels(image), evidence.embeddings
    return maps, pieces, agglomerate(pieces.sums, pieces.pairs, RULE, log=10**5)


@pytest.mark.parametrize("seed", range(5))
def test_watershed(seed):
    odds = np.random.default_rng(seed).integers(-180, 700, size=(6, 7)) / 12
    index = np.arange(42).reshape(6, 7)
    pairs = [*zip(index[:, :-1].flat, index[:, 1:].flat), *zip(index[:-1].flat, index[1:].flat)]
    heights = {pair: (round(12 * odds.take(pair).sum()), -pair[0], -pair[1]) for pair in pairs}
    shown = np.ones((6, 7), bool)
    pieces, _ = watershed(odds + 0.001, np.zeros((6, 7, 3), np.uint8), ~shown, shown, 4, 0)
    assert same_regions(pieces, reference.watershed(heights, np.ones(42), 4).reshape(6, 7))


def test_flat_pixels():
    image, truth = drawing(60, 40)
    expected = ndimage.minimum_filter(truth, 3) == ndimage.maximum_filter(truth, 3)
    assert np.array_equal(flat_pixels(image), expected)


@pytest.mark.parametrize("share", [0, 0.3, 0.9, 0.99])
def test_the_rules_inputs_are_those_of_the_regions_pixels(run, share):
    maps, pieces, history = run
    steps = np.unique(history.scored[:, 2])  # not every merge changes a border
    step = steps[int(share * len(steps))]
    labels = (table := after_merges(pieces.labels.max(), history.merges[:step]))[pieces.labels]
    chosen = np.flatnonzero(history.scored[:, 2] == step)[:40]
    for i in chosen:
        first, second = (labels == table[each] for each in history.scored[i, :2])
        expected = reference.pair_features(*sorted([first, second], key=np.sum), *maps)
        # The kernel's logarithm is linear between powers of two.
        exponents = np.floor(history.features[i])
        assert (1 + history.features[i] - exponents) * 2**exponents == pytest.approx(
            expected, rel=0.01
        )
    assert len(chosen)


def test_pixels_that_blend_their_neighbours_have_no_size():
    rng = np.random.default_rng(0)
    colours, flat = rng.integers(60, size=(300, 3), dtype=np.uint8), rng.random(300) < 0.03
    changes = [colour_changes(colours.T.astype(np.int16), step) for step in (1, 2)]
    blends = on_ramps(*changes, flat, 1)
    for i in range(1, 299):
        a, b, across = (
            np.abs(colours[p] - colours[q].astype(int)).sum() for p, q in combinations_of(i)
        )
        is_ramp = across >= 16 and across / 10 < min(a, b) and max(a, b) < across
        assert blends[i - 1] == bool(
            is_ramp or (flat[max(i - 4, 0) : i + 5].any() and min(a, b, across))
        )


def combinations_of(i):
    return (i - 1, i), (i, i + 1), (i - 1, i + 1)


def test_each_merge_has_the_odds_that_the_network_gives(run):
    _, pieces, history = run
    values, rule = history.features, RULE
    for layer in (rule.first, rule.second):
        values = (values @ layer[:-1] + layer[-1]).clip(0)
    odds = values @ rule.last[:-1] + rule.last[-1]
    latest = {frozenset(row[:2]): each for row, each in zip(history.scored.tolist(), odds)}
    assert history.odds == pytest.approx([latest[frozenset(m)] for m in history.merges], abs=1e-3)
    assert history.odds[0] == pytest.approx(odds[: len(pieces.pairs)].min(), abs=1e-3)


def test_scoring_work_grows_about_linearly(photo):
    def scored_per_piece(image):
        pieces = tree.split(image, None, tree.gather_evidence(image, SHIPPED["tree"]), 0.5)
        return len(agglomerate(pieces.sums, pieces.pairs, RULE, 10**6).scored) / pieces.labels.max()

    assert scored_per_piece(np.tile(photo, (6, 6, 1))) < 1.5 * scored_per_piece(photo)


def test_joining_merges(run):
    _, pieces, history = run
    count = pieces.labels.max()
    tables = np.array([after_merges(count, history.merges[: i + 1]) for i in range(count - 1)])
    expected = (tables[:, pieces.pairs[:, 0]] == tables[:, pieces.pairs[:, 1]]).argmax(0)
    assert np.array_equal(joining_merges(count, history.merges, pieces.pairs), expected)


def test_spanning_and_small_merges():
    rng = np.random.default_rng(0)
    pairs, areas = rng.integers(1, 30, (60, 2)), rng.integers(1, 9, 30)
    sets, useful, small = np.arange(30), [], []
    for first, second in pairs:
        useful.append(sets[first] != sets[second])
        small += [min(areas[sets == sets[each]].sum() for each in (first, second)) < 7] * bool(
            useful[-1]
        )
        sets[sets == sets[first]] = sets[second]
    assert spanning(29, pairs).tolist() == useful
    assert small_merges(areas, pairs[useful], 7).tolist() == small
