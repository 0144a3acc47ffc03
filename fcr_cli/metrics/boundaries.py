"""Boundary scores. BDE and F come from different toolboxes and define a boundary differently.

BDE (Wright and Yang): a pixel whose left and right, or upper and lower, neighbours differ.
F (Berkeley): a pixel whose 2x2 block holds two labels, thinned to a line.
"""

from collections.abc import Sequence

import numpy as np

from fcr_cli.metrics.pairs import Pair, Ratio, over_humans


@over_humans(np.mean)
def displacement_error(pair: Pair) -> float:
    first, second = pair.result.outline, pair.human.map.outline
    return (first.mean_distance_from(second) + second.mean_distance_from(first)) / 2


def recall(pairs: Sequence[Pair]) -> Ratio:
    """Of all humans' boundary pixels, those that are matched."""
    matched = sum(len(each.matched) for each in pairs)
    return matched, sum(len(each.human.map.lines) for each in pairs)


def precision(pairs: Sequence[Pair]) -> Ratio:
    """Of the result's boundary pixels, those that any human matches."""
    confirmed, claimed = np.zeros((2, np.prod(pairs[0].human.shape)), bool)
    for each in pairs:
        confirmed[each.matched] = claimed[each.result.lines] = True
    return int(np.count_nonzero(confirmed)), int(np.count_nonzero(claimed))
