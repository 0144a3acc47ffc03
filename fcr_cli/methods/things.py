"""Judge each spot, letter, line or flat shape by its own evidence of standing on plain ground.

A canvas is a ground of one colour, or a smoothly shaded one that reaches the picture's frame. What
lies between canvases forms clumps. A large clump is a photographed object, unless it is all ink.
"""

from typing import NamedTuple

import numpy as np

from fcr_cli.kernels.regions import relabelled
from fcr_cli.methods.survey import Survey
from fcr_cli.methods.zone_graph import ZoneGraph, means
from fcr_cli.methods.zones import Zones

# Each kind of evidence counts for nothing at its first value, and in full at its second.
_CONTRAST = (1, 3)  # in tolerances; a texture that passes for noise leaves fainter blobs
_SIZE = (0.02, 0.005)  # its share of the picture, unless it is ink; the tree sees larger clumps
_ALONE = (0.8, 1)  # the share of its rim that touches no object
_OUTSIDE = (0.6, 0.2)  # the share that such clumps fill of the tree's region around it
WIDTH = (0.2, 0.4)  # the share of the picture where its sheet of canvases is calm
_TIDY = (0.6, 0.95)  # the share of the borders nearby that outline things
_CALM = (0.25, 0.55)  # the share of the canvas nearby that is calm, unlike snow or sand
_STARK = (8, 20)  # a contrast that no such texture explains, and that itself ripples a JPEG

_SEEN = 0.002  # the share of the picture from which a clump may have regions of the tree's own
_EVEN = 0.5  # in tolerances: how far the pixels of a flat or a smooth zone stray, on average
_CRISP = 2  # in tolerances: the step from one pixel to the next across a crisp rim
_STROKE = 0.7  # the share of a stroke's rim that lies on canvas or holes
_INK = 0.9  # the share of a clump that strokes must fill, for it to be ink
_CELLS = 16  # along the picture; "nearby" is as far as the next cell
_LEAST_STRIDE, _MOST_SAMPLES = 7, 200_000
_BLEND = 2  # pixels from a border within which colours mix


class Things(NamedTuple):
    labels: np.ndarray  # canvases, things and objects
    is_canvas: np.ndarray  # by label
    scores: np.ndarray  # from 0 for what is no thing, to 1


def find_things(zones: Zones, survey: Survey, regions: np.ndarray) -> Things:
    """`regions` are the tree's, which say how far a photographed object reaches."""
    graph, is_canvas, is_ink = _clumped(zones)
    shares = graph.areas / graph.areas[1:].sum()
    size = np.where(is_ink, 1, _ramp(shares, _SIZE))
    is_object = ~is_canvas & (size < 0.5)
    # A ground may lie between a darker and a lighter one, but a mere blend has no contrast.
    contrast = np.where(
        graph.is_ground,
        graph.rim_means(graph.contrasts(), graph.contrasts()),
        np.abs(graph.rim_means(graph.gaps, -graph.gaps)).max(1),
    )
    contrast /= zones.tolerance

    # Canvases that only things part, as in a table, are one sheet. The widest bears the rest.
    first, second = graph.zones_at(survey.ends)
    on_canvas = is_canvas[first] & is_canvas[second]
    sheets = graph.groups(graph.pairs[~is_object[graph.pairs].any(1)])
    widths = np.bincount(sheets[first], on_canvas & survey.is_calm, len(shares)) / len(first)
    is_widest = np.isin(np.arange(len(shares)), largest(sheets, shares * is_canvas)) & is_canvas

    is_seen = ~is_canvas & ~is_ink & (shares >= _SEEN)
    some = _sampled(regions.size)
    filled = means(regions.reshape(-1)[some], is_seen[graph.zones_at(some)], int(regions.max()) + 1)
    evidence = [
        size,
        _ramp(contrast, _CONTRAST),
        _ramp(graph.rim_shares(~is_object), _ALONE),
        _ramp(graph.along_rims(filled[regions.reshape(-1)[graph.steps[:, 0]]]), _OUTSIDE),
        _ramp(widths[sheets], WIDTH),
    ]
    scores = np.where(is_widest, 0, np.min(evidence, axis=0))

    is_outline = (scores >= 0.5)[graph.pairs].any(1)[graph.steps[:, 2]]
    calm = _share_nearby(graph, survey.ends[0, on_canvas], survey.is_calm[on_canvas])
    scores *= _ramp(_share_nearby(graph, graph.steps[:, 0], is_outline), _TIDY)
    scores *= np.maximum(_ramp(calm, _CALM), _ramp(contrast, _STARK))

    # A blemish, or the blend along a soft edge, goes to its main neighbour.
    is_blemish = (contrast <= _CONTRAST[0]) & (shares < _SIZE[1])
    groups = graph.groups(graph.best_pairs(is_blemish, np.tile(graph.lengths, (2, 1))))
    return Things(
        relabelled(graph.labels, groups[graph.numbers]),
        np.bincount(groups, is_canvas) > 0,
        np.bincount(groups, scores),
    )


