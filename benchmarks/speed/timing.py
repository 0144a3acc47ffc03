"""How times are taken."""

import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from benchmarks.runner import Bench, Run
from training import data

YARDSTICK = Run.of("peers.felzenszwalb", scale=500, sigma=0.5, min_size=200)
IMAGES = 30


class Timing(NamedTuple):
    what: str
    value: float
    unit: str = "ms"
    peer: str = ""
    peer_value: float | None = None


def in_ms(what: str, seconds: float, peer: str = "", peer_seconds: float | None = None) -> Timing:
    return Timing(what, 1000 * seconds, "ms", peer, peer_seconds and 1000 * peer_seconds)


def timing_images(bench: Bench) -> list[np.ndarray]:
    return [data.load(bench.bsds, name).image for name in bench.names(most=IMAGES)]


def seconds(function: Callable, *arguments: Any) -> float:
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def median_seconds(
    functions: Sequence[Callable], inputs: Sequence, warm: bool = True
) -> list[float]:
    """The functions take turns on each input, so that a busy moment slows all alike."""
    for function in functions if warm else []:
        function(inputs[0])
    times = [[seconds(function, each) for function in functions] for each in inputs]
    return np.median(times, axis=0).tolist()


def output_of(command: Iterable[object], **options: Any) -> str:
    words = list(map(str, command))
    return subprocess.run(words, check=True, capture_output=True, text=True, **options).stdout
