"""Selection on photos of one object each, beside SAM 2.1 tiny and OpenCV's grabCut."""

import time
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import fcr_cli
from benchmarks.peers import sam
from benchmarks.runner import Bench
from benchmarks.speed.timing import seconds
from fcr_cli.core.label_arrays import box_around
from fcr_cli.methods.registry import HIERARCHIES
from training.data import spread
from training.user import clicks_needed, next_click, overlap
from training.workspace import worker_pool

SAM, GRABCUT = "SAM 2.1 tiny", "grabCut"
_OBJECT, _GRABCUT_ROUNDS = 2, 5
_SCORES = ["clicks to 90%", "overlap from a click", "from a box"]
_TIMES = ["first mask, ms", "with the tree, ms", "a further click, ms"]


def clicks(bench: Bench) -> None:
    rows, methods = [], (*HIERARCHIES, SAM, GRABCUT)
    for folder in sorted((bench.objects / "images").glob("*")):
        photos = [folder / n for n in spread(sorted(p.name for p in folder.iterdir()), bench.limit)]
        with worker_pool() as pool:
            found = pool.starmap(measured, [(each, name) for each in photos for name in methods])
        for i, method in enumerate(methods):
            rows.append([folder.name, method, *summary(found[i :: len(methods)])])
    bench.save_table("clicks", [["photos", "method", *_SCORES, *_TIMES], *rows])


def summary(found: list[list[float]]) -> list[float | None]:
    """Mean scores, and median times."""
    scores, times = np.hsplit(np.array(found), [len(_SCORES)])
    figures = [*scores.mean(0), *1000 * np.median(times, 0)]
    return [None if np.isnan(each) else each for each in figures]


def measured(photo: Path, method: str) -> list[float]:
    (file,) = (photo.parents[2] / "truth" / photo.parent.name).glob(f"{photo.stem}.*")
    image, labels = fcr_cli.read_image(photo), fcr_cli.read_labels(file, labels=True)
    truth, labelled = labels == _OBJECT, labels > 0
    box, (first, _) = box_around(truth), next_click(np.zeros_like(truth), truth, labelled)
    if method == SAM:
        sam.loaded_model()
    start = time.perf_counter()
    if method == GRABCUT:
        share = overlap(_grabbed(image, box), truth, labelled)
        return [np.nan, np.nan, share, time.perf_counter() - start, np.nan, np.nan]
    chooser: Any = sam.Prompted(image) if method == SAM else fcr_cli.segment_tree(image, method)
    from_a_click = chooser.select([first])
    times = [time.perf_counter() - start, np.nan]
    if method != SAM:
        times = [seconds(lambda: fcr_cli.select(image, [first], method=method)), times[0]]
    times.append(seconds(chooser.select, [first], [(0, 0)]))
    shares = [overlap(each, truth, labelled) for each in (from_a_click, chooser.select(box=box))]
    return [clicks_needed(chooser.select, truth, labelled), *shares, *times]


def _grabbed(image: np.ndarray, box: tuple[int, ...]) -> np.ndarray:
    classes, (top, left, bottom, right) = np.zeros(image.shape[:2], np.uint8), box
    rectangle, models = (left, top, right - left + 1, bottom - top + 1), np.zeros((2, 1, 65))
    cv2.grabCut(image, classes, rectangle, *models, _GRABCUT_ROUNDS, cv2.GC_INIT_WITH_RECT)
    return classes % 2 == 1
