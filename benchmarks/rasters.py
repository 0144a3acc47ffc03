"""Large maps: what tiles change, how time and memory grow, and the peers. Needs Linux."""

import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tifffile
from scipy import sparse

import fcr_cli
from benchmarks.peers.gis import installed_peers
from benchmarks.runner import Bench
from benchmarks.speed.timing import YARDSTICK, seconds
from fcr_cli.core.tiles import Grid
from fcr_cli.files.classes.reading import read_frame
from fcr_cli.files.formats.geojson import read_geojson
from fcr_cli.files.images.geotags import geotags_of

_SMALL_SIDES = (512, 128)  # of tiles
_SLOW_SIDES = {"deep": (512,), "classes by deep": (512, 256)}  # the smallest would take too long
_BLOCK = 512  # of the maps that are made
_FOUND = 0.5  # the overlap of a building with its region
_TRIAL_SIDE = 640


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # at the peak of its largest process


def rasters(bench: Bench) -> None:
    """PARTS picks some of seams, growth and peers."""
    parts = {"seams": _seams, "growth": _growth, "peers": _peers}
    with tempfile.TemporaryDirectory() as folder:
        town = Town(bench.classes / "buildings", Path(folder), bool(bench.limit))
        for name in os.environ.get("PARTS", "").split() or parts:
            bench.save_table(f"rasters-{name}", list(parts[name](town)))


class Town:
    """The train and val maps of the buildings, and fcr's runs on them."""

    def __init__(self, data: Path, folder: Path, is_trial: bool) -> None:
        self.data, self.folder, self.is_trial = data, folder, is_trial
        self.train, self.val = (data / f"{s}/images/town-{s}.tif" for s in ("train", "val"))
        if is_trial:
            self.train = self.grown(self.train, _TRIAL_SIDE)
            self.val = self.grown(self.val, _TRIAL_SIDE)

    def grown(self, source: Path, side: int) -> Path:
        """A map of that side, in which the source is mirrored over and over."""
        with tifffile.TiffFile(source) as file:
            pixels, tags = file.asarray(), geotags_of(file.pages.first)
        rows, columns = (np.pad(np.arange(n), (0, side), "symmetric") for n in pixels.shape[:2])
        cores = (each.core for each in Grid.regular((side, side), _BLOCK, _BLOCK).tiles())
        tiles = (pixels[rows[down]][:, columns[across]] for down, across in cores)
        path = self.folder / f"{source.stem}-{side}.tif"
        layout = {"shape": (side, side, 3), "dtype": "u1", "tile": (_BLOCK, _BLOCK)}
        tifffile.imwrite(path, tiles, compression="jpeg", extratags=tags, **layout)
        return path

    def flags(self) -> Iterator[tuple[str, list[str]]]:
        """Of each way to segment. The classes are learned from the train map."""
        yield "tree", ["--method", "tree"]
        for method in ("tree", "deep")[: 1 if self.is_trial else None]:
            file, marks = (
                self.folder / f"{method}.fcr",
                self.data / "train/truth/town-train.geojson",
            )
            if not file.exists():
                words = ["learn", self.train, "--marks", marks, "--unmarked", "background"]
                _cost([sys.executable, "-m", "fcr_cli", *words, "--method", method, "-o", file])
            yield f"classes by {method}", ["--classes", str(file)]

    def segment(self, image: Path, flags: list[str], side: int | None = None) -> tuple[Cost, Path]:
        """On one core, and in tiles of that side if one is given."""
        forced = f"plan.SIDE, plan.WHOLE_WORK = {side}, 0; " if side else ""
        program = f"from fcr_cli.run.tiled import plan; {forced}import fcr_cli.__main__"
        words = ["segment", image, *flags, "--threads", 1, "--save", "labels", "--force"]
        cost = _cost([sys.executable, "-c", program, *words, "-o", self.folder])
        return cost, self.folder / f"{image.stem}.labels.tif"

    def found(self, image: Path, labels: Path) -> float:
        """The share of the buildings that a region overlaps by more than half."""
        split, frame = "train" if image == self.train else "val", read_frame(image)
        file = self.data / f"{split}/truth/town-{split}.geojson"
        truth = read_geojson(file, frame.shape, frame.place, None, None).numbers
        overlaps = _best_overlaps(truth, tifffile.imread(labels))[np.unique(truth)[1:]]
        return float(np.mean(overlaps > _FOUND))


