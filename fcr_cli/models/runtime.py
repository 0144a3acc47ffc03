"""The one place that runs a network, on ONNX Runtime."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, as the runtime loads

import onnxruntime

onnxruntime.disable_telemetry_events()  # for Windows, and for a program that loaded it first
_ERRORS_ONLY = 3


def run(
    file: Path,
    inputs: dict[str, np.ndarray],
    threads: int = 1,
    read: Callable[[Path], bytes] = Path.read_bytes,
) -> list[np.ndarray]:
    """The outputs of the network that `read` makes of `file`. It is loaded only once."""
    # A session's threads do not survive a fork. One that has none is shared with the children.
    session = _session(file, read, threads, os.getpid() if threads > 1 else None)
    try:
        return session.run(None, inputs)
    except onnxruntime.capi.onnxruntime_pybind11_state.RuntimeException as error:
        if "bad_alloc" in str(error) or "Failed to allocate" in str(error):
            raise MemoryError from error
        raise


@cache
def _session(
    file: Path, read: Callable[[Path], bytes], threads: int, process: int | None
) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, _ERRORS_ONLY
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_mem_pattern = False  # it would keep a block for each size of picture
    return onnxruntime.InferenceSession(read(file), options, ["CPUExecutionProvider"])
