"""Our methods, and parts of them, as the experiments call them."""

from typing import Any

import numpy as np

import fcr_cli
from fcr_cli.kernels.regions import connected_regions
from fcr_cli.methods.fcr import method as fcr
from fcr_cli.methods.fcr.settings import FcrSettings
from training.data import grey


def segment(image: np.ndarray, **settings: Any) -> np.ndarray:
    return fcr_cli.segment(image, **settings)


def hierarchy(image: np.ndarray, **settings: Any) -> fcr_cli.Tree:
    return fcr_cli.segment_tree(image, **settings)


def segment_grey(image: np.ndarray, **settings: Any) -> np.ndarray:
    return fcr_cli.segment(grey(image), **settings)


def unfused(image: np.ndarray, **settings: Any) -> np.ndarray:
    """The K1 classes of the first colour space go straight to the merging step."""
    chosen = FcrSettings(**settings)
    maps, merge_codes = fcr.cluster_spaces(image, None, chosen)
    return fcr.merge(maps[0] + 1, merge_codes, chosen)


def unmerged(image: np.ndarray, **settings: Any) -> np.ndarray:
    """The connected regions of the fused classes."""
    chosen = FcrSettings(**settings)
    return connected_regions(fcr.fuse(fcr.cluster_spaces(image, None, chosen)[0], None, chosen))[0]
