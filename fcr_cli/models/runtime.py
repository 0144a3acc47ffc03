"""The one place that runs a network, on ONNX Runtime."""

import ctypes
import os
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, as the runtime loads

import onnxruntime

onnxruntime.disable_telemetry_events()  # for Windows, and for a program that loaded it first
_FATAL_ONLY = 4  # it raises its errors, and need not print them too
_OUT_OF_MEMORY = ("bad_alloc", "Failed to allocate")
_loading: dict[int, threading.Lock] = {}  # by process, since a fork may copy a lock that is held


def run(
    file: Path,
    inputs: dict[str, np.ndarray],
    threads: int = 1,
    read: Callable[[Path], bytes] = Path.read_bytes,
) -> list[np.ndarray]:
    """The outputs of the network that `read` makes of `file`. It is loaded only once."""
    with _loading.setdefault(os.getpid(), threading.Lock()):
        # A session's threads do not survive a fork. One that has none is shared with the children.
        session = _session(file, read, threads, os.getpid() if threads > 1 else None)
    try:
        return session.run(None, inputs)
    except Exception as error:  # its kinds are private
        if any(words in str(error) for words in _OUT_OF_MEMORY):
            raise MemoryError from error
        raise


@cache
def _session(
    file: Path, read: Callable[[Path], bytes], threads: int, process: int | None
) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, _FATAL_ONLY
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_mem_pattern = False  # it would keep a block for each size of picture
    session = onnxruntime.InferenceSession(read(file), options, ["CPUExecutionProvider"])
    # It is never destroyed, or a forked child would wait at its exit for threads that it lacks.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(session))
    return session
