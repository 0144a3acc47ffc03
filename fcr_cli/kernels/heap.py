"""A binary min-heap of int64 keys for use in kernels. `heap[0]` is the number of keys."""

import numpy as np

from fcr_cli.kernels.jit import helper


@helper
def heap_push(heap: np.ndarray, key: int) -> None:
    heap[0] += 1
    at = heap[0]
    while at > 1 and heap[at >> 1] > key:
        heap[at] = heap[at >> 1]
        at >>= 1
    heap[at] = key


@helper
def heap_pop(heap: np.ndarray) -> int:
    least, last = heap[1], heap[heap[0]]
    heap[0] -= 1
    at = 1
    while 2 * at <= heap[0]:
        child = 2 * at + (heap[2 * at + 1] < heap[2 * at])
        if heap[child] >= last:
            break
        heap[at] = heap[child]
        at = child
    heap[at] = last
    return least
