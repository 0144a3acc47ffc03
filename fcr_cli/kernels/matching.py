"""Match the pixels of two boundaries one to one, at the least total distance."""

import numpy as np

from fcr_cli.kernels.heap import heap_pop, heap_push
from fcr_cli.kernels.jit import kernel
from fcr_cli.limits import check_memory

UNIT = 10_000  # the cost of a pair at the greatest distance
UNMATCHED = 200 * UNIT  # the Berkeley benchmark charges 100 times that to each pixel left over
_FAR = 2**62


def matched_pixels(first: np.ndarray, second: np.ndarray, reach: float) -> np.ndarray:
    """(pairs, 2) flat indices into the two boolean maps, each pair at most `reach` apart."""
    rows, columns = np.flatnonzero(first), np.flatnonzero(second)
    if len(rows) > len(columns):  # a row that stays unmatched costs a long search
        return matched_pixels(second, first, reach)[:, ::-1]
    height, width = first.shape
    before = np.zeros(first.size + 1, np.int32)
    np.cumsum(second, dtype=np.int32, out=before[1:])
    starts, nothing = np.zeros(len(rows) + 1, np.int64), np.empty((0, 2), np.int32)
    _link(rows, columns, before, height, width, reach, starts, nothing)
    check_memory(16.0 * starts[-1], "score boundaries at a smaller --size")
    links = np.empty((starts[-1], 2), np.int32)
    _link(rows, columns, before, height, width, reach, starts, links)
    # Neighbours in a row would push each other along a line, one search at a time.
    order = np.argsort(np.arange(len(rows)) * 0.6180339887 % 1, kind="stable")
    partners = np.full(len(rows), -1)
    nodes = np.zeros((5, len(columns) + len(rows)), np.int64)
    _augment(starts, links, order, partners, nodes, np.zeros(len(links) + 2, np.int64))
    matched = partners < len(columns)
    return np.column_stack([rows[matched], columns[partners[matched]]])


@kernel
def _link(
    rows: np.ndarray,
    columns: np.ndarray,
    before: np.ndarray,
    height: int,
    width: int,
    reach: float,
    starts: np.ndarray,
    links: np.ndarray,
) -> None:
    """Count each row's (column, cost) links, and list them if there is room.

    The last link of each goes to a column of its own, which stands for "unmatched".
    """
    count = 0
    for row in range(len(rows)):
        y, x = rows[row] // width, rows[row] % width
        for line in range(max(0, y - int(reach)), min(height, y + int(reach) + 1)):
            span = int(np.sqrt(reach * reach - (line - y) * (line - y)))
            first = before[line * width + max(0, x - span)]
            for column in range(first, before[line * width + min(width, x + span + 1)]):
                if len(links):
                    across = columns[column] - line * width - x
                    distance = np.sqrt(across * across + (line - y) * (line - y))
                    links[count, 0], links[count, 1] = column, int(distance / reach * UNIT + 0.5)
                count += 1
        if len(links):
            links[count, 0], links[count, 1] = len(columns) + row, UNMATCHED
        count += 1
        starts[row + 1] = count


@kernel
def _augment(
    starts: np.ndarray,
    links: np.ndarray,
    order: np.ndarray,
    partners: np.ndarray,
    nodes: np.ndarray,
    heap: np.ndarray,
) -> None:
    """Add one row at a time along the shortest path to a free column (Jonker and Volgenant)."""
    owners, prices, distances, came_from, touched = nodes[0], nodes[1], nodes[2], nodes[3], nodes[4]
    for column in range(len(owners)):
        owners[column], distances[column] = -1, _FAR
    for source in order:
        row, offset, count, bound, heap[0] = source, 0, 0, _FAR, 0
        while True:
            for j in range(starts[row], starts[row + 1]):
                column = np.int64(links[j, 0])
                distance = offset + links[j, 1] + prices[column]
                if distance < distances[column] and distance < bound:
                    if distances[column] == _FAR:
                        touched[count] = column
                        count += 1
                    distances[column], came_from[column] = distance, row
                    heap_push(heap, distance << 30 | column)
                    if owners[column] < 0:
                        bound = distance
            while True:
                key = heap_pop(heap)
                column, distance = key & (2**30 - 1), key >> 30
                if distance == distances[column]:
                    break
            row = owners[column]
            if row < 0:
                break
            for j in range(starts[row], starts[row + 1]):
                if links[j, 0] == column:
                    offset = distance - links[j, 1] - prices[column]
        for i in range(count):
            prices[touched[i]] += max(0, distance - distances[touched[i]])
            distances[touched[i]] = _FAR
        while column >= 0:
            row = came_from[column]
            owners[column] = row
            partners[row], column = column, partners[row]
