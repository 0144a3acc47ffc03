"""Our `.classes.png` and `.classes.tif`. Each also holds its legend and its totals."""

import io
import json
from contextlib import suppress
from html import escape, unescape
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
from PIL import Image, PngImagePlugin

from fcr_cli.classes.legend import LEFT_OUT_VALUE, Legend, legend_from
from fcr_cli.core.palette import LEFT_OUT
from fcr_cli.files.images.encoding import png_with_record, tiff_bytes
from fcr_cli.files.images.geotags import Tags
from fcr_cli.files.safety.records import Record

_KEY = "fcr-classes"
_GDAL_METADATA = 42112
_NOT_OURS = (SyntaxError, LookupError, ValueError, TypeError)
_NODATA = ("GDAL_NODATA", "s", 0, str(LEFT_OUT_VALUE))


class About(NamedTuple):
    legend: Legend
    totals: dict[str, Any]  # the image's row in a batch's table

    def json(self) -> str:
        legend = [each._asdict() for each in self.legend]
        return json.dumps({"classes": legend, "totals": self.totals})

    def palette(self) -> np.ndarray:
        palette = np.zeros((256, 3), np.uint8)
        palette[[each.value for each in self.legend]] = [each.colour for each in self.legend]
        palette[LEFT_OUT_VALUE] = LEFT_OUT
        return palette

    def tiff_terms(self) -> tuple[Tags, dict[str, Any]]:
        """The tags of a class map, and its options for tifffile."""
        ElementTree.SubElement(root := ElementTree.Element("GDALMetadata"), "Item", name=_KEY)
        root[0].text = escape(self.json())  # GDAL escapes a value twice
        tags = (_NODATA, (_GDAL_METADATA, "s", 0, ElementTree.tostring(root, "unicode")))
        return tags, {"photometric": "palette", "colormap": self.palette().T * np.uint16(257)}


def class_map_bytes(
    values: np.ndarray, about: About, suffix: str, record: Record, geotags: Tags
) -> bytes:
    if suffix == ".tif":
        tags, options = about.tiff_terms()
        return tiff_bytes(values, record, (*geotags, *tags), **options)
    picture, notes = Image.fromarray(values), PngImagePlugin.PngInfo()
    picture.putpalette(about.palette().tobytes())
    notes.add_text(_KEY, about.json(), zip=True)
    picture.save(file := io.BytesIO(), "PNG", pnginfo=notes, compress_level=2)
    return png_with_record(file.getvalue(), record)


def read_about(path: Path) -> About | None:
    """None for any file but our PNG. It reads no pixels."""
    with suppress(*_NOT_OURS), PngImagePlugin.PngImageFile(path) as picture:
        return _about(picture.info[_KEY])
    return None


def read_tiff_about(path: Path) -> About | None:
    import tifffile

    with suppress(*_NOT_OURS), tifffile.TiffFile(path) as file:
        root = ElementTree.fromstring(file.pages.first.tags[_GDAL_METADATA].value)
        return _about(unescape(root.findtext(f"Item[@name='{_KEY}']", "")))
    return None


def _about(text: str) -> About:
    content = json.loads(text)
    return About(legend_from(content["classes"]), dict(content["totals"]))
