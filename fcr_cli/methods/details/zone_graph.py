"""The zones of a picture as a graph: their areas, their borders, and the colours across those."""

from typing import NamedTuple

import numpy as np

from fcr_cli.kernels.regions import region_borders
from fcr_cli.methods.details.zones import Zones
from fcr_cli.methods.hierarchy.forests import after_merges

_LEAST_AREA = 10  # pixels; a smaller zone is a speck
_SPECK_TRUST = 0.01  # a speck's own colour would blur the contrast of the zone that takes it
_SPECK_PENALTY = 0.3  # in tolerances: a speck had rather join a real zone than another speck
_LEAST_STRIDE, _MOST_SAMPLES = 7, 200_000
_ROUNDING = 2  # levels by which two like zones may differ beyond the tolerance


class ZoneGraph(NamedTuple):
    labels: np.ndarray  # as first found
    numbers: np.ndarray  # the zone that each label belongs to
    areas: np.ndarray  # by zone
    is_ground: np.ndarray
    pairs: np.ndarray  # by border
    lengths: np.ndarray
    gaps: np.ndarray  # (borders, 3): the first zone's colour there, less the second's
    steps: np.ndarray  # (steps, 3): two pixels across a border, as flat indices, and that border

    @classmethod
    def of(cls, zones: Zones) -> "ZoneGraph":
        """Like neighbours are joined, and each speck with its likest."""
        count, labels = int(zones.labels.max()), zones.labels.reshape(-1)
        pairs, steps = region_borders(zones.labels, count)
        here, there, borders = steps.T
        colours = zones.colours.reshape(-1, 3)
        gaps = colours[here].astype(np.int16) - colours[there]
        gaps[labels[here] > labels[there]] *= -1
        graph = cls(
            zones.labels,
            np.arange(count + 1),
            np.bincount(labels, minlength=count + 1),
            np.isin(np.arange(count + 1), range(1, zones.grounds + 1)),
            pairs,
            np.bincount(borders, minlength=len(pairs)),
            means(borders, gaps, len(pairs)),
            steps,
        )
        for _ in range(2):  # specks that joined each other may still be one
            is_speck, contrasts = graph.areas < _LEAST_AREA, graph.contrasts()
            with_speck = is_speck[graph.pairs.T[::-1]]
            merits = -contrasts - _SPECK_PENALTY * zones.tolerance * with_speck
            alike = (contrasts <= zones.tolerance + _ROUNDING) & ~with_speck.any(0)
            joins = np.vstack([graph.pairs[alike], graph.best_pairs(is_speck, merits)])
            graph = graph.joined(graph.groups(joins))
        return graph

    def zones_at(self, pixels: np.ndarray) -> np.ndarray:
        """The zone of each pixel, given as a flat index."""
        return self.numbers[self.labels.reshape(-1)[pixels]]

    def samples(self) -> np.ndarray:
        """The flat indices of enough pixels for a zone's mean."""
        size = self.labels.size
        return np.arange(0, size, max(_LEAST_STRIDE, size // _MOST_SAMPLES | 1))

    def shares(self) -> np.ndarray:
        """Each zone's share of the visible picture."""
        return self.areas / self.areas[1:].sum()

    def rims(self) -> np.ndarray:
        return np.bincount(self.pairs.ravel(), self.lengths.repeat(2), len(self.areas))

    def rim_contrasts(self) -> np.ndarray:
        contrasts = self.contrasts()
        return self.rim_means(contrasts, contrasts)

    def contrasts(self) -> np.ndarray:
        return np.abs(self.gaps).max(1)

    def groups(self, joins: np.ndarray) -> np.ndarray:
        """Each zone's group, once the pairs of zones in `joins` are together."""
        return after_merges(len(self.areas) - 1, joins)

    def joined(self, groups: np.ndarray) -> "ZoneGraph":
        """The graph with each group as one zone."""
        ends = groups[self.pairs]
        apart = ends[:, 0] != ends[:, 1]
        keys, borders = np.unique(np.sort(ends[apart]) @ [2**32, 1], return_inverse=True)
        gaps = np.where(ends[:, :1] < ends[:, 1:], self.gaps, -self.gaps)
        has_speck = (self.areas < _LEAST_AREA)[self.pairs].any(1)
        trust = self.lengths * np.where(has_speck, _SPECK_TRUST, 1)
        steps = self.steps[apart[self.steps[:, 2]]]
        steps[:, 2] = borders[(np.cumsum(apart) - 1)[steps[:, 2]]]
        return ZoneGraph(
            self.labels,
            groups[self.numbers],
            np.bincount(groups, self.areas),
            np.bincount(groups, self.is_ground) > 0,
            np.column_stack(np.divmod(keys, 2**32)),
            np.bincount(borders, self.lengths[apart]),
            means(borders, gaps[apart], len(keys), trust[apart]),
            steps,
        )

    def rim_means(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Along each zone's rim, of the values that each border gives to its two zones."""
        values, lengths = np.concatenate([first, second]), np.tile(self.lengths, 2)
        return means(self.pairs.T.ravel(), values, len(self.areas), lengths)

    def rim_shares(self, marked: np.ndarray) -> np.ndarray:
        """How much of each zone's rim touches marked zones."""
        return self.rim_means(*marked[self.pairs.T[::-1]])

    def along_rims(self, values: np.ndarray) -> np.ndarray:
        """Each zone's mean of `values`, which are by step."""
        by_border = means(self.steps[:, 2], values, len(self.pairs))
        return self.rim_means(by_border, by_border)

    def best_pairs(self, chosen: np.ndarray, merits: np.ndarray) -> np.ndarray:
        """For each chosen zone, its border with the highest of `merits`: (2, borders)."""
        ends = np.flatnonzero(chosen[self.pairs.T])
        ends = ends[np.argsort(-merits.ravel()[ends], kind="stable")]
        firsts = np.unique(self.pairs.T.ravel()[ends], return_index=True)[1]
        return np.tile(self.pairs, (2, 1))[ends[firsts]]


def means(
    groups: np.ndarray, values: np.ndarray, count: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """The mean of each group's values, or rows of values; 0 for an empty group."""
    if values.ndim == 2:
        return np.column_stack([means(groups, each, count, weights) for each in values.T])
    sums = np.bincount(groups, values if weights is None else values * weights, count)
    totals = np.bincount(groups, weights, count)
    return sums / np.where(totals > 0, totals, 1)


def largest(groups: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """For each group, the index of its largest member."""
    found, order = np.zeros(groups.max() + 1, int), np.argsort(areas, kind="stable")
    found[groups[order]] = order
    return found
