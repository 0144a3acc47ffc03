"""A result beside one human's map. What the scores share is made once, when first needed."""

from collections.abc import Callable, Sequence
from functools import cached_property, wraps
from typing import TYPE_CHECKING

import numpy as np

from fcr_cli.core.label_arrays import block_boundary, compact, nearest_marked
from fcr_cli.metrics.contingency import Contingency, contingency
from fcr_cli.metrics.edges.outline import Outline, gradient_boundary

if TYPE_CHECKING:
    from fcr_cli.metrics.edges.matching import Matcher

Ratio = tuple[float, float]  # a part and its whole, each of which adds up over images


class Map:
    """Compact labels, a boundary map, or both."""

    def __init__(
        self,
        labels: np.ndarray | None,
        drawn: np.ndarray | None = None,
        counted: np.ndarray | None = None,
        is_stored: bool = False,
    ) -> None:
        """`is_stored` says that `drawn` is the truth's own boundary map, which is not thinned."""
        self._labels, self.drawn, self._counted = labels, drawn, counted
        self._is_stored = is_stored

    @cached_property
    def labels(self) -> np.ndarray:
        assert self._labels is not None
        return compact(self._labels)

    def where_counted(self, marked: np.ndarray) -> np.ndarray:
        return marked if self._counted is None else marked & self._counted

    @cached_property
    def outline(self) -> Outline:
        return Outline(self.where_counted(gradient_boundary(self.labels)))

    @cached_property
    def lines(self) -> np.ndarray:
        """The flat indices of the boundary that F matches, in order."""
        from fcr_cli.metrics.edges.thinning import thinned  # only F waits for Numba

        marked = block_boundary(self.labels) if self.drawn is None else self.drawn
        points = np.flatnonzero(marked) if self._is_stored else thinned(marked)
        return points if self._counted is None else points[self._counted.flat[points]]

    def seen_by(self, human: "Human") -> "Map":
        """Without the pixels that the human left out."""
        if human.kept is None:
            return self
        if self._labels is None:
            return Map(None, self.drawn, human.counted, self._is_stored)
        return Map(self._labels[tuple(human.nearest)], None, human.counted)


class Human:
    """One human's map, and what is kept from one cut of a result to the next."""

    def __init__(self, whole: Map, left_out: np.ndarray, reach: float) -> None:
        self.shape, self.reach = left_out.shape, reach
        self.kept = ~left_out if left_out.any() else None
        if self.kept is not None:
            # Left-out pixels take the nearest kept label, so a border that runs through
            # a thin unlabelled band is still a border. Deeper inside, none is counted.
            self.nearest = nearest_marked(self.kept)
            self.counted = np.hypot(*(self.nearest - np.indices(self.shape, np.int32))) <= reach
        self.map = whole.seen_by(self)
        self.best_covered = np.zeros(1)  # for each region, by any cut so far

    def pixels(self, values: np.ndarray) -> np.ndarray:
        return values if self.kept is None else values[self.kept]

    @cached_property
    def matcher(self) -> "Matcher":
        from fcr_cli.metrics.edges.matching import Matcher

        return Matcher(self.map.lines, self.shape, self.reach)


class Pair:
    def __init__(self, whole: Map, human: Human) -> None:
        self.whole, self.result, self.human = whole, whole.seen_by(human), human

    @cached_property
    def table(self) -> Contingency:
        return contingency(*map(self.human.pixels, (self.whole.labels, self.human.map.labels)))

    @cached_property
    def matched(self) -> np.ndarray:
        """Those of the result's `lines` that have a partner in the human's."""
        return self.human.matcher.match(self.result.lines)


def over_humans(pick: Callable) -> Callable:
    """Make a measure of one pair into one of an image, whose score is `pick` of its humans'."""

    def decorate(measure: Callable[[Pair], float]) -> Callable[[Sequence[Pair]], Ratio]:
        return wraps(measure)(lambda pairs: (float(pick([measure(each) for each in pairs])), 1))

    return decorate
