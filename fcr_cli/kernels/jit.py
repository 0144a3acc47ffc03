"""How kernels are compiled: serial, free of the GIL, with exact float order, cached on disk."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

# Kernels may call into their own file and these; a change to either makes cached code stale.
_SHARED_FILES = ("jit.py", "simd.py", "sets.py", "heap.py", "merge_rule.py")


class _KernelCache(FunctionCache):
    """One file per source, signature and processor, so that concurrent runs cannot mix them up."""

    def _select_file(self, signature: Any, codegen: Any) -> None:
        key = (_source_digest(self._py_func.__code__.co_filename), signature, codegen.magic_tuple())
        name = f"{self._impl.filename_base}-{hashlib.sha256(str(key).encode()).hexdigest()[:16]}"
        self._cache_file = IndexDataCacheFile(self.cache_path, name, None)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own version loads the whole compiler first, which triples the start-up time.
        rtsys.initialize(context)
        self._select_file(signature, context.codegen())
        compiled = self._load_overload(signature, context)
        if compiled is None:
            _announce("Compiling kernels for this processor; later runs start at once.")
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        self._select_file(signature, compiled.library.codegen)
        with suppress(OSError):  # a full disk costs the next run time, not this run its result
            super().save_overload(signature, compiled)


class _NoCache(numba.core.caching.NullCache):
    def load_overload(self, signature: Any, context: Any) -> None:
        _announce("Compiling kernels. To keep them, set NUMBA_CACHE_DIR to a writable folder.")


@cache
def _source_digest(file: str) -> str:
    paths = [Path(file), *(Path(__file__).with_name(name) for name in _SHARED_FILES)]
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


@cache
def _announce(message: str) -> None:
    logging.getLogger("fcr_cli").info(message)


def kernel(function: Callable[..., Any]) -> Any:
    """A loop that Python calls."""
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    try:
        compiled._cache = _KernelCache(function)
    except RuntimeError:  # no writable cache folder
        compiled._cache = _NoCache()
    return compiled


def helper(function: Callable[..., Any]) -> Any:
    """A step that only kernels call. It may not allocate, which spares it reference counting."""
    return numba.njit(
        error_model="numpy",
        forceinline=True,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        _nrt=False,
    )(function)


def plain(array: np.ndarray, dtype: Any) -> np.ndarray:
    """`array` in the one layout that kernels are compiled for."""
    array = np.asarray(array, dtype, order="C")
    return array if array.flags.writeable and array.flags.aligned else array.copy()
