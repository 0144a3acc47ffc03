"""The train images of BSDS300 and COCO, and which of them are held out."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from training import data

PARTS, OBJECTS, DRAWING = range(3)  # the first two are the network's styles
_HELD_OUT_EVERY = {PARTS: 2, OBJECTS: 5}


class Example(NamedTuple):
    image: np.ndarray
    humans: np.ndarray  # (humans, height, width); 0 is unlabelled
    style: int
    held_out: bool = False  # from the network that gives the rule its evidence
    number: int = 0  # shared by the copies of one photo
    tokens: Path | None = None

    def read_tokens(self) -> np.ndarray:
        assert self.tokens
        return np.load(self.tokens).astype(np.float32)


def train_examples(bsds: Path, coco: Path, limit: int | None) -> list[Example]:
    examples = []
    for number, name in enumerate(data.spread(data.dataset(bsds).names("train"), limit)):
        image, humans = data.load(bsds, name, None)
        examples.append(_example(image, humans + 1, PARTS, number))
    for number, name in enumerate(data.spread(data.dataset(coco).names("train"), limit)):
        image, humans = data.load(coco, name, None)
        examples.append(_example(image, np.asarray(humans), OBJECTS, number))
    return examples


def _example(image: np.ndarray, humans: np.ndarray, style: int, number: int) -> Example:
    return Example(image, humans, style, number % _HELD_OUT_EVERY[style] == 1, number)
