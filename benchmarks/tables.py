"""Save tables and figures."""

import io
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.runner import Bench, means
from fcr_cli.files.formats.tables import csv_bytes
from fcr_cli.metrics.table import PAPER_METRICS, TITLES

CONFIGS = Path(__file__).parent.parent / "configs"
_TITLES = [TITLES[metric] for metric in PAPER_METRICS]


def save_per_image(
    bench: Bench, name: str, images: list[str], tallies: dict[str, np.ndarray]
) -> None:
    rows = [
        [row, image, *means(each[[i]], PAPER_METRICS)]
        for row, each in tallies.items()
        for i, image in enumerate(images)
    ]
    bench.save(f"per-image/{name}.csv", csv_bytes([["row", "image", *_TITLES], *rows]))


def save_figure(bench: Bench, name: str, figure: Any) -> None:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=100)
    bench.save(f"{name}.png", file.getvalue())
