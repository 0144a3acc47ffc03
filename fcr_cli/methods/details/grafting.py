"""Add to a coarse tree the small things that stand on plain ground: spots, letters, lines."""

from typing import NamedTuple

import numpy as np

from fcr_cli.core.label_arrays import row_runs
from fcr_cli.core.pixels import Picture
from fcr_cli.core.settings import DEFAULT_SCALE
from fcr_cli.kernels.regions import connected_regions, region_borders, relabelled
from fcr_cli.methods.details.survey import survey
from fcr_cli.methods.details.things import LEAST_SCORE, Things, can_hold_things, find_things
from fcr_cli.methods.details.zone_graph import largest
from fcr_cli.methods.details.zones import find_zones
from fcr_cli.methods.hierarchy.forests import after_merges
from fcr_cli.methods.hierarchy.tree import Tree, spanned

_FIRST_MERGE = 0.6  # a thing with full evidence lasts at least until this scale
_SIZE_POWER = 0.2  # a thing that fills a thousandth of the picture lasts a quarter of the rest
_SOFTENED = 0.4  # what is left of the level of the tree's borders beside things
_AT_ONCE = 1e-6  # a scale of 0 gives the pieces
_LEAST_PIECE = 10  # pixels, as in the tree
_SCRAP = 0.5  # a part with less than this share of its piece
_MANY, _MANY_SHARE = 20, 0.25  # doubtful things worth a hint: a count, and a share of those kept


class Details(NamedTuple):
    tree: Tree
    scores: np.ndarray  # by piece: its evidence as a thing, or 0

    def hints(self) -> tuple[str, ...]:
        kept = np.count_nonzero(self.scores > DEFAULT_SCALE)
        doubtful = np.count_nonzero(self.scores) - kept
        if doubtful < max(_MANY, _MANY_SHARE * kept):
            return ()
        return (f"for {doubtful:,} doubtful small things, try --scale {LEAST_SCORE}",)


def with_details(tree: Tree, picture: Picture) -> Details | None:
    """The tree with the picture's small things cut into it. None if there are none."""
    looked = survey(picture)
    if not can_hold_things(looked):
        return None
    regions = tree.cut()
    things = find_things(find_zones(picture, looked.noise), looked, regions)
    return _grafted(tree, regions, things) if things.scores.any() else None


def _grafted(tree: Tree, regions: np.ndarray, things: Things) -> Details:
    """Each thing becomes one piece. Away from things, the tree stays as it is."""
    parts, areas, pairs, places = _carved(tree.pieces, things)
    origins, owners = tree.pieces.flat[places], things.labels.flat[places]
    pairs = np.take_along_axis(pairs, np.argsort(areas[pairs]), axis=1)
    small, large = pairs.T
    scores, levels = things.scores[owners], _levels(tree, origins[pairs])
    scores[0] = 0  # what is left out
    of_thing = (scores > 0)[pairs].any(1)

    # The tree saw the things as a blur, and drew borders on the bare canvas for their sake.
    is_beside = np.bincount(pairs[of_thing].ravel(), minlength=len(areas)) > 0
    shades = things.shades[regions.flat[places]]
    is_alike = np.abs(shades[small] - shades[large]).max(1) <= 1
    levels[is_beside[small] & is_alike & (owners[small] == owners[large])] *= _SOFTENED

    # A thing lasts as long as its evidence and its size allow, or as the tree had it.
    thing, other = np.where(scores[small] > 0, pairs.T, pairs.T[::-1])[:, of_thing]
    rank = _FIRST_MERGE + (1 - _FIRST_MERGE) * (areas[thing] / areas[1:].sum()) ** _SIZE_POWER
    canvas = largest(owners, areas)[owners[other]]
    seen = _levels(tree, origins[np.column_stack([thing, canvas])])
    levels[of_thing] = np.max([levels[of_thing], seen, np.minimum(scores[thing], rank)], axis=0)
    order = np.argsort(levels, kind="stable")
    return Details(spanned(parts, pairs[order], levels[order]), scores)


def _levels(tree: Tree, pairs: np.ndarray) -> np.ndarray:
    """The scale at which each pair of pieces joins; at once, for two parts of one piece."""
    return np.where(pairs[:, 0] == pairs[:, 1], _AT_ONCE, tree.levels_between(pairs))


def _carved(pieces: np.ndarray, things: Things) -> tuple[np.ndarray, ...]:
    """The things, and the parts that they leave of the pieces.

    Also their areas, the pairs that touch, and for each a pixel of its main piece and label.
    """
    cells, count = connected_regions(pieces * np.int32(len(things.scores)) + things.labels)
    starts, lengths, numbers = row_runs(cells)
    areas, places = np.bincount(numbers, lengths), np.zeros(count + 1, int)
    places[numbers] = starts
    origins, owners = pieces.flat[places], things.labels.flat[places]
    is_thing = things.scores[owners] > 0
    pairs = region_borders(cells, count).pairs
    keys = np.where(is_thing, -owners, origins)
    groups = after_merges(count, pairs[np.equal(*keys[pairs.T])])
    parts, part_areas = relabelled(cells, groups), np.bincount(groups, areas)
    main = largest(groups, areas)
    pairs, steps = region_borders(parts, len(main) - 1)

    # A scrap of a piece counts as its main neighbour.
    is_thing, places = is_thing[main], places[main]
    is_scrap = ~is_thing & (part_areas < _SCRAP * np.bincount(origins, areas)[origins[main]])
    own, other = np.vstack([pairs, pairs[:, ::-1]]).T
    merits = np.tile(np.bincount(steps[:, 2]), 2) * (is_scrap[own] & ~(is_scrap | is_thing)[other])
    best = largest(own, merits)
    best = best[merits[best] > 0]
    places[own[best]] = places[other[best]]

    # A crumb is not even a piece of its own.
    crumbs = best[part_areas[own[best]] < _LEAST_PIECE]
    groups = after_merges(len(main) - 1, np.column_stack([own[crumbs], other[crumbs]]))
    pairs, places = groups[pairs], places[largest(groups, part_areas)]
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    return relabelled(parts, groups), np.bincount(groups, part_areas), pairs, places
