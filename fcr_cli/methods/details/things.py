"""Judge each spot, letter, line or flat shape by its own evidence of standing on plain ground."""

from typing import NamedTuple

import numpy as np

from fcr_cli.kernels.regions import relabelled
from fcr_cli.methods.details.clumps import TINY, find_clumps
from fcr_cli.methods.details.survey import Survey
from fcr_cli.methods.details.zone_graph import ZoneGraph, largest, means
from fcr_cli.methods.details.zones import Zones

# Each kind of evidence counts for nothing at its first value, and in full at its second.
_CONTRAST = (1, 3)  # in tolerances; a texture that passes for noise leaves fainter blobs
_SIZE = (0.03, 0.01)  # its share of the picture, unless it is ink; the tree sees larger clumps
_ALONE = (0.8, 1)  # the share of its rim that touches no photographed object
_OUTSIDE = (0.6, 0.2)  # the share that a photographed clump fills of the tree's region around it
_ROUGH = (0.05, 0)  # that region's roughness beyond noise, over its contrast: a pale object's
_TIDY = (0.6, 0.95)  # the share of the borders nearby that outline things
_WIDTH = (0.27, 0.42)  # the share of the picture in which its sheet of canvases is calm
_CALM = (0.3, 0.65)  # the share of the canvas nearby that is calm, unlike snow or sand

# Stark things unsettle their own canvas, so its calm counts up to this much more for them.
_STARK, _ALLOWANCE = (8, 36), 2.5  # from the first contrast to the second, in tolerances
_WIDENING = 1.5  # the most that it does for the width
LEAST_SCORE = 0.2  # with less evidence, it is no thing
_OUTLINED = 0.4  # the evidence with which a thing's outline is wholly tidy
_THIN = 3  # pixels of area for each of rim, below which a clump is lines, and no object
_CELLS = 16  # along the picture; "nearby" is as far as the next cell


class Things(NamedTuple):
    labels: np.ndarray  # of canvases, things and objects
    scores: np.ndarray  # by label: its evidence, up to 1; 0 for what is no thing
    shades: np.ndarray  # (regions, 3): each region's colour without its things, in tolerances


def can_hold_things(survey: Survey) -> bool:
    """False only if too little is calm for anything to reach the least score."""
    calm_share = survey.is_calm.sum() / max(len(survey.is_calm), 1)
    return bool(_ramp(calm_share * _WIDENING, _WIDTH) > LEAST_SCORE)


