"""The evaluator's speed."""

import io
import tempfile
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.io import loadmat, savemat

import fcr_cli
from benchmarks.runner import Bench
from benchmarks.speed.timing import YARDSTICK, Timing, in_ms, median_seconds, seconds
from fcr_cli.core.label_arrays import block_boundary
from fcr_cli.files.images.encoding import png_bytes
from fcr_cli.files.safety.writing import write_whole
from fcr_cli.metrics.edges.soft_maps import suppressed
from fcr_cli.metrics.edges.thinning import thinned
from fcr_cli.metrics.table import MATCH_TOLERANCE
from training import data

_EDGE_IMAGES = 2  # pyEdgeEval takes a minute or more for each


def papers_four(bench: Bench) -> Iterator[Timing]:
    """From the files of results and truth, on one thread."""
    with tempfile.TemporaryDirectory() as folder:
        files, segmenting = {name: Path(folder, f"{name}.png") for name in bench.names()}, 0.0
        for name, path in files.items():
            image = data.load(bench.bsds, name).image
            segmenting += seconds(YARDSTICK.labels, image)
            path.write_bytes(png_bytes(fcr_cli.segment(image).astype(np.uint16)))
        time = seconds(partial(fcr_cli.evaluate_folder, subset=True), folder, bench.bsds)
    yield Timing(f"four scores of {len(files)} images", time, "s", "felzenszwalb", segmenting)


def edge_maps(bench: Bench) -> Iterator[Timing]:
    """99 thresholds, from files to figures, on one thread. The maps are thinned gradients."""
    with tempfile.TemporaryDirectory() as folder:
        names = bench.names("test", _EDGE_IMAGES)
        for name in names:
            image, humans = data.load(bench.bsds, name, None)
            slope = ndimage.gaussian_gradient_magnitude(image.mean(2), 2)
            edges = np.rint(255 * suppressed(slope / slope.max())).astype(np.uint8)
            lines = [
                np.isin(np.arange(h.size), thinned(block_boundary(h))).reshape(h.shape)
                for h in humans
            ]
            truth = [{"Segmentation": h, "Boundaries": each} for h, each in zip(humans, lines)]
            savemat(content := io.BytesIO(), {"groundTruth": truth})
            write_whole({Path(folder, "edges", f"{name}.png"): png_bytes(edges)})
            write_whole({Path(folder, "truth", f"{name}.mat"): content.getvalue()})
        score = partial(fcr_cli.evaluate_folder, f"{folder}/edges", f"{folder}/truth", edges=True)
        (ours,) = median_seconds([lambda _: score()], range(3))
        theirs = (
            seconds(_with_py_edge_eval, Path(folder), names) if find_spec("pyEdgeEval") else None
        )
    peer = "pyEdgeEval" if theirs else "pyEdgeEval is not installed"
    yield Timing(f"99 thresholds of {len(names)} edge maps", ours, "s", peer, theirs)


def _with_py_edge_eval(folder: Path, names: list[str]) -> None:
    from pyEdgeEval.common.binary_label import evaluate_boundaries_threshold_multiple_gts

    for name in names:
        cells = loadmat(folder / "truth" / f"{name}.mat")["groundTruth"].ravel()
        edges = np.array(Image.open(folder / "edges" / f"{name}.png")) / 255
        humans = [each["Boundaries"][0, 0] for each in cells]
        evaluate_boundaries_threshold_multiple_gts(
            np.arange(1, 100) / 100, edges, humans, MATCH_TOLERANCE
        )


def dense_boundaries(bench: Bench) -> Iterator[Timing]:
    """A grid of 8 pixels against one of 9."""
    for shape in ((214, 320), (677, 1012), (1353, 2024)):
        grids = [np.tensordot([10**4, 1], np.indices(shape) // side, 1) for side in (8, 9)]
        (time,) = median_seconds([lambda maps: fcr_cli.evaluate(*maps, metrics="f")], [grids])
        yield in_ms(f"boundary F of dense grids, {np.prod(shape) / 1e6:.2f} MP", time)
