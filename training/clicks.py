"""Train the two networks of `Tree.select`, on clicks that a simulated user gives."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from fcr_cli.core.pixels import Picture
from fcr_cli.methods.tree import method
from fcr_cli.methods.tree.rule import HIDDEN, Rule
from fcr_cli.selection.cells import Cells
from fcr_cli.selection.features import from_guess, from_prompts
from fcr_cli.selection.prompts import Prompts
from fcr_cli.selection.selector import as_mask, judged
from training.cases import Case
from training.examples import OBJECTS, Example
from training.perceptron import fit_perceptron
from training.user import box_around, next_click, overlap

_OBJECTS_PER_IMAGE, _CELLS_PER_CLICK, _BOX_SHARE = 3, 250, 0.2
_STEPS = 5000
_SIDE_INPUTS = 8  # of `from_prompts`, for each side, beside those of the embeddings


class Target(NamedTuple):
    cells: Cells
    mask: np.ndarray
    labelled: np.ndarray


def targets(photo: Example, case: Case, rule: Rule) -> list[Target]:
    """`case` is the photo at the work size."""
    _, evidence, pieces = case.read()
    cells = Cells(Picture(photo.image, None), evidence, method.grown(pieces, rule))
    humans = photo.humans[0]
    if photo.style != OBJECTS:  # the parts that touch no side make up the figures
        frame = np.concatenate([humans[0], humans[:, 0], humans[:, -1]])
        humans = ndimage.label(~np.isin(humans, frame))[0]
    masks = [humans == label for label in np.argsort(-np.bincount(humans.ravel())) if label]
    chosen = [each for each in masks if _is_object(each)][:_OBJECTS_PER_IMAGE]
    # Berkeley's figures are few, but they have exact outlines and are what people cut out.
    repeats = 1 if photo.style == OBJECTS else 2
    return [Target(cells, each, photo.humans[0] > 0) for each in chosen] * repeats


def _is_object(mask: np.ndarray) -> bool:
    """Not grass or sky, which run along the frame or lie in many places."""
    on_frame = mask[0].mean() + mask[-1].mean() / 2 + mask[:, 0].mean() + mask[:, -1].mean()
    if not 0.015 < mask.mean() < 0.6 or on_frame > 0.3:
        return False
    return np.bincount(ndimage.label(mask)[0][mask]).max() > 0.8 * mask.sum()


def train_selection(chosen: Sequence[Target], seed: int) -> Mapping[str, np.ndarray]:
    """Each network learns from the clicks that the networks so far call for."""
    rng = np.random.default_rng(seed)

    def fitted(samples: list[tuple]) -> Rule:
        inputs, wanted, weights = map(np.concatenate, zip(*samples))
        first, second, last = fit_perceptron(
            inputs, wanted[:, None], weights[:, None], HIDDEN, _STEPS, 0.1, seed
        )
        return Rule(first, second, last.ravel())

    guess = fitted([s for each in chosen for s in _session(each, [], rng)])
    samples = [s for each in chosen[::2] for s in _session(each, [guess], rng)]
    networks = [guess, fitted(samples)]
    samples += [s for each in chosen for s in _session(each, networks, rng)]
    networks[1] = fitted(samples)
    return {
        f"{name}_{layer}": values
        for name, rule in zip(method.CLICK_NETWORKS, networks)
        for layer, values in rule._asdict().items()
    }


def _session(target: Target, networks: list[Rule], rng: np.random.Generator) -> Iterator[tuple]:
    """After each click: some cells' inputs, their shares of the object, and their weights."""
    cells, truth, labelled = target
    own, known = (
        np.bincount(cells.labels[m], minlength=len(cells) + 1)[1:] for m in (truth, labelled)
    )
    shares, clicks = own / known.clip(1), dict[bool, list]({True: [], False: []})
    box = np.reshape(box_around(truth), (2, 2)) if rng.random() < _BOX_SHARE else None
    if box is not None:  # people draw it loosely
        slack = rng.uniform(0, 0.08, (2, 2)) * (box[0] - box[1]) * [[1], [-1]]
        box = (box + slack).clip(0, np.subtract(truth.shape, 1)).astype(int)
    mask = np.zeros_like(truth)
    for turn in range(rng.integers(2, 13) if box is None else 2):
        if box is None or turn:
            point, is_inside = next_click(
                mask, truth, labelled, rng if rng.random() < 0.3 else None
            )
            clicks[is_inside].append(point)
        inside, outside = (np.array(clicks[side], int).reshape(-1, 2) for side in (True, False))
        prompts = Prompts(inside, outside, box)
        inputs = from_prompts(cells, prompts)
        if networks:
            odds = judged(networks[0], inputs)
            inputs += from_guess(cells, odds)
            odds = judged(networks[1], inputs) if len(networks) > 1 else odds
        else:  # the nearer click wins, within reach
            odds = 2 * (np.minimum(inputs[_SIDE_INPUTS + len(cells.vectors) + 1], 0.7) - inputs[1])
        # Most cells are far away and easy, so few of those are drawn, and they count for more.
        weights = known / np.sqrt(truth.sum() * truth.size / 8)  # large objects count for more
        chances = weights * (0.04 + np.maximum(shares, 0.5 + 0.5 * np.tanh(odds / 2 + 1)))
        drawn = rng.choice(len(cells), _CELLS_PER_CLICK, p=chances / chances.sum())
        counts = weights[drawn] / chances[drawn] * chances.sum()
        yield (
            np.array(inputs, np.float32).T[drawn],
            shares[drawn],
            counts.clip(max=30),
        )
        mask = as_mask(cells, odds, prompts)
        if overlap(mask, truth, labelled) > 0.93:
            return
