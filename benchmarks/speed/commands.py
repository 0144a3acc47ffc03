"""Whole processes, as users start them."""

import os
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from PIL import Image

from benchmarks.runner import Bench
from benchmarks.speed.timing import Timing, in_ms, median_seconds, output_of, seconds, timing_images
from training import data

FCR = Path(sys.executable).with_name("fcr")
_PEER_SCRIPT = """
import sys, numpy, PIL.Image, skimage.segmentation
labels = skimage.segmentation.felzenszwalb(numpy.array(PIL.Image.open(sys.argv[1])), 500, 0.5, 200)
PIL.Image.fromarray(labels.astype("uint16")).save("peer.png")
"""
_BATCH_REPEATS, _TIMED = 3, ("fcr", "tree", "deep")


def start_up(bench: Bench) -> Iterator[Timing]:
    with tempfile.TemporaryDirectory() as folder:
        photos = []
        for i, image in enumerate(timing_images(bench)):
            Image.fromarray(image).save(Path(folder, f"{i}.jpg"), quality=95)
            photos.append(f"{i}.jpg")

        def call(*words: object, **variables: str) -> None:
            output_of(words, cwd=folder, env=os.environ | variables)

        jobs = [("segment", "--method", each) for each in _TIMED] + [("cut", "--at", "99,99")]
        commands = [partial(call, FCR, *each) for each in jobs]
        theirs, *times = median_seconds(
            [partial(call, sys.executable, "-c", _PEER_SCRIPT), *commands], photos[:10]
        )
        for job, ours in zip(jobs, times):
            yield in_ms(f"fcr {' '.join(job)}", ours, "a felzenszwalb script", theirs)
        ours, theirs = median_seconds(
            [lambda _: call(FCR, "--help"), lambda _: call(sys.executable, "-c", "import click")],
            photos,
        )
        yield in_ms("fcr --help", ours, "import click", theirs)
        for method in _TIMED:
            cold = partial(call, NUMBA_CACHE_DIR=str(Path(folder, method)))
            time = seconds(cold, FCR, "segment", photos[0], "--method", method)
            yield Timing(f"first run of {method}, compiling", time, "s")


def batch(bench: Bench) -> Iterator[Timing]:
    photos = [data.dataset(bench.bsds).photos[name] for name in bench.names()]

    def on(jobs: int, _: int) -> None:
        with tempfile.TemporaryDirectory() as folder:
            output_of([FCR, "batch", *photos, "-o", folder, "--jobs", jobs])

    one, two = median_seconds([partial(on, 1), partial(on, 2)], range(_BATCH_REPEATS))
    yield Timing(f"batch of {len(photos)}, one job", one, "s", "two jobs", two)
