"""`fcr label`: how quickly it answers, and how much work its suggestions save."""

import http.client
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import fcr_cli
from benchmarks.marker import ENOUGH, MOST_ACTIONS, Marker
from benchmarks.runner import Bench
from benchmarks.speed.timing import YARDSTICK, median_seconds, seconds, timing_images
from fcr_cli.app.canvases import Canvas
from fcr_cli.app.marking import Category, Marking
from fcr_cli.app.pupil import Pupil
from fcr_cli.app.run_maps import RunMap
from fcr_cli.files.hub import with_model
from fcr_cli.files.images.opening import read_picture
from fcr_cli.files.inputs import photos_in
from fcr_cli.methods.registry import make_settings
from training.user import next_click

_JOBS = ("streets", "crops", "alloy")
_TRIAL_ACTIONS = 10
_TIMED_PHOTOS, _CLICKS, _PAUSE = 8, 4, 3  # the last is the seconds that a user spends on a photo


def labelling(bench: Bench) -> None:
    """PARTS picks speed or actions."""
    parts = {"speed": _speed, "actions": _actions}
    for name in os.environ.get("PARTS", "").split() or parts:
        bench.save_table(f"labelling-{name}", list(parts[name](bench)))


class _Client:
    def __init__(self, address: str) -> None:
        host, _, self._query = address.removeprefix("http://").partition("/?")
        self._connection = http.client.HTTPConnection(host)

    def ask(self, path: str, body: Any = None) -> Any:
        method, headers = "POST" if body else "GET", {"Content-Type": "application/json"}
        self._connection.request(
            method, f"/{path}?{self._query}", body and json.dumps(body), headers
        )
        return json.loads(self._connection.getresponse().read())


@contextmanager
def _served(folder: Path) -> Iterator[_Client]:
    command = [
        sys.executable,
        "-m",
        "fcr_cli",
        "label",
        str(folder),
        "--no-browser",
        "--threads",
        "1",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            assert server.stdout
            yield _Client(server.stdout.readline().decode().strip())
        finally:
            server.kill()


def _speed(bench: Bench) -> Iterator[list]:
    yield ["what", "ms", "÷ the yardstick"]
    (yardstick,) = median_seconds([YARDSTICK.labels], timing_images(bench))
    photos = photos_in([bench.objects / "images/grabcut"])[: bench.limit or _TIMED_PHOTOS]
    with tempfile.TemporaryDirectory() as name:
        timed = _opening_times(Path(name), bench.limit)
        for label, side in ("photos", None), ("12 MP", 4000):
            (folder := Path(name, label)).mkdir()
            truths = [_copied(each, folder, side) for each in photos]
            timed |= {f"{label}: {what}": own for what, own in _click_times(folder, truths).items()}
    for what, times in timed.items():
        yield [what, 1000 * np.median(times), np.median(times) / yardstick]


def _copied(photo: Path, folder: Path, side: int | None) -> np.ndarray:
    """Enlarged to that side, with its object's mask at its own size."""
    with Image.open(photo) as image:
        size = [each * (side or max(image.size)) // max(image.size) for each in image.size]
        image.convert("RGB").resize(size).save(folder / f"{photo.stem}.jpg", quality=95)
    (truth,) = photo.parents[2].glob(f"truth/grabcut/{photo.stem}.*")
    return np.asarray(fcr_cli.read_labels(truth, labels=True)) == 2


def _click_times(folder: Path, truths: list[np.ndarray]) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {"a click": [], "its best mask": [], "the next image": []}
    with _served(folder) as client:
        for index, truth in enumerate(truths):
            start = time.perf_counter()
            opened, _ = (client.ask(f"images/{index}{each}") for each in ("", "/tree"))
            times["the next image"] += [time.perf_counter() - start] if index else []
            time.sleep(_PAUSE)
            shape, mask = (opened["height"], opened["width"]), np.zeros_like(truth)
            body: dict[str, Any] = {"inside": [], "outside": [], "box": None}
            for _ in range(_CLICKS):
                point, is_inside = next_click(mask, truth, np.True_)
                place = (np.add(point, 0.5) * shape / truth.shape).astype(int).tolist()
                body["inside" if is_inside else "outside"].append(place)
                start, path = time.perf_counter(), f"images/{index}/selection"
                answer = client.ask(path, body | {"isHasty": True})
                times["a click"].append(time.perf_counter() - start)
                answer = (
                    answer if answer["isFinal"] else client.ask(path, body | {"isHasty": False})
                )
                times["its best mask"].append(time.perf_counter() - start)
                mask = RunMap.from_json(answer["map"], shape, 1).pixels(truth.shape) > 0
    return {what: own for what, own in times.items() if own}


def _opening_times(folder: Path, limit: int | None) -> dict[str, list[float]]:
    def opened(own: Path) -> None:
        with _served(own) as client:
            client.ask("status")
            client.ask("images/0")

    folders = {count: folder / str(count) for count in (100, 200 if limit else 10_000)}
    for count, own in folders.items():
        own.mkdir()
        Image.new("RGB", (64, 48)).save(own / "0.jpg")
        for number in range(1, count):
            (own / f"{number}.jpg").hardlink_to(own / "0.jpg")
    return {
        f"from the command to the first of {count} images": [seconds(opened, own) for _ in range(3)]
        for count, own in folders.items()
    }


def _actions(bench: Bench) -> Iterator[list]:
    """The train images are marked in turn. Each is learned from as the user has left it."""
    yield ["job", "image", "actions alone", "mIoU alone", "with suggestions", "mIoU", "s to learn"]
    most = _TRIAL_ACTIONS if bench.limit else MOST_ACTIONS
    print(f"Up to {most} actions, for a mean IoU of {ENOUGH}.")
    settings = with_model(make_settings({"method": "deep"}))
    for job in _JOBS[-(bench.limit or 0) :]:
        photos = photos_in([bench.classes / job / "train/images"])[: bench.limit and 2]
        pictures = [read_picture(each) for each in photos]
        pupil, marked = Pupil(pictures.__getitem__, settings, 1), dict[int, Marking]()
        truths = [_truth_of(each) for each in photos]
        classes = [Category(str(n), False) for n in range(1, max(map(np.max, truths)) + 1)]
        names = [each.name for each in classes]
        for index, (picture, truth) in enumerate(zip(pictures, truths)):
            canvas = Canvas(picture, settings, 1)
            alone = helped = Marker(canvas, truth).finished(most)
            learning = seconds(pupil.learn, marked, classes) if marked else None
            if pupil.model:
                found = pupil.suggestions(index, picture)
                accepted = np.array([0, *map(int, found.names)])[found.marks.pixels()]
                helped = Marker(canvas, truth, accepted).finished(most)
            marked[index] = Marking(RunMap.of(helped.marks), names).tidied()
            yield [
                job,
                index + 1,
                alone.actions,
                alone.score,
                helped.actions,
                helped.score,
                learning,
            ]


def _truth_of(photo: Path) -> np.ndarray:
    (path,) = photo.parents[1].glob(f"truth/{photo.stem}.*")
    return np.asarray(fcr_cli.read_labels(path, labels=True))
