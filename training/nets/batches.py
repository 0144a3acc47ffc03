"""The crops that each step of training sees. They depend on the seed and the step alone."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from training.examples import DRAWING, OBJECTS, PARTS, Example
from training.nets import copies

_MOST_HUMANS = 6  # of an image, in one crop


class Cropping(NamedTuple):
    batch: int  # crops in each step
    sides: tuple[int, ...]  # each batch has one of these
    spans: tuple[float, float]  # the least and the most crops that fit along the whole image
    shares: Mapping[int, float]  # by style
    pasted_share: float = 0


class Batch(NamedTuple):
    images: Tensor  # (N, side, side, 3)
    humans: Tensor  # (N, `_MOST_HUMANS`, side, side)
    votes: Tensor  # (N, `_MOST_HUMANS`): each human's share of the truth; 0 for a blank
    styles: Tensor


class Batches(torch.utils.data.Dataset):
    def __init__(
        self, examples: Sequence[Example], chances: np.ndarray, cropping: Cropping, seed: list[int]
    ) -> None:
        """`chances` weigh the examples within each style."""
        self._examples, self._cropping, self._seed = examples, cropping, seed
        styles = np.array([each.style for each in examples])
        self._chances = {
            style: chances * (styles == style) / chances[styles == style].sum()
            for style in cropping.shares
        }

    def __getitem__(self, step: int) -> Batch:
        rng, cropping = np.random.default_rng([*self._seed, step]), self._cropping
        side = int(rng.choice(cropping.sides))
        styles = rng.choice(list(cropping.shares), cropping.batch, p=list(cropping.shares.values()))
        crops = [self._crop(style, side, rng) for style in styles]
        humans = np.zeros((len(crops), _MOST_HUMANS, side, side), np.uint8)
        votes = np.zeros(humans.shape[:2], np.float32)
        for i, crop in enumerate(crops):
            if rng.random() < cropping.pasted_share:
                crops[i] = crop = copies.pasted(crop, self._crop(styles[i], side, rng), rng)
            chosen = rng.permutation(len(crop.humans))[:_MOST_HUMANS]
            humans[i, : len(chosen)], votes[i, : len(chosen)] = crop.humans[chosen], 1 / len(chosen)
        # A drawing teaches either style.
        taught = [rng.choice([PARTS, OBJECTS]) if c.style == DRAWING else c.style for c in crops]
        images = np.stack([each.image for each in crops])
        return Batch(*map(torch.from_numpy, (images, humans, votes, np.array(taught))))

    def _crop(self, style: int, side: int, rng: np.random.Generator) -> Example:
        example = self._examples[rng.choice(len(self._examples), p=self._chances[style])]
        return copies.random_crop(example, side, self._cropping.spans, rng)
