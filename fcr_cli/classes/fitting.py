"""Fit the experts to marked pixels, with scikit-learn."""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.utils.extmath import randomized_svd

from fcr_cli.classes.experts import Experts

_COMPONENTS, _TOKENS_MEASURED = 224, 5000
_TOKEN_WEIGHT = 1 / 8  # of a token's entry against a local feature, since there are so many
_LOOSENESS = {True: 0.15, False: 0.006}  # scikit-learn's C, by whether the marks meet
_DISTRUST = 40  # of the directions in which one class differs from image to image
_FEWEST_FOR_A_MEAN = 20  # pixels
_LEAST_SPREAD = 2e-3  # of a local feature, where the planes have a spread of 1
_HIDDEN, _DECAY, _RATE, _SHOWN = (48, 24), 0.01, 0.006, 120_000  # the last is pixels, in all
_UNSEEN = -100  # the log odds of a class without marks


class Basis(NamedTuple):
    """From tokens and local features to standard inputs, with the tokens' components first."""

    token_mean: np.ndarray
    token_axes: np.ndarray  # (length, components)
    local_mean: np.ndarray
    local_spread: np.ndarray

    @classmethod
    def of(cls, tokens: np.ndarray, local: np.ndarray) -> "Basis":
        """From the marked pixels' rows of each. The tokens' length may be 0."""
        mean, axes = np.zeros(0, np.float32), np.zeros((0, 0), np.float32)
        if tokens.size:
            rows = tokens[:: len(tokens) // _TOKENS_MEASURED + 1].astype(np.float32)
            mean, count = rows.mean(0), min(_COMPONENTS, len(rows))
            axes = randomized_svd(rows - mean, count, n_iter=1, random_state=0)[2].T
            axes *= _TOKEN_WEIGHT / (rows.std(0).mean() or 1)
        return cls(mean, axes, local.mean(0), local.std(0) + _LEAST_SPREAD)

    def inputs(self, tokens: np.ndarray, local: np.ndarray) -> np.ndarray:
        components = (tokens - self.token_mean) @ self.token_axes
        return np.hstack([components, (local - self.local_mean) / self.local_spread])


class Rows(NamedTuple):
    """Marked pixels."""

    inputs: np.ndarray  # (pixels, inputs), in the terms of a `Basis`
    targets: np.ndarray  # from 0
    images: np.ndarray  # the number of each one's image

    def only(self, chosen: np.ndarray) -> "Rows":
        return Rows(*(each[chosen] for each in self))


def fitted_experts(
    rows: Rows, basis: Basis, count: int, marks_meet: bool, with_perceptron: bool
) -> Experts:
    """With `count` outputs, in terms of the raw tokens and features."""
    components, known = basis.token_axes.shape[1], np.unique(rows.targets)
    local = rows.inputs[:, components:]
    linear = np.zeros((rows.inputs.shape[1] + 1, 1))
    layers = [np.zeros((local.shape[1] + 1, 1)), np.zeros((2, 1)), np.zeros((2, 1))]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        if len(known) > 1:  # a fold may have one class only
            linear = _linear(rows, _LOOSENESS[marks_meet])
            layers = _perceptron(local, rows.targets) if with_perceptron else layers
    linear, last = (_for_all_classes(each, known, count) for each in (linear, layers[2]))
    tokens = basis.token_axes @ linear[:components]
    own = _from_raw(linear[components:], basis)
    own[-1] -= basis.token_mean @ tokens
    matrices = tokens, own, _from_raw(layers[0], basis), layers[1], last
    return Experts(*(each.astype(np.float32) for each in matrices))


def _linear(rows: Rows, looseness: float) -> np.ndarray:
    damping = _damping(rows)
    model = LogisticRegression(C=looseness, tol=5e-4, max_iter=200)
    model.fit(rows.inputs @ damping, rows.targets)
    return np.vstack([damping @ model.coef_.T, model.intercept_])


def _damping(rows: Rows) -> np.ndarray:
    """Shrinks what changes with the image and not with the class, such as the light.

    This is within-class covariance normalisation (Hatch and others, 2006).
    """
    drifts = [np.zeros(rows.inputs.shape[1])]
    for target in np.unique(rows.targets):
        own = rows.only(rows.targets == target)
        images = np.flatnonzero(np.bincount(own.images) >= _FEWEST_FOR_A_MEAN)
        if len(images) > 1:
            means = np.array([own.inputs[own.images == each].mean(0) for each in images])
            drifts += list(means - means.mean(0))
    spreads, axes = np.linalg.eigh(np.transpose(drifts) @ drifts / len(drifts))
    return (axes / np.sqrt(1 + _DISTRUST * spreads.clip(0)) @ axes.T).astype(np.float32)


def _perceptron(inputs: np.ndarray, targets: np.ndarray) -> list[np.ndarray]:
    # Few pixels are repeated, since scikit-learn's rounds have a fixed cost.
    repeats = max(_SHOWN // (20 * len(inputs)), 1)
    inputs, targets = np.tile(inputs, (repeats, 1)), np.tile(targets, repeats)
    rounds = max(_SHOWN // len(inputs), 6)
    model = MLPClassifier(
        _HIDDEN, alpha=_DECAY, learning_rate_init=_RATE, max_iter=rounds, random_state=0
    )
    model.fit(inputs, targets)
    return [np.vstack(each) for each in zip(model.coefs_, model.intercepts_)]


def _for_all_classes(matrix: np.ndarray, known: np.ndarray, count: int) -> np.ndarray:
    """For two classes, scikit-learn has only the second one's log odds."""
    full = np.zeros((len(matrix), count))
    full[-1] = _UNSEEN
    full[:, known] = np.hstack([0 * matrix, matrix]) if len(known) == 2 else matrix
    return full


def _from_raw(matrix: np.ndarray, basis: Basis) -> np.ndarray:
    weights = matrix[:-1] / basis.local_spread[:, None]
    return np.vstack([weights, matrix[-1] - basis.local_mean @ weights])
