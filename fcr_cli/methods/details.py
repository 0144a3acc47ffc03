"""Add to a coarse tree the small things that stand on plain ground: spots, letters, lines.

A ground counts as a canvas if nearly all that it touches is crisp and simple. That holds for
drawings, screens and slides, and seldom for a photo's sky or wall, so photos stay as they are.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fcr_cli.core.pixels import Picture
from fcr_cli.kernels.regions import connected_regions, region_borders, relabelled
from fcr_cli.methods.forests import after_merges
from fcr_cli.methods.hierarchy import Selector, Tree, spanned
from fcr_cli.methods.prompts import Prompts
from fcr_cli.methods.zones import LEAST_TOLERANCE, Zones, find_zones, is_largely_plain

_LEAST_AREA = 10  # pixels
_SIMPLE_SHARE, _CANVAS_SHARE = 0.7, 0.75  # of a region's border
_LEAST_COVER = 0.25  # of the picture, by canvases
_FAINT, _STARK = 5, 25  # contrasts, in tolerances
_TRIAL_PIXELS = 800_000
_LEAST_PHOTO = 0.004  # of the picture: a smaller clump of clutter is one thing
_MANY_THINGS = 6
_JOINED, _APART = 0.4, 0.6  # the scales below and above which the findings lie


class _Graph(NamedTuple):
    labels: np.ndarray
    areas: np.ndarray
    pairs: np.ndarray
    lengths: np.ndarray
    contrasts: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray, colours: np.ndarray) -> "_Graph":
        count = int(labels.max())
        pairs, steps = region_borders(labels, count)
        first, second = (colours.reshape(-1, 3)[steps[:, side]].astype(np.int16) for side in (0, 1))
        lengths = np.bincount(steps[:, 2], minlength=len(pairs))
        contrasts = np.bincount(steps[:, 2], np.abs(first - second).max(1), len(pairs)) / lengths
        return cls(
            labels, np.bincount(labels.reshape(-1), minlength=count + 1), pairs, lengths, contrasts
        )

    def around(self, weights: np.ndarray, marked: np.ndarray) -> np.ndarray:
        """For each region, the sum of `weights` over its borders with marked regions."""
        return np.bincount(
            self.pairs.T.ravel(),
            np.tile(weights, 2) * marked[self.pairs.T[::-1].ravel()],
            len(self.areas),
        )

    def best_borders(self, chosen: np.ndarray, merits: np.ndarray) -> np.ndarray:
        """For each chosen region, its border with the highest of `merits`: (2, borders)."""
        order = np.argsort(-merits.ravel(), kind="stable")
        owners, firsts = np.unique(self.pairs.T.ravel()[order], return_index=True)
        return order[firsts[chosen[owners]]] % max(len(self.pairs), 1)


class DrawingSelector(NamedTuple):
    """In a drawing, a click means the region under it, unless the prompts ask for part of one."""

    otherwise: Selector

    def select(self, tree: Tree, rgb: np.ndarray, prompts: Prompts) -> np.ndarray:
        labels = tree.cut()
        picked, dropped = (labels[tuple(each.T)] for each in (prompts.inside, prompts.outside))
        if prompts.box is None and not np.isin(picked, dropped).any():
            return relabelled(labels, np.bincount(picked, minlength=tree.piece_count + 1)) > 0
        return self.otherwise.select(tree, rgb, prompts)


def with_details(tree: Tree, levels: Sequence[Picture]) -> Tree | None:
    """`levels` are the picture and its halvings. None if it is not such a picture."""
    trial = next((each for each in levels if each.rgb.size <= 3 * _TRIAL_PIXELS), levels[-1])
    if not is_largely_plain(levels[0]):
        return None
    if trial is not levels[0] and _drawing(find_zones(trial)) is None:
        return None
    found = _drawing(zones := find_zones(levels[0]))
    return found and _grafted(tree, *found, zones)


def _drawing(zones: Zones) -> tuple[np.ndarray, np.ndarray] | None:
    """The canvases, the things on them and the rest's clumps; and which of these are canvases."""
    graph, is_ground = _tidied(zones)
    everything = np.ones(len(graph.areas), bool)
    crisp = graph.lengths * (graph.contrasts >= 1.5 * zones.tolerance + 2)
    rims = graph.around(graph.lengths, everything)
    is_hole = graph.around(np.ones(len(graph.pairs)), everything) == 1
    is_simple = is_ground | (graph.around(crisp, is_ground | is_hole) >= _SIMPLE_SHARE * rims)
    is_simple |= graph.around(crisp, is_simple & ~is_ground) >= rims
    is_canvas = is_ground & (graph.around(crisp, is_simple) >= _CANVAS_SHARE * rims)
    is_canvas[0] = False
    if graph.areas[is_canvas].sum() < _LEAST_COVER * graph.areas[1:].sum():
        return None
    known = is_canvas
    for _ in range(2):  # letters, then their holes
        known = known | (
            is_simple
            & (graph.around(crisp, known | is_hole) >= _SIMPLE_SHARE * rims)
            & (graph.around(crisp, known) > 0)
        )
    # In a photo, what passes for things leans on other things, amid much that is faint.
    small = known & (graph.areas < graph.areas[1:].max())
    alone = np.mean(graph.around(np.ones(len(crisp)), ~is_hole)[small] <= 1) if small.any() else 0
    clear = crisp * known[graph.pairs].all(1)
    clarity = clear.sum() / max(graph.lengths.sum(), 1)
    contrast = (clear * graph.contrasts).sum() / max(clear.sum(), 1) / zones.tolerance
    if contrast < _FAINT:  # a texture that passes for noise leaves a few faint blobs too
        is_neat = alone * clarity >= 0.985 and small.sum() >= _MANY_THINGS
    else:
        # A picture with no noise at all is no photo, though it may have one in it.
        is_drawn = contrast > _STARK and zones.tolerance == LEAST_TOLERANCE
        if is_drawn and alone < 0.95 and clarity < 0.98:  # or is it a smooth sky, or deep shade?
            is_drawn = alone >= 0.8 and _flat_share(zones, is_canvas[graph.labels]) >= 0.93
        is_neat = alone * clarity >= 0.93 or is_drawn
    if not is_neat:
        return None
    return _clumped(graph, known, crisp, is_canvas)


