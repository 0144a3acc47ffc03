"""Fit the experts to marked pixels, with scikit-learn."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.utils.extmath import randomized_svd

from fcr_cli.classes.experts import Linear, Perceptron

_COMPONENTS, _TOKENS_MEASURED = 224, 5000
_TOKEN_WEIGHT = 1 / 8  # of a token's entry against a local feature, since there are so many
_LOOSENESS = {True: 0.05, False: 0.006}  # scikit-learn's C, by whether the marks meet
_DISTRUST = 20  # of the directions in which one class differs from image to image
_FEWEST_FOR_A_MEAN = 20  # pixels
_LEAST_SPREAD = 2e-3  # of an input, where the planes have a spread of 1
_LEAST_CONTRAST_SPREAD = 1  # other images differ by so much, however alike the marked ones are
_HIDDEN, _DECAY, _RATE, _SHOWN = (48, 24), 0.05, 0.005, 130_000  # the last is pixels, in all
_FEWEST_ROUNDS, _MOST_ROUNDS = 6, 20
_LEAST_GAIN = 0.1
_UNSEEN = -100  # the log odds of a class without marks


class Basis(NamedTuple):
    """From tokens and local features to standard inputs, with the tokens' components first."""

    token_mean: np.ndarray
    token_axes: np.ndarray  # (length, components)
    local_mean: np.ndarray
    local_spread: np.ndarray
    contrasts: int  # how many of the last local features are logarithms of those

    @classmethod
    def of(cls, tokens: np.ndarray, local: np.ndarray, contrasts: int) -> "Basis":
        """From the marked pixels' rows of each. The tokens' length may be 0."""
        mean, axes = np.zeros(0, np.float32), np.zeros((0, 0), np.float32)
        if tokens.size:
            rows = tokens[:: len(tokens) // _TOKENS_MEASURED + 1].astype(np.float32)
            mean, count = rows.mean(0), min(_COMPONENTS, len(rows))
            spread = rows.std(0) + _LEAST_SPREAD  # a few entries would drown all the others
            axes = randomized_svd((rows - mean) / spread, count, n_iter=1, random_state=0)[2].T
            axes *= _TOKEN_WEIGHT / spread[:, None]
        spreads = local.std(0) + _LEAST_SPREAD
        spreads[-contrasts:] = np.maximum(spreads[-contrasts:], _LEAST_CONTRAST_SPREAD)
        return cls(mean, axes, local.mean(0), spreads, contrasts)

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


def fitted_linear(rows: Rows, basis: Basis, count: int, marks_meet: bool) -> Linear:
    """With `count` outputs, in terms of the raw tokens and features."""
    weights = np.zeros((rows.inputs.shape[1] + 1, 1))
    if len(known := np.unique(rows.targets)) > 1:  # a fold may have one class only
        damping = _damping(rows)
        damping[-basis.contrasts :] = 0  # it would follow them far beyond any that were marked
        model = LogisticRegression(C=_LOOSENESS[marks_meet], tol=5e-4, max_iter=200)
        _fit(model, rows.inputs @ damping, rows.targets)
        weights = np.vstack([damping @ model.coef_.T, model.intercept_])
    weights, components = _for_all_classes(weights, known, count), basis.token_axes.shape[1]
    tokens, local = basis.token_axes @ weights[:components], _from_raw(weights[components:], basis)
    local[-1] -= basis.token_mean @ tokens
    return Linear(tokens.astype(np.float32), local.astype(np.float32))


def fitted_perceptron(
    rows: Rows, basis: Basis, count: int, features: int, marks_meet: bool
) -> Perceptron:
    """The same. Its inputs are the local features, of which it uses the first few, and any more."""
    gains = np.ones(rows.inputs.shape[1], np.float32)
    gains[features : len(basis.local_mean)] = 0
    layers = [np.zeros((size + 1, 1)) for size in (rows.inputs.shape[1], 1, 1)]
    if len(known := np.unique(rows.targets)) > 1:
        if not marks_meet:  # a few scribbles can be told apart by any feature, by chance
            shares = _explained_shares(rows) * gains
            gains *= np.maximum(shares / (shares.max() or 1), _LEAST_GAIN)
        # Few pixels are repeated, since scikit-learn's rounds have a fixed cost.
        repeats = max(_SHOWN // (_MOST_ROUNDS * len(rows.inputs)), 1)
        rounds = max(_SHOWN // (repeats * len(rows.inputs)), _FEWEST_ROUNDS)
        model = MLPClassifier(
            _HIDDEN, alpha=_DECAY, learning_rate_init=_RATE, max_iter=rounds, random_state=0
        )
        _fit(model, np.tile(rows.inputs * gains, (repeats, 1)), np.tile(rows.targets, repeats))
        layers = [np.vstack(each) for each in zip(model.coefs_, model.intercepts_)]
    matrices = (
        _from_raw(layers[0] * np.append(gains, 1)[:, None], basis),
        layers[1],
        _for_all_classes(layers[2], known, count),
    )
    return Perceptron(*(each.astype(np.float32) for each in matrices))


def _explained_shares(rows: Rows) -> np.ndarray:
    """Of each input's variance, by the classes."""
    groups = [rows.inputs[rows.targets == each] for each in np.unique(rows.targets)]
    within = sum(len(each) * each.var(0) for each in groups) / len(rows.inputs)
    return 1 - (within + 1e-9) / (rows.inputs.var(0) + 1e-9)


def _fit(model: Any, inputs: np.ndarray, targets: np.ndarray) -> None:
    """Both are stopped early on purpose."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(inputs, targets)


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


def _for_all_classes(matrix: np.ndarray, known: np.ndarray, count: int) -> np.ndarray:
    """For two classes, scikit-learn has only the second one's log odds."""
    full = np.zeros((len(matrix), count))
    full[-1] = _UNSEEN
    full[:, known] = np.hstack([0 * matrix, matrix]) if len(known) == 2 else matrix
    return full


def _from_raw(matrix: np.ndarray, basis: Basis) -> np.ndarray:
    """Its first rows are for the local features."""
    matrix, count = matrix.copy(), len(basis.local_mean)
    matrix[:count] /= basis.local_spread[:, None]
    matrix[-1] -= basis.local_mean @ matrix[:count]
    return matrix
