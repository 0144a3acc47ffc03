"""Every feature through every interface, on inputs that nothing was tuned to."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data as samples

import fcr_cli
from benchmarks.drawings import picture
from benchmarks.runner import Bench
from benchmarks.speed.commands import FCR
from benchmarks.speed.large import large_photo
from benchmarks.speed.timing import YARDSTICK, Timing, in_ms, median_seconds, output_of, seconds
from fcr_cli.files.outputs import OUTPUTS
from fcr_cli.methods.registry import HIERARCHIES, METHODS

_MANY_FILES, _MANY_REGIONS = 400, 10_000


def inputs(bench: Bench) -> Iterator[Timing]:
    """The library and the command, each beside felzenszwalb on the same pixels."""
    noise = np.random.default_rng(0).integers(256, size=(480, 640, 3), dtype=np.uint8)
    images = {"icon": samples.astronaut()[::8, ::8], "photo": samples.coffee(), "noise": noise}
    with tempfile.TemporaryDirectory() as folder:
        for name, image in (images | {"screen": picture("screen", 2)[0]}).items():
            Image.fromarray(image).save(path := Path(folder, f"{name}.png"))
            calls = [partial(fcr_cli.segment, method=each) for each in METHODS]
            peer, *times = median_seconds([YARDSTICK.labels, *calls], [image] * 2)
            for method, time in zip(METHODS, times):
                yield in_ms(f"{name}, {method}: library", time, "felzenszwalb", peer)
                command = [FCR, "segment", path, "--method", method, "-o", folder]
                yield in_ms(f"{name}, {method}: command", seconds(output_of, command))


def many_files(bench: Bench) -> Iterator[Timing]:
    with tempfile.TemporaryDirectory() as folder:
        for i in range(_MANY_FILES):
            Image.fromarray(samples.chelsea()[i % 200 :, i // 2 :][:64, :64]).save(
                f"{folder}/{i}.png"
            )
        command = [
            FCR,
            "batch",
            folder,
            "-o",
            f"{folder}/out",
            "--method",
            "tree",
            "--save",
            "coco,csv",
        ]
        for run in ("first", "again"):
            yield Timing(
                f"batch of {_MANY_FILES} icons to COCO and CSV, {run}",
                seconds(output_of, command),
                "s",
            )


def outputs(bench: Bench) -> Iterator[Timing]:
    """On 12 megapixels: what each output adds to the command, and the library's calls."""
    image = large_photo(bench)
    with tempfile.TemporaryDirectory() as folder:
        Image.fromarray(image).save(path := f"{folder}/a.jpg", quality=90)
        for name, cut in (
            ("default cut", []),
            (f"{_MANY_REGIONS} regions", ["--regions", _MANY_REGIONS]),
        ):
            command = [FCR, "segment", path, "--method", "tree", "-o", folder, *cut, "--save"]
            base = min(seconds(output_of, [*command, "labels"]) for _ in range(2))
            yield Timing(f"12 MP, {name}: labels", base, "s")
            for kind in ("overlay", "csv", "html", *(k for k in OUTPUTS if OUTPUTS[k].is_outline)):
                time = seconds(output_of, [*command, f"labels,{kind}"])
                yield Timing(f"12 MP, {name}: {kind} adds", time - base, "s")


def cutting(bench: Bench) -> Iterator[Timing]:
    """A 12-megapixel JPEG to its cut-out, beside Pillow's decoding it and saving it as PNG."""
    size, rng = (4000, 3000), np.random.default_rng(0)
    enlarged = np.array(Image.fromarray(samples.astronaut()[:384]).resize(size))
    # A camera's grain, without which no PNG would take its real time.
    image = (enlarged + rng.normal(0, 3, (*size[::-1], 1))).clip(0, 255).astype(np.uint8)
    with tempfile.TemporaryDirectory() as folder:
        Image.fromarray(image).save(path := f"{folder}/a.jpg", quality=90)

        def command(method: str) -> Callable:
            words = ["--method", method, "--threads", 1, "-o", folder, "--force"]
            return lambda file: output_of([FCR, "cut", file, *words])

        jobs = [lambda file: Image.open(file).save(f"{folder}/a.png"), *map(command, HIERARCHIES)]
        peer, *times = median_seconds(jobs, [path] * 2)
    for method, time in zip(HIERARCHIES, times):
        yield in_ms(f"12 MP: fcr cut, {method}", time, "Pillow's JPEG to PNG", peer)
        tree = fcr_cli.segment_tree(image, method)
        (time,) = median_seconds([tree.select], [[(2500, 1200)]] * 3)
        yield in_ms(f"12 MP: a further select, {method}", time)


def fusion(bench: Bench) -> Iterator[Timing]:
    for side in (520, 1640):
        places = np.indices((side, side))
        for name, maps in {
            "a label for each pixel": [places[0] * side + places[1]] * 2,
            "superpixels": [np.tensordot([side, 1], places // n, 1) for n in (16, 23)],
        }.items():
            yield Timing(f"fuse, {side**2 / 1e6:.1f} MP, {name}", seconds(fcr_cli.fuse, maps), "s")
