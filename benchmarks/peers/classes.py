"""`fcr learn` on five small jobs, beside a random forest on local features, as ilastik has."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image
from scipy import ndimage
from skimage.feature import multiscale_basic_features
from skimage.segmentation import watershed
from sklearn.ensemble import RandomForestClassifier

import fcr_cli
from benchmarks.runner import Bench
from benchmarks.speed.timing import median_seconds
from fcr_cli.classes.naming import truth_of
from fcr_cli.classes.objects import cores_of
from fcr_cli.files.classes.finding import marks_under
from fcr_cli.files.classes.reading import read_frame, read_marks
from fcr_cli.files.inputs import photos_in
from fcr_cli.methods.registry import HIERARCHIES
from fcr_cli.run.learn import Options, Outcome, learn_to_file
from fcr_cli.run.request import make_request
from fcr_cli.run.segment import segment_file

_AREAS = Options(unmarked="ignore")
_JOBS = {
    **{
        (job, marks): _AREAS for marks in ("truth", "dabs") for job in ("streets", "crops", "alloy")
    },
    ("nuclei", "truth"): Options(unmarked="background", objects="nucleus"),
    ("buildings", "truth"): Options(unmarked="background"),
}
_HEADER = [
    "job",
    "marks",
    "score",
    "method",
    "value",
    "predicting ÷ the forest",
    "learning ÷ predicting",
]
_TREES, _PIXELS, _TIMED = 100, 18_000, 3
_BACKGROUND, _CORE, _RIM = 1, 2, 3
_SMALLEST_SHARE = 1 / 6  # of the usual object


def classes(bench: Bench) -> None:
    rows: list[list] = []
    coins = skimage.data.coins()[:128, :128]  # to compile the kernels, and load the networks
    fcr_cli.learn([coins], [coins > 110], objects="coin").predict(coins)
    for (job, marks), options in list(_JOBS.items())[: bench.limit]:
        with tempfile.TemporaryDirectory() as folder:
            own = _rows(bench.classes / job, marks, options, Path(folder), bench.limit)
        rows += [[job, marks, *row] for row in own]
    for marks in ("truth", "dabs"):
        for method in ("forest", *HIERARCHIES):
            scores = [row[4] for row in rows if row[1:4] == [marks, "mIoU", method]]
            rows += [["mean", marks, "mIoU", method, np.mean(scores), None, None]] if scores else []
    bench.save_table("classes", [_HEADER, *rows])


def _rows(job: Path, marks: str, options: Options, out: Path, limit: int | None) -> list[list]:
    has_objects, photos = options is not _AREAS, photos_in([job / "val/images"])[:limit]

    def scored(method: str, name: str | None = None) -> list:
        flags = {"objects": name} if has_objects else {"ignore_label": 0}
        found = fcr_cli.evaluate_folder(
            out / method, job / "val/truth", metrics="miou,pq", labels=True, subset=True, **flags
        ).overall
        return ["object F1", method, found.f1] if has_objects else ["mIoU", method, found.miou]

    rows, predictors, learning = [], [], []
    for method in HIERARCHIES:
        file, request = out / f"{method}.fcr", make_request({"method": method}, None, (), ())
        arguments = [job / "train/images"], job / "train" / marks, file, options, request, _quietly
        start = time.perf_counter()
        outcome = learn_to_file(*arguments)
        learning.append(time.perf_counter() - start)
        for photo in photos:
            segment_file(photo, out / method, make_request({"classes": file}, None, ["labels"], ()))
        rows.append(scored(method))
        predictors.append(partial(_predicted, fcr_cli.read_classes(file)))
    forest = _forest(job / "train", marks, options, outcome)
    (out / "forest").mkdir()

    def forests_answer(photo: Path) -> None:
        np.save(out / "forest" / f"{photo.stem}.npy", forest(_pixels(photo)))

    *ours, theirs = median_seconds([*predictors, forests_answer], photos[:_TIMED], warm=False)
    for photo in photos[_TIMED:]:
        forests_answer(photo)
    timed = [[*row, own / theirs, whole / own] for row, own, whole in zip(rows, ours, learning)]
    return [[*scored("forest", outcome.teaching.legend[-1].name), 1, None], *timed]


def _predicted(classes: fcr_cli.Classes, photo: Path) -> np.ndarray:
    return classes.predict(_pixels(photo))


def _quietly(items: list, total: int) -> list:
    return items


def _pixels(photo: Path) -> np.ndarray:
    with Image.open(photo) as image:
        return np.array(image)


def _features(image: np.ndarray) -> np.ndarray:
    features = multiscale_basic_features(np.atleast_3d(image), channel_axis=2, workers=1)
    return features.reshape(-1, features.shape[2])


def _forest(train: Path, marks: str, options: Options, ours: Outcome) -> Callable:
    """It learns from as many pixels as we do, and tells objects apart by a class for their rims."""
    legend, photos = ours.teaching.legend, photos_in([train / "images"])
    rng, inputs, targets, areas = np.random.default_rng(0), [], [], list[int]()
    for photo, source in zip(photos, marks_under(train / marks), strict=True):
        frame = read_frame(photo)
        own = read_marks(source, lambda frame=frame: frame, options.reading)  # type: ignore[misc]
        wanted, objects = truth_of(own, legend)
        if objects.any():
            wanted = np.where(cores_of(objects), _CORE, np.where(objects > 0, _RIM, _BACKGROUND))
            areas += [each for each in np.bincount(objects.ravel())[1:] if each]
        weights = (wanted > 0).ravel() / np.sqrt(np.bincount(wanted.ravel())[wanted.ravel()])
        count = min(_PIXELS // len(photos), int(np.count_nonzero(wanted)))
        chosen = rng.choice(wanted.size, count, replace=False, p=weights / weights.sum())
        inputs.append(_features(_pixels(photo))[chosen])
        targets.append(wanted.take(chosen))
    forest = RandomForestClassifier(_TREES, random_state=0)
    forest.fit(np.concatenate(inputs), np.concatenate(targets))

    def predict(image: np.ndarray) -> np.ndarray:
        found = forest.predict(_features(image)).reshape(image.shape[:2])
        if not areas:
            return np.array([0, *(each.value for each in legend)])[found]
        seeds = ndimage.label(found == _CORE)[0]
        objects = watershed(np.zeros(found.shape), seeds, mask=found != _BACKGROUND)
        return (
            objects * (np.bincount(objects.ravel()) >= _SMALLEST_SHARE * np.median(areas))[objects]
        )

    return predict
