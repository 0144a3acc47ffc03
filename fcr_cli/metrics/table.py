"""The table of scores. It loads no numerical code, so that `--help` stays quick."""

import math
from collections.abc import Collection
from typing import NamedTuple

from fcr_cli.core.settings import number, whole


class Metric(NamedTuple):
    """A score is a ratio of two sums, which are added over the images."""

    title: str
    measure: str | None  # a function in this package, from an image's `Pair`s to the two sums
    sign: int = 1  # -1 if lower is better, 0 if neither is
    comes_with: tuple[str, ...] = ()  # not asked for itself, and read at the best cut of these
    needs_regions: bool = True
    most: float = 1  # no score is below 0
    by_class: bool = False  # it is a mean over the classes instead, of `ClassScores`


TABLE = {
    "pri": Metric("PRI", "regions.rand_index"),
    "voi": Metric("VoI", "regions.variation_of_information", -1, most=math.inf),
    "gce": Metric("GCE", "regions.global_consistency_error", -1),
    "bde": Metric("BDE", "boundaries.displacement_error", -1, most=math.inf),
    "covering": Metric("Covering", "regions.covering"),
    "f": Metric("F", None, needs_regions=False),  # from the next two
    "precision": Metric("Precision", "boundaries.precision", 1, ("f",), needs_regions=False),
    "recall": Metric("Recall", "boundaries.recall", 1, ("f",), needs_regions=False),
    "asa": Metric("ASA", "superpixels.achievable_accuracy"),
    "ue": Metric("UE", "superpixels.undersegmentation_error", -1),
    "br": Metric("BR", "superpixels.boundary_recall"),
    "regions": Metric("Regions", "superpixels.region_count", 0, ("asa", "ue", "br"), most=math.inf),
    "miou": Metric("mIoU", None, by_class=True),
    "pq": Metric("PQ", None, by_class=True),
    "f1": Metric("F1", None, 1, ("pq",), by_class=True),
}
# For a reader who does not know the abbreviations. docs/scores.md has the definitions.
MEANINGS = {
    "pri": "Probabilistic Rand index: the share of pixel pairs that both maps join, or both part",
    "voi": "Variation of information: the bits that each map lacks to tell the other",
    "gce": "Global consistency error: how far either map is from merely subdividing the other",
    "bde": "Boundary displacement error: the mean distance between the maps' borders, in pixels",
    "covering": "Each true region's best overlap with a result's region, weighted by its area",
    "f": "Boundary F-measure: the harmonic mean of precision and recall",
    "precision": "The share of the result's borders that match true ones",
    "recall": "The share of the true borders that are found",
    "asa": "Achievable segmentation accuracy: the share of pixels that whole regions can get right",
    "ue": "Undersegmentation error: how much of the regions leaks across true borders",
    "br": "Boundary recall: the share of the true borders that have one of the result's nearby",
    "regions": "The number of regions",
    "miou": "Mean intersection over union: each class's overlap with its truth, averaged",
    "pq": "Panoptic quality: F1, times the mean overlap of the objects that match",
    "f1": "The harmonic mean of the shares of true and of found objects that match",
}
METRICS = tuple(name for name, row in TABLE.items() if not row.comes_with)
CLASS_METRICS = tuple(name for name in METRICS if TABLE[name].by_class)
TITLES = {name: row.title for name, row in TABLE.items()}
PAPER_METRICS = ("pri", "voi", "gce", "bde")
PAPER_SIZE = 320  # the longest side that the paper scores BSDS300 at
MATCH_TOLERANCE = 0.0075  # of the image's diagonal
TOLERANCE, THRESHOLDS = number(0, 0.1), whole(1, 9999)


def with_parts(metrics: Collection[str]) -> dict[str, str]:
    """`metrics` and those that come with them, in the table's order; each with its leader."""
    leaders = {
        name: next((each for each in row.comes_with or (name,) if each in metrics), None)
        for name, row in TABLE.items()
    }
    return {name: leader for name, leader in leaders.items() if leader}
