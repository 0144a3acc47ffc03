"""From the connected parts in each tile to regions that are numbered over the whole image."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fcr_cli.core.label_arrays import row_runs
from fcr_cli.core.tiles import Place, Tile
from fcr_cli.files.tiled.scratch import Arrays, Mosaic
from fcr_cli.kernels.regions import parts_of, relabelled
from fcr_cli.methods.hierarchy.forests import after_merges
from fcr_cli.run.tiled.stages import Stages

SIDES: dict[str, Any] = {
    "top": np.s_[0],
    "bottom": np.s_[-1],
    "left": np.s_[:, 0],
    "right": np.s_[:, -1],
}
_MEETING = (((-1, 0), "top", "bottom"), ((0, -1), "left", "right"))


def tile_parts(labels: np.ndarray, tile: Tile, codes: np.ndarray | None = None) -> Arrays:
    """What `stitched` needs of the labels in a tile's core.

    Parts that touch across a seam are joined if their labels have the same code, unless that is
    0. By default a label is its own code. A tile may also hold `joins_<side>`, which says for each
    pixel along that side whether it belongs with the one beyond. It counts if both tiles say so.
    """
    parts, origins = parts_of(labels)
    starts, _, numbers = row_runs(parts)
    firsts = np.zeros(len(origins), int)
    firsts[numbers[::-1]] = starts[::-1]
    y, x = np.divmod(firsts[1:], parts.shape[1])
    return {
        "parts": parts,
        "origins": origins[1:],
        "codes": origins[1:] if codes is None else codes[origins[1:]],
        "firsts": (y + tile.core[0].start) * tile.whole[1] + x + tile.core[1].start,
        **{side: parts[line] for side, line in SIDES.items()},
        **{f"joins_{side}": np.zeros(parts[line].shape, bool) for side, line in SIDES.items()},
    }


@dataclass(frozen=True)
class Regions:
    labels: Mosaic  # whose `labels` count from 1 in raster order
    parts: Mosaic
    tables: list[np.ndarray]  # for each of its tiles, the label of each part
    row_ends: np.ndarray  # the last label that has begun by the end of each row of tiles

    @property
    def count(self) -> int:
        return int(self.row_ends[-1])

    @property
    def owners(self) -> np.ndarray:
        """The label of each part, tile after tile."""
        return np.concatenate([np.zeros(0, np.int32), *self.tables])

    def by_part(self, key: str) -> np.ndarray:
        """One of the arrays that the tiles have for their parts, in the order of `owners`."""
        found = [self.parts.get(place, key) for place in self.parts.places()]
        return np.concatenate(found) if found else np.zeros(0, int)

    def codes(self) -> np.ndarray:
        """By label."""
        codes = np.zeros(self.count + 1, int)
        codes[self.owners] = self.by_part("codes")
        return codes


def stitched(stages: Stages, parts: Mosaic, name: str) -> Regions:
    """From a mosaic of `tile_parts`."""
    firsts = {place: parts.get(place, "firsts") for place in parts.places()}
    ends = np.cumsum([0, *map(len, firsts.values())])
    pairs = np.vstack([np.zeros((0, 2), int), *_links(parts, dict(zip(firsts, ends)))])
    groups = after_merges(int(ends[-1]), pairs)[1:] - 1
    beginnings = np.full(groups.max(initial=-1) + 1, np.iinfo(int).max)
    np.minimum.at(beginnings, groups, np.concatenate([np.zeros(0, int), *firsts.values()]))
    order, numbers = np.argsort(beginnings), np.empty(len(beginnings), np.int32)
    numbers[order] = np.arange(1, len(order) + 1)
    tables = dict(zip(firsts, np.split(numbers[groups], ends[1:])))
    labels = stages.after(parts, f"numbering.{name}", partial(_number, parts), tables)
    row_starts = np.multiply(parts.grid.rows[1:], parts.grid.shape[1])
    row_ends = np.searchsorted(beginnings, row_starts, sorter=order)
    return Regions(labels, parts, list(tables.values()), row_ends)


def _links(parts: Mosaic, before: dict[Place, int]) -> Iterator[np.ndarray]:
    """Pairs of parts that are one region. `before` counts the parts of all earlier tiles."""
    for row, column in before:
        for (down, across), own, facing in _MEETING:
            if (other := (row + down, column + across)) in before:
                here, own_codes, own_joins = _along(parts, (row, column), own)
                there, codes, joins = _along(parts, other, facing)
                is_one = (own_joins & joins) | ((own_codes == codes) & (codes != 0))
                pairs = np.column_stack([here, there])[is_one & (here > 0) & (there > 0)]
                yield np.unique(pairs, axis=0) + np.array([before[row, column], before[other]])


def _along(parts: Mosaic, place: Place, side: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pixel's part, its code, and whether it joins the one beyond."""
    line, codes, joins = parts.load(place, [side, "codes", f"joins_{side}"]).values()
    return line, np.append(0, codes)[line], joins


def _number(parts: Mosaic, place: Place, table: np.ndarray) -> Arrays:
    return {"labels": relabelled(parts.get(place, "parts"), np.append(0, table))}
