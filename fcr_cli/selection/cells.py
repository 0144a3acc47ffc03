"""The cells that a selection is made of: finer than the tree's pieces, and with its evidence."""

import numpy as np
from PIL import Image

from fcr_cli.core.label_arrays import frame_of
from fcr_cli.core.pixels import Picture
from fcr_cli.core.settings import USUAL_SIZE
from fcr_cli.core.sizes import nearest_indices
from fcr_cli.kernels.colour import convert, rgb_planes
from fcr_cli.kernels.heap import heap_pop, heap_push
from fcr_cli.kernels.jit import kernel
from fcr_cli.kernels.regions import region_borders
from fcr_cli.methods.details.zone_graph import means
from fcr_cli.methods.evidence import Evidence
from fcr_cli.methods.hierarchy.forests import after_merges
from fcr_cli.methods.hierarchy.tree import Tree
from fcr_cli.methods.tree.rule import sigmoid
from fcr_cli.methods.tree.watershed import flat_pixels, watershed

f32 = np.float32
_CELL_SIZE, _COLOUR_WEIGHT = 4, 2.0
_SCALES = (0.1, 0.3, 0.55)  # of the cuts whose regions share their cells' opinions
_TICKS = 1024  # costs are fixed-point
_FAR = 2**30


class Cells:
    """Everything is by cell, from 0. Lengths are in 320ths of the picture's longest side."""

    def __init__(self, picture: Picture, evidence: Evidence, tree: Tree) -> None:
        """`tree` is the one that was made from `evidence`, at its size."""
        rgb, shape = picture.rgb, picture.rgb.shape[:2]
        smoothly = Image.Resampling.BILINEAR
        odds = np.array([Image.fromarray(e).resize(shape[::-1], smoothly) for e in evidence.edges])
        self.labels, count = watershed(
            odds[0], rgb, flat_pixels(rgb), picture.shown(), _CELL_SIZE, _COLOUR_WEIGHT
        )
        owners, self.unit = self.labels.reshape(-1), USUAL_SIZE / max(shape)
        pixels = np.bincount(owners)[1:]

        def by_cell(planes: np.ndarray) -> np.ndarray:
            return means(owners, planes.reshape(len(planes), -1).T, count + 1)[1:].astype(f32, "F")

        self.areas, self.places = (pixels * self.unit**2).astype(f32), by_cell(np.indices(shape))
        self.lab, self.chances = by_cell(convert(rgb_planes(rgb), "lab")), by_cell(sigmoid(odds))
        # A pixel of each cell's own, since the centre of a bent one lies outside it.
        own = np.zeros(count + 1, int)
        own[owners] = np.arange(len(owners))
        centres = self.labels[tuple(self.places.T.round().astype(int))] == np.arange(1, count + 1)
        spots = np.where(centres, self.places.T.round().astype(int), np.divmod(own[1:], shape[1]))

        def under(grid: tuple[int, ...]) -> tuple[np.ndarray, ...]:
            return tuple(nearest_indices(*sizes)[at] for *sizes, at in zip(grid, shape, spots))

        # For each embedding: its vectors as a list, and each cell's place in that.
        self.vectors = [
            each.vectors.reshape(-1, each.vectors.shape[2]) for each in evidence.embeddings
        ]
        grids = [each.vectors.shape[:2] for each in evidence.embeddings]
        self.rows = [np.ravel_multi_index(under(grid), grid) for grid in grids]
        pieces = tree.pieces[under(tree.pieces.shape)]
        steps = np.searchsorted(tree.levels, _SCALES)
        self.regions = [after_merges(tree.piece_count, tree.merges[:n])[pieces] for n in steps]
        self.pairs = region_borders(self.labels, count).pairs - 1
        first, second = self.pairs.T
        apart = np.linalg.norm(self.places[first] - self.places[second], axis=1) * self.unit
        contrast = np.linalg.norm(self.lab[first] - self.lab[second], axis=1)
        edges = (self.chances[first] + self.chances[second]).T / 2
        self.likeness = (np.exp(-contrast / 8) * (1.02 - edges[0]) ** 2).astype(f32)
        costs = [
            *(apart * (0.01 + each**2) for each in edges),
            0.03 * apart + contrast**2 / (contrast + 10) * (0.05 + edges[0]) / 3,
            100 * tree.levels_between(pieces[self.pairs]),
        ]
        order = np.argsort(self.pairs.T.ravel(), kind="stable")
        self._starts = np.searchsorted(self.pairs.T.ravel()[order], np.arange(count + 1))
        self._others = self.pairs.T[::-1].ravel()[order].astype(np.int64)
        self._costs = (np.tile(costs, 2)[:, order] * _TICKS).astype(np.int64, order="C")
        rim = frame_of(self.labels)
        self.frame = (np.bincount(rim, minlength=count + 1)[1:] / len(rim)).astype(f32)
        # Objects often stand on the lower side, and ground lies along the others.
        sides = np.unique(np.append(self.labels[0], self.labels[: -(-3 * shape[0] // 4), [0, -1]]))
        self.from_frame = self.path_costs(sides[sides > 0] - 1)

    def __len__(self) -> int:
        return len(self.areas)

    def path_costs(self, sources: np.ndarray) -> np.ndarray:
        """(4, cells): of the cheapest way from any source, over each style's edges and over
        changes of colour; and the lowest scale at which the tree joins the two."""
        found = np.full((len(self._costs), len(self)), _FAR)
        heap = np.zeros(len(self._others) + len(sources) + 2, np.int64)
        for kind, (costs, result) in enumerate(zip(self._costs, found)):
            is_last = kind == len(found) - 1
            _cheapest(
                self._starts, self._others, costs, sources.astype(np.int64), is_last, heap, result
            )
        return (found / _TICKS).clip(max=100).astype(f32)

    def diffused(self, values: np.ndarray, rounds: int) -> np.ndarray:
        """Averaged with like neighbours, again and again."""
        result = values.astype(f32)
        _diffuse(self.pairs, self.likeness, rounds, np.empty((2, len(self)), f32), result)
        return result


@kernel
def _cheapest(
    starts: np.ndarray,
    others: np.ndarray,
    costs: np.ndarray,
    sources: np.ndarray,
    by_highest: bool,
    heap: np.ndarray,
    found: np.ndarray,
) -> None:
    """Dijkstra's search. A path costs the sum of its steps, or else its highest step."""
    for source in sources:
        found[source] = 0
        heap_push(heap, source)
    while heap[0] > 0:
        key = heap_pop(heap)
        cost, cell = key >> 32, key & 0xFFFFFFFF
        if cost == found[cell]:
            for j in range(starts[cell], starts[cell + 1]):
                further = max(cost, costs[j]) if by_highest else cost + costs[j]
                if further < found[others[j]]:
                    found[others[j]] = further
                    heap_push(heap, further << 32 | others[j])


@kernel
def _diffuse(
    pairs: np.ndarray, likeness: np.ndarray, rounds: int, scratch: np.ndarray, values: np.ndarray
) -> None:
    sums, weights = scratch[0], scratch[1]
    for _ in range(rounds):
        for cell in range(len(values)):
            sums[cell], weights[cell] = 0.2 * values[cell], 0.2
        for i in range(len(pairs)):
            a, b = np.uint32(pairs[i, 0]), np.uint32(pairs[i, 1])
            sums[a], weights[a] = sums[a] + likeness[i] * values[b], weights[a] + likeness[i]
            sums[b], weights[b] = sums[b] + likeness[i] * values[a], weights[b] + likeness[i]
        for cell in range(len(values)):
            values[cell] = sums[cell] / weights[cell]
