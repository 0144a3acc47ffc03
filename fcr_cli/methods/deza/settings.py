"""The poster's parameters."""

import math
from dataclasses import dataclass
from typing import Any

from fcr_cli.core.settings import Kind, Settings, items, number, require, setting, whole


def _parse_weights(value: Any) -> tuple[float, ...]:
    weights = tuple(map(number(0, 1e6).parse, items(value)))
    return require(len(weights) == 5 and any(weights), weights)


def _parse_threshold(value: Any) -> float:
    off = value is False or str(value).strip().lower() == "off"
    return 0.0 if off else number(0, math.inf).parse(value)


_WEIGHTS = Kind("X,Y,I,SX,SY", "five numbers from 0 to 1e6, not all 0", _parse_weights)
_THRESHOLD = Kind("X|off", "'off' or a distance in pixels", _parse_threshold)


@dataclass(frozen=True)
class DezaSettings(Settings):
    method, package, summary = "deza", __package__, "K-means on grey and position"
    more_regions = "--merge-threshold off, or --method tree"

    clusters: int = setting(30, whole(1, 4096), "Starting centres.")
    iterations: int = setting(20, whole(1, 10000), "Rounds of K-means.")
    weights: tuple[float, ...] = setting(
        (1.0,) * 5, _WEIGHTS, "Of x, y, intensity and the two Sobel responses."
    )
    merge_threshold: float = setting(
        40.0, _THRESHOLD, "Merge centres this many pixels apart, at a longest side of 320."
    )
