"""Large photos: time and peak memory, each in a process of its own. Needs Linux."""

import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

import fcr_cli
from benchmarks.runner import Bench
from benchmarks.speed.timing import Timing, in_ms, median_seconds, output_of, timing_images
from fcr_cli.methods.registry import METHODS
from training import data

_TILES = {1: (1, 1), 10: (2, 5), 100: (10, 10)}  # rows and columns, by multiple of the usual pixels


def large_photo(bench: Bench) -> np.ndarray:
    """A mosaic of photos at their own size, so that it has a real photo's detail to decode."""
    photos = [data.load(bench.bsds, name, None).image for name in bench.names(most=90)]
    return np.ascontiguousarray(_mosaic(photos, 10, 9)[:3000, :4000])


def twelve_megapixels(bench: Bench) -> Iterator[Timing]:
    with tempfile.TemporaryDirectory() as folder:
        Image.fromarray(large_photo(bench)).save(f"{folder}/a.jpg", quality=90)
        for method in METHODS:
            time, decoding, peak = _measured(f"{folder}/a.jpg", method)
            yield in_ms(f"12 MP JPEG to labels, {method}", time, "Pillow's decoding", decoding)
            yield Timing(f"12 MP JPEG to labels, {method}: peak", peak, "MB")


def native_sizes(bench: Bench) -> Iterator[Timing]:
    photos = timing_images(bench)
    with tempfile.TemporaryDirectory() as folder:
        for multiple, grid in _TILES.items():
            Image.fromarray(_mosaic(photos, *grid)).save(f"{folder}/{multiple}.bmp")
        for method in METHODS:
            multiples = list(_TILES)[
                : 2 if METHODS[method].backbone else None
            ]  # or it takes minutes
            found = {
                each: _measured(f"{folder}/{each}.bmp", method, "native") for each in multiples
            }
            for multiple, (time, _, peak) in found.items():
                what = f"{method}, native, {multiple}x the pixels"
                yield in_ms(what, time, "1x", found[1][0])
                yield Timing(f"{what}: peak", peak, "MB")


def _mosaic(photos: list[np.ndarray], rows: int, columns: int) -> np.ndarray:
    lying = [each if len(each) < each.shape[1] else each.swapaxes(0, 1) for each in photos]
    tiles = [lying[i % len(lying)] for i in range(rows * columns)]
    return np.vstack([np.hstack(tiles[row * columns :][:columns]) for row in range(rows)])


def _measured(*words: str) -> list[float]:
    return list(map(float, output_of([sys.executable, "-m", __name__, *words]).split()))


def _measure(file: str, method: str, *work_size: str) -> None:
    settings: dict = dict(zip(["work_size"], work_size))

    def segment(path: str) -> None:
        fcr_cli.segment(fcr_cli.read_image(path), method, **settings)

    times = median_seconds([segment, lambda path: Image.open(path).load()], [file] * 3)
    kilobytes = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    print(*times, int(kilobytes) * 1024 / 1e6)


if __name__ == "__main__":
    _measure(*sys.argv[1:])
