import numpy as np
import pytest

from fcr_cli.kernels.heap import heap_pop, heap_push
from fcr_cli.kernels.jit import kernel


@kernel
def sort_by_heap(keys, heap):
    for i in range(len(keys)):
        heap_push(heap, keys[i])
    for i in range(len(keys)):
        keys[i] = heap_pop(heap)


@pytest.mark.parametrize("count", [1, 2, 3, 4, 7, 8, 100])
def test_keys_leave_the_heap_in_order(count):
    for keys in np.random.default_rng(0).integers(-count, count, (30, count)):
        expected = sorted(keys.tolist())
        sort_by_heap(keys, np.zeros(count + 1, np.int64))
        assert keys.tolist() == expected
