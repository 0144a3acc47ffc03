"""Label and class maps that are written from a mosaic, a tile or a row of tiles at a time."""

import struct
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import tifffile
from PIL.PngImagePlugin import putchunk

from fcr_cli.core.tiles import Box, Grid
from fcr_cli.files.images.encoding import PNG_HEADER_SIZE
from fcr_cli.files.images.geotags import Tags
from fcr_cli.files.safety.records import Record
from fcr_cli.files.tiled.scratch import Mosaic

_CLASSIC_BYTES = 2**32 - 2**25  # past which a TIFF must be a BigTIFF
_PNG_SIZE_AT, _PNG_UP_FILTER = 16, 2
_PNG_ROWS = 64  # filtered at a time


def tiff_block(values: np.ndarray, side: int, blank: int) -> np.ndarray:
    """A tile as a TIFF stores it. Workers make these, which leaves only the copying for the end."""
    whole = np.pad(values, [(0, side - each) for each in values.shape], constant_values=blank)
    stored = whole.astype(whole.dtype.newbyteorder("<"), copy=False)
    return np.frombuffer(imagecodecs.deflate_encode(stored.tobytes(), 4), np.uint8)


def write_tiff(
    path: Path,
    levels: Sequence[Mosaic],
    key: str,
    record: Record,
    geotags: Tags,
    extratags: Tags,
    **options: Any,
) -> None:
    """The first level is the image, and the others its overviews. Blank tiles are not stored.

    Each tile's `key` is from `tiff_block`. `options` are for tifffile, with `dtype` and `tile`.
    """
    pixels = sum(int(np.prod(each.grid.shape)) for each in levels)
    is_big = pixels * np.dtype(options["dtype"]).itemsize > _CLASSIC_BYTES
    with tifffile.TiffWriter(path, bigtiff=is_big, byteorder="<") as file:
        for depth, level in enumerate(levels):
            blocks = (
                level.get(place, key).tobytes() if level.is_filled[place] else b""
                for place in level.grid.places()
            )
            own = {"subfiletype": 1} if depth else {"description": str(record)}
            file.write(
                blocks,
                shape=level.grid.shape,
                compression="zlib",
                metadata=None,
                extratags=extratags if depth else (*geotags, *extratags),
                **own | options,
            )


def write_png(path: Path, sample: bytes, grid: Grid, read: Callable[[Box], np.ndarray]) -> None:
    """Like the PNG file `sample`, but with the grey or palette values that `read` gives."""
    height, width = grid.shape
    header = struct.pack(">II", width, height) + sample[_PNG_SIZE_AT + 8 : PNG_HEADER_SIZE - 4]
    kind, packer = f">u{header[8] // 8}", zlib.compressobj(strategy=zlib.Z_RLE)
    with path.open("xb") as file:
        file.write(sample[:8])
        putchunk(file, b"IHDR", header)
        file.write(sample[PNG_HEADER_SIZE : sample.rindex(b"IDAT") - 4])
        above = np.zeros(width, kind).view(np.uint8)
        for top, bottom in zip(grid.rows, grid.rows[1:]):
            band = read(np.s_[top:bottom, 0:width])
            for start in range(0, len(band), _PNG_ROWS):
                rows = band[start : start + _PNG_ROWS].astype(kind).view(np.uint8)
                changes, above = np.diff(rows, axis=0, prepend=above[None]), rows[-1]
                lines = np.pad(changes, ((0, 0), (1, 0)), constant_values=_PNG_UP_FILTER)
                if packed := packer.compress(lines.tobytes()):
                    putchunk(file, b"IDAT", packed)
        putchunk(file, b"IDAT", packer.flush())
        putchunk(file, b"IEND", b"")
