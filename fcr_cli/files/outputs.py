"""The table of what `--save` offers. It loads no numerical code, so that `--help` stays quick."""

from collections.abc import Iterable
from typing import NamedTuple


class Output(NamedTuple):
    ending: str
    writer: str  # a function in `fcr_cli.views`, from a `SegmentedImage` to the file's bytes
    holds: str = "picture"  # or "labels" or "edges", which `evaluate` reads
    needs_tree: bool = False
    is_outline: bool = False  # depends on the tolerance
    needs_classes: bool = False
    is_streamed: bool = False  # can be written for an image that is never whole in memory
    map_format: str = ""  # its name, if it cannot be made where the image's place cannot be read


OUTPUTS = {
    "labels": Output(".labels.png", "writers.labels", "labels", is_streamed=True),
    "classes": Output(
        ".classes.png", "writers.classes", "labels", needs_classes=True, is_streamed=True
    ),
    "overlay": Output(".overlay.png", "writers.overlay", is_streamed=True),
    "mean": Output(".mean.png", "writers.mean", is_streamed=True),
    "boundaries": Output(".boundaries.png", "writers.boundaries", "edges"),
    "npy": Output(".npy", "writers.labels", "labels"),
    "seg": Output(".seg", "writers.labels", "labels"),
    "csv": Output(".regions.csv", "writers.regions", is_streamed=True),
    "stages": Output(".stages.png", "writers.stages"),
    "svg": Output(".svg", "shapes.svg.svg", is_outline=True),
    "geojson": Output(
        ".geojson",
        "shapes.writers.geojson",
        is_outline=True,
        is_streamed=True,
        map_format="GeoJSON",
    ),
    "gpkg": Output(
        ".gpkg",
        "shapes.writers.geopackage",
        is_outline=True,
        is_streamed=True,
        map_format="GeoPackage",
    ),
    "coco": Output(".coco.json", "shapes.writers.coco", "labels", is_outline=True),
    "labelme": Output(".json", "shapes.writers.labelme", "labels", is_outline=True),
    "yolo": Output(".txt", "shapes.writers.yolo", is_outline=True),
    "frame": Output(".png", "writers.frame"),
    "soft": Output(".soft.png", "writers.soft", "edges", needs_tree=True),
    "ucm2": Output(".mat", "writers.ucm2", "labels", needs_tree=True),
    "html": Output(".html", "tree_page.page", needs_tree=True),
}
NAME_THE_PICTURE = ("coco", "labelme", "yolo")  # so a frame is saved with these
# Written too for a georeferenced or tiled image, and for labels past 16 bits.
TIFF_ENDINGS = {"labels": ".labels.tif", "classes": ".classes.tif"}
LABELS_ENDINGS = (OUTPUTS["labels"].ending, TIFF_ENDINGS["labels"])
CLASS_MAP = OUTPUTS["classes"].ending
MARKS_ENDING = ".marks.json"  # of `fcr label`
YOLO_DATA = "data.yaml"
BATCH_TABLE = "batch.csv"
CUT_TABLE = "batch-cut.csv"
FIRST_BATCH_TABLE = "batch-0.1.0.csv"  # where that release's table is kept
# What a batch gathers from its images' files of these kinds.
GATHERED = {"coco": "batch-coco.json", "csv": "batch-regions.csv", "classes": "batch-classes.csv"}


def endings(kinds: Iterable[str]) -> dict[str, str]:
    """Every ending that outputs of these kinds may have, with its kind."""
    found = {OUTPUTS[kind].ending: kind for kind in kinds}
    tiffs = {TIFF_ENDINGS[kind]: kind for kind in TIFF_ENDINGS if kind in found.values()}
    return found | tiffs
