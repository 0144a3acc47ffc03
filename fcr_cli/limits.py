"""Refuse jobs that are too large before they start."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

from fcr_cli.errors import FcrError

MAX_PIXELS = 250_000_000
_ALWAYS_FITS = 200e6  # bytes; not worth asking the system about
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


class Claims(NamedTuple):
    """The memory that running jobs have asked for. A batch's processes share one of these."""

    turns: Any  # a condition
    total: Any  # `value` is in bytes


claims = Claims(threading.Condition(), SimpleNamespace(value=0))


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise too_large(f"{width}x{height}")


def too_large(what: str) -> FcrError:
    return FcrError(
        f"{what} is past the limit of {MAX_PIXELS // 10**6} megapixels; shrink or crop it first"
    )


def check_memory(needed: float, remedy: str) -> None:
    if needed > _ALWAYS_FITS and needed > (free := available_memory()):
        raise FcrError(
            f"needs about {needed / 1e9:.1f} GB of memory and {free / 1e9:.1f} GB is free; {remedy}"
        )


@contextmanager
def memory_for(needed: float, remedy: str) -> Iterator[None]:
    """Like `check_memory`, but jobs that do not fit side by side take turns."""
    turns, total = claims
    with turns:
        if needed > _ALWAYS_FITS:
            turns.wait_for(lambda: not total.value or needed + total.value <= available_memory())
        check_memory(needed, remedy)
        total.value += int(needed)
    try:
        yield
    finally:
        with turns:
            total.value -= int(needed)
            turns.notify_all()


def available_memory() -> int:
    import psutil

    free = psutil.virtual_memory().available
    if _CONTAINER_LIMIT.exists() and (limit := _CONTAINER_LIMIT.read_text().strip()).isdigit():
        free = min(free, int(limit) - psutil.Process().memory_info().rss)
    return free
