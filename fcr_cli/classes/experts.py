"""Two learned opinions on each pixel's class, and how they and the tree's regions are mixed."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fcr_cli.classes.local_features import blurred
from fcr_cli.classes.windows import Sight, stretching

_CHUNK = 2048  # pixels, so that the hidden layers stay in the processor's cache
_CONTEXT_SIGMAS = (2, 7, 20)  # pixels
_SUREST = 9  # log odds; neither expert can overrule the other by more


class Mix(NamedTuple):
    perceptron: float  # its share of the log odds; the rest is the linear expert's
    pixel: float  # a pixel's own share of its probabilities; the rest is its regions'
    zoom: float = 1  # of the tokens, against those of the deep tree


class Linear(NamedTuple):
    """The expert on tokens and local features. A last row of `local` is added."""

    tokens: np.ndarray  # (length, classes), where the length is 0 without DINOv2
    local: np.ndarray

    def odds(self, seen: Sight, features: np.ndarray, zoom: float) -> np.ndarray:
        """Log odds as (classes, pixels). The tokens' part is found on their grid, and enlarged."""
        odds = _layer(self.local, features.reshape(len(features), -1))
        if len(self.tokens):
            grid = np.moveaxis(seen.tokens[zoom].astype(np.float32, copy=False) @ self.tokens, 2, 0)
            down, across = map(stretching, grid.shape[1:], features.shape[1:])
            odds += (down @ grid @ across.T).reshape(odds.shape)
        return _bounded(odds)


class Perceptron(NamedTuple):
    """The expert on local features, and perhaps on the other one's `context`.

    Each matrix has a row for each input, and a last row that is added.
    """

    first: np.ndarray
    second: np.ndarray
    last: np.ndarray

    def odds(self, inputs: Sequence[np.ndarray]) -> np.ndarray:
        """From groups of planes."""
        groups = [each.reshape(len(each), -1) for each in inputs]
        odds = np.empty((self.last.shape[1], groups[0].shape[1]), np.float32)
        for start in range(0, odds.shape[1], _CHUNK):
            x = np.concatenate([each[:, start : start + _CHUNK] for each in groups])
            for matrix in (self.first, self.second):
                x = _layer(matrix, x)
                np.maximum(x, 0, out=x)
            odds[:, start : start + _CHUNK] = _layer(self.last, x)
        return _bounded(odds)


class Experts(NamedTuple):
    linear: Linear
    perceptron: Perceptron | None

    def need_tokens(self, mix: Mix) -> bool:
        return mix.perceptron < 1 or self._has_context

    @property
    def _has_context(self) -> bool:
        return self.perceptron is not None and len(self.perceptron.first) > len(self.linear.local)

    def odds(self, seen: Sight, features: np.ndarray, mix: Mix) -> list[np.ndarray]:
        """The linear expert's and the perceptron's. One that is unused is the other's copy."""
        found = [self.linear.odds(seen, features, mix.zoom)] if self.need_tokens(mix) else []
        if self.perceptron:
            around = context(found[0], features.shape[1:]) if self._has_context else []
            found.append(self.perceptron.odds([features, *around]))
        return [found[0], found[-1]]


def context(odds: np.ndarray, shape: tuple[int, ...]) -> list[np.ndarray]:
    """Groups of planes: the linear expert's opinion at each pixel, and around it."""
    chances = probabilities([odds, odds], 0).reshape(-1, *shape)
    around = np.empty((len(_CONTEXT_SIGMAS), *chances.shape), np.float32)
    for group, sigma in zip(around, _CONTEXT_SIGMAS):
        for plane, out in zip(chances, group):
            blurred(plane, sigma, out)
    return [odds / np.float32(_SUREST / 3), *around]


def _layer(matrix: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    outputs = matrix[:-1].T @ inputs
    outputs += matrix[-1, :, None]
    return outputs


def _bounded(odds: np.ndarray) -> np.ndarray:
    odds -= odds.max(0)
    return np.maximum(odds, -_SUREST, out=odds)


def probabilities(odds: Any, share: float) -> np.ndarray:
    """(classes, pixels), with that share of the perceptron."""
    linear, perceptron = odds
    chances = np.exp(linear * np.float32(1 - share) + perceptron * np.float32(share))
    chances /= chances.sum(0)
    return chances


def region_votes(chances: np.ndarray, seen: Sight) -> np.ndarray:
    """(classes, pieces): the mean of the probabilities over each piece and its larger regions."""
    assert seen.pieces is not None
    pieces = seen.pieces.reshape(-1).astype(np.intp)
    areas, sums = np.bincount(pieces), [np.bincount(pieces, each) for each in chances]
    votes = np.zeros((len(chances), len(areas)), np.float32)
    for cut in seen.cuts:
        sizes = np.bincount(cut, areas).clip(1)
        votes += np.array([np.bincount(cut, each) / sizes for each in sums])[:, cut]
    return votes / len(seen.cuts)


def voted(chances: np.ndarray, votes: np.ndarray, pieces: np.ndarray, own: float) -> np.ndarray:
    return chances * np.float32(own) + (votes * np.float32(1 - own)).take(pieces, 1)


def mixed(odds: Any, seen: Sight, mix: Mix) -> np.ndarray:
    """(classes, H, W) probabilities."""
    chances = probabilities(odds, mix.perceptron)
    if mix.pixel < 1:
        assert seen.pieces is not None
        chances = voted(chances, region_votes(chances, seen), seen.pieces.reshape(-1), mix.pixel)
    return chances.reshape(-1, *seen.planes.shape[1:])
