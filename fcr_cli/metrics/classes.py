"""Scores of classes and objects: IoU, and panoptic quality (Kirillov and others, 2019)."""

from typing import NamedTuple

import numpy as np

from fcr_cli.metrics.contingency import contingency

_MATCH = 0.5  # the IoU that two segments must exceed, so that neither can have two partners
PIXEL_SUMS = np.arange(6) < 2  # which fields of `ClassScores` are of pixels, and not of segments


class Segments(NamedTuple):
    """A label map. The other arrays are by label."""

    labels: np.ndarray
    classes: np.ndarray  # from 0
    is_counted: np.ndarray  # as an object, or as the one segment of a class that has none
    is_void: np.ndarray | None = None  # unlabelled truth
    is_crowd: np.ndarray | None = None


class ClassScores(NamedTuple):
    """Sums by class, which add up over images. A score is NaN for a class that never occurs."""

    shared: np.ndarray  # pixels
    union: np.ndarray
    overlaps: np.ndarray  # of the matched segments
    matched: np.ndarray
    extra: np.ndarray
    missed: np.ndarray

    @classmethod
    def of(cls, tallies: np.ndarray) -> "ClassScores":
        """From (..., classes, sums)."""
        return cls(*np.moveaxis(tallies, -1, 0))

    @property
    def miou(self) -> np.ndarray:
        return _share(self.shared, self.union)

    @property
    def pq(self) -> np.ndarray:
        return _share(self.overlaps, self.matched + (self.extra + self.missed) / 2)

    @property
    def f1(self) -> np.ndarray:
        return _share(self.matched, self.matched + (self.extra + self.missed) / 2)


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, np.nan)


def class_tallies(result: Segments, truth: Segments, count: int) -> np.ndarray:
    """(`count` classes, the fields of `ClassScores`)."""
    ours, theirs, pixels, our_areas, their_areas = contingency(result.labels, truth.labels)
    nowhere = np.zeros(len(truth.classes), bool)
    is_void, is_crowd = (nowhere if each is None else each for each in truth[-2:])
    our_class, their_class = result.classes[ours], truth.classes[theirs]
    labelled = pixels * ~is_void[theirs]
    agreed = labelled * (our_class == their_class)

    def by_class(classes: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.bincount(classes, values, count)

    shared = by_class(our_class, agreed)
    union = by_class(our_class, labelled) + by_class(their_class, labelled) - shared

    is_wanted = (truth.is_counted & ~is_void & ~is_crowd)[: len(their_areas)] & (their_areas > 0)
    is_offered = result.is_counted[: len(our_areas)] & (our_areas > 0)
    both = np.bincount(ours, labelled)[ours] + their_areas[theirs] - pixels
    overlaps = agreed * (is_offered[ours] & is_wanted[theirs]) / both.clip(1)
    is_match = overlaps > _MATCH
    is_wanted[theirs[is_match]] = is_offered[ours[is_match]] = False
    # One that lies mostly on unlabelled pixels or on a crowd of its class may well be right.
    excused = np.bincount(ours, pixels - labelled + agreed * is_crowd[theirs])
    is_extra = is_offered & (excused <= _MATCH * our_areas)
    return np.column_stack(
        [
            shared,
            union,
            by_class(our_class, overlaps * is_match),
            by_class(our_class, is_match),
            by_class(result.classes[: len(is_extra)], is_extra),
            by_class(truth.classes[: len(is_wanted)], is_wanted),
        ]
    )
