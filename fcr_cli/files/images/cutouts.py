"""The files of `fcr cut`, which keep the source's depth, profile and resolution."""

import io
import struct
import zlib

import numpy as np
from PIL.PngImagePlugin import putchunk

from fcr_cli.core.profiles import fitting
from fcr_cli.files.images.decoder import Resolution
from fcr_cli.files.images.encoding import png_bytes, tiff_bytes
from fcr_cli.files.images.geotags import Tags
from fcr_cli.files.safety.records import Record

_INCHES_PER_METRE = 1 / 0.0254
_MOST_PER_METRE = 2**31 - 1


def picture_bytes(
    pixels: np.ndarray,
    suffix: str,
    record: Record,
    resolution: Resolution | None,
    profile: bytes | None = None,
    geotags: Tags = (),
) -> bytes:
    """A mask, or a cut-out of RGB with or without alpha, as `.png` or `.tif`."""
    has_alpha = pixels.shape[2:] == (4,)
    if fitting(profile, channels=1):  # a grey's profile is valid only in a grey file
        pixels = pixels[..., 2:] if has_alpha else pixels[..., 2]
    if suffix == ".png":
        return _png(pixels, record, resolution, profile)
    return tiff_bytes(
        pixels,
        record,
        geotags,
        photometric="rgb" if pixels.shape[2:] >= (3,) else "minisblack",
        extrasamples=["unassalpha"] if has_alpha else None,
        resolution=resolution,
        iccprofile=profile,
    )


def _png(
    pixels: np.ndarray, record: Record, resolution: Resolution | None, profile: bytes | None
) -> bytes:
    chunks = io.BytesIO()
    if profile:
        putchunk(chunks, b"iCCP", b"ICC profile\0\0" + zlib.compress(profile))
    if resolution:
        per_metre = [round(min(each * _INCHES_PER_METRE, _MOST_PER_METRE)) for each in resolution]
        putchunk(chunks, b"pHYs", struct.pack(">IIB", *per_metre, 1))
    return png_bytes(pixels, record, chunks.getvalue())
