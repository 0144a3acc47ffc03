"""The methods on one thread at 320x214: whole, by stage, and compiled for other processors."""

import cProfile
import hashlib
import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import fcr_cli
from benchmarks.runner import Bench
from benchmarks.speed import plain
from benchmarks.speed.timing import (
    IMAGES,
    YARDSTICK,
    Timing,
    in_ms,
    median_seconds,
    output_of,
    timing_images,
)
from fcr_cli.core.errors import FcrError
from fcr_cli.methods.registry import HIERARCHIES, METHODS
from training import data

# The functions whose times make up each stage.
_TREE_STAGES: dict[str, tuple[str, ...]] = {
    "networks": ("gather_evidence",),
    "pieces and their measures": ("split",),
    "merging": ("agglomerate",),
}
_STAGES: dict[str, dict[str, tuple[str, ...]]] = {
    "fcr": {
        "colour spaces and bins": ("rgb_planes", "convert", "quantise", "joint_bins"),
        "histograms": ("window_histograms",),
        "K-means": ("random_centres", "kmeans"),
        "assignment of every pixel": ("assign_pixels",),
        "merging": ("merge_regions", "connected_regions"),
    },
    "tree": _TREE_STAGES | {"looking for details": ("with_details",)},
    "deep": _TREE_STAGES | {"DINOv2, of the networks": ("image_tokens",)},
}
_PROCESSORS = {
    "generic": {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""},
    "AVX2 only": {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2"},
}
_SEGMENTERS = {method: partial(fcr_cli.segment, method=method) for method in METHODS}


def whole(bench: Bench) -> Iterator[Timing]:
    yardstick, *times = median_seconds(
        [YARDSTICK.labels, *_SEGMENTERS.values()], timing_images(bench)
    )
    for method, time in zip(METHODS, times):
        yield in_ms(method, time, "felzenszwalb", yardstick)


def at_native_size(bench: Bench) -> Iterator[Timing]:
    """The trees on whole 481x321 photos, which `deep` does not shrink."""
    images = [data.load(bench.bsds, name, None).image for name in bench.names(most=IMAGES)]
    segmenters = [_SEGMENTERS[method] for method in HIERARCHIES]
    yardstick, *times = median_seconds([YARDSTICK.labels, *segmenters], images)
    for method, time in zip(HIERARCHIES, times):
        yield in_ms(f"{method}, 481x321", time, "felzenszwalb", yardstick)


def stages(bench: Bench) -> Iterator[Timing]:
    images = timing_images(bench)
    for method, parts in _STAGES.items():
        fcr_cli.segment(images[0], method)
        with cProfile.Profile() as profile:
            for image in images:
                fcr_cli.segment(image, method)
        spent = {getattr(each.code, "co_name", ""): each.totaltime for each in profile.getstats()}
        for part, names in parts.items():
            yield in_ms(f"{method}: {part}", sum(spent[name] for name in names) / len(images))


def against_plain(bench: Bench) -> Iterator[Timing]:
    ours, theirs = median_seconds(
        [fcr_cli.segment, plain.segment], timing_images(bench), warm=False
    )
    yield in_ms("FCR in plain NumPy and scikit-learn", theirs, "fcr", ours)


def other_processors(bench: Bench) -> Iterator[Timing]:
    from llvmlite.binding import get_host_cpu_features

    expected = _labels_digest(bench)
    for name, variables in _PROCESSORS.items():
        if name == "generic" or get_host_cpu_features().get("avx2"):
            command = [sys.executable, "-m", __name__, bench.bsds, bench.limit or 0]
            digest, *lines = output_of(command, env=os.environ | variables).splitlines()
            if digest != expected:
                raise FcrError(f"the labels differ when compiled for {name}")
            for method, line in zip(METHODS, lines):
                time, yardstick = map(float, line.split())
                yield Timing(
                    f"{method}, {name} (same labels)", time, "ms", "felzenszwalb", yardstick
                )


def _labels_digest(bench: Bench) -> str:
    maps = (segment(image) for image in timing_images(bench) for segment in _SEGMENTERS.values())
    return hashlib.sha256(b"".join(labels.tobytes() for labels in maps)).hexdigest()


if __name__ == "__main__":
    given = Bench(Path(sys.argv[1]), Path(), int(sys.argv[2]))
    print(
        _labels_digest(given),
        *(f"{each.value} {each.peer_value}" for each in whole(given)),
        sep="\n",
    )
