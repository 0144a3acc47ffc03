"""Our `.classes.png` and `.classes.tif`. The PNG file also holds its legend and its totals."""

import io
import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, PngImagePlugin

from fcr_cli.classes.legend import LEFT_OUT_VALUE, Legend, legend_from
from fcr_cli.core.palette import LEFT_OUT
from fcr_cli.files.images.encoding import png_with_record, tiff_bytes
from fcr_cli.files.images.geotags import Tags
from fcr_cli.files.safety.records import Record

_KEY = "fcr-classes"
_NODATA = ("GDAL_NODATA", "s", 0, str(LEFT_OUT_VALUE))


class About(NamedTuple):
    legend: Legend
    totals: dict[str, Any]  # the image's row in a batch's table


def class_map_bytes(
    values: np.ndarray, about: About, suffix: str, record: Record, geotags: Tags
) -> bytes:
    palette = np.zeros((256, 3), np.uint8)
    palette[[each.value for each in about.legend]] = [each.colour for each in about.legend]
    palette[LEFT_OUT_VALUE] = LEFT_OUT
    if suffix == ".tif":
        colours = {"photometric": "palette", "colormap": palette.T * np.uint16(257)}
        return tiff_bytes(values, record, (*geotags, _NODATA), **colours)
    picture, notes = Image.fromarray(values), PngImagePlugin.PngInfo()
    picture.putpalette(palette.tobytes())
    legend = [each._asdict() for each in about.legend]
    notes.add_text(_KEY, json.dumps({"classes": legend, "totals": about.totals}), zip=True)
    picture.save(file := io.BytesIO(), "PNG", pnginfo=notes, compress_level=2)
    return png_with_record(file.getvalue(), record)


def read_about(path: Path) -> About | None:
    """None for any file but our PNG. It reads no pixels."""
    try:
        with PngImagePlugin.PngImageFile(path) as picture:
            content = json.loads(picture.info[_KEY])
        return About(legend_from(content["classes"]), dict(content["totals"]))
    except (SyntaxError, LookupError, ValueError, TypeError):
        return None
