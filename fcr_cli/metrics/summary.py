"""A data set's scores from its images' tallies: at each cut, ODS, OIS and intervals.

ODS takes the best single cut for the data set, and OIS the best for each image. Both are chosen
for each metric with the truth in hand. Precision and recall are those at the best F.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fcr_cli.metrics.tally import LOWER_IS_BETTER, Sum, score

RESAMPLES, CONFIDENCE = 2000, 0.95
BOUNDARY_METRICS = ("f", "precision", "recall")


@dataclass(frozen=True)
class Summary:
    """One metric. A plain result is a series of one cut."""

    metric: str
    tallies: np.ndarray  # (images, cuts, sums)

    @cached_property
    def by_cut(self) -> np.ndarray:
        return score(self.metric, self.tallies.sum(0))

    @cached_property
    def best_cut(self) -> int:
        return int(self._merit(self.tallies.sum(0)).argmax())

    @cached_property
    def by_image(self) -> np.ndarray:
        return score(self.metric, self.tallies[:, self.best_cut])

    @cached_property
    def ods(self) -> float:
        """The Berkeley benchmark also looks for F between neighbouring cuts."""
        if self.metric not in BOUNDARY_METRICS or len(self.by_cut) == 1:
            return float(self.by_cut[self.best_cut])
        cuts = np.arange(len(self.by_cut))
        between = np.linspace(0, cuts[-1], 99 * cuts[-1] + 1)
        recall, precision = (np.interp(between, cuts, each) for each in self.curve)
        f = 2 * recall * precision / np.maximum(recall + precision, 1e-300)
        return float({"f": f, "precision": precision, "recall": recall}[self.metric][f.argmax()])

    @property
    def ois(self) -> float:
        best = self._merit(self.tallies).argmax(1)
        return float(score(self.metric, self.tallies[np.arange(len(best)), best].sum(0)))

    @property
    def curve(self) -> tuple[np.ndarray, np.ndarray]:
        """Recall and precision at each cut."""
        return score("recall", self.tallies.sum(0)), score("precision", self.tallies.sum(0))

    @property
    def curve_area(self) -> float:
        """Over the recalls that the curve reaches, in steps of 0.01."""
        recall, first = np.unique(self.curve[0], return_index=True)
        return float(
            np.interp(np.arange(101) / 100, recall, self.curve[1][first], 0, 0).sum() / 100
        )

    def share_of_area(self, covered: float) -> float:
        return covered / float(self.tallies[:, 0, Sum.AREA].sum())

    @cached_property
    def resampled(self) -> np.ndarray:
        """The score on bootstrap samples of the images; the same samples for every result."""
        tallies, rng = self.tallies[:, self.best_cut], np.random.default_rng(0)
        draws = (rng.integers(len(tallies), size=len(tallies)) for _ in range(RESAMPLES))
        return score(self.metric, np.array([tallies[each].sum(0) for each in draws]))

    def _merit(self, tallies: np.ndarray) -> np.ndarray:
        values = score("f" if self.metric in BOUNDARY_METRICS else self.metric, tallies)
        return -values if self.metric in LOWER_IS_BETTER else values


def interval(samples: np.ndarray) -> tuple[float, float]:
    low, high = np.quantile(samples, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return float(low), float(high)
