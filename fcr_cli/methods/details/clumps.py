"""Sort a picture's zones into canvases, and the clumps that lie between those.

A canvas is a ground of one colour, or a smoothly shaded one that reaches the picture's frame.
A clump is ink if it consists of crisp strokes of one colour each; those and their holes stay apart.
"""

from typing import NamedTuple

import numpy as np

from fcr_cli.core.label_arrays import frame_of
from fcr_cli.methods.details.zone_graph import ZoneGraph, means
from fcr_cli.methods.details.zones import Zones

TINY = 0.002  # of the picture: the tree has no regions of its own inside anything smaller
_LARGEST_BLOB = 0.02  # of the picture: a smaller ground with a soft rim is a blob's middle
_CRISP = 2  # in tolerances: the step from one pixel to the next across a crisp rim
_EVEN = 0.5  # in tolerances: how far the pixels of a flat or a smooth zone stray, on average
_RIPPLE = 0.01  # of its rim's contrast: how much further they stray in a JPEG
_BLEND = 2  # pixels from a border within which colours mix
_STROKE = 0.7  # the share of a stroke's rim that lies on canvas or holes
_INK = 0.9  # the share of a clump that strokes must fill


class Clumps(NamedTuple):
    graph: ZoneGraph  # of canvases, strokes of ink, and other clumps
    is_canvas: np.ndarray
    is_ink: np.ndarray  # as a flat canvas also is
    # By region: how far its pixels of canvas stray from their ground's colour.
    roughness: np.ndarray


def find_clumps(zones: Zones, regions: np.ndarray) -> Clumps:
    graph = ZoneGraph.of(zones)
    count, shares = len(graph.areas), graph.shares()
    places = _inner_samples(graph)
    owners, own = graph.zones_at(places), zones.rgb.reshape(-1, 3)[places].astype(np.float32)
    strays = np.abs(own - zones.colours.reshape(-1, 3)[places])
    limits = _EVEN * zones.tolerance + _RIPPLE * graph.rim_contrasts()
    is_flat = means(owners, np.abs(own - means(owners, own, count)[owners]), count).max(1) <= limits
    is_smooth = means(owners, strays, count).max(1) <= limits

    here, there = zones.rgb.reshape(-1, 3)[graph.steps[:, :2].T].astype(np.int16)
    is_crisp = graph.along_rims(np.abs(here - there).max(1)) >= _CRISP * zones.tolerance
    at_frame = np.bincount(graph.numbers[frame_of(zones.labels)], minlength=count) > 0
    is_canvas = graph.is_ground & (is_flat | (is_smooth & at_frame))
    is_canvas &= is_crisp | (shares >= _LARGEST_BLOB)

    is_hole = np.bincount(graph.pairs.ravel(), minlength=count) == 1
    is_stroke = is_canvas | is_hole | (graph.rim_shares(is_canvas | is_hole) >= _STROKE)
    is_stroke &= (is_flat | (shares < TINY)) & (is_crisp | is_canvas)
    inner = graph.pairs[~is_canvas[graph.pairs].any(1)]
    clumps = graph.groups(inner)
    is_ink = is_stroke & (means(clumps, is_stroke, count, graph.areas) >= _INK)[clumps]
    groups = graph.groups(inner[~is_ink[inner].all(1)])
    roughness = means(
        regions.flat[places], strays.max(1), int(regions.max()) + 1, is_canvas[owners]
    )
    is_canvas, is_ink = (np.bincount(groups, each) > 0 for each in (is_canvas, is_ink))
    return Clumps(graph.joined(groups), is_canvas, is_ink, roughness)


def _inner_samples(graph: ZoneGraph) -> np.ndarray:
    """The sampled pixels that are away from every rim."""
    size, width = graph.labels.size, graph.labels.shape[1]
    places = graph.samples()
    owners, is_inner = graph.zones_at(places), np.ones(len(places), bool)
    for away in (1, width, _BLEND * (width - 1), _BLEND * (width + 1)):
        for other in (places - away, places + away):
            is_inner &= graph.zones_at(other.clip(0, size - 1)) == owners
    return places[is_inner]