def _flat_share(zones: Zones, chosen: np.ndarray) -> float:
    """Of the chosen pixels: those with just the colour of the next one."""
    return float((zones.colours[:, 1:] == zones.colours[:, :-1]).all(2)[chosen[:, 1:]].mean())


def _clumped(
    graph: _Graph, known: np.ndarray, crisp: np.ndarray, is_canvas: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Regions that are not `known` join into clumps."""
    # A faint clump is a blemish of its canvas.
    table = after_merges(len(known) - 1, graph.pairs[~known[graph.pairs].any(1)])
    is_faint = (
        ~known
        & (
            np.bincount(table, graph.around(crisp, known))
            < 0.5 * np.bincount(table, graph.around(graph.lengths, known))
        )[table]
    )
    is_faint &= np.bincount(table, graph.areas)[table] < _LEAST_PHOTO * graph.areas[1:].sum()
    clumps = graph._replace(pairs=table[graph.pairs])
    outward = np.where(clumps.pairs[:, 0] != clumps.pairs[:, 1], graph.lengths, -1)
    joins = clumps.pairs[
        clumps.best_borders(np.bincount(table, is_faint) > 0, np.tile(outward, (2, 1)))
    ]
    table = after_merges(int(table.max()), joins)[table]
    return relabelled(graph.labels, table), np.bincount(table, is_canvas) > 0


def _tidied(zones: Zones) -> tuple[_Graph, np.ndarray]:
    """Like neighbours are joined, and each speck with its likest. Also which are grounds."""
    graph = _Graph.of(zones.labels, zones.colours)
    is_ground = np.arange(len(graph.areas)) <= zones.grounds
    for _ in range(2):
        is_speck = graph.areas < _LEAST_AREA
        merits = -graph.contrasts - 0.3 * zones.tolerance * is_speck[graph.pairs.T[::-1]]
        alike = (graph.contrasts <= zones.tolerance + 2) & ~is_speck[graph.pairs].any(1)
        joins = np.vstack([graph.pairs[alike], graph.pairs[graph.best_borders(is_speck, merits)]])
        table = after_merges(len(is_ground) - 1, joins)
        # A speck's own colour would blur the contrast of the region that takes it.
        pairs, steps = np.unique(
            np.sort(table[graph.pairs], axis=1) @ [2**32, 1], return_inverse=True
        )
        pairs, trust = (
            np.column_stack(np.divmod(pairs, 2**32)),
            graph.lengths * np.where(is_speck[graph.pairs].any(1), 0.01, 1),
        )
        apart = pairs[:, 0] != pairs[:, 1]
        contrasts = np.bincount(steps, graph.contrasts * trust) / np.bincount(steps, trust)
        graph = _Graph(
            relabelled(graph.labels, table),
            np.bincount(table, graph.areas),
            pairs[apart],
            np.bincount(steps, graph.lengths)[apart],
            contrasts[apart],
        )
        is_ground = np.bincount(table, is_ground) > 0
    return graph, is_ground


def _grafted(tree: Tree, drawing: np.ndarray, is_canvas: np.ndarray, zones: Zones) -> Tree:
    """The drawing's borders last past the default cut. Inside its large areas, the tree's do."""
    areas = np.bincount(drawing.reshape(-1), minlength=len(is_canvas))
    is_large = (areas >= _LEAST_PHOTO * areas[1:].sum()).astype(np.int32)
    coarse = tree.pieces * relabelled(drawing, is_large)
    parts, count = connected_regions(coarse * np.int32(len(areas)) + drawing)
    graph = _Graph.of(parts, zones.colours)
    origins, owners = np.zeros((2, count + 1), np.int32)
    origins[parts], owners[parts] = coarse, drawing
    sides = owners[graph.pairs]
    levels, inside = tree.levels_between(origins[graph.pairs]), sides[:, 0] == sides[:, 1]
    # A bare canvas whose colour wanders may be several areas with soft borders.
    sampled, light = drawing.flat[::7], zones.colours.reshape(-1, 3)[::7].astype(float)
    counts = np.bincount(sampled, minlength=len(areas)).clip(1)
    means, squares = (
        np.array([np.bincount(sampled, c, len(areas)) for c in v.T]) / counts
        for v in (light, light**2)
    )
    is_even = (squares - means**2).max(0) <= (2 * zones.tolerance) ** 2
    touched = np.bincount(np.unique(sides[~inside], axis=0).ravel(), minlength=len(areas))
    levels[inside & (is_canvas & (is_even | (touched >= _MANY_THINGS)))[sides[:, 0]]] *= _JOINED
    # What is left of a piece that lay mostly across the border goes with its main neighbour.
    is_scrap = 2 * graph.areas < np.bincount(origins, graph.areas)[origins]
    merits = np.where(inside, graph.lengths * np.where(is_scrap[graph.pairs.T[::-1]], 0.01, 1), -1)
    best = graph.best_borders(is_scrap & ~is_canvas[owners], merits)
    levels[best[inside[best]]] = 1e-6
    # Large things outlast small ones, and strong ones weak ones.
    weight = (areas[sides].min(1) / areas.sum()) ** 0.15 * (graph.contrasts / 256) ** 0.1
    levels = np.where(inside, levels, _APART + (0.999 - _APART) * weight)
    order = np.argsort(levels, kind="stable")
    return spanned(parts, graph.pairs[order], levels[order])
