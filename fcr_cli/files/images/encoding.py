"""The bytes of our PNG and TIFF files."""

import io

import imagecodecs
import numpy as np
from PIL.PngImagePlugin import putchunk

from fcr_cli.files.images.geotags import Tags
from fcr_cli.files.safety.records import Record

_LIBPNG_SIDE = 1_000_000  # it refuses more, where libspng does not
PNG_HEADER_SIZE = 33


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
    header, rest = encoded[:PNG_HEADER_SIZE], encoded[PNG_HEADER_SIZE:]
    return b"".join([header, text.getvalue(), chunks, rest])
