"""From clicks to a mask. One small network guesses each cell's side, and a second corrects it."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageFilter

from fcr_cli.core.pixels import Picture
from fcr_cli.kernels.jit import kernel
from fcr_cli.kernels.regions import connected_regions, relabelled
from fcr_cli.methods.hierarchy.pyramid import Pyramid
from fcr_cli.methods.hierarchy.tree import Tree
from fcr_cli.methods.tree.rule import HIDDEN, Rule, judge
from fcr_cli.selection.cells import Cells, Clues, sigmoid
from fcr_cli.selection.features import from_guess, from_prompts
from fcr_cli.selection.prompts import Prompts

SIDE = 640  # the longest that cells are drawn at


class ClickSelector:
    """The cells are made for the first selection, and kept."""

    def __init__(self, clues: Clues, guess: Rule, correction: Rule) -> None:
        self._clues, self._guess, self._correction = clues, guess, correction
        self._made: tuple[Pyramid, Cells] | None = None

    def select(self, tree: Tree, rgb: np.ndarray, prompts: Prompts) -> np.ndarray:
        if self._made is None:
            pyramid = Pyramid(Picture(rgb, None if tree.pieces.all() else tree.pieces > 0), SIDE)
            self._made = pyramid, Cells(pyramid.work, self._clues)
        pyramid, cells = self._made
        small = prompts.resized(rgb.shape, cells.labels.shape)
        inputs = from_prompts(cells, small)
        odds = judged(self._correction, inputs + from_guess(cells, judged(self._guess, inputs)))
        mask = as_mask(cells, odds, small)
        if pyramid.is_shrunk:
            mask = pyramid.enlarged(mask.astype(np.int32) + 1) == 2
        visible = pyramid.levels[0].visible
        prompts.enforce(mask, radius=max(rgb.shape[:2]) / 320)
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
    """With a smooth outline, and without stray islands or pinholes."""
    levels = np.append(0, 255 * sigmoid(1.5 * odds)).astype(np.uint8)
    levels[cells.labels[tuple(prompts.inside.T)]] = 255
    levels[cells.labels[tuple(prompts.outside.T)]] = levels[0] = 0
    mask = (
        np.asarray(Image.fromarray(levels.take(cells.labels)).filter(ImageFilter.BoxBlur(1))) > 127
    )
    prompts.enforce(mask, radius=1 / cells.unit)
    parts, count = connected_regions(mask.view(np.uint8) + 1)
    areas, is_object = np.bincount(parts.reshape(-1)), np.zeros(count + 1, bool)
    starts = np.append(0, np.flatnonzero(np.diff(parts.reshape(-1))) + 1)
    is_object[parts.flat[starts]] = mask.flat[starts]
    largest = areas[is_object].max(initial=0)
    kept = np.where(is_object, areas >= 0.15 * largest, areas < 0.003 * largest)
    kept[parts[tuple(prompts.inside.T)]], kept[parts[tuple(prompts.outside.T)]] = True, False
    return relabelled(parts, kept) > 0
