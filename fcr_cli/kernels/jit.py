"""How kernels are compiled: serial, free of the GIL, with exact float order, cached on disk."""

import hashlib
import logging
import pickle
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite.binding import parse_assembly
from numba.core import serialize
from numba.core.caching import FunctionCache

from fcr_cli.kernels.caching import cached_bytes, keep_bytes

_PACKAGE = Path(__file__).parent.parent
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


class _KernelCache(FunctionCache):
    """One checked file per source, signature and processor.

    Numba's own cache trusts a damaged file, misses edits to a callee in another file, and loads
    the whole compiler first, which triples the start-up time.
    """

    def _file(self, signature: Any, codegen: Any) -> Path:
        source = _source_digest(Path(self._py_func.__code__.co_filename))
        key = (
            source,
            signature,
            codegen.magic_tuple(),
            numba.__version__,
            numba.config.BOUNDSCHECK,
        )
        digest = hashlib.sha256(str(key).encode()).hexdigest()[:16]
        return Path(self.cache_path, f"{self._impl.filename_base}-{digest}.nbc")

    def load_overload(self, signature: Any, context: Any) -> Any:
        if content := cached_bytes(self._file(signature, context.codegen())):
            return self._impl.rebuild(context, pickle.loads(content))
        _announce("Compiling kernels for this processor; later runs start at once.")
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        (name, kind, (code, _)), *rest = self._impl.reduce(compiled)
        # Numba walks all of the bitcode on loading, though Python's entry is all that it looks for.
        entry = f'define void @"{compiled.fndesc.llvm_cpython_wrapper_name}"() {{ ret void }}'
        content = serialize.dumps(((name, kind, (code, parse_assembly(entry).as_bitcode())), *rest))
        keep_bytes(self._file(signature, compiled.library.codegen), content)


class _NoCache(numba.core.caching.NullCache):
    def load_overload(self, signature: Any, context: Any) -> None:
        _announce("Compiling kernels. To keep them, set NUMBA_CACHE_DIR to a writable folder.")


@cache
def _source_digest(file: Path) -> bytes:
    """A digest of a file, and of the files with compiled code that it imports from."""
    source = file.read_bytes()
    if b"kernels.jit import" not in source and b"numba" not in source:
        return b""
    names = re.findall(r"^from fcr_cli\.([\w.]+) import", source.decode(), re.MULTILINE)
    imported = (_PACKAGE.joinpath(*name.split(".")).with_suffix(".py") for name in names)
    digests = [_source_digest(each) for each in imported if each.exists()]
    return hashlib.sha256(b"".join([source, *digests])).digest()


@cache
def _announce(message: str) -> None:
    logging.getLogger("fcr_cli").info(message)


def kernel(function: Callable[..., Any]) -> Any:
    """A loop that only Python calls. It may not allocate, which spares it Numba's runtime."""
    compiled = numba.njit(function, nogil=True, **_OPTIONS)
    compiled._compilation_chain_init_hook = lambda: None  # it searches all packages for plug-ins
    try:
        compiled._cache = _KernelCache(function)
    except RuntimeError:  # no writable cache folder
        compiled._cache = _NoCache()
    return compiled


def helper(function: Callable[..., Any]) -> Any:
    """A step that only kernels call."""
    return numba.njit(function, forceinline=True, no_cpython_wrapper=True, **_OPTIONS)


def plain(array: np.ndarray, dtype: Any) -> np.ndarray:
    """`array` in the one layout that kernels are compiled for."""
    array = np.asarray(array, dtype, order="C")
    return array if array.flags.writeable and array.flags.aligned else array.copy()
