"""Choose by cross-validation: the mix of evidence, and how objects are told apart."""

import math
from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np

from fcr_cli.classes.experts import Experts, Mix, mixed, probabilities, region_votes, voted
from fcr_cli.classes.lessons import Lesson, spots_in
from fcr_cli.classes.objects import Sizes, Splitting, regions_of
from fcr_cli.classes.trial import Task, Trial
from fcr_cli.metrics.classes import ClassScores, Segments, class_tallies

_PERCEPTRON_SHARES, _PIXEL_SHARES = (1, 0.6, 0.3, 0), (1, 0.55, 0.4, 0.1)
# Another choice must have fewer errors than this share of the usual one's, by whether the marks
# meet. Scribbles show no borders and score few places, so they need a wider lead.
USUAL_MIXES, _LEAD = {True: Mix(0, 0.55), False: Mix(0, 0.4)}, {True: 0.98, False: 0.85}
_SCRIBBLES_NOISE = 0.01  # in mean IoU, which another choice must also gain
_SHARP_SCALES, _EASY = (0, 1), 0.98  # and the mean IoU that they must have
_SHARP_LEAD = 0.005  # in mean IoU, by which all the evidence must beat those
_SPLITTINGS = [(0.5, 0.1), (0.5, 0.2), (0.5, 0.05), (1, 0.15), (1, 0.3), (0, 0.1), (0, math.inf)]
BY_OUTLINE = Splitting(0, 0.3)  # only at a clear neck
_F1_SPREAD = 0.4  # of one object's share in it; another way must beat the first by a standard error


