"""Our label maps, in whichever format their name asks for."""

import io

import numpy as np

from fcr_cli.files.formats.seg import format_seg
from fcr_cli.files.images.encoding import png_bytes, tiff_bytes
from fcr_cli.files.images.geotags import Tags
from fcr_cli.files.safety.records import Record

WRITTEN_SUFFIXES = (".png", ".tif", ".tiff", ".npy", ".seg")
_MAX_PNG_LABEL = 65535
ZERO_IS_NODATA = ("GDAL_NODATA", "s", 0, "0")


def roomy_suffix(suffix: str, regions: int) -> str:
    """TIFF in place of PNG, where 16 bits cannot hold the labels."""
    return ".tif" if suffix.lower() == ".png" and regions > _MAX_PNG_LABEL else suffix


def label_bytes(labels: np.ndarray, suffix: str, record: Record, geotags: Tags = ()) -> bytes:
    """The content of a label file with one of `WRITTEN_SUFFIXES`."""
    if suffix == ".png":
        assert labels.max() <= _MAX_PNG_LABEL
        return png_bytes(labels.astype(np.uint16), record)
    if suffix == ".seg":  # counts from 0, so left-out pixels come after the last region
        segments = np.where(labels > 0, labels - 1, labels.max())
        return format_seg(segments, str(record)).encode()
    if suffix == ".npy":
        np.save(file := io.BytesIO(), labels)
        return file.getvalue() + f"\n{record}\n".encode()  # NumPy stops reading at the array's end
    return tiff_bytes(labels, record, (*geotags, ZERO_IS_NODATA) if geotags else ())
