"""The data sets as the benchmarks use them: shrunk to the paper's size, and scored at that size."""

import hashlib
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

import fcr_cli
from fcr_cli.core.errors import FcrError
from fcr_cli.core.pixels import as_picture
from fcr_cli.core.sizes import resampled
from fcr_cli.files.datasets.layouts import Dataset, open_dataset
from fcr_cli.files.datasets.truth import read_truth
from fcr_cli.files.formats.stored import Reading
from fcr_cli.methods.hierarchy.pyramid import Pyramid
from fcr_cli.metrics.table import PAPER_SIZE


class Sample(NamedTuple):
    image: np.ndarray
    humans: np.ndarray  # (humans, height, width)


@cache
def dataset(folder: Path) -> Dataset:
    """Berkeley's, or a folder with `images` and `truth`, in which 0 is unlabelled."""
    found = open_dataset(folder / "truth" if (folder / "truth").is_dir() else folder)
    if found.photos.keys() != found.truths.keys():
        raise FcrError(f"{folder}: lacks some of its images; docs/development.md gives the layouts")
    return found


def load(folder: Path, name: str, size: int | None = PAPER_SIZE) -> Sample:
    """Unlabelled pixels are masked."""
    found = dataset(folder)
    image = Pyramid(as_picture(fcr_cli.read_image(found.photos[name])), size).work.rgb
    humans = read_truth(found.truths[name], Reading(labels=True)).humans
    maps = np.stack([resampled(each, image.shape) for each in humans]).astype(np.uint8)
    return Sample(image, maps if found.is_berkeleys else np.ma.masked_equal(maps, 0))


def read(photo: Path) -> np.ndarray:
    return fcr_cli.read_image(photo)[..., :3]


def subject_mask(file: Path) -> np.ndarray:
    """DUTS draws a subject white on black, with a soft edge."""
    with Image.open(file) as mask:
        return np.array(mask.convert("L")) > 127


def spread(names: list[str], count: int | None) -> list[str]:
    """`count` of the names, evenly spaced; None for all."""
    count = min(count or len(names), len(names))
    return [names[i * len(names) // count] for i in range(count)]


@cache
def digest(folder: Path, name: str) -> str:
    """Of an image and its human maps."""
    files = [dataset(folder).photos[name], *dataset(folder).truths[name]]
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:24]


def grey(image: np.ndarray) -> np.ndarray:
    return np.array(Image.fromarray(image).convert("L").convert("RGB"))
