"""What a method hands back."""

from dataclasses import dataclass, field

import numpy as np

from fcr_cli.methods.evidence import Evidence
from fcr_cli.methods.hierarchy.tree import Tree


@dataclass(frozen=True)
class Stage:
    """One step on the way, for the sheet of stages."""

    title: str
    values: np.ndarray  # labels, 0 where left out; or floats from 0 to 1
    points: np.ndarray | None = None  # (x, y) rows to mark


@dataclass(frozen=True)
class Segmentation:
    labels: np.ndarray
    stages: list[Stage] = field(default_factory=list)
    tree: Tree | None = None
    evidence: Evidence | None = None
    is_thing: np.ndarray | None = None  # by piece of the tree, if small things were found
    clusters: int | None = None  # how many were left, for a method that merges clusters
    hints: tuple[str, ...] = ()  # what else to try, for the closing line
