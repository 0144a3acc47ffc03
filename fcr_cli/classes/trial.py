"""The marks at one work size, in folds, and what experts make of the fold that they never saw."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np

from fcr_cli.classes.experts import Experts, Linear, Mix, Perceptron, context
from fcr_cli.classes.fitting import Basis, Rows, fitted_linear, fitted_perceptron
from fcr_cli.classes.lessons import Lesson, most_varied
from fcr_cli.classes.local_features import feature_count

_MOST_FOLDS, _STRIPES, _FEWEST_IMAGES = 5, 4, 3
_MOST_SCORED = 2_000_000  # pixels in the windows that are scored
_MOST_IN_CONTEXT = 16  # classes; each adds four inputs to the perceptron


class Trial:
    """`learned` are the classes that the marks hold. Marks that meet show where classes end."""

    def __init__(self, lessons: list[Lesson], learned: np.ndarray, marks_meet: bool) -> None:
        self.lessons, self.learned, self.marks_meet = lessons, learned, marks_meet
        self.zooms = list(lessons[0].seen.tokens) or [1]
        tokens, local = [each.tokens for each in lessons], [each.local for each in lessons]
        contrasts = min(len(lessons[0].seen.planes), lessons[0].seen.with_shapes)
        self.basis = Basis.of(np.concatenate(tokens), np.concatenate(local), contrasts)
        self.inputs = np.concatenate(list(map(self.basis.inputs, tokens, local)))
        self.images = np.repeat([each.image for each in lessons], list(map(len, local)))
        classes = np.concatenate([each.points.classes[each.points.taught] for each in lessons])
        holders = np.unique([classes, self.images], axis=1)[0]
        are_spread = np.mean(np.bincount(holders)[learned] > 1) > 0.5
        self.by_image = bool(len(set(self.images)) >= _FEWEST_IMAGES and are_spread)
        self.row_folds = np.concatenate([self.folds(e)[e.points.taught_pixels] for e in lessons])
        areas = [np.bincount(each.points.classes, minlength=learned[-1] + 1) for each in lessons]
        most = max(_MOST_SCORED // lessons[0].seen.planes[0].size, 1)
        self.scored = [lessons[each] for each in most_varied(np.array(areas), most)]
        self._targets = learned.searchsorted(classes)

    def of_classes(self) -> "Task":
        has_context = self.marks_meet and len(self.learned) <= _MOST_IN_CONTEXT
        return Task(self, self._targets, len(self.learned), has_context, len(self.basis.local_mean))

    def of_finest(self, scales: int) -> "Task":
        """The same, for a perceptron that sees only that many of the finest scales."""
        seen = self.lessons[0].seen
        features = feature_count(len(seen.planes), seen.with_shapes, scales)
        return Task(self, self._targets, len(self.learned), False, features)

    def of_cores(self) -> "Task":
        is_core = np.concatenate([each.is_core for each in self.lessons])
        return Task(self, is_core.astype(int), 2, self.marks_meet, len(self.basis.local_mean))

    def folds(self, lesson: Lesson) -> np.ndarray:
        """Each pixel's fold: its image's, or else a stripe that has a like share of the marks."""
        shape, points = lesson.window.shape, lesson.points
        if self.by_image:
            return np.full(shape[0] * shape[1], lesson.image % _MOST_FOLDS)
        along = np.indices(shape)[int(np.argmax(shape))].reshape(-1)
        parts = np.arange(1, _STRIPES) / _STRIPES
        folds = np.quantile(along[points.pixels], parts).searchsorted(along)
        for each in [] if self.marks_meet else np.unique(points.classes):
            own = points.pixels[points.classes == each]  # it may be one scribble, in one stripe
            folds[own[np.argsort(along[own])]] = np.arange(len(own)) * _STRIPES // len(own)
        return folds


class Task:
    """One thing to learn in a trial: the classes, or the objects' cores.

    A fold of None stands for all the marks, and any other for all but that one.
    """

    def __init__(
        self, trial: Trial, targets: np.ndarray, count: int, has_context: bool, features: int
    ) -> None:
        self._features = features
        self._trial, self._count, self._has_context = trial, count, has_context
        self._rows = Rows(trial.inputs, targets, trial.images)
        self._linears: dict[int | None, Linear] = {}
        self._perceptrons: dict[int | None, Perceptron] = {}
        self.zoom: float = 1  # of the tokens; it is chosen before any perceptron is asked for

    def experts(self, mix: Mix) -> Experts:
        return Experts(self._linear(None), self._perceptron(None) if mix.perceptron else None)

    def linear_odds(self, lesson: Lesson, features: np.ndarray, zoom: float) -> np.ndarray:
        return self._held_out(lesson, lambda f: self._linear(f).odds(lesson.seen, features, zoom))

    def odds(self, with_perceptron: bool = True) -> Iterator[tuple[Lesson, list[np.ndarray]]]:
        """Both experts' held-out log odds in each scored window, as `Experts.odds` gives them."""
        for lesson in self._trial.scored:
            features = lesson.seen.features()
            linear = self.linear_odds(lesson, features, self.zoom)
            around = (
                context(linear, lesson.window.shape)
                if with_perceptron and self._has_context
                else []
            )
            other = self.perceptron_odds(lesson, [features, *around]) if with_perceptron else linear
            yield lesson, [linear, other]

    def perceptron_odds(self, lesson: Lesson, inputs: Sequence[np.ndarray]) -> np.ndarray:
        return self._held_out(lesson, lambda fold: self._perceptron(fold).odds(inputs))

    def _held_out(self, lesson: Lesson, odds_without: Callable[[int], np.ndarray]) -> np.ndarray:
        folds = self._trial.folds(lesson)
        first, *others = np.flatnonzero(np.bincount(folds)).tolist()
        odds = odds_without(first)
        for fold in others:
            np.copyto(odds, odds_without(fold), where=folds == fold)
        return odds

    def _linear(self, fold: int | None) -> Linear:
        if fold not in self._linears:
            trial, rows = self._trial, self._rows.only(self._trial.row_folds != fold)
            self._linears[fold] = fitted_linear(rows, trial.basis, self._count, trial.marks_meet)
        return self._linears[fold]

    def _perceptron(self, fold: int | None) -> Perceptron:
        if fold not in self._perceptrons:
            trial, rows = self._trial, self._perceptron_rows.only(self._trial.row_folds != fold)
            self._perceptrons[fold] = fitted_perceptron(
                rows, trial.basis, self._count, self._features, trial.marks_meet
            )
        return self._perceptrons[fold]

    @cached_property
    def _perceptron_rows(self) -> Rows:
        """Its context is held out, or it would learn to trust the linear expert too much."""
        parts: list[np.ndarray] = [self._rows.inputs[:, -len(self._trial.basis.local_mean) :]]
        if self._has_context:
            parts.append(np.concatenate(list(map(self._context_at_marks, self._trial.lessons))))
        return self._rows._replace(inputs=np.hstack(parts))

    def _context_at_marks(self, lesson: Lesson) -> np.ndarray:
        linear = self.linear_odds(lesson, lesson.seen.features(), self.zoom)
        planes: Sequence[np.ndarray] = context(linear, lesson.window.shape)
        return np.hstack([e.reshape(len(e), -1)[:, lesson.points.taught_pixels].T for e in planes])
