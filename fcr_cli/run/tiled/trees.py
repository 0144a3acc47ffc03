"""One hierarchy over all tiles, and its cut. `fcr_cli.methods.tree.parts` has the method."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from fcr_cli.core.errors import FcrError
from fcr_cli.core.limits import memory_for
from fcr_cli.core.pixels import Picture
from fcr_cli.core.settings import DEFAULT_SCALE
from fcr_cli.core.sizes import resampled
from fcr_cli.core.tiles import Box, Grid, Place, widened, within
from fcr_cli.files.tiled.scratch import Arrays, Mosaic
from fcr_cli.kernels.regions import relabelled
from fcr_cli.methods.details.survey import SPREAD
from fcr_cli.methods.evidence import Evidence
from fcr_cli.methods.hierarchy.forests import after_merges
from fcr_cli.methods.hierarchy.pyramid import filled
from fcr_cli.methods.hierarchy.tree import check_separate_parts
from fcr_cli.methods.tree import method
from fcr_cli.methods.tree.agglomeration import MAX_ODDS, Terms
from fcr_cli.methods.tree.parts import Part, joined, merged, tile_part, with_steps
from fcr_cli.models.table import SHIPPED
from fcr_cli.run.tiled.resizing import Work
from fcr_cli.run.tiled.stages import Stages, filled_blocks
from fcr_cli.run.tiled.stitching import Regions, stitched, tile_parts

# In pixels, and multiples of the networks' coarsest step, so that all tiles share its grid. With
# less, DINOv2 sees the two sides of a seam so differently that borders gather there.
_MARGINS = {"tree": 64, "deep": 128}
# The embeddings' means are taken from this many windows, without their rims.
_WINDOWS, _WINDOW_SIDE, _WINDOW_MARGIN = 25, 192, 32
_COPIES = 4  # of a block's sums, while it is merged
_CANDIDATES = 4096  # points in a tile, of which the first visible ones get windows


def tree_regions(
    stages: Stages, work: Work, settings: Any, area: float, least_area: float
) -> Regions:
    """At the work size, in which the visible `area` and `least_area` are measured too."""
    means = _means(stages, work, settings)
    terms = Terms(min(area, settings.scene_area), _cut_odds(settings), least_area)
    step = partial(_grow_tile, work, means, settings, terms)
    levels = [stages.run("segmenting", work.grid, work.is_filled, step)]
    while levels[-1].is_filled.size > 1:
        is_filled = filled_blocks(levels[-1].is_filled)
        step = partial(_grow_block, levels[-1], settings, terms, is_filled.size == 1)
        blocks = Grid.regular(is_filled.shape, 1, 1)
        levels.append(stages.run(f"joining.{len(levels)}", blocks, is_filled, step))
    cuts = _cuts(levels, _merges_to_undo(levels, settings))
    return stitched(
        stages, stages.after(levels[0], "cutting", partial(_cut, levels[0]), cuts), "work"
    )


def _cut_odds(settings: Any) -> float:
    """With a number of regions, only the merges of small ones come before the cut is known."""
    scale = DEFAULT_SCALE if settings.scale is None else settings.scale
    if settings.regions is not None or scale == 0:
        return -math.inf
    return math.log(scale / (1 - scale)) if scale < 1 else math.inf


def _seen(work: Work, box: Box, settings: Any) -> tuple[Picture, Evidence]:
    rgb, visible = work.read(box)
    picture = Picture(np.ascontiguousarray(filled(rgb, visible)), visible)
    tokens = method.tokens_for(picture.rgb, settings, 1)
    return picture, method.raw_evidence(picture.rgb, SHIPPED[settings.method], tokens, 1)


def _means(stages: Stages, work: Work, settings: Any) -> list[np.ndarray]:
    """Of each embedding. All tiles count from the same ones, as one picture does from its own."""
    chosen = np.random.default_rng(0).permutation(np.flatnonzero(work.is_filled))[:_WINDOWS]
    is_chosen = np.zeros_like(work.is_filled)
    is_chosen.flat[chosen] = True
    step = partial(_sample, work, settings, round(_WINDOWS / max(len(chosen), 1)))
    found = stages.run("sampling", work.grid, is_chosen, step)
    samples = [each for each in map(found.load, found.places()) if each]
    weights = [each.pop("visible") for each in samples]
    by_embedding = zip(*(each.values() for each in samples))
    return [np.average(each, 0, weights).astype(np.float32) for each in by_embedding]


def _sample(work: Work, settings: Any, windows: int, place: Place) -> Arrays:
    """A tile's visible pixels, and the means in some windows around them."""
    core = work.grid.tile(place).core
    shown = Picture(*work.read(core)).shown()
    points = ((0.5 + np.arange(_CANDIDATES)[:, None] * SPREAD) % 1 * shown.shape).astype(int)
    points = points[shown[tuple(points.T)]][:windows]
    points += [core[0].start, core[1].start]
    found = []
    for y, x in points.tolist():
        middle = widened(np.s_[y : y + 1, x : x + 1], _WINDOW_SIDE // 2, work.grid.shape)
        box = widened(middle, _WINDOW_MARGIN, work.grid.shape)
        picture, evidence = _seen(work, box, settings)
        counted = np.zeros(picture.rgb.shape[:2], bool)
        counted[within(middle, box)] = picture.shown()[within(middle, box)]
        found.append([_mean_over(each.vectors, counted) for each in evidence.embeddings])
    means = {str(at): np.mean(each, 0) for at, each in enumerate(zip(*found))}
    return {"visible": shown.sum(), **means} if means else {}


def _mean_over(vectors: np.ndarray, counted: np.ndarray) -> np.ndarray:
    cells = resampled(counted, vectors.shape)
    return vectors[cells].mean(0) if cells.any() else vectors.mean((0, 1))


def _grow_tile(
    work: Work, means: list[np.ndarray], settings: Any, terms: Terms, place: Place
) -> Arrays:
    tile = work.grid.tile(place, _MARGINS[settings.method])
    needed = method.bytes_per_pixel(settings, 1) * math.prod(tile.shape)
    with memory_for(needed, "close other programs"):
        picture, evidence = _seen(work, tile.box, settings)
        evidence = method.centred(evidence, means)
        pieces, part = tile_part(picture, evidence, tile, settings.colour_weight)
        return {"pieces": pieces, **_grown(part, settings, terms)}


def _grow_block(inner: Mosaic, settings: Any, terms: Terms, is_last: bool, place: Place) -> Arrays:
    """Two by two tiles, or blocks of them."""
    parts = [Part(**inner.load(each, Part._fields)) for each in _inside(inner, place)]
    part, table = joined(parts)
    if is_last:  # nothing may wait for a step that only one of its two tiles has seen
        part = with_steps(part, slice(0))
    with memory_for(_COPIES * (part.regions.nbytes + part.borders.nbytes), "crop it first"):
        return {"table": table, **_grown(part, settings, terms)}


def _inside(inner: Mosaic, place: Place) -> list[Place]:
    rows, columns = (
        range(2 * at, min(2 * at + 2, count)) for at, count in zip(place, inner.grid.counts)
    )
    return [each for each in product(rows, columns) if inner.is_filled[each]]


def _grown(part: Part, settings: Any, terms: Terms) -> Arrays:
    merges, rest = merged(part, method.read_rule(settings.weights_file), terms)
    return {"count": np.array(len(part.regions) - 1), **merges._asdict(), **rest._asdict()}


def _all_parts(levels: list[Mosaic]) -> Iterator[tuple[tuple[int, Place], Mosaic, Place]]:
    """From the largest block down, each with a key."""
    for depth, level in reversed(list(enumerate(levels))):
        yield from (((depth, place), level, place) for place in level.places())


def _merges_to_undo(levels: list[Mosaic], settings: Any) -> dict[tuple[int, Place], int]:
    """How many of each part's last merges lie past the cut."""
    late, apart = {}, 0
    highest, owners = np.zeros(0), np.zeros(0, int)
    for index, (key, level, place) in enumerate(_all_parts(levels)):
        count, odds, roots = level.load(place, ["count", "odds", "roots"]).values()
        apart += int(count) - len(odds) - (len(roots) - 1)
        late[key] = int(np.count_nonzero(odds > MAX_ODDS))
        if settings.regions:
            highest = np.append(highest, odds[len(odds) - late[key] :])
            owners = np.append(owners, np.full(late[key], index))
            if len(highest) > 2 * settings.regions:
                highest, owners = _highest(highest, owners, settings.regions)
    if not (settings.regions and apart):
        return late
    check_separate_parts(apart, settings.regions)
    if settings.regions > (most := apart + sum(late.values())):
        remedy = ", or a smaller min_size" if settings.min_size > 1 else ""
        raise FcrError(f"in tiles it has at most {most} regions; ask for fewer{remedy}")
    owners = _highest(highest, owners, settings.regions - apart)[1]
    return dict(zip(late, np.bincount(owners, minlength=len(late)).tolist()))


def _highest(odds: np.ndarray, owners: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Of equal merges, those of the larger block are undone first, since they came later."""
    kept = np.lexsort((owners, -odds))[:count]
    return odds[kept], owners[kept]


def _cuts(levels: list[Mosaic], undone: dict) -> dict[Place, tuple[int, np.ndarray]]:
    """For each tile: its merges to undo, and a code for each region that it left for later.

    Regions that have the same code are one.
    """
    codes, used = {(0, 0): np.zeros(1, int)}, 0
    for depth in range(len(levels) - 1, 0, -1):
        level, inner, inner_codes = levels[depth], levels[depth - 1], {}
        for place in level.places():
            groups, by_group = _groups(level, place, undone[depth, place], codes[place])
            is_new = by_group == 0
            by_group[is_new] = used + 1 + np.arange(np.count_nonzero(is_new))
            used += len(by_group)
            given = by_group[groups[level.get(place, "table")]][1:]
            for each in _inside(inner, place):
                own, given = np.split(given, [len(inner.get(each, "roots")) - 1])
                inner_codes[each] = np.append(0, own)
        codes = inner_codes
    return {place: (undone[0, place], codes[place]) for place in levels[0].places()}


def _groups(
    level: Mosaic, place: Place, undone: int, codes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each of a part's regions' group at the cut; and each group's code, or 0 if it has none."""
    count, merges, roots = level.load(place, ["count", "merges", "roots"]).values()
    groups = after_merges(int(count), merges[: len(merges) - undone])
    by_group = np.zeros(groups.max() + 1, int)
    by_group[groups[roots]] = codes
    return groups, by_group


def _cut(tiles: Mosaic, place: Place, cut: tuple[int, np.ndarray]) -> Arrays:
    groups, codes = _groups(tiles, place, *cut)
    _, firsts, numbers = np.unique(codes, return_index=True, return_inverse=True)
    joined_later = np.where(codes > 0, firsts[numbers], np.arange(len(codes)))
    labels = relabelled(tiles.get(place, "pieces"), joined_later[groups])
    return tile_parts(labels, tiles.grid.tile(place), codes)