class Choice:
    """A trial's best mix, and the classes that it gives to held-out windows."""

    def __init__(self, trial: Trial) -> None:
        self.trial, self._task = trial, trial.of_classes()
        self._usual = USUAL_MIXES[trial.marks_meet]
        zoom = self._best_zoom()
        # Scribbles do not show where borders lie, and coarse evidence would blur those.
        sharp = None if trial.marks_meet else self._sharpest(_EASY)
        if not sharp:
            self._choose(self._task, self._usual._replace(zoom=zoom), _PERCEPTRON_SHARES)
            # Fine evidence alone is quick, and holds for things of other sizes than those marked.
            if trial.marks_meet and (score := np.nanmean(self.overlaps())) >= _EASY:
                sharp = self._sharpest(score - _SHARP_LEAD)
        if sharp:
            self._choose(sharp, Mix(1, 1, zoom), [1])

    def _choose(self, task: Task, usual: Mix, shares: Sequence[float]) -> None:
        """Take the task, with the best of the perceptron's `shares` and of the pixel's."""
        trial, self._task, task.zoom = self.trial, task, usual.zoom
        odds = [np.array(each, np.float16) for _, each in task.odds()]
        answers: dict[Mix, list[np.ndarray]] = {}
        for (lesson, own), share in product(zip(trial.scored, odds), shares):
            chances = probabilities(own.astype(np.float32), share)
            for pixel, found in zip(_PIXEL_SHARES, self._answers(lesson, chances, _PIXEL_SHARES)):
                answers.setdefault(Mix(share, pixel, usual.zoom), []).append(found)
        self.mix = self._best(answers, usual)
        self._guesses = [
            trial.learned[mixed(own.astype(np.float32), lesson.seen, self.mix).argmax(0)]
            for lesson, own in zip(trial.scored, odds)
        ]

    def experts(self) -> Experts:
        return self._task.experts(self.mix)

    def overlaps(self) -> np.ndarray:
        """Each learned class's held-out IoU."""
        return self._overlaps(self._answers_of(self))

    def gain_on(self, other: "Choice") -> float:
        """In mean IoU, on the points that both have predicted."""
        theirs = self._answers_of(other)
        ours = [own * (each > 0) for own, each in zip(self._answers_of(self), theirs)]
        gains = self._overlaps(ours) - self._overlaps(theirs)
        return 0 if np.isnan(gains).all() else float(np.nanmean(gains))

    def splitting(
        self, is_object: np.ndarray, sizes: Sizes
    ) -> tuple[Splitting, Experts | None, np.ndarray]:
        """The way that finds the objects best, its experts on cores, and its F1 by class from 0."""
        if not (self.trial.marks_meet or any(map(_objects_touch, self.trial.lessons))):
            # The shapes may be mere samples, whose rims and number say nothing of objects.
            return BY_OUTLINE, None, np.full(len(is_object), np.nan)
        joins = (False, True) if is_object.sum() > 1 else (False,)
        ways = [Splitting(*each, join) for join in joins for each in _SPLITTINGS]
        tallies = np.zeros((len(ways), len(is_object), len(ClassScores._fields)))
        task = self.trial.of_cores()
        task.zoom = self.mix.zoom
        for (lesson, odds), guess in zip(task.odds(self.mix.perceptron > 0), self._guesses):
            cores = probabilities(odds, self.mix.perceptron)[1].reshape(guess.shape)
            truth = marked_segments(lesson, len(is_object))
            for way, tally in zip(ways, tallies):
                labels, owners = regions_of(guess, cores, is_object, sizes, way)
                result = Segments(labels, owners, is_object[owners])
                tally += class_tallies(result, truth, len(is_object))
        sums = ClassScores.of(tallies)
        scores, count = sums.f1, (sums.matched + sums.missed)[0].sum()
        merits = np.nan_to_num(scores[:, is_object]).mean(1)
        merits[0] += _F1_SPREAD / math.sqrt(max(count, 1))
        best = int(merits.argmax())
        return ways[best], task.experts(self.mix) if ways[best].cores else None, scores[best]

    def _sharpest(self, least: float) -> Task | None:
        """The perceptron on the fewest scales that reaches this mean IoU, if any does."""
        for scales in _SHARP_SCALES:
            task, answers = self.trial.of_finest(scales), []
            for lesson in self.trial.scored:
                odds = task.perceptron_odds(lesson, [lesson.seen.features()])
                answers.append(self.trial.learned[odds[:, lesson.points.pixels].argmax(0)])
            if np.nanmean(self._overlaps(answers)) >= least:
                return task
        return None

    def _best_zoom(self) -> float:
        """Denser tokens take over twice as long, so they too must earn their place."""
        zooms, answers = self.trial.zooms, dict[Mix, list[np.ndarray]]()
        for lesson in self.trial.scored if len(zooms) > 1 else []:
            features = lesson.seen.features()
            for zoom in zooms:
                odds = self._task.linear_odds(lesson, features, zoom)
                found = self._answers(lesson, probabilities([odds, odds], 0), [self._usual.pixel])
                answers.setdefault(self._usual._replace(zoom=zoom), []).extend(found)
        return self._best(answers, self._usual).zoom if answers else self._usual.zoom

    def _best(self, answers: Mapping[Mix, list[np.ndarray]], usual: Mix) -> Mix:
        errors = {mix: 1 - np.nanmean(self._overlaps(own)) for mix, own in answers.items()}
        errors[usual] *= _LEAD[self.trial.marks_meet]
        errors[usual] -= 0 if self.trial.marks_meet else _SCRIBBLES_NOISE
        return min(errors, key=errors.__getitem__)

    def _answers(self, lesson: Lesson, chances: np.ndarray, shares: Sequence[float]) -> list:
        """The classes of the lesson's points, for each share that a pixel may have of its own."""
        assert lesson.seen.pieces is not None
        pixels, votes = lesson.points.pixels, region_votes(chances, lesson.seen)
        own, pieces = chances[:, pixels], lesson.seen.pieces.take(pixels)
        return [self.trial.learned[voted(own, votes, pieces, each).argmax(0)] for each in shares]

    def _answers_of(self, source: "Choice") -> list[np.ndarray]:
        """What `source` takes our scored points for; 0 where it has no window."""
        answers = [np.zeros_like(each.points.classes) for each in self.trial.scored]
        for (lesson, own), (other, guess) in product(
            zip(self.trial.scored, answers), zip(source.trial.scored, source._guesses)
        ):
            if lesson.image == other.image:
                rows, columns = spots_in(other.window, lesson.points.spots)
                inside = (rows >= 0) & (rows < len(guess)) & (columns >= 0)
                inside &= (columns < guess.shape[1]) & ((own == 0) | (lesson is other))
                own[inside] = guess[rows[inside], columns[inside]]
        return answers

    def _overlaps(self, answers: Sequence[np.ndarray]) -> np.ndarray:
        """Each learned class's IoU, over those scored points that have an answer but 0."""
        given, learned = np.concatenate(answers), self.trial.learned
        points = [each.points for each in self.trial.scored]
        truth = np.concatenate([each.classes for each in points])
        weights = np.concatenate([each.weights for each in points]) * (given > 0)

        def areas(classes: np.ndarray, own: np.ndarray) -> np.ndarray:
            return np.bincount(classes, own, int(learned[-1]) + 1)[learned]

        shared, marked = areas(truth, weights * (given == truth)), areas(truth, weights)
        union = marked + areas(given, weights) - shared
        return shared / np.where(marked > 0, union, np.nan)


def _objects_touch(lesson: Lesson) -> bool:
    objects = lesson.truth.objects
    neighbours = (objects[1:], objects[:-1]), (objects[:, 1:], objects[:, :-1])
    return any(((a != b) & (a > 0) & (b > 0)).any() for a, b in neighbours)


def marked_segments(lesson: Lesson, count: int) -> Segments:
    """A label for each of `count` classes from 0, and after them one for each object."""
    classes, objects = lesson.truth
    labels = np.where(objects > 0, objects + count, classes)
    owners = np.zeros(labels.max() + 1, int)
    owners[labels] = classes
    is_counted = (np.arange(len(owners)) > count) & (owners > 0)
    return Segments(labels, owners, is_counted, is_void=np.arange(len(owners)) == 0)
