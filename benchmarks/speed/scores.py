"""The evaluator's speed."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import fcr_cli
from benchmarks import data
from benchmarks.runner import Bench
from benchmarks.speed.timing import IMAGES, YARDSTICK, Result, in_ms, median_seconds, seconds
from fcr_cli.files.labels import png_bytes
from fcr_cli.kernels.thinning import thinned
from fcr_cli.metrics.boundaries import MATCH_TOLERANCE, block_boundary
from fcr_cli.metrics.evaluation import Protocol
from fcr_cli.metrics.names import PAPER_METRICS, PAPER_SIZE
from fcr_cli.scoring import evaluate_files


def papers_four(bench: Bench) -> Iterator[Result]:
    """From the files of results and truth, on one thread."""
    with tempfile.TemporaryDirectory() as folder:
        files, segmenting = {name: Path(folder, f"{name}.png") for name in bench.names()}, 0.0
        for name, path in files.items():
            image = data.load(bench.bsds, name).image
            segmenting += seconds(YARDSTICK.labels, image)
            path.write_bytes(png_bytes(fcr_cli.segment(image).astype(np.uint16)))
        protocol = Protocol(dict.fromkeys(PAPER_METRICS, PAPER_SIZE), thresholds=1)
        time = seconds(evaluate_files, "", files, data.bsds300(bench.bsds), protocol)
    yield Result(f"four scores of {len(files)} images", time, "s", "felzenszwalb", segmenting)


def boundary_f(bench: Bench) -> Iterator[Result]:
    """One cut against every human at native size. pyEdgeEval is handed its boundaries ready."""
    cases = []
    for name in bench.names(most=IMAGES):
        image, humans = data.load(bench.bsds, name, None)
        labels = fcr_cli.segment(image)
        lines = [thinned(block_boundary(each)) for each in (labels, *humans)]
        cases.append((labels, humans, lines))
    functions: list[Callable] = [lambda case: fcr_cli.evaluate(case[0], case[1], metrics="f")]
    if find_spec("pyEdgeEval"):
        from pyEdgeEval import correspond_pixels

        match = partial(correspond_pixels, max_dist=MATCH_TOLERANCE)
        functions.append(lambda case: [match(case[2][0], human) for human in case[2][1:]])
    ours, *theirs = median_seconds(functions, cases)
    peer = "pyEdgeEval" if theirs else "pyEdgeEval is not installed"
    yield in_ms("boundary F of one cut", ours, peer, *theirs)
