"""A hierarchy of regions, and its cuts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fcr_cli.errors import FcrError
from fcr_cli.kernels.forests import after_merges, joining_merges, spanning
from fcr_cli.kernels.regions import connected_regions, region_borders, relabelled
from fcr_cli.settings import TREE_SCALE, TreeSettings


@dataclass(frozen=True, eq=False)
class Tree:
    """Small pieces of an image, and the order in which they merge.

    Attributes
    ----------
    pieces : (H, W) int32
        The finest cut: connected pieces from 1 in raster order, and 0 where left out.
    merges : (M, 2) int32
        Merge i joins the two regions that hold these pieces.
    levels : (M,) float32
        The scale, from 0 to 1, at which each merge happens. Never falls.
    """

    pieces: np.ndarray
    merges: np.ndarray
    levels: np.ndarray

    @cached_property
    def piece_count(self) -> int:
        return int(self.pieces.max())

    def cut(self, *, regions: int | None = None, scale: float | None = None) -> np.ndarray:
        """Labels with exactly `regions` regions, or at `scale`; by default at scale 0.5.

        Every region is connected, and lies wholly inside one region of any coarser cut.
        """
        wanted = TreeSettings(regions=regions, scale=scale)
        if wanted.regions is None:
            level = np.float32(TREE_SCALE if wanted.scale is None else wanted.scale)
            steps = int(np.searchsorted(self.levels, level, side="right"))
        elif wanted.regions > self.piece_count:
            return _subdivided(self.pieces, wanted.regions)
        elif (steps := self.piece_count - wanted.regions) > len(self.merges):
            raise FcrError(
                f"the visible pixels form {self.piece_count - len(self.merges)} separate parts, "
                f"so there cannot be only {wanted.regions} connected regions; ask for more"
            )
        return relabelled(self.pieces, after_merges(self.piece_count, self.merges[:steps]))

    def boundary_strength(self) -> np.ndarray:
        """(H, W) float32: the scale at which the border right of or below each pixel vanishes."""
        return np.maximum(*self._border_levels())

    def ucm2(self) -> np.ndarray:
        """The Berkeley form: (2H + 1, 2W + 1) float32, with the pixels at odd, odd positions.

        Left-out pixels and their outlines are 1.
        """
        right, below = self._border_levels()
        ucm = np.zeros((2 * len(right) + 1, 2 * right.shape[1] + 1), np.float32)
        ucm[1::2, 2::2], ucm[2::2, 1::2], ucm[2::2, 2::2] = right, below, np.maximum(right, below)
        corners = ucm[2:-1:2, 2:-1:2]
        np.maximum(corners, np.maximum(right[1:, :-1], below[:-1, 1:]), out=corners)
        ucm[0], ucm[:, 0] = ucm[1], ucm[:, 1]
        ucm[0, 0] = 0
        ucm[1::2, 1::2] = self.pieces == 0
        return ucm

    def _border_levels(self) -> tuple[np.ndarray, np.ndarray]:
        pairs, steps = region_borders(self.pieces, self.piece_count)
        joined = joining_merges(self.piece_count, self.merges, pairs)
        levels = np.append(self.levels, np.float32(1))[joined][steps[:, 2]]
        right, below = np.zeros((2, *self.pieces.shape), np.float32)
        hidden = self.pieces == 0
        right[:, :-1], below[:-1] = hidden[:, :-1] != hidden[:, 1:], hidden[:-1] != hidden[1:]
        down = steps[:, 1] - steps[:, 0] == self.pieces.shape[1]
        below.flat[steps[down, 0]], right.flat[steps[~down, 0]] = levels[down], levels[~down]
        return right, below

    def redrawn(self, pieces: np.ndarray) -> "Tree":
        """The same hierarchy on another drawing of its pieces, where some may be split or gone."""
        parts, count = connected_regions(pieces)
        pairs, steps = region_borders(parts, count)
        origins = np.zeros(count + 1, np.int64)
        origins[parts.flat[steps[:, :2]]] = pieces.flat[steps[:, :2]]
        joined = joining_merges(self.piece_count, self.merges, origins[pairs])
        order = np.argsort(joined, kind="stable")
        order = order[spanning(count, pairs[order])]
        return Tree(parts, pairs[order], np.append(self.levels, np.float32(1))[joined[order]])


def _subdivided(pieces: np.ndarray, wanted: int) -> np.ndarray:
    """Past the finest cut there is no evidence left, so split along ever finer grids."""
    if wanted > (pixels := np.count_nonzero(pieces)):
        raise FcrError(f"{pixels} visible pixels cannot hold {wanted} regions; ask for fewer")
    rows, columns = (np.arange(extent, dtype=np.int32) for extent in pieces.shape)
    finer, count, shift = pieces, 0, max(pieces.shape).bit_length()
    while count < wanted:
        coarser, shift = finer, shift - 1
        squares = (rows[:, None] >> shift ^ columns >> shift) & 1
        finer, count = connected_regions((2 * coarser + squares) * (pieces > 0))
    pairs, steps = region_borders(finer, count)
    inside = coarser.flat[steps[:, 0]] == coarser.flat[steps[:, 1]]
    pairs = pairs[np.unique(steps[inside, 2])]
    pairs = pairs[np.argsort(np.bincount(finer.reshape(-1))[pairs].min(1), kind="stable")]
    return relabelled(finer, after_merges(count, pairs[spanning(count, pairs)][: count - wanted]))
