"""Choose the rule's mix of styles and its default cut, by cross-validation on train images."""

from collections.abc import Collection, Sequence
from itertools import product
from typing import Any

import numpy as np

from fcr_cli.methods.tree import method
from fcr_cli.methods.tree.rule import Rule
from fcr_cli.metrics.tally import Scorer, score
from training.cases import Case
from training.examples import OBJECTS, PARTS
from training.rule import Pairs, fit, mixed

MIXES = (0.1, 0.25, 0.4)
CUTS = (0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.65)
HEADER = ["objects", "cut", "PRI", "VoI", "Covering", "COCO covering"]
_SCORES = ("pri", "voi", "covering")
_MERIT = (0, 0, 2, -0.25, 1, 0.7)  # the weight of each column


def cross_validated(
    cases: Sequence[Case],
    pairs: Pairs,
    pool: Any,
    seed: int,
    unused: Collection[int] = (),
    mixes: Sequence[float] = MIXES,
) -> list[list[float]]:
    """Rows of `HEADER`. Each half of the photos is scored by a rule that is fitted to the other."""
    rules = pool.starmap(
        fit, [(pairs.only(_half(pairs.photos) != h), seed, unused) for h in (0, 1)]
    )
    scored = [each for each in cases if each.is_new and each.is_plain]
    found = pool.starmap(_tallies, [(each, rules[_half(each.number)], mixes) for each in scored])
    parts, objects = (
        np.sum([own for case, own in zip(scored, found) if case.style == style], axis=0)
        for style in (PARTS, OBJECTS)
    )
    return [
        [*point, *(float(score(name, ours)) for name in _SCORES), float(score("covering", cocos))]
        for point, ours, cocos in zip(product(mixes, CUTS), parts, objects)
    ]


def _half(numbers: Any) -> Any:
    """Pairs of photos take turns, since single ones take turns in being held out."""
    return numbers // 2 % 2


def _tallies(case: Case, rule: Rule, mixes: Sequence[float]) -> list[np.ndarray]:
    humans, _, pieces = case.read()
    scorer, tallies = Scorer([np.ma.masked_equal(each, 0) for each in humans]), []
    for mix in mixes:
        tree = method.grown(pieces, mixed(rule, mix))
        tallies += [scorer.tally(tree.cut(scale=cut), _SCORES) for cut in CUTS]
    return tallies


def best(rows: list[list[float]]) -> list[float]:
    """A cut is judged together with its neighbours, since a few images sway any single one."""
    merits = np.dot(rows, _MERIT).reshape(-1, len(CUTS))
    smoothed = (merits[:, :-2] + merits[:, 1:-1] + merits[:, 2:]) / 3
    return rows[np.pad(smoothed, ((0, 0), (1, 1))).argmax()]
