"""Cut-outs against true alphas: of the main subject, and of an object in its box."""

from pathlib import Path

import numpy as np
from PIL import Image

import fcr_cli
from benchmarks.runner import Bench
from fcr_cli.core.label_arrays import box_around
from fcr_cli.methods.registry import HIERARCHIES
from training import data
from training.user import overlap
from training.workspace import worker_pool

_TRUE_MASK = "the true mask"


def cutouts(bench: Bench) -> None:
    subjects = bench.subjects / "images/val", bench.subjects / "truth/val"
    mattes = bench.mattes / "images", bench.mattes / "truth"
    jobs = [("subjects", subjects, each, False) for each in HIERARCHIES]
    jobs += [("mattes", mattes, each, True) for each in (*HIERARCHIES, _TRUE_MASK)]
    rows = []
    with worker_pool() as pool:
        for name, (photos, truths), method, has_box in jobs:
            names = data.spread(sorted(each.name for each in photos.iterdir()), bench.limit)
            pairs = [(photos / n, (truths / n).with_suffix(".png")) for n in names]
            found = pool.starmap(measured, [(*each, method, has_box) for each in pairs])
            rows.append([name, method, *np.mean(found, axis=0)])
    header = ["photos", "method", "IoU", "error of the mask", "error of alpha"]
    bench.save_table("cutouts", [header, *rows])


def measured(photo: Path, truth_file: Path, method: str, has_box: bool) -> list[float]:
    """Where no subject is found, the empty mask is scored."""
    with Image.open(truth_file) as file:
        image, truth = data.read(photo), np.array(file.convert("L")) / 255
    mask = solid = truth > 0.5
    if method != _TRUE_MASK:
        mask = fcr_cli.select(image, box=box_around(solid) if has_box else None, method=method)
    errors = [np.abs(each - truth).mean() for each in (mask, fcr_cli.matte(mask, image))]
    return [overlap(mask, solid, np.True_), *errors]
