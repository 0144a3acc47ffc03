"""The prompts as maps over a view, which the decoder reads beside the view itself."""

import numpy as np

from fcr_cli.kernels.jit import kernel, plain
from fcr_cli.kernels.sets import find, unite
from fcr_cli.methods.tree.rule import sigmoid
from fcr_cli.selection.prompts import Prompts
from fcr_cli.selection.view import View

f32 = np.float32
CUES = 20
STEP = 2  # pixels
_DOT, _REACH = 2.0, 12.0  # in steps: the size of a click's dot, and how far its nearness halves
_FLAT_COST = 0.012  # of a step of a path that crosses no edge
_SWEEPS = 2  # each goes down the view and back up; few paths turn more often


def decoder_inputs(view: View, prompts: Prompts, earlier: np.ndarray) -> dict[str, np.ndarray]:
    """`prompts` are in the view's pixels.

    `earlier` has a value for each token: a former guess, from -1 to 1, or 0 where there is none.
    """
    inputs = {"image": view.rgb, "edges": view.edges, "embeddings": view.embeddings}
    inputs |= {"voters": view.voters(), "cues": _cues(view, prompts), "earlier": earlier}
    return inputs | {"tokens": view.tokens} if view.tokens.size else inputs


def _cues(view: View, prompts: Prompts) -> np.ndarray:
    """(H / `STEP`, W / `STEP`, `CUES`)."""
    shape = view.pieces[::STEP, ::STEP].shape
    rows, columns = (np.linspace(-1, 1, extent, dtype=f32) for extent in shape)
    depth = _box_depth(prompts.box, shape)
    planes = [rows[:, None], np.abs(columns), depth, f32(prompts.wants_subject)]
    costs = sigmoid(view.edges[::STEP, ::STEP, :2]).sum(2) + f32(_FLAT_COST)
    surround = depth < 0
    surround[[0, -1]] = surround[:, [0, -1]] = True
    planes += _links(view, surround, costs)
    for points in prompts.clicks_within(view.pieces.shape):
        seeds = np.zeros(shape, bool)
        seeds[tuple(points.T // STEP)] = True
        planes += [*_links(view, seeds, costs), *_likeness(view, points)]
    cues = np.empty((*shape, CUES), f32)
    for i, plane in enumerate(planes):
        cues[..., i] = plane
    return cues


def _box_depth(box: np.ndarray | None, shape: tuple[int, ...]) -> np.ndarray:
    """-1 beyond the box, 1 just inside it and 2 at its middle; 0 without one."""
    if box is None:
        return np.zeros(shape, f32)
    first, last = box // STEP
    down, across = (
        np.minimum(np.arange(extent) - low, high - np.arange(extent)) / (high - low + 1)
        for extent, low, high in zip(shape, first, last)
    )
    depth = np.minimum.outer(down, across).astype(f32)
    return np.where(depth < 0, -1, 1 + 2 * depth)


def _links(view: View, seeds: np.ndarray, costs: np.ndarray) -> list[np.ndarray]:
    """How closely each place is tied to the seeds: in the tree, and along the cheapest path."""
    if not seeds.any():
        return [np.zeros_like(costs)] * 2
    pieces = view.pieces[::STEP, ::STEP]
    levels = joining_levels(view.merges, view.levels, pieces[seeds])
    return [2 - 2 * np.sqrt(levels)[pieces], 2 / (1 + path_costs(costs, seeds))]


def _likeness(view: View, points: np.ndarray) -> list[np.ndarray]:
    """How near each place is to a click: in space, in two styles' embeddings, and in the tokens."""
    rows, columns = (np.arange(extent // STEP, dtype=f32) for extent in view.pieces.shape)
    nothing = np.zeros((len(rows), len(columns)), f32)
    if not len(points):
        return [nothing] * 5
    down, across = (points.T.astype(f32) - 0.5) / STEP
    squares = (
        np.square(rows - down[:, None])[..., None] + np.square(columns - across[:, None])[:, None]
    )
    nearest = squares.min(0)
    planes = [4 / (1 + np.square(nearest / _DOT**2)), 2 / (1 + np.sqrt(nearest) / _REACH)]
    for style in (0, 1):
        planes.append(2 * np.exp(-_least_gap(view.embeddings[:, :, style], points, len(rows))))
    if not view.tokens.size:
        return [*planes, nothing]
    last = view.tokens[:, :, -1]
    units = last / np.sqrt(np.einsum("yxc,yxc->yx", last, last))[..., None]
    return [*planes, 2 - _least_gap(units, points, len(rows))]


def _least_gap(vectors: np.ndarray, points: np.ndarray, height: int) -> np.ndarray:
    """Each vector's squared distance from the nearest clicked one, enlarged to `height` rows."""
    zoom = height // len(vectors)
    clicked = vectors[tuple(points.T // (zoom * STEP))]
    gaps = np.square(clicked).sum(1) - 2 * np.einsum("yxc,kc->yxk", vectors, clicked)
    least = gaps.min(2) + np.einsum("yxc,yxc->yx", vectors, vectors)
    return least.repeat(zoom, 0).repeat(zoom, 1)


def joining_levels(merges: np.ndarray, levels: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """By piece, the level at which it joins one of the pieces `seeds`. The tree must be whole."""
    count = len(merges) + 1
    is_seeded, found = np.zeros(2 * count, bool), np.zeros(2 * count, f32)
    is_seeded[seeds] = True
    nodes = np.tile(np.arange(2 * count), (3, 1))
    _joining_levels(plain(merges, np.int64), plain(levels, f32), is_seeded, nodes, found)
    return found[: count + 1]


@kernel
def _joining_levels(
    merges: np.ndarray,
    levels: np.ndarray,
    is_seeded: np.ndarray,
    nodes: np.ndarray,
    found: np.ndarray,
) -> None:
    # The pieces are the first nodes, and each merge makes one more.
    sets, top_of_set, parents, first_merge = nodes[0], nodes[1], nodes[2], len(merges) + 2
    for i in range(len(merges)):
        for piece in merges[i]:
            child = top_of_set[find(sets, piece)]
            parents[child] = first_merge + i
            is_seeded[first_merge + i] |= is_seeded[child]
        unite(sets, merges[i, 0], merges[i, 1])
        top_of_set[find(sets, merges[i, 0])] = first_merge + i
    for node in range(len(parents) - 1, 0, -1):
        if not is_seeded[node]:
            parent = parents[node]
            found[node] = levels[parent - first_merge] if is_seeded[parent] else found[parent]


def path_costs(costs: np.ndarray, seeds: np.ndarray, sweeps: int = _SWEEPS) -> np.ndarray:
    """The least sum of `costs` along a path from a seed, in steps up, down, left and right."""
    sums = np.where(seeds, f32(0), f32(np.inf))
    _sweep(plain(costs, f32), sums, sweeps)
    return sums


@kernel
def _sweep(costs: np.ndarray, sums: np.ndarray, sweeps: int) -> None:
    height, width = costs.shape
    for turn in range(2 * sweeps):
        step = 1 if turn % 2 == 0 else -1
        for i in range(height):
            y = i if step > 0 else height - 1 - i
            for x in range(width if i else 0):
                sums[y, x] = min(sums[y, x], sums[y - step, x] + costs[y, x])
            for x in range(1, width):
                sums[y, x] = min(sums[y, x], sums[y, x - 1] + costs[y, x])
            for x in range(width - 2, -1, -1):
                sums[y, x] = min(sums[y, x], sums[y, x + 1] + costs[y, x])
