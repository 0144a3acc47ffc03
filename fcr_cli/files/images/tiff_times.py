"""When each frame of a TIFF stack was taken, from its OME or ImageJ description."""

from functools import cache
from typing import Any

from fcr_cli.files.images.pixel_size import ome_pixels
from fcr_cli.files.images.tiff_pages import Stack

_SECONDS = {
    **{"h": 3600, "hr": 3600, "hour": 3600, "min": 60, "minute": 60, "d": 86400, "day": 86400},
    **{"s": 1, "sec": 1, "second": 1, "ms": 1e-3, "msec": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9},
}


def stated_times(stack: Stack) -> list[float | None]:
    """In seconds. The slices of one time point share its time."""
    frames = [stack.frame(number) for number in range(1, stack.count + 1)]
    series = {id(each.series): each.series for each in frames}

    @cache
    def clock(key: int) -> tuple[dict[int, float], float | None]:
        if (pixels := ome_pixels(stack.file, series[key])) is not None:
            return _from_ome(pixels)
        imagej = stack.file.imagej_metadata or {}
        return {}, _seconds(imagej.get("finterval"), imagej.get("tunit", "s"))

    times: list[float | None] = []
    for frame in frames:
        (stated, step), point = clock(id(frame.series)), frame.indices.get("T")
        times.append(None if point is None else stated.get(point, step and point * step))
    return times


def _from_ome(pixels: Any) -> tuple[dict[int, float], float | None]:
    """The times of those points whose planes state one, and the step between points."""
    stated: dict[int, float] = {}
    for plane in pixels.iterfind("{*}Plane"):
        time = _seconds(plane.get("DeltaT"), plane.get("DeltaTUnit", "s"))
        if time is not None:
            point = int(plane.get("TheT", 0))
            stated[point] = min(time, stated.get(point, time))
    step = _seconds(pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s"))
    return {point: time - stated.get(0, 0) for point, time in stated.items()}, step or None


def _seconds(value: Any, unit: str) -> float | None:
    factor = _SECONDS.get(unit.lower(), _SECONDS.get(unit.lower().removesuffix("s")))
    return None if value is None or factor is None else float(value) * factor
