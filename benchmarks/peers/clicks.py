"""`Tree.select` on photos of one object each, beside OpenCV's grabCut."""

from pathlib import Path

import cv2
import numpy as np

import fcr_cli
from benchmarks.runner import Bench
from benchmarks.speed.timing import YARDSTICK, seconds
from fcr_cli.methods.registry import HIERARCHIES
from training.data import spread
from training.user import box_around, clicks_needed, next_click, overlap
from training.workspace import worker_pool

_OBJECT, _GRABCUT_ROUNDS = 2, 5
_HEADER = ["clicks to 90%", "overlap from a click", "from a box", "time ÷ felzenszwalb"]


def clicks(bench: Bench) -> None:
    rows = []
    for folder in sorted((bench.objects / "images").glob("*")):
        names = spread(sorted(path.name for path in folder.iterdir()), bench.limit)
        for method in (*HIERARCHIES, "grabCut"):
            with worker_pool() as pool:
                found = np.array(pool.starmap(_measured, [(folder / n, method) for n in names]))
            figures = [*found[:, :-1].mean(0), np.median(found[:, -1])]
            rows.append(
                [folder.name, method, *(None if np.isnan(each) else each for each in figures)]
            )
    bench.save_table("clicks", [["photos", "method", *_HEADER], *rows])


def _measured(photo: Path, method: str) -> list[float]:
    (file,) = (photo.parents[2] / "truth" / photo.parent.name).glob(f"{photo.stem}.*")
    image, labels = fcr_cli.read_image(photo), fcr_cli.read_labels(file, labels=True)
    truth, labelled = labels == _OBJECT, labels > 0
    box, yardstick = box_around(truth), seconds(YARDSTICK.labels, image)
    if method == "grabCut":
        classes, (top, left, bottom, right) = np.zeros(truth.shape, np.uint8), map(int, box)
        rectangle, models = (left, top, right - left + 1, bottom - top + 1), np.zeros((2, 1, 65))
        time = seconds(
            cv2.grabCut, image, classes, rectangle, *models, _GRABCUT_ROUNDS, cv2.GC_INIT_WITH_RECT
        )
        return [np.nan, np.nan, overlap(classes % 2 == 1, truth, labelled), time / yardstick]
    tree, first = (
        fcr_cli.segment_tree(image, method),
        next_click(np.zeros_like(truth), truth, labelled)[0],
    )
    masks = tree.select([first]), tree.select(box=box)
    time = seconds(tree.select, [first], [(0, 0)])
    needed = clicks_needed(tree.select, truth, labelled)
    return [needed, *(overlap(each, truth, labelled) for each in masks), time / yardstick]
