"""What the selection's two networks know about each cell. Both functions give rows of inputs."""

import numpy as np

from fcr_cli.methods.tree.rule import sigmoid
from fcr_cli.selection.cells import Cells
from fcr_cli.selection.prompts import Prompts

f32 = np.float32
_NONE = 100  # the distance to clicks that there are none of
_STEPS = 128  # of growth
_MOST_COMPARED = 24  # of the latest clicks on each side


def from_prompts(cells: Cells, prompts: Prompts) -> list[np.ndarray]:
    """How far each cell is from the clicks on either side, and where it lies in the box.

    `prompts` are in the pixels of `cells`.
    """
    sides, rows, ones, beyond = [], [], np.ones(len(cells), f32), np.zeros(0, int)
    inside, in_box = prompts.inside, [0 * ones] * 3
    if prompts.box is not None:
        centre, half = prompts.box.mean(0), (np.diff(prompts.box, axis=0)[0] + 1) / 2
        offsets = (np.abs(cells.places - centre) / half).astype(f32)
        beyond = np.flatnonzero(offsets.max(1) > 1)
        in_box = [
            ones * (2 if len(inside) else 1),
            offsets.max(1).clip(max=1.2),
            offsets.min(1).clip(max=1.2),
        ]
        inside = inside if len(inside) else centre[None].astype(int)
    for points, more in ((inside, beyond[:0]), (prompts.outside, beyond)):
        clicked = cells.labels[tuple(points.T)] - 1
        points, clicked = points[clicked >= 0], clicked[clicked >= 0]
        paths = cells.path_costs(np.append(clicked, more))
        distances = _distances(cells, points[-_MOST_COMPARED:], clicked[-_MOST_COMPARED:])
        rows += [*np.log(paths[:3] + f32(0.1)), paths[3] / 50, *np.log(distances + f32(0.05))]
        rows.append(ones * f32(np.log1p(len(points))))
        sides.append(paths)
    for order in (1, 3):
        rows += _growth(cells, sides[0][order], inside.mean(0), beyond, prompts.outside)
    rows += [*np.log(cells.from_frame[:3] + f32(0.1)), cells.from_frame[3] / 50]
    return [*rows, *in_box, *np.log(cells.chances.T + f32(0.02))]


def _growth(
    cells: Cells, costs: np.ndarray, centre: np.ndarray, beyond: np.ndarray, outside: np.ndarray
) -> list[np.ndarray]:
    """Let the object grow by rising cost. What is it like when it takes a cell, and soon after?

    People click near an object's middle, and an object stops short of the frame and of the
    clicks outside it.
    """
    steps = (np.sqrt(costs) * (_STEPS / 10)).astype(int)

    def grown(values: np.ndarray) -> np.ndarray:
        return np.bincount(steps, values, _STEPS + 1).cumsum()

    area, frame = grown(cells.areas) + 1, grown(cells.frame)
    offsets = (cells.places - centre).T * cells.unit * cells.areas
    middle = np.hypot(*map(grown, offsets)) / area**1.5
    refused = np.append(cells.labels[tuple(outside.T)] - 1, beyond)
    ends = [int(np.searchsorted(frame, 0.12)), int(steps[refused].min(initial=_STEPS + 1))]
    later = np.minimum(np.arange(_STEPS + 1) + _STEPS // 16, _STEPS)
    rows = [np.log(area), np.log(middle + 0.05), np.sqrt(frame), np.log(area[later] / area + 0.05)]
    for end in ends:
        last = max(end - 1, 0)
        rows += [
            (end - np.arange(_STEPS + 1)).clip(-20, 40) / 20,
            np.full(_STEPS + 1, np.log(middle[last] + 0.05)),
        ]
        rows.append(np.log(area / area[last]).clip(-4, 2))
    return list(np.array(rows, f32)[:, steps])


def _distances(cells: Cells, points: np.ndarray, clicked: np.ndarray) -> np.ndarray:
    """To the nearest click: in place, in colour, in both, and in each embedding."""
    if not len(points):
        return np.full((3 + len(cells.vectors), len(cells)), _NONE, f32)
    places = _squared_gaps(cells.places, points.astype(f32)) * f32(cells.unit / 30) ** 2
    colours = _squared_gaps(cells.lab, cells.lab[clicked]) / 300
    embedded = [
        _squared_gaps(vectors, vectors[rows[clicked]]).min(0)[rows]
        for vectors, rows in zip(cells.vectors, cells.rows)
    ]
    return np.array([places.min(0), colours.min(0), (places + colours).min(0), *embedded])


def _squared_gaps(vectors: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """(chosen, vectors)."""
    if vectors.shape[1] <= 3:
        return sum(np.square(vectors[:, c] - chosen[:, c, None]) for c in range(vectors.shape[1]))  # type: ignore[return-value]
    lengths = np.einsum("vc,vc->v", vectors, vectors) + np.square(chosen).sum(1)[:, None]
    return (lengths - 2 * np.einsum("kc,vc->kv", chosen, vectors)).clip(0)


def from_guess(cells: Cells, odds: np.ndarray) -> list[np.ndarray]:
    """How each cell fits a first guess: its neighbours, its regions, its colour and embeddings."""
    chance = sigmoid(odds)
    inner = cells.areas * chance**2 + f32(1e-9)
    size = np.sqrt(inner.sum())
    centre = (cells.places * inner[:, None]).sum(0) / inner.sum()
    away = np.sqrt(_squared_gaps(cells.places, centre[None])[0]) * f32(cells.unit) / (size + 3)
    outer = cells.areas * (1 - chance) ** 2 / (1 + away**2) ** 2 + f32(1e-9)  # the ground nearby
    near = cells.diffused(odds.clip(-5, 5), 2)
    rows = [
        odds.clip(-8, 8),
        near,
        cells.diffused(near, 8),
        np.log(away + 0.2),
        np.full_like(away, np.log1p(size)),
    ]
    for regions in cells.regions:
        chosen = np.bincount(regions, cells.areas * chance)
        rows.append((chosen / np.bincount(regions, cells.areas).clip(1e-9))[regions])
    for step, shift in (((12, 10, 10), 0), ((6, 5, 5), 0.5)):
        bins = np.floor(cells.lab / step + shift).astype(int) % 32 @ [1024, 32, 1]
        shares = [np.bincount(bins, each)[bins] / each.sum() + 1e-3 for each in (inner, outer)]
        rows.append(np.log(shares[0] / shares[1]))
    for vectors, own in zip(cells.vectors, cells.rows):
        weights = np.array(
            [np.bincount(own, each, len(vectors)) / each.sum() for each in (inner, outer)], f32
        )
        centres = np.einsum("kv,vc->kc", weights, vectors)
        rows += list(np.log(_squared_gaps(vectors, centres) + f32(0.05))[:, own])
    return rows
