"""The sums that one result adds to a data set's scores, and the scores that follow from sums."""

from collections.abc import Collection, Sequence
from enum import IntEnum
from functools import cached_property

import numpy as np

from fcr_cli.errors import FcrError
from fcr_cli.metrics import boundaries, regions
from fcr_cli.metrics.contingency import compact, contingency

LOWER_IS_BETTER = ("voi", "gce", "bde")


class Sum(IntEnum):
    """Positions along the last axis of a tally. Tallies of several images are added."""

    IMAGES = 0
    PRI = 1
    VOI = 2
    GCE = 3
    BDE = 4
    COVERED = 5
    AREA = 6
    RECALLED = 7
    HUMAN_BOUNDARY = 8
    CONFIRMED = 9
    RESULT_BOUNDARY = 10


_RATIOS = {
    "pri": (Sum.PRI, Sum.IMAGES),
    "voi": (Sum.VOI, Sum.IMAGES),
    "gce": (Sum.GCE, Sum.IMAGES),
    "bde": (Sum.BDE, Sum.IMAGES),
    "covering": (Sum.COVERED, Sum.AREA),
    "recall": (Sum.RECALLED, Sum.HUMAN_BOUNDARY),
    "precision": (Sum.CONFIRMED, Sum.RESULT_BOUNDARY),
}


def score(metric: str, tally: np.ndarray) -> np.ndarray:
    if metric != "f":
        part, whole = _RATIOS[metric]
        share = _ratio(tally[..., part], tally[..., whole])
        if metric in ("recall", "precision"):  # with no boundary on either side, the maps agree
            return share + (tally[..., Sum.HUMAN_BOUNDARY] + tally[..., Sum.RESULT_BOUNDARY] == 0)
        return share
    recall, precision = score("recall", tally), score("precision", tally)
    return _ratio(2 * recall * precision, recall + precision)


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, 1)


class _Map:
    """A compact map and its boundaries, each made when it is first needed."""

    def __init__(
        self, labels: np.ndarray, counted: np.ndarray | bool = True, drawn: np.ndarray | None = None
    ) -> None:
        self.labels, self.counted, self.drawn = labels, counted, drawn

    @cached_property
    def outline(self) -> boundaries.Outline:
        return boundaries.Outline(boundaries.gradient_boundary(self.labels) & self.counted)

    @cached_property
    def lines(self) -> np.ndarray:
        from fcr_cli.kernels.thinning import thinned  # only F waits for Numba

        drawn = boundaries.block_boundary(self.labels) if self.drawn is None else self.drawn
        return thinned(drawn) & self.counted


class _Human:
    """One human's map, and the view that leaves its unlabelled pixels out of any map."""

    def __init__(self, labels: np.ndarray, left_out: np.ndarray) -> None:
        self.kept = ~left_out if left_out.any() else None
        if self.kept is not None:
            # Left-out pixels take the nearest kept label, so a border that runs through
            # a thin unlabelled band is still a border. Deeper inside, none is counted.
            self.nearest = boundaries.nearest_marked(self.kept)
            depth = np.hypot(*(self.nearest - np.indices(labels.shape, np.int32)))
            self.counted = depth <= boundaries.match_distance(labels.shape)
        self.map = self.view(_Map(compact(labels)))

    def view(self, whole: _Map) -> _Map:
        if self.kept is None:
            return whole
        return _Map(whole.labels[tuple(self.nearest)], self.counted)

    def pixels(self, whole: _Map) -> np.ndarray:
        return whole.labels if self.kept is None else whole.labels[self.kept]


class Scorer:
    """Scores any number of results for one image. Masked pixels of a human map are left out."""

    def __init__(self, truths: Sequence[np.ndarray], left_out: np.ndarray | bool = False) -> None:
        masks = [np.ma.getmaskarray(truth) | left_out for truth in truths]
        self._humans = [
            _Human(np.ma.getdata(truth), mask)
            for truth, mask in zip(truths, masks)
            if not mask.all()
        ]
        if not self._humans:
            raise FcrError("every pixel is left out, so there is nothing to score")
        self._best_covered = [np.zeros(1) for _ in self._humans]

    @property
    def best_covered(self) -> float:
        """The covered area if each human region may pick from all results so far."""
        return sum(float(areas.sum()) for areas in self._best_covered)

    def tally(
        self, labels: np.ndarray, metrics: Collection[str], drawn: np.ndarray | None = None
    ) -> np.ndarray:
        """`drawn` is the result's own boundary map, if it has one."""
        whole = _Map(compact(labels), drawn=drawn)
        views = [human.view(whole) for human in self._humans]
        sums = np.zeros(len(Sum))
        for i, (human, view) in enumerate(zip(self._humans, views)):
            if "bde" in metrics:
                sums[Sum.BDE] += boundaries.displacement_error(view.outline, human.map.outline)
            if set(metrics) <= {"bde", "f"}:
                continue
            table = contingency(human.pixels(whole), human.pixels(human.map))
            sums[Sum.PRI] += regions.rand_index(table)
            sums[Sum.VOI] += regions.variation_of_information(table)
            sums[Sum.GCE] += regions.global_consistency_error(table)
            if "covering" in metrics:
                covered = regions.covered_areas(table)
                self._best_covered[i] = np.maximum(self._best_covered[i], covered)
                sums[Sum.COVERED] += covered.sum()
                sums[Sum.AREA] += table.counts.sum()
        sums[Sum.PRI : Sum.BDE + 1] /= len(self._humans)
        sums[Sum.IMAGES] = 1
        if "f" in metrics:
            sums[Sum.RECALLED :] = self._boundary_counts(views)
        return sums

    def _boundary_counts(self, views: list[_Map]) -> list[int]:
        from fcr_cli.kernels.matching import matched_pixels

        shape = views[0].labels.shape
        claimed, confirmed = np.zeros(shape, bool), np.zeros(shape, bool)
        recalled = wanted = 0
        for human, view in zip(self._humans, views):
            pairs = matched_pixels(view.lines, human.map.lines, boundaries.match_distance(shape))
            claimed |= view.lines
            confirmed.flat[pairs[:, 0]] = True
            recalled += len(pairs)
            wanted += int(np.count_nonzero(human.map.lines))
        return [recalled, wanted, int(np.count_nonzero(confirmed)), int(np.count_nonzero(claimed))]
