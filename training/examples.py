"""The train images of BSDS300, COCO and DUTS, and which of them are held out."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from training import data
from training.workspace import Workspace

PARTS, OBJECTS, SUBJECTS, DRAWING = range(4)  # the first three are the networks' styles
_HELD_OUT_OF = {PARTS: 2, OBJECTS: 5}  # one image in so many


class Example(NamedTuple):
    image: np.ndarray
    humans: np.ndarray  # (humans, height, width); 0 is unlabelled
    style: int
    number: int = 0  # shared by the copies of one photo
    is_held_out: bool = False  # one copy of a network never sees it


def train_examples(work: Workspace) -> list[Example]:
    examples = []
    for style, folder in ((PARTS, work.bsds), (OBJECTS, work.coco)):
        for number, name in enumerate(data.spread(data.dataset(folder).names("train"), work.limit)):
            image, humans = data.load(folder, name, None)
            labels = humans + 1 if style == PARTS else np.asarray(humans)
            examples.append(_example(image, labels, style, number))
    return examples


def subject_examples(work: Workspace) -> list[Example]:
    found = data.dataset(work.subjects)
    return [
        _example(data.read(found.photos[name]), _subject(*found.truths[name]), SUBJECTS, number)
        for number, name in enumerate(data.spread(found.names("train"), work.limit))
    ]


def _subject(file: Path) -> np.ndarray:
    return 1 + data.subject_mask(file)[None].astype(np.uint8)


def _example(image: np.ndarray, humans: np.ndarray, style: int, number: int) -> Example:
    is_held_out = style in _HELD_OUT_OF and number % _HELD_OUT_OF[style] == 1
    return Example(image, humans, style, number, is_held_out)
