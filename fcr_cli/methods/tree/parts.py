"""The tree of a large picture, part by part.

A tile merges its own pieces, but for those whose fate depends on the next tile. What is left of
neighbouring tiles is joined and merged in the same way, until one part holds all. This follows
Lu, Zlateski and Seung (2021), and needs memory for a part's outline and not for its area.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fcr_cli.core.pixels import Picture
from fcr_cli.core.tiles import Tile
from fcr_cli.kernels.regions import Borders, connected_regions, region_borders
from fcr_cli.methods.evidence import Evidence
from fcr_cli.methods.hierarchy.forests import after_merges
from fcr_cli.methods.tree.agglomeration import Terms, Waiting, agglomerate
from fcr_cli.methods.tree.method import basins
from fcr_cli.methods.tree.rule import Rule
from fcr_cli.methods.tree.sums import LENGTH, RIM, Sums, measure


class Part(NamedTuple):
    """Regions from 1, their borders, and the steps from their pixels to other parts' pixels."""

    regions: np.ndarray  # as in `Sums`, and so are the next two
    borders: np.ndarray
    ends: np.ndarray
    pairs: np.ndarray
    since: np.ndarray  # as in `Waiting`
    steps: np.ndarray  # a number for each, which the part on its other side has too
    step_regions: np.ndarray
    step_sums: np.ndarray  # as of a border
    is_inside: np.ndarray  # whether the step lies within one piece


class Merges(NamedTuple):
    """What was done in one part."""

    merges: np.ndarray
    odds: np.ndarray  # they never fall, nor lie below those of the merges in its own parts
    roots: np.ndarray  # for each region that is left for later, one of the part's; 0 for 0


def tile_part(
    picture: Picture, evidence: Evidence, tile: Tile, colour_weight: float
) -> tuple[np.ndarray, Part]:
    """The pieces of a tile's core, and their part. The picture and the evidence are its box's."""
    around, _, flat = basins(picture, evidence, colour_weight)
    pieces = np.zeros(around.shape, np.int32)
    pieces[tile.inner], count = connected_regions(around[tile.inner])
    here, there = _steps_out(tile)
    is_visible = (around.take(here) > 0) & (around.take(there) > 0)
    here, there = here[is_visible], there[is_visible]

    # Each step out is measured as a border of its own, with the region 0.
    own, owners = region_borders(pieces, count), pieces.take(here)
    pairs = np.vstack([own.pairs, np.column_stack([np.zeros_like(owners), owners])])
    rows = np.arange(len(own.pairs), len(pairs))
    steps = np.vstack([own.steps, np.column_stack([here, there, rows]).astype(np.int32)])
    regions, borders, ends = measure(pieces, Borders(pairs, steps), picture.rgb, flat, evidence)
    part = Part(
        regions,
        borders[: len(own.pairs)],
        ends,
        own.pairs,
        np.full(count + 1, -np.inf),
        _step_numbers(here, there, tile),
        owners,
        borders[rows],
        around.take(here) == around.take(there),
    )
    return pieces[tile.inner], part


def _steps_out(tile: Tile) -> tuple[np.ndarray, np.ndarray]:
    """Flat indices in the box: of the pixels along the core's sides, and of those beyond them."""
    (rows, columns), (height, width) = tile.inner, tile.shape
    across, down = np.r_[columns], np.r_[rows] * width
    sides = [
        (rows.start * width + across, -width, rows.start > 0),
        ((rows.stop - 1) * width + across, width, rows.stop < height),
        (down + columns.start, -1, columns.start > 0),
        (down + columns.stop - 1, 1, columns.stop < width),
    ]
    found = [[line, line + step] for line, step, has_neighbour in sides if has_neighbour]
    here, there = np.hstack([np.zeros((2, 0), int), *found])
    return here, there


def _step_numbers(here: np.ndarray, there: np.ndarray, tile: Tile) -> np.ndarray:
    """From the place of its upper or left pixel in the whole picture, and its direction."""
    (y, x), (rows, columns) = np.divmod(np.minimum(here, there), tile.shape[1]), tile.box
    is_down = np.abs(here - there) == tile.shape[1]
    return 2 * ((y + rows.start) * tile.whole[1] + x + columns.start) + is_down


