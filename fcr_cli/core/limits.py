"""Refuse jobs that are too large before they start."""

import math
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

from fcr_cli.core.errors import FcrError

MAX_PIXELS = 250_000_000
MAX_TILED_PIXELS, MAX_TILED_SIDE = 100_000_000_000, 2_000_000  # of a file that is read in windows
_ALWAYS_FITS = 200e6  # bytes; not worth asking the system about
_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


class Claims(NamedTuple):
    """The memory that running jobs have asked for. A batch's processes share one of these."""

    turns: Any  # a condition
    total: Any  # `value` is in bytes


claims = Claims(threading.Condition(), SimpleNamespace(value=0))


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise too_large(f"{width}x{height}")


def check_tiled_size(width: int, height: int) -> None:
    if width * height > MAX_TILED_PIXELS or max(width, height) > MAX_TILED_SIDE:
        raise FcrError(
            f"{width}x{height} is past the limit of {MAX_TILED_PIXELS // 10**6:,} megapixels and "
            f"{MAX_TILED_SIDE:,} pixels a side; shrink or crop it first"
        )


def too_large(what: str) -> FcrError:
    return FcrError(
        f"{what} is past the limit of {MAX_PIXELS // 10**6} megapixels; shrink or crop it first"
    )


@contextmanager
def memory_for(needed: float, remedy: str) -> Iterator[None]:
    """Refuse a job that does not fit in memory. Jobs that do not fit side by side take turns."""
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


def check_memory(needed: float, remedy: str) -> None:
    if needed > _ALWAYS_FITS and needed > (free := available_memory()):
        amounts = f"{needed / 1e9:.1f} GB of memory and {free / 1e9:.1f} GB is free"
        raise FcrError(f"needs about {amounts}; {remedy}")


def available_memory() -> int:
    import multiprocessing

    import psutil

    free = psutil.virtual_memory().available
    limits = [*_group_limits("", "memory.max"), *_group_limits("memory", "memory.limit_in_bytes")]
    if limits:
        # A batch's workers share one limit.
        parent = multiprocessing.parent_process()
        ours = psutil.Process(parent.pid if parent else None)
        with suppress(psutil.Error):
            used = ours.memory_info().rss + sum(_private(each) for each in ours.children())
            free = min(free, min(limit for (limit,) in limits) - used)
    return max(free, 0)


def _private(process: Any) -> int:
    memory = process.memory_info()
    return memory.rss - memory.shared


def core_count() -> int:
    """The processors that this job may use, in a container or under Slurm too."""
    from loky import cpu_count

    # loky reads the top group only, and Slurm need not enforce what it granted.
    counts = [math.ceil(quota / period) for quota, period in _group_limits("", "cpu.max")]
    granted = os.environ.get("SLURM_CPUS_PER_TASK", "")
    if granted.isdigit():
        counts.append(int(granted))
    return max(1, min([cpu_count(), *counts]))


def _group_limits(controller: str, file: str) -> Iterator[list[int]]:
    """From this process's cgroup and each one above it. Version 2 has no controller's name."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else []:
        _, controllers, group = line.split(":", 2)
        if controller in controllers.split(","):
            for folder in (Path(group.lstrip("/")), *Path(group.lstrip("/")).parents):
                with suppress(OSError, ValueError):  # no such group here, or no limit
                    words = (_CGROUPS / controller / folder / file).read_text().split()
                    yield list(map(int, words))
