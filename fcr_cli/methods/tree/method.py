"""Small pieces, merged by a rule that was learned from human segmentations."""

import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fcr_cli.core.pixels import Picture
from fcr_cli.kernels.jit import plain
from fcr_cli.kernels.regions import region_borders
from fcr_cli.methods.evidence import Embedding, Evidence
from fcr_cli.methods.hierarchy.tree import Tree
from fcr_cli.methods.result import Segmentation, Stage
from fcr_cli.methods.tree.agglomeration import Terms, agglomerate
from fcr_cli.methods.tree.rule import Rule, sigmoid
from fcr_cli.methods.tree.settings import DeepSettings, TreeSettings
from fcr_cli.methods.tree.sums import AREA, Sums, measure
from fcr_cli.methods.tree.watershed import flat_pixels, watershed
from fcr_cli.models import dinov2, runtime
from fcr_cli.models.table import SHIPPED

PIECE_SIZE = 10  # pixels, at least
EMBEDDING_STEP = 4  # pixels
_SHOWN_ODDS = 8  # the span of log odds from black to white, on the sheet of stages


class Pieces(NamedTuple):
    labels: np.ndarray
    pairs: np.ndarray
    sums: Sums


def segment(
    image: np.ndarray,
    visible: np.ndarray | None,
    settings: TreeSettings,
    threads: int,
    tokens: np.ndarray | None = None,
    scene: float | None = None,
) -> Segmentation:
    """The whole tree; its labels are the finest cut. `tokens` are DINOv2's, if they are at hand.

    `scene` is as for `grown`, and by default the method's own.
    """
    tokens = tokens_for(image, settings, threads) if tokens is None else tokens
    evidence = gather_evidence(image, SHIPPED[settings.method], tokens, threads)
    pieces = split(image, visible, evidence, settings.colour_weight)
    tree = grown(pieces, read_rule(settings.weights_file), scene or settings.scene_area)
    edges = (evidence.edges[0] / _SHOWN_ODDS + 0.5).clip(0, 1)
    stages = [Stage("Edges", edges), Stage("Pieces", tree.pieces)]
    return Segmentation(tree.pieces, stages, tree, evidence)


def bytes_per_pixel(settings: TreeSettings, threads: int) -> float:
    return 400 if isinstance(settings, DeepSettings) else 160


def tokens_for(image: np.ndarray, settings: TreeSettings, threads: int) -> np.ndarray | None:
    """DINOv2's, if the method uses them."""
    if isinstance(settings, DeepSettings) and settings.model:
        return dinov2.image_tokens(image, settings.model, threads)
    return None


def gather_evidence(
    image: np.ndarray, network: Path, tokens: np.ndarray | None = None, threads: int = 1
) -> Evidence:
    """As `raw_evidence`, with the embeddings counted from the image's own means."""
    evidence = raw_evidence(image, network, tokens, threads)
    return centred(evidence, [grid.mean(0).mean(0) for grid, _ in evidence.embeddings])


def raw_evidence(
    image: np.ndarray, network: Path, tokens: np.ndarray | None, threads: int
) -> Evidence:
    """Run one of our networks, with DINOv2's `tokens` if it takes them."""
    inputs = {"image": np.ascontiguousarray(image)[None]}
    if tokens is not None:
        inputs["tokens"] = tokens[None]
    (odds,), (styles,) = runtime.run(network, inputs, threads)
    embeddings = [Embedding(each, EMBEDDING_STEP) for each in styles]
    if tokens is not None:
        embeddings += [Embedding(each) for each in dinov2.unit_tokens(tokens)]
    return Evidence(odds, embeddings)


def centred(evidence: Evidence, means: Sequence[np.ndarray]) -> Evidence:
    """In place. From the means, an angle says whether two regions stand out in the same way."""
    for (grid, _), mean in zip(evidence.embeddings, means):
        grid -= np.tile(mean, (grid.shape[1], 1))  # whole rows are the quickest
    return evidence


def split(
    image: np.ndarray, visible: np.ndarray | None, evidence: Evidence, colour_weight: float
) -> Pieces:
    labels, count, flat = basins(Picture(image, visible), evidence, colour_weight)
    borders = region_borders(labels, count)
    return Pieces(labels, borders.pairs, measure(labels, borders, image, flat, evidence))


def basins(
    picture: Picture, evidence: Evidence, colour_weight: float
) -> tuple[np.ndarray, int, np.ndarray]:
    """The pieces, their count, and the pixels that lie in areas of one colour."""
    odds, flat = evidence.edges[0], flat_pixels(picture.rgb)
    return *watershed(odds, picture.rgb, flat, picture.shown(), PIECE_SIZE, colour_weight), flat


def grown(pieces: Pieces, rule: Rule, scene: float = math.inf) -> Tree:
    """The pieces' tree. A merge's level is the highest likelihood so far, so that cuts nest.

    A region's size counts as a share of the picture, or of `scene` pixels if those are fewer.
    """
    area = pieces.sums.of_regions[1:, AREA].sum(dtype=np.float64)
    history = agglomerate(pieces.sums, pieces.pairs, rule, terms=Terms(min(area, scene)))
    levels = sigmoid(np.maximum.accumulate(history.odds)).clip(1e-6, 1 - 1e-6)
    return Tree.trusted(pieces.labels, history.merges, levels)


@cache
def read_rule(file: Path) -> Rule:
    with np.load(file, allow_pickle=False) as stored:
        return Rule(*(plain(stored[f"rule_{layer}"], np.float32) for layer in Rule._fields))
