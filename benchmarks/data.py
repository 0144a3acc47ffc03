"""BSDS300 as the benchmarks use it: shrunk to the paper's size first, and scored at that size."""

import hashlib
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from fcr_cli.errors import FcrError
from fcr_cli.files.datasets import Dataset, open_dataset
from fcr_cli.files.seg import read_seg
from fcr_cli.metrics.names import PAPER_SIZE
from fcr_cli.sizes import fitted, resampled


class Sample(NamedTuple):
    image: np.ndarray
    humans: np.ndarray  # (humans, height, width)


@cache
def bsds300(folder: Path) -> Dataset:
    dataset = open_dataset(folder)
    if not dataset.is_bsds300 or dataset.photos.keys() != dataset.truths.keys():
        raise FcrError(f"{folder}: not BSDS300 with its images; run `fcr download bsds300`")
    return dataset


def load(folder: Path, name: str, size: int | None = PAPER_SIZE) -> Sample:
    dataset = bsds300(folder)
    with Image.open(dataset.photos[name]) as photo:
        image = np.array(photo.convert("RGB"))
    humans = np.stack([read_seg(path) for path in dataset.truths[name]]).astype(np.uint8)
    return shrunk(Sample(image, humans), size)


def shrunk(sample: Sample, size: int | None) -> Sample:
    shape = fitted(sample.image.shape, size)
    image = Image.fromarray(sample.image).resize(shape[::-1], Image.Resampling.LANCZOS)
    return Sample(np.array(image), np.stack([resampled(each, shape) for each in sample.humans]))


def spread(names: list[str], count: int | None) -> list[str]:
    """`count` of the names, evenly spaced; None for all."""
    count = min(count or len(names), len(names))
    return [names[i * len(names) // count] for i in range(count)]


@cache
def digest(folder: Path, name: str) -> str:
    """Of an image and its human maps."""
    files = [bsds300(folder).photos[name], *bsds300(folder).truths[name]]
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:24]


def grey(image: np.ndarray) -> np.ndarray:
    return np.array(Image.fromarray(image).convert("L").convert("RGB"))
