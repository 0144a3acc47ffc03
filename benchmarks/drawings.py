"""Seeded pictures of small things on plain ground, with their truth."""

import io
import string
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage
from skimage import data as samples
from skimage import measure

import fcr_cli
from benchmarks.runner import Bench
from fcr_cli.methods.registry import HIERARCHIES

_ZOOM = 3  # things are drawn this much larger and then shrunk, for soft edges
_LEAST_AREA = 30
_REPORTED_SEED = 1  # the method was tuned on seed 0

KINDS: dict[str, dict[str, Any]] = {
    "dark spots": {
        "draw": "spots",
        "ground": (235, 232, 225),
        "inks": [(40, 40, 50), (110, 90, 90)],
    },
    "coloured spots": {"draw": "spots", "size": (1600, 1200), "jpeg": 85},
    "noisy spots": {"draw": "spots", "ground": (60,) * 3, "inks": [(140,) * 3], "noise": 15},
    "faint spots": {"draw": "spots", "ground": (120,) * 3, "inks": [(140,) * 3], "noise": 2},
    "faint noisy spots": {"draw": "spots", "ground": (120,) * 3, "inks": [(150,) * 3], "noise": 8},
    "blurred spots": {
        "draw": "spots",
        "ground": (20,) * 3,
        "inks": [(200,) * 3],
        "blur": 2.5,
        "noise": 3,
    },
    "spots on a slope": {
        "draw": "spots",
        "ground": (90,) * 3,
        "inks": [(170,) * 3],
        "slope": 60,
        "noise": 2,
    },
    "small picture": {"draw": "spots", "size": (300, 200), "scale": 0.5},
    "large picture": {"draw": "spots", "size": (3000, 2000), "noise": 3, "jpeg": 90},
    "lettering": {"draw": "words", "scale": 2.5},
    "small lettering": {"draw": "words", "scale": 1.3, "inks": [(20, 20, 20)]},
    "lettering in a JPEG": {"draw": "words", "scale": 2, "jpeg": 75},
    "scanned lettering": {
        "draw": "words",
        "scale": 2,
        "inks": [(50,) * 3],
        "noise": 6,
        "blur": 0.8,
    },
    "screen": {"draw": "screen", "size": (1920, 1080), "scale": 1.5},
    "screen with a photo": {"draw": "screen", "size": (1920, 1080), "scale": 1.5, "photo": True},
    "thin lines": {"draw": "lines", "size": (1400, 1000)},
}


def details(bench: Bench) -> None:
    """The share of each kind's regions that are found, by default and at the work size alone."""
    rows: list[list[Any]] = [["picture", *HIERARCHIES, "tree at 320"]]
    for kind in list(KINDS)[: bench.limit]:
        image, truth = picture(kind, _REPORTED_SEED)
        found = [
            *(fcr_cli.segment(image, each) for each in HIERARCHIES),
            fcr_cli.segment(image, "tree", work_size=320),
        ]
        rows.append([kind, *(found_share(each, truth) for each in found)])
    bench.save_table("details", rows)


def picture(kind: str, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """The image, and its regions from 1; 0 is where a photo lies."""
    style: dict[str, Any] = {"size": (1000, 800), "scale": 1, "ground": (250, 250, 248)}
    style |= {"inks": [(200, 30, 40), (30, 90, 200), (20, 130, 60), (30, 30, 30)]} | KINDS[kind]
    rng, plan = np.random.default_rng(seed), Image.new("L", tuple(_ZOOM * n for n in style["size"]))
    _DRAWERS[style["draw"]](ImageDraw.Draw(plan), plan.size, _ZOOM * style["scale"], rng)
    colours = np.array(
        [style["ground"], *(style["inks"] * 4)[:4], (225, 228, 235), (255, 225, 170)], np.uint8
    )
    plan.putpalette(colours.tobytes())
    image = ndimage.gaussian_filter(
        np.array(plan.convert("RGB").reduce(_ZOOM), float), style.get("blur", 0), axes=(0, 1)
    )
    image += np.linspace(-1, 1, image.shape[1])[:, None] * style.get("slope", 0)
    image += rng.normal(0, style.get("noise", 0), image.shape)
    pixels = image.round().clip(0, 255).astype(np.uint8)
    inks = (colours.astype(int) @ [65536, 256, 1] + 1)[np.array(plan)[1::_ZOOM, 1::_ZOOM]]
    if style.get("photo"):
        pixels[300:812, 1300:1812], inks[300:812, 1300:1812] = samples.astronaut(), 0
    if "jpeg" in style:
        Image.fromarray(pixels).save(file := io.BytesIO(), "jpeg", quality=style["jpeg"])
        pixels = np.array(Image.open(file))
    return pixels, measure.label(inks, connectivity=1)


def found_share(labels: np.ndarray, truth: np.ndarray) -> float:
    """Of the truth's regions, those that a result's region overlaps by more than half."""
    base = int(labels.max()) + 1
    cells, counts = np.unique(truth.astype(np.int64) * base + labels, return_counts=True)
    wanted, given = np.divmod(cells, base)
    areas = np.bincount(truth.ravel())
    overlaps = counts / (areas[wanted] + np.bincount(labels.ravel())[given] - counts)
    counted = np.flatnonzero(areas[1:] >= _LEAST_AREA) + 1
    return float(np.isin(counted, wanted[overlaps > 0.5]).mean())


def _spots(pen: Any, size: tuple[int, int], unit: float, rng: np.random.Generator) -> None:
    for place in np.ndindex(*(int(n // (50 * unit)) for n in size)):
        centre = (np.add(place, 0.5) * 50 + rng.uniform(-12, 12, 2)) * unit
        pen.circle(tuple(centre), rng.uniform(5, 11) * unit, int(rng.integers(1, 5)))


def _words(pen: Any, size: tuple[int, int], unit: float, rng: np.random.Generator) -> None:
    font = ImageFont.load_default(16 * unit)
    for top in np.arange(10 * unit, size[1] - 30 * unit, 26 * unit):
        letters = rng.choice(list(string.ascii_letters + " " * 10), int(size[0] / (11 * unit)))
        pen.text((10 * unit, top), "".join(letters), int(rng.integers(1, 5)), font)


def _screen(pen: Any, size: tuple[int, int], unit: float, rng: np.random.Generator) -> None:
    pen.rectangle([0, 0, size[0] / 5, size[1]], 5)
    for top in np.arange(5 * unit, size[1], 104 * unit):
        pen.rounded_rectangle([size[0] / 4, top, size[0] / 2, top + 52 * unit], 8 * unit, 6)
    _words(pen, (size[0] * 2 // 3, size[1]), unit, rng)


def _lines(pen: Any, size: tuple[int, int], unit: float, rng: np.random.Generator) -> None:
    for top in np.arange(40 * unit, size[1] - 40 * unit, 50 * unit):
        xs = np.linspace(0.05, 0.95, 12) * size[0]
        points = np.column_stack([xs, top + rng.uniform(-18, 18, 12) * unit]).ravel().tolist()
        pen.line(points, int(rng.integers(1, 5)), int(rng.uniform(2, 4) * unit), "curve")


_DRAWERS = {"spots": _spots, "words": _words, "screen": _screen, "lines": _lines}
