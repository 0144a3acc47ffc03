"""The regions table of record format 1, which has no checksum, made again to show any edit."""

from pathlib import Path

import numpy as np

from fcr_cli.core.errors import FcrError
from fcr_cli.core.pixels import Raster
from fcr_cli.files.formats.tables import table_file
from fcr_cli.files.images.opening import read_picture
from fcr_cli.files.outputs import LABELS_ENDINGS
from fcr_cli.files.safety.records import Record, without_record

_PLACE = ("left", "top", "right", "bottom", "centroid_x", "centroid_y")
_COLUMNS = ("label", "area", *_PLACE, "red", "green", "blue")


def first_table(source: Path, folder: Path) -> bytes | None:
    """The table without its record, if the photo and its label map in `folder` still fit."""
    from fcr_cli.files.datasets.labels import read_map  # slow to import, and seldom needed
    from fcr_cli.views.region_table import region_columns

    paths = [folder / (source.stem + ending) for ending in LABELS_ENDINGS]
    try:
        labels = np.ma.filled(read_map(next(filter(Path.exists, paths), paths[0])), 0)
        rgb = read_picture(source).rgb
    except FcrError:
        return None
    if labels.shape != rgb.shape[:2]:
        return None
    columns = region_columns(labels.astype(np.int32), Raster(rgb, rgb), rgb)
    values = (columns[name].round(2).tolist() for name in _COLUMNS)
    return without_record(table_file([_COLUMNS, *zip(*values)], Record({})))
