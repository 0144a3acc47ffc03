"""The content of each file that `--save` offers."""

from pathlib import Path

import numpy as np

from fcr_cli.files.labels import MAX_PNG_LABEL, label_bytes, png_bytes
from fcr_cli.files.names import ENDINGS, WIDE_LABELS_ENDING
from fcr_cli.files.records import Record
from fcr_cli.files.tables import csv_bytes
from fcr_cli.methods.result import Segmentation
from fcr_cli.views import measures, pictures


def ending(kind: str, regions: int) -> str:
    return WIDE_LABELS_ENDING if kind == "labels" and regions > MAX_PNG_LABEL else ENDINGS[kind]


def render(kind: str, result: Segmentation, rgb: np.ndarray, name: str, record: Record) -> bytes:
    labels, regions = result.labels, int(record.fields["count"])
    match kind:
        case "labels" | "npy" | "seg":
            return label_bytes(labels, Path(name + ending(kind, regions)).suffix, record)
        case "overlay":
            return png_bytes(pictures.overlay(labels, rgb), record)
        case "mean":
            return png_bytes(pictures.mean_picture(labels, rgb), record)
        case "boundaries":
            return png_bytes(pictures.boundary_map(labels), record)
        case "stages":
            return png_bytes(pictures.stage_sheet(result, rgb), record)
        case "csv":
            first, *rest = measures.region_rows(labels, rgb) or [[""] * len(measures.COLUMNS)]
            rows = [[*first, str(record)], *([*row, ""] for row in rest)]
            return csv_bytes([[*measures.COLUMNS, "made_by"], *rows])
    assert result.tree is not None
    if kind == "soft":
        return png_bytes(pictures.grey_levels(result.tree.boundary_strength()), record)
    if kind == "ucm2":
        from fcr_cli.files.mat import ucm_bytes  # SciPy is slow to import

        return ucm_bytes(result.tree.ucm2(), str(record))
    from fcr_cli.views.tree_page import tree_page

    return tree_page(result.tree, rgb, name, regions, str(record))
