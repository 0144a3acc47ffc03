"""The sums that one result adds to a data set's scores, and the scores that follow from sums."""

import math
from collections.abc import Callable, Collection, Sequence
from functools import cache
from itertools import zip_longest
from pkgutil import resolve_name

import numpy as np

from fcr_cli.core.errors import FcrError
from fcr_cli.metrics.classes import PIXEL_SUMS, ClassScores
from fcr_cli.metrics.pairs import Human, Map, Pair
from fcr_cli.metrics.table import MATCH_TOLERANCE, TABLE, with_parts

_PLACES = {name: slice(2 * i, 2 * i + 2) for i, name in enumerate(TABLE)}  # in a tally


def sums(metric: str, tally: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The part and the whole. Tallies lie along the last axis, and those of images are added."""
    part, whole = np.moveaxis(tally[..., _PLACES[metric]], -1, 0)
    return part, whole


def score(metric: str, tally: np.ndarray) -> np.ndarray:
    if TABLE[metric].by_class:  # with no class or object on either side, the maps agree
        scores = getattr(
            ClassScores.of(tally.reshape(*tally.shape[:-1], -1, len(PIXEL_SUMS))), metric
        )
        count = np.count_nonzero(scores >= 0, axis=-1)
        return _ratio(np.nansum(scores, -1), count) + (count == 0)
    if metric == "f":
        return harmonic_mean(score("recall", tally), score("precision", tally))
    share = _ratio(*sums(metric, tally))
    if "f" in TABLE[metric].comes_with:  # with no boundary on either side, the maps agree
        return share + (sums("recall", tally)[1] + sums("precision", tally)[1] == 0)
    return share


def harmonic_mean(recall: np.ndarray, precision: np.ndarray) -> np.ndarray:
    return _ratio(2 * recall * precision, recall + precision)


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, 1)


class Scorer:
    """Scores any number of results for one image. Masked pixels of a human map are left out."""

    def __init__(
        self,
        truths: Sequence[np.ndarray],
        left_out: np.ndarray | bool = False,
        tolerance: float = MATCH_TOLERANCE,
        is_lines: bool = False,
        boundaries: Sequence[np.ndarray] = (),
    ) -> None:
        """`boundaries` were stored with the truths; `is_lines` says that the truths are such."""
        reach, self._humans = tolerance * math.hypot(*truths[0].shape), []
        for truth, drawn in zip_longest(truths, boundaries):
            mask, values = np.ma.getmaskarray(truth) | left_out, np.ma.getdata(truth)
            labels, drawn = (None, values) if is_lines else (values, drawn)
            if not mask.all():
                whole = Map(labels, drawn, is_stored=drawn is not None)
                self._humans.append(Human(whole, mask, reach))
        if not self._humans:
            raise FcrError("every pixel is left out, so there is nothing to score")

    @property
    def best_covered(self) -> float:
        """The covered area if each human region may pick from all results so far."""
        return sum(float(each.best_covered.sum()) for each in self._humans)

    @property
    def leaves_out(self) -> bool:
        return any(each.kept is not None for each in self._humans)

    def expect(self, drawn: np.ndarray) -> None:
        """Say that the cuts to come lie within this boundary map, so that they share work."""
        candidates = np.flatnonzero(drawn)
        for each in self._humans:
            each.matcher.expect(candidates)

    def tally(
        self, labels: np.ndarray | None, metrics: Collection[str], drawn: np.ndarray | None = None
    ) -> np.ndarray:
        """`drawn` is the result's own boundary map, if it has one."""
        whole, tally = Map(labels, drawn), np.zeros(2 * len(TABLE))
        pairs = [Pair(whole, human) for human in self._humans]
        for name in with_parts(metrics):
            if measure := TABLE[name].measure:
                tally[_PLACES[name]] = _function(measure)(pairs)
        return tally


@cache
def _function(name: str) -> Callable:
    return resolve_name(f"{__package__}.{name}")