def find_things(zones: Zones, survey: Survey, regions: np.ndarray) -> Things:
    """`regions` are the tree's, which say how far a photographed object reaches."""
    graph, is_canvas, is_ink, roughness = find_clumps(zones, regions)
    count, shares = len(graph.areas), graph.shares()
    size = np.where(is_ink, 1, _ramp(shares, _SIZE))
    is_large = ~is_canvas & (size < 0.5)
    is_lines = is_large & (graph.areas < _THIN * graph.rims())
    is_object = is_large & ~is_lines

    # A ground may lie between a darker and a lighter one, but a mere blend has no contrast.
    from_around = np.abs(graph.rim_means(graph.gaps, -graph.gaps)).max(1)
    contrast = np.where(graph.is_ground, graph.rim_contrasts(), from_around) / zones.tolerance
    allowance = np.interp(contrast, _STARK, (1, _ALLOWANCE))

    # Canvases that no object parts, as in a table, are one sheet. The widest bears the rest.
    sheets = graph.groups(graph.pairs[~is_object[graph.pairs].any(1)])
    is_widest = is_canvas & (largest(sheets, shares * is_canvas)[sheets] == np.arange(count))
    under = graph.zones_at(survey.blocks)
    on_canvas = is_canvas[under].all((1, 2))
    widths = _widths(graph, sheets, under[:, 0, 0], on_canvas & survey.is_calm)
    calm = 1 - _share_nearby(graph, survey.blocks[on_canvas, 0, 0], ~survey.is_calm[on_canvas])

    is_photographed = ~is_canvas & ~is_ink & (shares >= TINY)
    rough = graph.along_rims(roughness[regions.flat[graph.steps[:, 0]]]) / zones.tolerance
    evidence = [
        size,
        _ramp(contrast, _CONTRAST),
        _ramp(graph.rim_shares(~is_object), _ALONE),
        _ramp(_filled(graph, regions, is_photographed), _OUTSIDE),
        _ramp((rough - 1) / contrast.clip(1), _ROUGH),
        _ramp(widths * np.minimum(allowance, _WIDENING), _WIDTH),
    ]
    scores = np.where(is_widest, 0, np.min(evidence, axis=0))
    outlines = np.maximum(_ramp(scores, (0, _OUTLINED)), is_lines)[graph.pairs].max(1)
    tidy = _share_nearby(graph, graph.steps[:, 0], outlines[graph.steps[:, 2]])
    scores *= _ramp(tidy, _TIDY) * _ramp(calm * allowance, _CALM)
    scores[scores <= LEAST_SCORE] = 0

    # A blemish, or the blend along a soft edge, goes to its main neighbour.
    is_blemish = (contrast <= _CONTRAST[0]) & (shares < _SIZE[1])
    groups = graph.groups(graph.best_pairs(is_blemish, np.tile(graph.lengths, (2, 1))))
    labels = relabelled(graph.labels, groups[graph.numbers])
    scores = np.bincount(groups, scores)
    sampled = graph.samples()
    bare = sampled[scores[labels.flat[sampled]] == 0]
    shades = means(regions.flat[bare], zones.colours.reshape(-1, 3)[bare], int(regions.max()) + 1)
    return Things(labels, scores, shades / zones.tolerance)


def _widths(
    graph: ZoneGraph, sheets: np.ndarray, zones: np.ndarray, is_calm: np.ndarray
) -> np.ndarray:
    """For each zone, its sheet's share of the places, which lie in `zones`, that are calm."""
    # Hidden pixels may cut a page into islands, each of which then stands for the whole.
    in_sheet, in_island = (
        np.bincount(groups[zones], is_calm, len(groups))[groups]
        for groups in (sheets, graph.groups(graph.pairs))
    )
    return in_sheet / in_island.clip(1) * is_calm.mean()


def _filled(graph: ZoneGraph, regions: np.ndarray, marked: np.ndarray) -> np.ndarray:
    """For each zone, the most that one marked zone fills of the regions along its rim."""
    some, count = graph.samples(), int(regions.max()) + 1
    keys, overlaps = np.unique(
        graph.zones_at(some) * count + regions.flat[some], return_counts=True
    )
    zones, owners = np.divmod(keys, count)
    filled = np.zeros(count)
    np.maximum.at(filled, owners, marked[zones] * overlaps / np.bincount(owners, overlaps)[owners])
    return graph.along_rims(filled[regions.flat[graph.steps[:, 0]]])


def _share_nearby(graph: ZoneGraph, places: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """For each zone, the mean mark of the places around its rim; 0 if there are none."""
    side = -(-max(graph.labels.shape) // _CELLS)

    def cells(pixels: np.ndarray) -> np.ndarray:
        rows, columns = np.divmod(pixels, graph.labels.shape[1])
        return rows // side * _CELLS + columns // side

    is_near = np.abs(np.subtract(*np.indices((_CELLS, _CELLS)))) <= 1
    marked, every = (
        is_near @ np.bincount(cells(places), each, _CELLS**2).reshape(_CELLS, _CELLS) @ is_near
        for each in (marks, None)
    )
    return graph.along_rims((marked / every.clip(1)).ravel()[cells(graph.steps[:, 0])])


def _ramp(values: np.ndarray, ends: tuple[float, float]) -> np.ndarray:
    return np.clip((values - ends[0]) / (ends[1] - ends[0]), 0, 1)
