"""Local processes as the executor of a batch. Threads would lose a tenth to the GIL."""

import multiprocessing
import os
import signal
import sys
import threading
from concurrent.futures import Executor, ProcessPoolExecutor

import numpy as np

from fcr_cli import limits, pipeline


def start_workers(count: int, method: str) -> Executor:
    # Load or compile the kernels here, once for all workers.
    pipeline.segment(np.eye(20), method, work_size=16)
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    claims = limits.Claims(context.Condition(), context.RawValue("q"))
    return ProcessPoolExecutor(count, context, _begin, (claims,))


def stop_workers() -> None:
    """At once, even inside a kernel."""
    for worker in multiprocessing.active_children():
        worker.kill()
        worker.join()


def _begin(claims: limits.Claims) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    limits.claims = claims
    threading.Thread(target=_end_with_parent, daemon=True).start()
    # Once glibc has freed a block this large, it reuses memory between images, where it would
    # hand it back and fault it in again.
    bytes(30 << 20)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
