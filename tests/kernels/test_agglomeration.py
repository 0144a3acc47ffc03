"""The tree's kernels: pieces, their measures, the rule and the order of merges."""

import numpy as np
import pytest
from scipy import ndimage

from fcr_cli.kernels import merge_rule
from fcr_cli.kernels.forests import after_merges, joining_merges
from fcr_cli.kernels.regions import region_borders
from fcr_cli.kernels.watershed import flat_pixels, watershed
from fcr_cli.methods import tree
from tests import reference
from tests.helpers import drawing, same_regions


@pytest.fixture(scope="module")
def run(photo):
    evidence = tree.gather_evidence(photo, None, tree.shipped_weights(), seed=0)
    pieces = tree.split(photo, None, evidence)
    return evidence, pieces, tree.merge(pieces, tree.shipped_weights(), log=10**5)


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


def test_pieces_hold_the_sums_of_their_pixels(run):
    evidence, pieces, _ = run
    region, row = pieces.labels == 40, pieces.of_regions[40]
    rim = np.abs(np.diff(np.pad(region, 1) * 1, axis=0)).sum() + np.diff(np.pad(region, 1)).sum()
    assert row[[merge_rule.AREA, merge_rule.RIM]].tolist() == [region.sum(), rim]
    lab = row[merge_rule.LIGHT : merge_rule.SQUARES]
    assert lab == pytest.approx(evidence.lab[:, region].sum(1), rel=1e-5)
    classes = [np.bincount(each[region], minlength=16) for each in evidence.classes]
    assert np.array_equal(row[merge_rule.CLASSES :], np.concatenate(classes))


@pytest.mark.parametrize("share", [0.3, 0.9, 0.99])
def test_merged_sums_equal_those_measured_afresh(run, share):
    evidence, pieces, history = run
    step, count = int(share * len(history.merges)), len(pieces.of_regions) - 1
    table = after_merges(count, history.merges[:step])
    labels = table[pieces.labels].astype(np.int32)
    borders = region_borders(labels, int(labels.max()))
    rows = merge_rule.measure(labels, labels.max(), borders, evidence)
    fresh = tree.merge(tree.Pieces(labels, borders.pairs, *rows), tree.shipped_weights(), 10**5)
    expected = {tuple(key): row for key, row in zip(fresh.scored, fresh.features)}
    areas, checked = np.bincount(labels.reshape(-1)), 0
    for (a, b, when), features in zip(history.scored, history.features):
        if when == step and areas[table[a]] != areas[table[b]]:
            assert features == pytest.approx(expected[*sorted(table[[a, b]]), 0], abs=0.01)
            checked += 1
    assert checked


def test_each_merge_has_the_odds_that_the_network_gives(run):
    _, pieces, history = run
    values, weights = history.features, tree.shipped_weights()
    for layer in (weights["rule_first"], weights["rule_second"]):
        values = (values @ layer[:-1] + layer[-1]).clip(0)
    odds = values @ weights["rule_last"][:-1] + weights["rule_last"][-1]
    latest = {frozenset(row[:2]): each for row, each in zip(history.scored.tolist(), odds)}
    assert history.odds == pytest.approx([latest[frozenset(m)] for m in history.merges], abs=1e-3)
    assert history.odds[0] == pytest.approx(odds[: len(pieces.pairs)].min(), abs=1e-3)


def test_scoring_work_grows_about_linearly(photo):
    def scored_per_piece(image):
        weights = tree.shipped_weights()
        pieces = tree.split(image, None, tree.gather_evidence(image, None, weights, seed=0))
        return len(tree.merge(pieces, weights, 10**6).scored) / len(pieces.of_regions)

    assert scored_per_piece(np.tile(photo, (6, 6, 1))) < 1.5 * scored_per_piece(photo)


def test_joining_merges(run):
    _, pieces, history = run
    count = len(pieces.of_regions) - 1
    tables = np.array([after_merges(count, history.merges[: i + 1]) for i in range(count - 1)])
    expected = (tables[:, pieces.pairs[:, 0]] == tables[:, pieces.pairs[:, 1]]).argmax(0)
    assert np.array_equal(joining_merges(count, history.merges, pieces.pairs), expected)
