"""Region scores of one pair of maps. Rows are the result's regions, columns the human's.

Labels are used as given: a label in two separate places is one region. Logarithms are base 2.
"""

import numpy as np

from fcr_cli.metrics.contingency import Contingency


def rand_index(table: Contingency) -> float:
    """The share of pixel pairs that both maps join or both separate."""
    pixels = table.counts.sum()
    if pixels < 2:
        return 1.0
    marginals = np.square(table.row_totals).sum() + np.square(table.column_totals).sum()
    return float(1 - (marginals - 2 * np.square(table.counts).sum()) / (pixels * (pixels - 1)))


def variation_of_information(table: Contingency) -> float:
    """The two conditional entropies, added."""
    totals = table.row_totals[table.rows] * table.column_totals[table.columns]
    return float((table.counts * np.log2(totals / table.counts**2)).sum() / table.counts.sum())


def global_consistency_error(table: Contingency) -> float:
    """0 when either map refines the other."""
    squares = np.square(table.counts)
    in_rows = (squares / table.row_totals[table.rows]).sum()
    in_columns = (squares / table.column_totals[table.columns]).sum()
    return float(1 - max(in_rows, in_columns) / table.counts.sum())


def covered_areas(table: Contingency) -> np.ndarray:
    """Each human region's area times its best intersection over union with a result region."""
    union = table.row_totals[table.rows] + table.column_totals[table.columns] - table.counts
    best = np.zeros(len(table.column_totals))
    np.maximum.at(best, table.columns, table.counts / union)
    return best * table.column_totals
