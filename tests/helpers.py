import csv
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw
from skimage import measure

from fcr_cli.files import hub

ROOT = Path(__file__).parent.parent


def _has_model():
    """Tests never fetch it; `fcr download dinov2` does."""
    return bool(hub._cached(hub.DOWNLOADS["dinov2"]))


needs_model = pytest.mark.skipif(not _has_model(), reason="run `fcr download dinov2` first")
HIERARCHIES = ("tree", pytest.param("deep", marks=needs_model))
METHODS = ("fcr", "deza", *HIERARCHIES)
FCR = (sys.executable, "-m", "fcr_cli")
# Root ignores file permissions unless it gives that power up.
UNPRIVILEGED = (
    ("setpriv", "--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all")
    if os.name == "posix" and os.geteuid() == 0
    else ()
)


def start(*words, program=FCR, env=None, **options):
    variables = os.environ | {"PYTHONPATH": str(ROOT)} | (env or {})
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*map(str, (*program, *words))], env=variables, **pipes | options)


def fcr(*words, status=0, **options):
    """Run the command as a user would, and check its exit status."""
    process = start(*words, **options)
    out, err = process.communicate(timeout=900)
    assert process.returncode == status, err
    assert "Traceback" not in err
    return subprocess.CompletedProcess(words, status, out, err)


def said(result):
    """Its lines of standard error, but for the notice of a first run."""
    return [each for each in result.stderr.splitlines() if not each.startswith("Compiling")]


def refused(*words, status=1, **options):
    """The one line of a failure, which must have changed no file in the current folder."""
    before = contents(".")
    result = fcr(*words, status=status, **options)
    (line,) = said(result)
    assert result.stdout == ""
    assert contents(".") == before
    return line


def contents(folder, but=()):
    files = (p for p in Path(folder).rglob("*") if p.is_file() and p.name not in but)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def save(pixels, path, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return Path(path)


def load(path):
    with Image.open(path) as image:
        return np.array(image)


def resized(image, width, height):
    return np.array(Image.fromarray(image).resize((width, height), Image.Resampling.LANCZOS))


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def assert_valid(labels, shape, visible=True):
    """From 1 in raster order, each region in one piece, and 0 just where left out."""
    assert labels.dtype == np.int32
    assert labels.shape == tuple(shape[:2])
    assert ((labels > 0) == visible).all()
    assert np.array_equal(labels, measure.label(labels, connectivity=1))


def is_nested(fine, coarse):
    _, first, numbers = np.unique(fine, return_index=True, return_inverse=True)
    return np.array_equal(coarse.take(first)[numbers], coarse)


def same_regions(first, second):
    return is_nested(first, second) and is_nested(second, first)


def patches(rng, shape=(30, 40), count=6):
    """A random map of up to `count` cells, from 0."""
    seeds = rng.uniform(0, shape, (count, 2))
    return np.square(np.indices(shape).transpose(1, 2, 0)[:, :, None] - seeds).sum(3).argmin(2)


def cut(*words, **options):
    """By the method that needs no download."""
    return fcr("cut", *words, "--method", "tree", **options)


def cut_refused(*words, **options):
    return refused("cut", *words, "--method", "tree", **options)


def disc_alpha(width, height, centre, radius):
    """The centre is (x, y)."""
    y, x = np.ogrid[:height, :width]
    return (radius + 0.5 - np.hypot(x - centre[0], y - centre[1])).clip(0, 1)


def disc(*place):
    """A red one on a pale ground."""
    alpha = disc_alpha(*place)[..., None]
    return np.rint(alpha * [200, 40, 40] + (1 - alpha) * [235, 232, 220]).astype(np.uint8)


def drawing(width, height, zoom=1):
    """Four flat shapes on a ground, and their map. A zoom gives soft edges."""
    plan = Image.new("L", (width * zoom, height * zoom))
    pen, scale = ImageDraw.Draw(plan), np.array(plan.size) / 100

    def at(*points):
        return (np.reshape(points, (-1, 2)) * scale).ravel().tolist()

    pen.ellipse(at(8, 10, 40, 52), 1)
    pen.rectangle(at(55, 8, 91, 37), 2)
    pen.polygon(at(12, 90, 33, 58, 52, 93), 3)
    pen.ellipse(at(60, 52, 93, 88), 4)
    colours = np.uint8([[235, 232, 220], [200, 40, 40], [40, 90, 200], [40, 160, 70], [90, 60, 30]])
    truth = np.array(plan.resize((width, height), Image.Resampling.NEAREST))
    return resized(colours[np.array(plan)], width, height), truth