def joined(parts: Sequence[Part]) -> tuple[Part, np.ndarray]:
    """One part of them all; and its number for each of their regions, counted on from 1."""
    firsts = np.cumsum([0, *(len(each.regions) - 1 for each in parts)])
    all_of = Part(
        np.vstack([parts[0].regions[:1], *(each.regions[1:] for each in parts)]),
        np.vstack([each.borders for each in parts]),
        parts[0].ends,
        np.vstack([each.pairs + first for each, first in zip(parts, firsts)]),
        np.concatenate([[-np.inf], *(each.since[1:] for each in parts)]),
        np.concatenate([each.steps for each in parts]),
        np.concatenate([each.step_regions + first for each, first in zip(parts, firsts)]),
        np.vstack([each.step_sums for each in parts]),
        np.concatenate([each.is_inside for each in parts]),
    )
    order = np.argsort(all_of.steps, kind="stable")
    twins = np.flatnonzero(np.diff(all_of.steps[order]) == 0)
    met = np.column_stack([order[twins], order[twins + 1]])
    pairs = all_of.step_regions[met]
    closed = with_steps(all_of, np.setdiff1d(order, met))._replace(
        pairs=np.vstack([all_of.pairs, pairs]),
        borders=np.vstack([all_of.borders, all_of.step_sums[met].mean(1)]),
    )
    table = after_merges(int(firsts[-1]), pairs[all_of.is_inside[met].all(1)])
    return _contracted(closed, table), table


def with_steps(part: Part, kept: np.ndarray | slice) -> Part:
    """With only those of its steps to other parts."""
    names = ("steps", "step_regions", "step_sums", "is_inside")
    return part._replace(**{name: getattr(part, name)[kept] for name in names})


def merged(part: Part, rule: Rule, terms: Terms) -> tuple[Merges, Part]:
    """All the merges that no other part has a say in, and the regions that are left."""
    count = len(part.regions) - 1
    waiting = Waiting(np.zeros(count + 1, bool), part.since)
    waiting.is_frozen[part.step_regions] = True
    sums = Sums(part.regions, part.borders, part.ends)
    history = agglomerate(sums, part.pairs, rule, terms=terms, waiting=waiting)
    odds, since = np.maximum.accumulate(history.odds), part.since.copy()
    np.maximum.at(since, history.merges[:, 0], odds)
    # A region that is not frozen by now has no neighbour, and is done.
    roots = np.append(0, np.flatnonzero(waiting.is_frozen))
    groups, numbers = after_merges(count, history.merges), np.zeros(count + 1, int)
    numbers[groups[roots]] = np.arange(len(roots))
    rest = _contracted(part._replace(since=since), numbers[groups])
    return Merges(history.merges, odds, roots), rest


def _contracted(part: Part, table: np.ndarray) -> Part:
    """The part whose regions are the table's numbers. Those that get 0 have no neighbour."""
    count, pairs = int(table.max()) + 1, np.sort(table[part.pairs], axis=1)
    regions, since = _sums_by(table, part.regions, count), np.full(count, -np.inf)
    np.maximum.at(since, table, part.since)
    is_inner = pairs[:, 0] == pairs[:, 1]
    regions[:, RIM] -= 2 * np.bincount(pairs[is_inner, 0], part.borders[is_inner, LENGTH], count)
    codes, numbers = np.unique(pairs[~is_inner] @ [count, 1], return_inverse=True)
    return part._replace(
        regions=regions,
        borders=_sums_by(numbers, part.borders[~is_inner], len(codes)),
        pairs=np.column_stack(np.divmod(codes, count)),
        since=since,
        step_regions=table[part.step_regions],
    )


def _sums_by(groups: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    ones, each = np.ones(len(groups), rows.dtype), np.arange(len(groups))
    return sparse.csr_array((ones, (groups, each)), shape=(count, len(groups))) @ rows
