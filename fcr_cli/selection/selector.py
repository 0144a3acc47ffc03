"""From clicks to a mask. One small network guesses each cell's side, and a second corrects it."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageFilter

from fcr_cli.core.errors import FcrError
from fcr_cli.core.pixels import Picture
from fcr_cli.core.settings import USUAL_SIZE
from fcr_cli.kernels.jit import kernel
from fcr_cli.kernels.regions import parts_of, relabelled
from fcr_cli.methods.hierarchy.pyramid import Pyramid
from fcr_cli.methods.result import Segmentation
from fcr_cli.methods.tree.method import read_weights
from fcr_cli.methods.tree.rule import HIDDEN, Rule, judge, sigmoid
from fcr_cli.selection.cells import Cells
from fcr_cli.selection.features import from_guess, from_prompts
from fcr_cli.selection.prompts import Prompts

SIDE = 640  # the longest that cells are drawn at
_STEEPNESS = 1.5  # of the odds before blurring, so that sure cells keep their corners
_ISLAND, _PINHOLE = 0.15, 0.003  # of the largest part; smaller ones are seldom meant


class ClickSelector:
    """A click on one of the picture's small things means that thing. Others go to the networks."""

    def __init__(self, picture: Picture, found: Segmentation, weights_file: Path) -> None:
        self._picture, self._found = picture, found
        self._guess, self._correction = read_weights(weights_file).clicks

    def select(self, inside: Iterable[Any], outside: Iterable[Any], box: Any) -> np.ndarray:
        pieces, is_thing = self._found.labels, self._found.is_thing
        prompts = Prompts.checked(inside, outside, box, pieces)
        if is_thing is None or prompts.box is not None:
            return self._by_networks(prompts)
        picked, dropped = pieces[tuple(prompts.inside.T)], pieces[tuple(prompts.outside.T)]
        is_whole = is_thing[picked] & ~np.isin(picked, dropped)
        mask = relabelled(pieces, np.bincount(picked, is_whole, len(is_thing))) > 0
        if not is_whole.all():
            mask |= self._by_networks(prompts._replace(inside=prompts.inside[~is_whole]))
        return mask

    @cached_property
    def _cells(self) -> tuple[Pyramid, Cells]:
        evidence, tree = self._found.evidence, self._found.work_tree
        if evidence is None or tree is None:
            raise FcrError("every pixel is left out, so there is nothing to select")
        pyramid = Pyramid(self._picture, SIDE)
        return pyramid, Cells(pyramid.work, evidence, tree)

    def _by_networks(self, prompts: Prompts) -> np.ndarray:
        (pyramid, cells), (rgb, visible) = self._cells, self._picture
        small = prompts.resized(rgb.shape, cells.labels.shape)
        inputs = from_prompts(cells, small)
        odds = judged(self._correction, inputs + from_guess(cells, judged(self._guess, inputs)))
        mask = as_mask(cells, odds, small)
        if pyramid.is_shrunk:
            mask = pyramid.enlarged(mask.astype(np.int32) + 1) == 2
        prompts.enforce(mask, radius=max(rgb.shape[:2]) / USUAL_SIZE)
        return mask if visible is None else mask & visible


def judged(rule: Rule, inputs: Sequence[np.ndarray]) -> np.ndarray:
    """The log odds that each cell belongs to the object."""
    odds = np.empty(len(inputs[0]), np.float32)
    values = np.empty(len(inputs) + sum(HIDDEN), np.float32)
    _judge_cells(rule, np.array(inputs, np.float32), values, odds)
    return odds


@kernel
def _judge_cells(rule: Rule, inputs: np.ndarray, values: np.ndarray, odds: np.ndarray) -> None:
    for cell in range(len(odds)):
        for i in range(len(inputs)):
            values[i] = inputs[i, cell]
        odds[cell] = judge(rule, values)


def as_mask(cells: Cells, odds: np.ndarray, prompts: Prompts) -> np.ndarray:
    """The cells' odds as a mask with a smooth outline, and without stray islands or pinholes."""
    levels = np.append(0, 255 * sigmoid(_STEEPNESS * odds)).astype(np.uint8)
    levels[cells.labels[tuple(prompts.inside.T)]] = 255
    levels[cells.labels[tuple(prompts.outside.T)]] = levels[0] = 0
    blurred = Image.fromarray(levels.take(cells.labels)).filter(ImageFilter.BoxBlur(1))
    mask = np.asarray(blurred) > 127
    prompts.enforce(mask, radius=1 / cells.unit)
    parts, sides = parts_of(mask.view(np.uint8) + 1)
    areas, is_object = np.bincount(parts.reshape(-1)), sides == 2
    largest = areas[is_object].max(initial=0)
    kept = np.where(is_object, areas >= _ISLAND * largest, areas < _PINHOLE * largest)
    kept[parts[tuple(prompts.inside.T)]], kept[parts[tuple(prompts.outside.T)]] = True, False
    return relabelled(parts, kept) > 0
