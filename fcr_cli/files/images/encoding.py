"""The bytes of our label maps and pictures."""

import io

import imagecodecs
import numpy as np
from PIL.PngImagePlugin import putchunk

from fcr_cli.files.formats.seg import format_seg
from fcr_cli.files.images.geotags import Tags
from fcr_cli.files.safety.records import Record

WRITTEN_SUFFIXES = (".png", ".tif", ".tiff", ".npy", ".seg")
_MAX_PNG_LABEL = 65535
_LIBPNG_SIDE = 1_000_000  # it refuses more, where libspng does not
_PNG_HEADER_SIZE = 33
_ZERO_IS_NODATA = ("GDAL_NODATA", "s", 0, "0")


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
    return tiff_bytes(labels, record, (*geotags, _ZERO_IS_NODATA) if geotags else ())


def tiff_bytes(pixels: np.ndarray, record: Record, tags: Tags = (), **options: object) -> bytes:
    """`options` are for tifffile."""
    import tifffile

    file = io.BytesIO()
    options |= {"metadata": None, "compression": "zlib", "extratags": tags}
    tifffile.imwrite(file, pixels, description=str(record), **options)
    return file.getvalue()


def png_bytes(pixels: np.ndarray, record: Record | None = None, chunks: bytes = b"") -> bytes:
    """Not through Pillow, which takes several times as long to try every filter.

    `chunks` go in after the record, which must stay near the start.
    """
    pixels = np.ascontiguousarray(pixels)
    if max(pixels.shape) > _LIBPNG_SIDE:
        encoded = imagecodecs.spng_encode(pixels)
    else:
        quick = {"filter": imagecodecs.PNG.FILTER.UP, "strategy": imagecodecs.PNG.STRATEGY.RLE}
        encoded = imagecodecs.png_encode(pixels, **quick)
    return png_with_record(bytes(encoded), record, chunks) if record else bytes(encoded)


def png_with_record(encoded: bytes, record: Record, chunks: bytes = b"") -> bytes:
    putchunk(text := io.BytesIO(), b"tEXt", f"fcr\0{record}".encode())
    header, rest = encoded[:_PNG_HEADER_SIZE], encoded[_PNG_HEADER_SIZE:]
    return b"".join([header, text.getvalue(), chunks, rest])
