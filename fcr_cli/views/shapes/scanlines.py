"""How well polygons fit the pixels that they outline."""

import numpy as np
import shapely

from fcr_cli.core.label_arrays import row_runs
from fcr_cli.files.geo.edges import Edges

_NUDGE = 1e-6  # pixels, to either side of a centre that lies on an edge


class Scanner:
    """Compares polygons, one for each label from 1, with the pixels of their labels."""

    def __init__(self, labels: np.ndarray) -> None:
        self._size, self._width = labels.size, labels.shape[1]
        starts, lengths, values = row_runs(labels)
        self._areas = np.bincount(values, lengths)[1:]
        # Sorted by label and place, so that a running sum counts a label's pixels before any place.
        order = np.argsort(values, kind="stable")
        self._keys = values[order].astype(np.int64) * labels.size + starts[order]
        self._lengths = lengths[order]
        self._before = np.cumsum(self._lengths) - self._lengths

    def moved(self, polygons: np.ndarray) -> float:
        """How many pixels have their centre in another polygon. One on an edge counts a half."""
        owner, y, x = Edges.of(polygons).spans(0.5)
        either = (np.ceil(x - 0.5 + nudge) for nudge in (-_NUDGE, _NUDGE))
        return sum((ends[1] - ends[0] - self._own(owner, y, ends)).sum() for ends in either) / 2

    def overlaps(self, polygons: np.ndarray) -> np.ndarray:
        """Each polygon's intersection over union with its pixels.

        It is the lower of that by area and that by centres, where one on an edge counts as wrong.
        """
        edges = Edges.of(polygons)
        owner, y, x = edges.spans(0.5)
        inwards = np.array([[_NUDGE], [-_NUDGE]])
        narrow, wide = np.ceil(x - 0.5 + inwards), np.ceil(x - 0.5 - inwards)
        shared = self._totals(owner, self._own(owner, y, narrow))
        extra = self._totals(owner, wide[1] - wide[0] - self._own(owner, y, wide))
        by_centres = shared / (self._areas + extra)
        quarters = (edges.spans(offset) for offset in (0.25, 0.75))
        area = sum(self._totals(each[0], self._own(*each)) for each in quarters) / 2
        return np.minimum(by_centres, area / (self._areas + shapely.area(polygons) - area))

    def _own(self, owner: np.ndarray, y: np.ndarray, x: np.ndarray) -> np.ndarray:
        """The length of each span that lies on its polygon's own pixels."""
        whole = x.astype(int)
        places = (owner + 1) * self._size + y * self._width + whole
        run = (np.searchsorted(self._keys, places, "right") - 1).clip(0)
        into = places - self._keys[run] + (x - whole)
        left, right = self._before[run] + into.clip(0, self._lengths[run])
        return right - left

    def _totals(self, owner: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.bincount(owner, values, len(self._areas))
