"""The scores of one segmenter on a set of images."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fcr_cli.metrics.scoring import SERIES, Protocol, Scored
from fcr_cli.metrics.summary import Summary
from fcr_cli.metrics.table import with_parts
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
        return {
            metric: Summary(
                metric, leader, np.array([s.tallies[leader] for s in self.images.values()])
            )
            for metric, leader in with_parts(self._first.tallies).items()
        }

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
