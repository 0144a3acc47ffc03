"""Cross-validation on the marks: which mix is best, and how objects are best told apart."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product

import numpy as np

from fcr_cli.classes.experts import (
    Experts,
    Mix,
    mixed,
    probabilities,
    region_votes,
    voted,
)
from fcr_cli.classes.fitting import Basis, Rows, fitted_experts
from fcr_cli.classes.lessons import Lesson, most_varied, spots_in
from fcr_cli.classes.local_features import local_features
from fcr_cli.classes.model import core_chances
from fcr_cli.classes.objects import Sizes, Splitting, regions_of
from fcr_cli.metrics.classes import ClassScores, Segments, class_tallies

_PERCEPTRON_SHARES, _PIXEL_SHARES = (1, 0.7, 0.3, 0), (1, 0.4, 0.1)
# Another mix must have fewer errors than this share of the usual one's. Scribbles show no borders
# and score few places, so they need a wider lead.
_USUAL, _LEAD = Mix(0, 0.4), {True: 0.99, False: 0.85}  # by whether marks meet
_EASY = 0.97  # local features that score this on scribbles also draw the sharpest borders
_SPLITTINGS = [(0.5, 0.1), (0.5, 0.2), (0.5, 0.05), (1, 0.15), (1, 0.3), (0, 0.1), (0, math.inf)]
_SPLITTING_LEAD = 0.01  # in F1, over the first
_MOST_FOLDS, _STRIPES, _FEWEST_IMAGES = 5, 4, 3
_MOST_SCORED = 2_000_000  # pixels in the windows that are predicted


class Trial:
    """The marks at one work size. `learned` are the classes that they hold."""

    def __init__(self, lessons: list[Lesson], learned: np.ndarray, marks_meet: bool) -> None:
        self.lessons, self.learned, self._marks_meet = lessons, learned, marks_meet
        tokens, local = ([getattr(e, name) for e in lessons] for name in ("tokens", "local"))
        self._basis = Basis.of(np.concatenate(tokens), np.concatenate(local))
        taught = [each.points.classes[each.points.taught] for each in lessons]
        self._rows = Rows(
            np.concatenate(list(map(self._basis.inputs, tokens, local))),
            learned.searchsorted(np.concatenate(taught)),
            np.repeat([each.image for each in lessons], list(map(len, taught))),
        )
        self._core_rows = self._rows._replace(
            targets=np.concatenate([each.is_core for each in lessons]).astype(int)
        )
        holders = np.unique([self._rows.targets, self._rows.images], axis=1)[0]
        are_spread = np.mean(np.bincount(holders) > 1) > 0.5
        self.by_image = bool(len(set(self._rows.images)) >= _FEWEST_IMAGES and are_spread)
        areas = np.array(
            [np.bincount(e.points.classes, minlength=learned[-1] + 1) for e in lessons]
        )
        most = max(_MOST_SCORED // lessons[0].seen.planes[0].size, 1)
        self._scored = [lessons[each] for each in most_varied(areas, most)]

    def experts(self, of_cores: bool = False, without: int | None = None) -> Experts:
        """From all the marks, or from all but one fold's."""
        rows, count = (self._core_rows, 2) if of_cores else (self._rows, len(self.learned))
        is_for_choosing = without is not None and not of_cores
        with_perceptron = is_for_choosing or self.mix.perceptron > 0
        rows = rows.only(self._row_folds != without)
        return fitted_experts(rows, self._basis, count, self._marks_meet, with_perceptron)

    @cached_property
    def _row_folds(self) -> np.ndarray:
        folds = (self._folds(e)[e.points.taught_pixels] for e in self.lessons)
        return np.concatenate(list(folds))

    def _folds(self, lesson: Lesson) -> np.ndarray:
        """Each pixel's fold: its image's, or else a stripe that has a like share of the marks."""
        shape, points = lesson.window.shape, lesson.points
        if self.by_image:
            return np.full(shape[0] * shape[1], lesson.image % _MOST_FOLDS)
        along = np.indices(shape)[int(np.argmax(shape))].reshape(-1)
        parts = np.arange(1, _STRIPES) / _STRIPES
        folds = np.quantile(along[points.pixels], parts).searchsorted(along)
        for each in [] if self._marks_meet else np.unique(points.classes):
            own = points.pixels[points.classes == each]  # it may be one scribble, in one stripe
            folds[own[np.argsort(along[own])]] = np.arange(len(own)) * _STRIPES // len(own)
        return folds

    def _held_out(self, of_cores: bool = False) -> Iterator[tuple[Lesson, np.ndarray, list]]:
        """Each scored window, its local features, and the experts for each part of its pixels."""
        fitted: dict[int, Experts] = {}
        for lesson in self._scored:
            folds, parts = self._folds(lesson), []
            for fold in np.flatnonzero(np.bincount(folds)).tolist():
                if fold not in fitted:
                    fitted[fold] = self.experts(of_cores, fold)
                parts.append((folds == fold, fitted[fold]))
            yield lesson, local_features(lesson.seen.planes), parts

    @cached_property
    def _odds(self) -> list[np.ndarray]:
        """In each scored window, the held-out log odds of the perceptron and of each zoom."""
        found = []
        for lesson, features, parts in self._held_out():
            odds = np.empty((1 + len(self._zooms), len(self.learned), features[0].size), np.float16)
            for is_own, experts in parts:
                np.copyto(odds[0], experts.perceptron(features), where=is_own)
                for whole, zoom in zip(odds[1:], self._zooms):
                    np.copyto(whole, experts.linear(lesson.seen, features, zoom), where=is_own)
            found.append(odds)
        return found

    @property
    def _zooms(self) -> list[float]:
        return list(self.lessons[0].seen.tokens) or [1]

    def _odds_at(self, zoom: float) -> Iterator[tuple[Lesson, list[np.ndarray]]]:
        for lesson, odds in zip(self._scored, self._odds):
            yield lesson, list(odds[[1 + self._zooms.index(zoom), 0]].astype(np.float32))

    @cached_property
    def mix(self) -> Mix:
        answers: dict[Mix, list[np.ndarray]] = {}
        for zoom, share in product(self._zooms, _PERCEPTRON_SHARES):
            for lesson, odds in self._odds_at(zoom) if share < 1 or zoom == 1 else ():
                assert lesson.seen.pieces is not None
                chances, pixels = probabilities(odds, share), lesson.points.pixels
                votes, pieces = region_votes(chances, lesson.seen), lesson.seen.pieces.take(pixels)
                for own in _PIXEL_SHARES:
                    found = voted(chances[:, pixels], votes, pieces, own).argmax(0)
                    answers.setdefault(Mix(share, own, zoom), []).append(self.learned[found])
        scores = {mix: np.nanmean(self._overlaps(own)) for mix, own in answers.items()}
        if not self._marks_meet and scores[local := _USUAL._replace(perceptron=1)] >= _EASY:
            return local
        usual, lead = _USUAL._replace(zoom=max(self._zooms)), _LEAD[self._marks_meet]
        return min(scores, key=lambda mix: (1 - scores[mix]) * (lead if mix == usual else 1))

    @cached_property
    def guesses(self) -> list[np.ndarray]:
        """The held-out classes in each scored window."""
        chances = (mixed(odds, e.seen, self.mix) for e, odds in self._odds_at(self.mix.zoom))
        guesses = [self.learned[each.argmax(0)] for each in chances]
        del self._odds  # they are large, and the next trial needs the room
        return guesses

    def _overlaps(self, answers: Sequence[np.ndarray]) -> np.ndarray:
        """Each learned class's IoU, over those scored points that have an answer but 0."""
        given = np.concatenate(answers)
        truth = np.concatenate([each.points.classes for each in self._scored])
        weights = np.concatenate([each.points.weights for each in self._scored]) * (given > 0)
        count = int(self.learned[-1]) + 1
        shared, marked, found = (
            np.bincount(classes, own, count)[self.learned]
            for classes, own in (
                (truth, weights * (given == truth)),
                (truth, weights),
                (given, weights),
            )
        )
        return np.where(marked > 0, shared / (marked + found - shared).clip(1e-9), np.nan)

    def _answers(self, source: "Trial") -> list[np.ndarray]:
        """What `source` takes our scored points for; 0 where it has no window."""
        answers = [np.zeros_like(each.points.classes) for each in self._scored]
        for (lesson, own), (other, guess) in product(
            zip(self._scored, answers), zip(source._scored, source.guesses)
        ):
            if lesson.image == other.image:
                rows, columns = spots_in(other.window, lesson.points.spots)
                inside = (rows >= 0) & (rows < len(guess)) & (columns >= 0)
                inside &= (columns < guess.shape[1]) & ((own == 0) | (lesson is other))
                own[inside] = guess[rows[inside], columns[inside]]
        return answers

    def overlaps(self) -> np.ndarray:
        """Each learned class's held-out IoU."""
        return self._overlaps(self._answers(self))

    def gain_on(self, other: "Trial") -> float:
        """In mean IoU, on the points that both have predicted."""
        theirs = self._answers(other)
        ours = [own * (each > 0) for own, each in zip(self._answers(self), theirs)]
        gains = self._overlaps(ours) - self._overlaps(theirs)
        return 0 if np.isnan(gains).all() else float(np.nanmean(gains))

    def splitting(self, is_object: np.ndarray, sizes: Sizes) -> tuple[Splitting, ClassScores]:
        """The way that finds the marked objects best, and its held-out scores by class from 0."""
        joins = (False, True) if is_object.sum() > 1 else (False,)
        ways = [Splitting(*each, join) for join in joins for each in _SPLITTINGS]
        tallies = np.zeros((len(ways), len(is_object), len(ClassScores._fields)))
        for (lesson, features, parts), guess in zip(self._held_out(of_cores=True), self.guesses):
            cores = np.zeros(guess.shape, np.float32)
            for is_own, experts in parts:
                own = core_chances(experts, lesson.seen, features, self.mix)
                np.copyto(cores, own, where=is_own.reshape(guess.shape))
            truth = _segments(lesson, is_object)
            for way, tally in zip(ways, tallies):
                labels, owners = regions_of(guess, cores, is_object, sizes, way)
                result = Segments(labels, owners, is_object[owners])
                tally += class_tallies(result, truth, len(is_object))
        merits = [np.nanmean([*ClassScores.of(each).f1[is_object], 0]) for each in tallies]
        merits[0] += _SPLITTING_LEAD
        best = int(np.argmax(merits))
        return ways[best], ClassScores.of(tallies[best])


def _segments(lesson: Lesson, is_object: np.ndarray) -> Segments:
    classes, objects = lesson.truth
    labels = np.where(objects > 0, objects + len(is_object), classes)
    owners = np.zeros(labels.max() + 1, int)
    owners[labels] = classes
    is_counted = (np.arange(len(owners)) > len(is_object)) & (owners > 0)
    return Segments(labels, owners, is_counted, is_void=np.arange(len(owners)) == 0)
