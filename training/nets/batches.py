"""The crops that each step of training sees. They depend on the seed and the step alone."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from fcr_cli.models import dinov2
from training.examples import DRAWING, OBJECTS, PARTS, SUBJECTS, Example
from training.nets import copies

_MOST_HUMANS = 6  # of an image, in one crop
_ROUND = 64  # batches that are made, before any is used again
_TOKEN_JITTER = (0.9, 1.1)  # of the usual number along a crop
_CROPS_PER_IMAGE = 1.7  # along its longest side, which sets the density of tokens


class Cropping(NamedTuple):
    batch: int  # crops in each step
    sides: tuple[int, ...]  # each batch has one of these
    spans: tuple[float, float]  # the least and the most crops that fit along the whole image
    shares: Mapping[int, float]  # by style
    pasted_share: float = 0
    uses: int = 1  # of each batch, since its tokens cost more than a step


class Batch(NamedTuple):
    images: Tensor  # (N, side, side, 3)
    humans: Tensor  # (N, `_MOST_HUMANS`, side, side)
    votes: Tensor  # (N, `_MOST_HUMANS`): each human's share of the truth; 0 for a blank
    styles: Tensor
    tokens: Tensor  # (N, rows, columns, blocks, width); empty without DINOv2


class Batches(torch.utils.data.Dataset):
    def __init__(
        self,
        examples: Sequence[Example],
        chances: np.ndarray,
        cropping: Cropping,
        model: Path | None,
        seed: list[int],
    ) -> None:
        """`chances` weigh the examples within each style. `model` is DINOv2's file, if needed."""
        self._examples, self._cropping, self._model, self._seed = examples, cropping, model, seed
        styles = np.array([each.style for each in examples])
        self._chances = {
            style: chances * (styles == style) / chances[styles == style].sum()
            for style in cropping.shares
        }
        self._kept = lru_cache(_ROUND if cropping.uses > 1 else 0)(self._made)

    def __getitem__(self, step: int) -> Batch:
        return self._kept(step // (self._cropping.uses * _ROUND) * _ROUND + step % _ROUND)

    def _made(self, number: int) -> Batch:
        rng, cropping = np.random.default_rng([*self._seed, number]), self._cropping
        side = int(rng.choice(cropping.sides))
        styles = rng.choice(list(cropping.shares), cropping.batch, p=list(cropping.shares.values()))
        crops = [self._crop(style, side, rng) for style in styles]
        humans = np.zeros((len(crops), _MOST_HUMANS, side, side), np.uint8)
        votes = np.zeros(humans.shape[:2], np.float32)
        for i, crop in enumerate(crops):
            if crop.style != SUBJECTS and rng.random() < cropping.pasted_share:
                crops[i] = crop = copies.pasted(crop, self._crop(styles[i], side, rng), rng)
            chosen = rng.permutation(len(crop.humans))[:_MOST_HUMANS]
            humans[i, : len(chosen)], votes[i, : len(chosen)] = crop.humans[chosen], 1 / len(chosen)
        # A drawing teaches either style.
        taught = [rng.choice([PARTS, OBJECTS]) if c.style == DRAWING else c.style for c in crops]
        images = np.stack([each.image for each in crops])
        arrays = images, humans, votes, np.array(taught), self._tokens(images, rng)
        return Batch(*map(torch.from_numpy, arrays))

    def _tokens(self, images: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self._model is None:
            return np.empty(0, np.float16)
        side = images.shape[1]
        usual = dinov2.token_grid((side, round(_CROPS_PER_IMAGE * side)))[0]
        grid = [round(usual * rng.uniform(*_TOKEN_JITTER))] * 2
        return np.array([dinov2.image_tokens(each, self._model, 1, grid) for each in images], "f2")

    def _crop(self, style: int, side: int, rng: np.random.Generator) -> Example:
        example = self._examples[rng.choice(len(self._examples), p=self._chances[style])]
        return copies.random_crop(example, side, self._cropping.spans, rng)
