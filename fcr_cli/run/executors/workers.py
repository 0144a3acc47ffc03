"""Local processes as the executor of a batch. Threads would lose a tenth to the GIL."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from fcr_cli.core import limits
from fcr_cli.core.pixels import as_picture
from fcr_cli.core.settings import Settings
from fcr_cli.files.hub import with_model
from fcr_cli.methods import pipeline

_MOST_ON_WINDOWS = 61


def start_workers(count: int, settings: Settings, begin: Callable[[], None]) -> Executor:
    """Forked, where that is safe. loky's workers would each load Numba again, at 0.5 s a time."""
    # Load or compile the kernels here, once for all workers.
    pipeline.uncut(as_picture(np.eye(20)), replace(with_model(settings), work_size=16))
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    claims = limits.Claims(context.Condition(), context.RawValue("q"))
    count = min(count, _MOST_ON_WINDOWS) if sys.platform == "win32" else count
    return ProcessPoolExecutor(count, context, _begin, (claims, begin))


def stop_workers(executor: Executor) -> None:
    """At once, even inside a kernel."""
    for worker in multiprocessing.active_children():
        worker.kill()
    executor.shutdown(cancel_futures=True)  # or its thread would still be closing pipes at exit


@contextmanager
def noting_stops() -> Iterator[list[int]]:
    """A first Ctrl-C or SIGTERM is only added to the list, for the block to raise when it is safe.

    Raised inside `concurrent.futures`, it can leave a lock held, and `stop_workers` then hangs.
    """
    stopped: list[int] = []

    def note(number: int, frame: object) -> None:
        stopped.append(number)
        if len(stopped) > 1:
            raise KeyboardInterrupt

    stops = signal.SIGINT, signal.SIGTERM
    raising = [each for each in stops if signal.getsignal(each) is signal.default_int_handler]
    for each in raising:
        signal.signal(each, note)
    try:
        yield stopped
    finally:
        for each in raising:
            signal.signal(each, signal.default_int_handler)


def _begin(claims: limits.Claims, begin: Callable[[], None]) -> None:
    begin()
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
