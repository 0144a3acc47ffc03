"""The scores of Stutz, Hermans and Leibe, "Superpixels: an evaluation of the state-of-the-art".

As there, an image with several human maps gets the worst of its scores, and images are averaged.
"""

import math
from collections.abc import Sequence

import numpy as np

from fcr_cli.metrics.pairs import Map, Pair, Ratio, over_humans

_REACH = 0.0025  # of the diagonal, rounded


@over_humans(min)
def achievable_accuracy(pair: Pair) -> float:
    """The share of pixels that are right if each superpixel takes its commonest human region."""
    best = np.zeros(len(pair.table.row_totals))
    np.maximum.at(best, pair.table.rows, pair.table.counts)
    return best.sum() / pair.table.counts.sum()


@over_humans(max)
def undersegmentation_error(pair: Pair) -> float:
    """Neubert and Protzel's: an overlap costs the lesser of the parts inside and outside."""
    table = pair.table
    outside = table.row_totals[table.rows] - table.counts
    return np.minimum(table.counts, outside).sum() / table.counts.sum()


@over_humans(min)
def boundary_recall(pair: Pair) -> float:
    """The share of the human's boundary pixels with one of the result's in a square around them."""
    from scipy import ndimage

    wanted, reach = _boundary(pair.human.map), int(_REACH * math.hypot(*pair.human.shape) + 0.5)
    found = ndimage.maximum_filter(_boundary(pair.result), 2 * reach + 1)[wanted]
    return float(found.mean()) if len(found) else 1.0


def region_count(pairs: Sequence[Pair]) -> Ratio:
    return max(int(np.count_nonzero(each.table.row_totals)) for each in pairs), 1


def _boundary(regions: Map) -> np.ndarray:
    """The pixels with another label beside, above or below them."""
    labels, around = regions.labels, np.pad(regions.labels, 1, mode="edge")
    marked = (labels != around[2:, 1:-1]) | (labels != around[:-2, 1:-1])
    marked |= (labels != around[1:-1, 2:]) | (labels != around[1:-1, :-2])
    return regions.where_counted(marked)
