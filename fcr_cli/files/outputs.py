"""The table of what `--save` offers. It loads no numerical code, so that `--help` stays quick."""

from collections.abc import Iterable
from typing import NamedTuple


class Output(NamedTuple):
    ending: str
    writer: str  # a function in `fcr_cli.views`, from a `Result` to the file's bytes
    holds: str = "picture"  # or "labels" or "edges", which `evaluate` reads
    needs_tree: bool = False
    is_outline: bool = False  # depends on the tolerance


OUTPUTS = {
    "labels": Output(".labels.png", "files.labels", "labels"),
    "overlay": Output(".overlay.png", "files.overlay"),
    "mean": Output(".mean.png", "files.mean"),
    "boundaries": Output(".boundaries.png", "files.boundaries", "edges"),
    "npy": Output(".npy", "files.labels", "labels"),
    "seg": Output(".seg", "files.labels", "labels"),
    "csv": Output(".regions.csv", "files.regions"),
    "stages": Output(".stages.png", "files.stages"),
    "svg": Output(".svg", "vector_files.svg", is_outline=True),
    "geojson": Output(".geojson", "geojson_file.geojson", is_outline=True),
    "coco": Output(".coco.json", "coco_file.coco", "labels", is_outline=True),
    "soft": Output(".soft.png", "files.soft", "edges", needs_tree=True),
    "ucm2": Output(".mat", "files.ucm2", "labels", needs_tree=True),
    "html": Output(".html", "tree_page.page", needs_tree=True),
}
TIFF_LABELS_ENDING = ".labels.tif"  # past 16 bits, and for a georeferenced image
LABELS_ENDINGS = (OUTPUTS["labels"].ending, TIFF_LABELS_ENDING)
BATCH_TABLE = "batch.csv"
FIRST_BATCH_TABLE = "batch-0.1.0.csv"  # where that release's table is kept
# What a batch gathers from its images' files of these kinds. No image's output has such a name.
GATHERED = {"coco": "batch-coco.json", "csv": "batch-regions.csv"}


def endings(kinds: Iterable[str]) -> dict[str, str]:
    """Every ending that outputs of these kinds may have, with its kind."""
    return {OUTPUTS[kind].ending: kind for kind in kinds} | {TIFF_LABELS_ENDING: "labels"}
