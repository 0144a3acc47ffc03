"""How results are scored, and the scores of one segmenter on a set of images."""

from dataclasses import dataclass

import numpy as np

from fcr_cli.metrics.summary import Summary


@dataclass(frozen=True)
class Protocol:
    sizes: dict[str, int | None]  # the longest side for each metric asked for; None is native
    thresholds: int
    ignore_label: int | None = None
    connected: bool = False


@dataclass(frozen=True)
class Evaluation:
    name: str
    images: list[str]
    sides: list[int]  # the longest side of each image's truth
    protocol: Protocol
    summaries: dict[str, Summary]
    thresholds: np.ndarray | None  # of a hierarchy; 1, 2, ... for a series; None for plain maps
    best_covered: float

    @property
    def cut_word(self) -> str:
        return "cut" if self.thresholds is None or self.thresholds[0] == 1 else "threshold"

    @property
    def title(self) -> str:
        return self.name if self.thresholds is None else f"{self.name} (ODS)"