def _clumped(zones: Zones) -> tuple[ZoneGraph, np.ndarray, np.ndarray]:
    """The canvases and the clumps; which are canvases, and which ink. Ink's strokes stay apart."""
    graph = ZoneGraph.of(zones)
    is_flat, is_smooth = _evenness(graph, zones)
    frame = np.concatenate([graph.labels[[0, -1]].ravel(), graph.labels[:, [0, -1]].ravel()])
    at_frame = np.bincount(graph.numbers[frame], minlength=len(is_flat)) > 0
    shares = graph.areas / graph.areas[1:].sum()
    here, there = zones.rgb.reshape(-1, 3)[graph.steps[:, :2].T].astype(np.int16)
    is_crisp = graph.along_rims(np.abs(here - there).max(1)) >= _CRISP * zones.tolerance
    # A small ground with a soft rim is only the middle of a blob.
    is_canvas = graph.is_ground & (is_flat | (is_smooth & at_frame))
    is_canvas &= is_crisp | (shares >= _SIZE[0])
    is_hole = np.bincount(graph.pairs.ravel(), minlength=len(is_flat)) == 1
    is_stroke = is_canvas | is_hole | (graph.rim_shares(is_canvas | is_hole) >= _STROKE)
    is_stroke &= (is_flat | (shares < _SEEN)) & (is_crisp | is_canvas)
    inner = graph.pairs[~is_canvas[graph.pairs].any(1)]
    clumps = graph.groups(inner)
    is_ink = is_stroke & (means(clumps, is_stroke, len(clumps), graph.areas) >= _INK)[clumps]
    groups = graph.groups(inner[~is_ink[inner].all(1)])
    return graph.joined(groups), np.bincount(groups, is_canvas) > 0, np.bincount(groups, is_ink) > 0


def _evenness(graph: ZoneGraph, zones: Zones) -> tuple[np.ndarray, np.ndarray]:
    """Which zones are of one colour away from their rims, and which are at least smooth."""
    size, width = graph.labels.size, graph.labels.shape[1]
    places = _sampled(size)
    owners, is_inner = graph.zones_at(places), np.ones(len(places), bool)
    for away in (1, width, _BLEND * (width - 1), _BLEND * (width + 1)):
        for other in (places - away, places + away):
            is_inner &= graph.zones_at(other.clip(0, size - 1)) == owners
    places, owners, count = places[is_inner], owners[is_inner], len(graph.areas)
    own = zones.rgb.reshape(-1, 3)[places].astype(np.float32)
    is_flat, is_smooth = (
        means(owners, np.abs(own - expected), count).max(1) <= _EVEN * zones.tolerance
        for expected in (means(owners, own, count)[owners], zones.colours.reshape(-1, 3)[places])
    )
    return is_flat, is_smooth


def _sampled(size: int) -> np.ndarray:
    """The flat indices of enough pixels for a mean."""
    return np.arange(0, size, max(_LEAST_STRIDE, size // _MOST_SAMPLES | 1))


def _share_nearby(graph: ZoneGraph, places: np.ndarray, is_marked: np.ndarray) -> np.ndarray:
    """For each zone, the share of the places around its rim that are marked."""
    side = -(-max(graph.labels.shape) // _CELLS)

    def cells(pixels: np.ndarray) -> np.ndarray:
        rows, columns = np.divmod(pixels, graph.labels.shape[1])
        return rows // side * _CELLS + columns // side

    is_near = np.abs(np.subtract(*np.indices((_CELLS, _CELLS)))) <= 1
    marked, every = (
        is_near @ np.bincount(cells(each), minlength=_CELLS**2).reshape(_CELLS, _CELLS) @ is_near
        for each in (places[is_marked], places)
    )
    return graph.along_rims((marked / every.clip(1)).ravel()[cells(graph.steps[:, 0])])


def largest(groups: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """For each group, the index of its largest member."""
    found, order = np.zeros(groups.max() + 1, int), np.argsort(areas, kind="stable")
    found[groups[order]] = order
    return found


def _ramp(values: np.ndarray, ends: tuple[float, float]) -> np.ndarray:
    return ((values - ends[0]) / (ends[1] - ends[0])).clip(0, 1)
