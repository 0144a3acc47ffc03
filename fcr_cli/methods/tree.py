"""A hierarchy of regions: small pieces, merged by a rule learned from human segmentations.

docs/tree.md describes the stages and their training.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fcr_cli.kernels.agglomeration import History, agglomerate
from fcr_cli.kernels.colour import convert, rgb_planes
from fcr_cli.kernels.merge_rule import Evidence, Rule, measure
from fcr_cli.kernels.regions import region_borders
from fcr_cli.kernels.watershed import flat_pixels, watershed
from fcr_cli.methods import edges, fcr
from fcr_cli.methods.hierarchy import Tree
from fcr_cli.methods.result import Segmentation, Stage
from fcr_cli.settings import FcrSettings, TreeSettings

WEIGHTS_FILE = Path(__file__).with_name("tree_weights.npz")
PIECE_SIZE = 10  # pixels, at least
COLOUR_WEIGHT = 0.5
CLUSTERING_WINDOW, CLUSTERING_ROUNDS = 5, 10

Weights = Mapping[str, np.ndarray]


class Pieces(NamedTuple):
    labels: np.ndarray
    pairs: np.ndarray
    of_regions: np.ndarray
    of_borders: np.ndarray


def segment(
    image: np.ndarray, visible: np.ndarray | None, settings: TreeSettings, threads: int
) -> Segmentation:
    """The whole tree; its labels are the finest cut."""
    weights = shipped_weights()
    evidence = gather_evidence(image, visible, weights, settings.seed, threads)
    pieces = split(image, visible, evidence)
    tree = as_tree(pieces, merge(pieces, weights))
    stages = [Stage("Edges", _sigmoid(evidence.odds)), Stage("Pieces", pieces.labels)]
    return Segmentation(pieces.labels, stages, tree)


def bytes_per_pixel(settings: TreeSettings, threads: int) -> float:
    return 220


def gather_evidence(
    image: np.ndarray, visible: np.ndarray | None, weights: Weights, seed: int, threads: int = 1
) -> Evidence:
    clustering = FcrSettings(seed=seed, window=CLUSTERING_WINDOW)
    maps, _ = fcr.cluster_spaces(image, visible, clustering, threads, CLUSTERING_ROUNDS)
    odds = edges.predict(image, weights)
    lab = convert(rgb_planes(image), "lab")
    return Evidence(odds, lab, flat_pixels(image), np.array(maps, np.uint8))


def split(image: np.ndarray, visible: np.ndarray | None, evidence: Evidence) -> Pieces:
    shown = np.ones(image.shape[:2], bool) if visible is None else visible
    labels, count = watershed(evidence.odds, image, evidence.flat, shown, PIECE_SIZE, COLOUR_WEIGHT)
    borders = region_borders(labels, count)
    return Pieces(labels, borders.pairs, *measure(labels, count, borders, evidence))


def merge(pieces: Pieces, weights: Weights, log: int = 0) -> History:
    rule = Rule(*(weights[f"rule_{name}"] for name in Rule._fields))
    return agglomerate(pieces.of_regions.copy(), pieces.of_borders.copy(), pieces.pairs, rule, log)


def as_tree(pieces: Pieces, history: History) -> Tree:
    """A merge's level is the highest likelihood so far, which makes the cuts nested."""
    levels = _sigmoid(np.maximum.accumulate(history.odds)).clip(1e-6, 1 - 1e-6)
    return Tree(pieces.labels, history.merges, levels.astype(np.float32))


@cache
def shipped_weights() -> Weights:
    with np.load(WEIGHTS_FILE, allow_pickle=False) as stored:
        return for_kernels(stored)


def for_kernels(weights: Weights) -> dict[str, np.ndarray]:
    return {name: np.ascontiguousarray(weights[name], np.float32) for name in weights}


def _sigmoid(odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(odds / 2)
