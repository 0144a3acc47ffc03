"""A data set's scores from its images' tallies: at each cut, ODS, OIS and intervals.

ODS takes the best single cut for the data set, and OIS the best for each image. Both are chosen
for each metric with the truth in hand. Precision and recall are those at the best F.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fcr_cli.metrics.intervals import FEWEST_FOR_INTERVALS, margins
from fcr_cli.metrics.table import TABLE
from fcr_cli.metrics.tally import harmonic_mean, score, sums

_ROUNDING = 1e-9  # equal scores differ by less, and the tables round to it


@dataclass(frozen=True)
class Summary:
    """One metric. A plain result is a series of one cut."""

    metric: str
    leader: str  # the metric that chooses the cut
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
        if self.leader != "f" or len(self.by_cut) == 1:
            return float(self.by_cut[self.best_cut])
        cuts = np.arange(len(self.by_cut))
        between = np.linspace(0, cuts[-1], 99 * cuts[-1] + 1)
        recall, precision = (np.interp(between, cuts, each) for each in self.curve)
        f = harmonic_mean(recall, precision)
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
        """AP: Berkeley's area, which is also Dollár's. Over the recalls that the curve reaches."""
        recall, first = np.unique(self.curve[0], return_index=True)
        precisions = np.interp(np.arange(101) / 100, recall, self.curve[1][first], 0, 0)
        return float(precisions.sum() / 100)

    @property
    def recall_at_half(self) -> float:
        """R50: the recall at a precision of 0.5, or at the lowest precision if that is higher."""
        precision, first = np.unique(self.curve[1], return_index=True)
        drawn = precision > 0  # a cut with no boundary has no precision
        if not drawn.any():
            return 0.0
        return float(np.interp(0.5, precision[drawn], self.curve[0][first][drawn], right=0))

    @property
    def whole(self) -> float:
        return float(sums(self.metric, self.tallies[:, 0])[1].sum())

    @cached_property
    def influences(self) -> np.ndarray:
        """Each image's pull on the score: jackknife pseudo-values, up to a constant.

        They let a pooled score, such as F, be treated as a mean over the images.
        """
        tallies = self.tallies[:, self.best_cut]
        return (1 - len(tallies)) * score(self.metric, tallies.sum(0) - tallies)

    def _merit(self, tallies: np.ndarray) -> np.ndarray:
        return TABLE[self.leader].sign * score(self.leader, tallies)


class Spread(NamedTuple):
    """A score's interval, and its paired difference from another result's."""

    low: float
    high: float
    diff: float
    diff_low: float
    diff_high: float

    @classmethod
    def of(cls, summary: Summary, base: Summary) -> "Spread":
        """The intervals are NaN if there are too few images."""
        diff = summary.ods - base.ods
        if len(summary.tallies) < FEWEST_FOR_INTERVALS:
            return cls(np.nan, np.nan, diff, np.nan, np.nan)
        below, above = margins(summary.influences)
        low, high = max(summary.ods - below, 0.0), summary.ods + above
        below, above = margins(summary.influences - base.influences)
        most = float(TABLE[summary.metric].most)
        return cls(low, min(high, most), diff, diff - below, diff + above)

    @property
    def is_significant(self) -> bool:
        """Whether the difference's interval leaves out 0, by more than rounding."""
        return self.diff_low > _ROUNDING or self.diff_high < -_ROUNDING
