"""A data set's figures from tallies, and how often chance is called significant."""

import numpy as np
import pytest

from fcr_cli.metrics.evaluation import Comparison, Evaluation
from fcr_cli.metrics.scoring import MAP, Protocol, Scored
from fcr_cli.metrics.summary import Spread, Summary
from fcr_cli.metrics.table import TABLE
from fcr_cli.views.scores.tables import verdicts

TRIALS = 1000
CHANCE = {  # differences whose true mean is 0
    "normal": lambda rng, count: rng.normal(size=count),
    "heavy-tailed": lambda rng, count: rng.standard_t(2, count),
    "exponential": lambda rng, count: rng.exponential(size=count) - 1,
    "of two log-normal scores": lambda rng, count: np.subtract(*rng.lognormal(size=(2, count))),
    "mostly tied": lambda rng, count: rng.choice([-1, 0, 0, 0, 1], count),
}


def summary(metric, **sums):
    """From each measure's parts and wholes, by image and perhaps by cut."""
    parts = next(iter(sums.values()))[0]
    tallies = np.zeros((len(parts), np.size(parts) // len(parts), len(TABLE), 2))
    for name, pair in sums.items():
        columns = np.stack(np.broadcast_arrays(*pair), -1)
        tallies[:, :, list(TABLE).index(name)] = columns.reshape(len(parts), -1, 2)
    return Summary(metric, metric, tallies.reshape(*tallies.shape[:2], -1))


def means(values):
    return summary("voi", voi=(50 + values, 1))


def share_called_significant(pair):
    rng = np.random.default_rng(0)
    return np.mean([Spread.of(*pair(rng)).is_significant for _ in range(TRIALS)])


@pytest.mark.parametrize("count", [10, 12, 30])
@pytest.mark.parametrize("kind", CHANCE)
def test_chance_is_seldom_significant(kind, count):
    def pair(rng):
        return means(CHANCE[kind](rng, count)), means(np.zeros(count))

    assert share_called_significant(pair) <= 0.05


def test_many_images_are_judged_neither_too_rashly_nor_too_shyly():
    def pair(rng):
        return means(rng.normal(size=100)), means(np.zeros(100))

    assert 0.02 <= share_called_significant(pair) <= 0.05


@pytest.mark.parametrize("count", [10, 30])
@pytest.mark.parametrize(("metric", "cuts"), [("covering", 1), ("f", 1), ("f", 5)])
def test_chance_is_seldom_significant_in_pooled_scores(metric, cuts, count):
    """Images differ greatly in weight, and the two results in how their scores are spread."""

    def pair(rng):
        wholes = 1000 * rng.lognormal(size=(count, 1))
        names = ["covering"] if metric == "covering" else ["recall", "precision"]
        return [
            summary(metric, **{n: (wholes * rng.beta(*form, (count, cuts)), wholes) for n in names})
            for form in ((4, 1), (4, 1) if cuts > 1 else (16, 4))
        ]

    assert share_called_significant(pair) <= 0.05


def test_a_real_difference_is_found():
    def pair(rng):
        return means(rng.normal(1, 1, 12)), means(np.zeros(12))

    assert share_called_significant(pair) > 0.6  # Student's test alone finds 0.88


def test_the_verdict_is_that_of_the_interval_in_either_order():
    rng, seen = np.random.default_rng(0), set()
    for scale in [1, 1e-6] * 20:
        pair = means(scale * (rng.exponential(size=12) - 0.3)), means(np.zeros(12))
        there, back = Spread.of(*pair), Spread.of(*pair[::-1])
        assert (there.diff_low, there.diff_high) == pytest.approx((-back.diff_high, -back.diff_low))
        assert there.diff_low < there.diff < there.diff_high
        evaluations = [
            Evaluation(
                name,
                {
                    str(i): Scored({"voi": tally}, MAP, None, 9, 1, 1, b"", 0)
                    for i, tally in enumerate(each.tallies)
                },
                Protocol({"voi": None}),
            )
            for name, each in zip("ab", pair)
        ]
        (line,) = verdicts(Comparison(evaluations, []))
        assert ("is significant" in line) == (there.diff_low > 1e-9)
        seen.add("is significant" in line)
    assert seen == {False, True}


def test_an_interval_stays_within_what_the_score_can_be():
    scores = summary("pri", pri=(np.append(np.ones(9), 0.5), 1))
    spread = Spread.of(scores, scores)
    assert 0 <= spread.low < 0.95 < spread.high == 1 and not spread.is_significant


@pytest.mark.parametrize(
    ("precisions", "r50"),
    [([0.2, 0.4, 0.6, 0.95], 0.7), ([0.6, 0.7, 0.8, 0.95], 0.9), ([0.1, 0.2, 0.3, 0.4], 0)],
)
def test_r50_is_the_recall_at_a_precision_of_a_half(precisions, r50):
    recalls = np.array([[0.9, 0.8, 0.6, 0.1]])
    curve = summary("f", recall=(recalls, 1), precision=(np.array([precisions]), 1))
    assert curve.recall_at_half == pytest.approx(r50)