def _seams(town: Town) -> Iterator[list]:
    yield [
        "segmenter",
        "tile",
        "covering of the untiled",
        "borders on seams ÷ on other lines",
        "untiled",
    ]
    for name, flags in [("deep", ["--method", "deep"])][: not town.is_trial] + list(town.flags()):
        whole = tifffile.imread(town.segment(town.val, flags)[1])
        for side in _SLOW_SIDES.get(name, _SMALL_SIDES):
            tiled = tifffile.imread(town.segment(town.val, flags, side)[1])
            covering = _best_overlaps(whole, tiled) @ np.bincount(whole.ravel()) / whole.size
            yield [name, side, covering, _seam_share(tiled, side), _seam_share(whole, side)]


def _seam_share(labels: np.ndarray, side: int) -> float:
    lines = [(np.diff(each, axis=0) != 0).mean(1) for each in (labels, labels.T)]
    return float(np.mean([each[side - 1 :: side].mean() for each in lines]) / np.mean(lines))


def _best_overlaps(truth: np.ndarray, found: np.ndarray) -> np.ndarray:
    """By label of the truth."""
    shared = sparse.coo_array((np.ones(truth.size), (truth.ravel(), found.ravel())))
    shared.sum_duplicates()
    unions = shared.sum(1)[shared.row] + shared.sum(0)[shared.col] - shared.data
    best = np.zeros(shared.shape[0])
    np.maximum.at(best, shared.row, shared.data / unions)
    return best


def _growth(town: Town) -> Iterator[list]:
    yield [
        "segmenter",
        "megapixels",
        "s",
        "peak MB",
        "a pixel's time ÷ at the least",
        "÷ yardstick",
    ]
    yardstick = None
    for name, flags in town.flags():
        town.segment(town.val, flags, _SMALL_SIDES[0])  # to compile the kernels
        sizes, first = (5, 6) if town.is_trial else (10, 1000 if name == "tree" else 100), None
        for megapixels in sizes:
            image = town.grown(town.val, round(math.sqrt(megapixels * 1e6)))
            cost = town.segment(image, flags)[0]
            if yardstick is None:  # it would need over 100 GB for the largest
                yardstick = seconds(YARDSTICK.labels, fcr_cli.read_image(image)) / megapixels
            pace = cost.seconds / megapixels
            first = first or pace
            yield [name, megapixels, *cost, pace / first, pace / yardstick]


def _peers(town: Town) -> Iterator[list]:
    yield ["segmenter", "setting", "s", "peak MB", "buildings found"]
    for name, flags in town.flags():
        cost, labels = town.segment(town.val, flags, 1024)
        yield [name, "default", *cost, town.found(town.val, labels)]
    for name, peer in installed_peers().items():
        labels, shares = town.folder / "peer.tif", {}
        for setting in peer.settings[: 1 if town.is_trial else None]:
            _cost(peer.command(town.train, labels, setting))
            shares[setting] = town.found(town.train, labels)
        print(name, "on the train map:", shares)
        best = max(shares, key=shares.__getitem__)
        cost = _cost(peer.command(town.val, labels, best))
        yield [name, best, *cost, town.found(town.val, labels)]


def _cost(command: Sequence[object]) -> Cost:
    """A small process starts it, since a child's peak begins at its parent's size."""
    program = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=2, check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    start, words = time.perf_counter(), [sys.executable, "-c", program, *map(str, command)]
    done = subprocess.run(words, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return Cost(time.perf_counter() - start, int(done.stdout) * 1024 / 1e6)
