"""The scores of one segmenter on a set of images."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fcr_cli.metrics.classes import PIXEL_SUMS, ClassScores
from fcr_cli.metrics.scoring import SERIES, Protocol, Scored
from fcr_cli.metrics.summary import Summary
from fcr_cli.metrics.table import CLASS_METRICS, TABLE, with_parts
from fcr_cli.metrics.tally import harmonic_mean


@dataclass(frozen=True)
class Evaluation:
    name: str
    images: dict[str, Scored]
    protocol: Protocol

    @cached_property
    def _first(self) -> Scored:
        return next(iter(self.images.values()))

    @cached_property
    def summaries(self) -> dict[str, Summary]:
        """A summary for each metric that its form has."""
        scored = self.images.values()
        tallies = {
            name: np.array([s.tallies[name] for s in scored]) for name in self._first.tallies
        }
        for name in self.protocol.sizes.keys() & CLASS_METRICS:
            tallies[name] = self._class_sums.reshape(len(scored), 1, -1)
        return {m: Summary(m, leader, tallies[leader]) for m, leader in with_parts(tallies).items()}

    @cached_property
    def class_names(self) -> list[str]:
        """Numbers first, by their size."""
        names = {name for each in self.images.values() for name in each.classes}
        return sorted(names, key=lambda name: (int(name) if name.isdecimal() else math.inf, name))

    @cached_property
    def _class_sums(self) -> np.ndarray:
        """(images, classes, sums)."""
        absent = np.zeros(len(PIXEL_SUMS))
        return np.array(
            [
                [s.classes.get(name, absent) for name in self.class_names]
                for s in self.images.values()
            ]
        )

    @cached_property
    def by_class(self) -> dict[str, dict[str, float]]:
        """For each class, those of the scores asked for that it has."""
        if not self.class_names:
            return {}
        scores, metrics = ClassScores.of(self._class_sums.sum(0)), self.summaries.keys()
        columns = {m: getattr(scores, m).tolist() for m in metrics if TABLE[m].by_class}
        rows = (
            {metric: own[i] for metric, own in columns.items() if not math.isnan(own[i])}
            for i in range(len(self.class_names))
        )
        return {name: row for name, row in zip(self.class_names, rows) if row}

    @property
    def thresholds(self) -> np.ndarray | None:
        """Of a hierarchy or edge map; 1, 2, ... for a series; None for plain maps."""
        return self._first.thresholds

    @property
    def curve(self) -> Summary | None:
        """F, if it was scored at several cuts."""
        return None if self.thresholds is None else self.summaries.get("f")

    @property
    def best_covering(self) -> float:
        """By the best regions of all cuts."""
        covered = sum(each.best_covered for each in self.images.values())
        return covered / self.summaries["covering"].whole

    @property
    def cut_word(self) -> str:
        return "cut" if self._first.form == SERIES else "threshold"

    @property
    def title(self) -> str:
        return self.name if self.thresholds is None else f"{self.name} (ODS)"


@dataclass(frozen=True)
class Comparison:
    """Several segmenters on the same pixels of the same images."""

    evaluations: list[Evaluation]
    notes: list[str]  # what a reader of the scores must know
    subset: str = ""  # "3 of 200 images", if some had no result
    humans: tuple[float, float] | None = None  # their recall and precision against each other

    def having(self, metric: str) -> list[Evaluation]:
        return [each for each in self.evaluations if metric in each.summaries]

    @property
    def humans_f(self) -> float | None:
        return float(harmonic_mean(*np.array(self.humans))) if self.humans else None

    @cached_property
    def metrics(self) -> list[str]:
        return list(with_parts({name for each in self.evaluations for name in each.summaries}))
