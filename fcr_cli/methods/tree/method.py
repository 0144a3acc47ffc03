"""Small pieces, merged by a rule that was learned from human segmentations."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fcr_cli.kernels.jit import plain
from fcr_cli.kernels.regions import region_borders
from fcr_cli.methods.evidence import Embedding, Evidence
from fcr_cli.methods.hierarchy.tree import Tree
from fcr_cli.methods.result import Segmentation, Stage
from fcr_cli.methods.tree.agglomeration import History, agglomerate
from fcr_cli.methods.tree.rule import Rule, sigmoid
from fcr_cli.methods.tree.settings import DeepSettings, TreeSettings
from fcr_cli.methods.tree.sums import Sums, measure
from fcr_cli.methods.tree.watershed import flat_pixels, watershed
from fcr_cli.models import dinov2, unet
from fcr_cli.models.convolution import Filters

PIECE_SIZE = 10  # pixels, at least
COLOUR_WEIGHT = 0.5
_SHOWN_ODDS = 8  # the span of log odds from black to white, on the sheet of stages
CLICK_NETWORKS = ("guess", "correction")


class Weights(NamedTuple):
    filters: Mapping[str, Filters]
    rule: Rule
    clicks: Sequence[Rule] = ()


class Pieces(NamedTuple):
    labels: np.ndarray
    pairs: np.ndarray
    sums: Sums


def segment(
    image: np.ndarray, visible: np.ndarray | None, settings: TreeSettings, threads: int
) -> Segmentation:
    """The whole tree; its labels are the finest cut."""
    weights, tokens = read_weights(settings.weights_file), None
    if isinstance(settings, DeepSettings):
        tokens = dinov2.image_tokens(image, dinov2.transformer(settings.model), threads)
    evidence = gather_evidence(image, weights.filters, tokens)
    tree = grown(image, visible, evidence, weights.rule)
    edges = (evidence.edges[0] / _SHOWN_ODDS + 0.5).clip(0, 1)
    stages = [Stage("Edges", edges), Stage("Pieces", tree.pieces)]
    return Segmentation(tree.pieces, stages, tree, evidence)


def grown(image: np.ndarray, visible: np.ndarray | None, evidence: Evidence, rule: Rule) -> Tree:
    pieces = split(image, visible, evidence)
    return as_tree(pieces, agglomerate(pieces.sums, pieces.pairs, rule))


def bytes_per_pixel(settings: TreeSettings, threads: int) -> float:
    return 600 if isinstance(settings, DeepSettings) else 220


def gather_evidence(
    image: np.ndarray, filters: Mapping[str, Filters], tokens: np.ndarray | None = None
) -> Evidence:
    odds, vectors = unet.predict(image, filters, tokens)
    # At the scale that the loss saw.
    styles = np.multiply(np.moveaxis(vectors, 2, 0), np.float32(unet.EMBEDDING**-0.5), order="C")
    embeddings = [Embedding(each, unet.EMBEDDING_STEP) for each in styles]
    if tokens is not None:
        embeddings += [Embedding(each) for each in np.moveaxis(dinov2.unit_tokens(tokens), 2, 0)]
    # From the image's own mean, an angle says whether two regions stand out in the same way.
    for grid, _ in embeddings:
        grid -= np.tile(grid.mean(0).mean(0), (grid.shape[1], 1))  # whole rows are the quickest
    return Evidence(odds, embeddings, tokens)


def split(image: np.ndarray, visible: np.ndarray | None, evidence: Evidence) -> Pieces:
    shown = np.ones(image.shape[:2], bool) if visible is None else visible
    flat = flat_pixels(image)
    labels, count = watershed(evidence.edges[0], image, flat, shown, PIECE_SIZE, COLOUR_WEIGHT)
    borders = region_borders(labels, count)
    return Pieces(labels, borders.pairs, measure(labels, borders, image, flat, evidence))


def as_tree(pieces: Pieces, history: History) -> Tree:
    """A merge's level is the highest likelihood so far, which makes the cuts nested."""
    levels = sigmoid(np.maximum.accumulate(history.odds)).clip(1e-6, 1 - 1e-6)
    return Tree.trusted(pieces.labels, history.merges, levels)


@cache
def read_weights(file: Path) -> Weights:
    with np.load(file, allow_pickle=False) as stored:
        rule, *clicks = (
            Rule(*(plain(stored[f"{name}_{layer}"], np.float32) for layer in Rule._fields))
            for name in ("rule", *CLICK_NETWORKS)
        )
        return Weights(as_filters(stored), rule, clicks)


def as_filters(arrays: Mapping[str, np.ndarray]) -> dict[str, Filters]:
    names = [name.removesuffix("_taps") for name in arrays if name.endswith("_taps")]
    return {name: Filters.of(arrays[f"{name}_taps"], arrays[f"{name}_bias"]) for name in names}
