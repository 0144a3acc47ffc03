"""Region scores. A table's rows are the result's regions, columns the human's.

Labels are used as given: a label in two separate places is one region. Logarithms are base 2.
"""

from collections.abc import Sequence

import numpy as np

from fcr_cli.metrics.contingency import Contingency
from fcr_cli.metrics.pairs import Pair, Ratio, over_humans


@over_humans(np.mean)
def rand_index(pair: Pair) -> float:
    """The share of pixel pairs that both maps join or both separate."""
    table = pair.table
    pixels = table.counts.sum()
    if pixels < 2:
        return 1.0
    marginals = np.square(table.row_totals).sum() + np.square(table.column_totals).sum()
    return float(1 - (marginals - 2 * np.square(table.counts).sum()) / (pixels * (pixels - 1)))


@over_humans(np.mean)
def variation_of_information(pair: Pair) -> float:
    """The two conditional entropies, added."""
    table = pair.table
    totals = table.row_totals[table.rows] * table.column_totals[table.columns]
    return float((table.counts * np.log2(totals / table.counts**2)).sum() / table.counts.sum())


@over_humans(np.mean)
def global_consistency_error(pair: Pair) -> float:
    """0 when either map refines the other."""
    table = pair.table
    squares = np.square(table.counts)
    in_rows = (squares / table.row_totals[table.rows]).sum()
    in_columns = (squares / table.column_totals[table.columns]).sum()
    return float(1 - max(in_rows, in_columns) / table.counts.sum())


def covering(pairs: Sequence[Pair]) -> Ratio:
    """Pooled over the humans, as in the Berkeley benchmark."""
    covered = [_covered_areas(each.table) for each in pairs]
    for each, areas in zip(pairs, covered):
        each.human.best_covered = np.maximum(each.human.best_covered, areas)
    return sum(areas.sum() for areas in covered), sum(each.table.counts.sum() for each in pairs)


def _covered_areas(table: Contingency) -> np.ndarray:
    """Each human region's area times its best intersection over union with a result region."""
    union = table.row_totals[table.rows] + table.column_totals[table.columns] - table.counts
    best = np.zeros(len(table.column_totals))
    np.maximum.at(best, table.columns, table.counts / union)
    return best * table.column_totals
