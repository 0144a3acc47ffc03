"""How near the hottest kernels come to what the vector units can do."""

from collections.abc import Iterator
from functools import partial

import numba
import numpy as np

from benchmarks.runner import Bench
from benchmarks.speed.timing import Timing, median_seconds, seconds, timing_images
from fcr_cli.kernels.colour import RANGES, quantise, rgb_planes
from fcr_cli.kernels.simd import splat, total
from fcr_cli.methods.fcr import method as fcr
from fcr_cli.methods.fcr.histograms import window_histograms
from fcr_cli.methods.fcr.kmeans import kmeans, random_centres
from fcr_cli.methods.fcr.settings import FcrSettings

_UNIT = "16-lane multiply-adds per ns"
_TURNS, _ROUNDS = 10**6, 6


@numba.njit
def _in_registers(turns: int, step: float) -> float:
    """Eight independent chains of an unfused multiply and add, with no memory traffic."""
    a, b, c, d = splat(0.1), splat(0.2), splat(0.3), splat(0.4)
    e, f, g, h = splat(0.5), splat(0.6), splat(0.7), splat(0.8)
    for _ in range(turns):
        a, b, c, d = a * step + step, b * step + step, c * step + step, d * step + step
        e, f, g, h = e * step + step, f * step + step, g * step + step, h * step + step
    return total(a + b + c + d + e + f + g + h)


def ceiling(bench: Bench) -> Iterator[Timing]:
    (in_registers,) = median_seconds([lambda _: _in_registers(_TURNS, 0.5)], range(30))
    peak = 8 * _TURNS / in_registers / 1e9
    rate = float(np.median([_kmeans_rate(image) for image in timing_images(bench)]))
    yield Timing("K-means rounds, counting what bounds spare", rate, _UNIT, "registers only", peak)


def _kmeans_rate(image: np.ndarray) -> float:
    settings = FcrSettings()
    codes = quantise(
        rgb_planes(fcr.with_margin(image, settings.window)), RANGES["rgb"], settings.bins
    )
    corners = fcr.lattice(image.shape, None, settings)
    histograms = window_histograms(codes[None], settings.bins**3, settings.window, corners)
    centres = random_centres(histograms, fcr.random_draws(0, 0, settings.k1))
    run = partial(kmeans, histograms, centres, "euclidean")
    return int(histograms.starts[-1]) * _ROUNDS / min(seconds(run, _ROUNDS) for _ in range(3)) / 1e9
