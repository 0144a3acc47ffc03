"""Refuse jobs that are too large before they start."""

from pathlib import Path

from fcr_cli.errors import FcrError

MAX_PIXELS = 250_000_000
_ALWAYS_FITS = 200e6  # bytes; not worth asking the system about
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise FcrError(
            f"{width}x{height} is past the limit of {MAX_PIXELS // 10**6} megapixels; "
            "shrink or crop it first"
        )


def check_memory(needed: float, remedy: str) -> None:
    if needed > _ALWAYS_FITS and needed > (free := available_memory()):
        raise FcrError(
            f"needs about {needed / 1e9:.1f} GB of memory and {free / 1e9:.1f} GB is free; {remedy}"
        )


def available_memory() -> int:
    import psutil

    free = psutil.virtual_memory().available
    if _CONTAINER_LIMIT.exists() and (limit := _CONTAINER_LIMIT.read_text().strip()).isdigit():
        free = min(free, int(limit) - psutil.Process().memory_info().rss)
    return free
