"""The tags that make a TIFF a GeoTIFF, as tifffile writes them. They need no GDAL to be copied."""

import io
import re
from typing import Any

import numpy as np

Tags = tuple[tuple[Any, ...], ...]
_PLACEMENT = (33550, 33922, 34264, 50844)  # pixel size, tie points, matrix, RPCs
_SYSTEM = (34735, 34736, 34737)  # keys, and the numbers and text that they point to
_TEXT = 2


def geotags_of(page: Any) -> Tags:
    """The tags of a page of tifffile's; none unless they place it."""
    if not any(code in page.tags for code in _PLACEMENT):
        return ()
    tags = filter(None, map(page.tags.get, _PLACEMENT + _SYSTEM))
    return tuple((tag.code, int(tag.dtype), tag.count, _value(tag)) for tag in tags)


def dot_with(tags: Tags) -> bytes:
    """A TIFF of one pixel with these tags, their accents replaced byte for byte."""
    import tifffile

    plain = [
        (code, kind, count, re.sub(rb"[\x80-\xff]", b"_", value) if kind == _TEXT else value)
        for code, kind, count, value in tags
    ]
    tifffile.imwrite(file := io.BytesIO(), np.zeros((1, 1), np.uint8), extratags=plain)
    return file.getvalue()


def _value(tag: Any) -> Any:
    if tag.dtype != _TEXT:
        return tuple(np.ravel(tag.value).tolist())
    # As stored: the keys count bytes into it, and tifffile writes no accents.
    file = tag.parent.filehandle
    file.seek(tag.valueoffset)
    return file.read(tag.count)
