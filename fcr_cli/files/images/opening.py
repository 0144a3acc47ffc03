"""Open an image file with the one library that reads its format properly."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import Image

from fcr_cli.core.errors import FcrError, about, describe
from fcr_cli.core.limits import MAX_PIXELS, check_size, memory_for, too_large
from fcr_cli.core.pixels import Conversion, Picture, Raster, Scaling
from fcr_cli.core.settings import Settings
from fcr_cli.files.images.decoder import UNKNOWN, Decoder
from fcr_cli.files.images.decoders import NetpbmDecoder, PillowDecoder
from fcr_cli.files.names import (
    GDAL_SUFFIXES,
    HEIC_SUFFIXES,
    IS_VIDEO,
    PHOTO_SUFFIXES,
    RAW_SUFFIXES,
    VIDEO_SUFFIXES,
)

_TIFF_MARKS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_HEIC_MARKS = (b"ftypheic", b"ftypheix", b"ftyphevc", b"ftypheim", b"ftypheis")
_JPEG_2000 = (".jp2", ".j2k", ".jpx")
_BYTES_PER_PIXEL, _BYTES_PER_SAMPLE = 4, 4  # at the peak of decoding


@contextmanager
def open_image(path: Path, bands: Sequence[int] | None = None) -> Iterator[Decoder]:
    """Any expected failure inside the block is given the file's name.

    `bands` are those that the user named, which may be pages, or marked as alpha.
    """
    with about(path), open_any_size(path, bands) as decoder:
        check_size(decoder.shape[1], decoder.shape[0])
        yield decoder


@contextmanager
def open_any_size(path: Path, bands: Sequence[int] | None) -> Iterator[Decoder]:
    with path.open("rb") as file:
        if not _is_for_gdal(file, path):
            yield _decoder(file, path.suffix.lower(), bands)
            return
    from fcr_cli.files.images.gdal import open_with_gdal

    with open_with_gdal(path, bands) as decoder:
        yield decoder


def is_tiff(head: bytes) -> bool:
    return head.startswith(_TIFF_MARKS)


def _is_for_gdal(file: BinaryIO, path: Path) -> bool:
    """By its suffix, or as a last resort. A file that is named as a picture never is."""
    suffix, head = path.suffix.lower(), file.peek(32)  # type: ignore[attr-defined]
    if suffix in GDAL_SUFFIXES and head and not is_tiff(head):
        return True
    if suffix in VIDEO_SUFFIXES:
        raise FcrError(IS_VIDEO)
    if suffix in _JPEG_2000 and find_spec("rasterio"):
        with decoding():
            height, width, _ = PillowDecoder(file).shape
        return height * width > MAX_PIXELS
    if suffix in PHOTO_SUFFIXES | HEIC_SUFFIXES | RAW_SUFFIXES or not find_spec("rasterio"):
        return False
    try:
        _decoder(file, suffix, None)
    except FcrError as error:
        return str(error) == UNKNOWN
    return False


def _decoder(file: BinaryIO, suffix: str, bands: Sequence[int] | None) -> Decoder:
    file.seek(0)
    if not (head := file.read(32)):
        raise FcrError("the file is empty; copy or save it again")
    if suffix in RAW_SUFFIXES:  # many would open as their thumbnail
        raise FcrError("camera raw files cannot be read; export it as TIFF or JPEG")
    if head[4:12] in _HEIC_MARKS or suffix in HEIC_SUFFIXES:
        _register_heic()
    file.seek(0)
    with decoding():
        if is_tiff(head):
            from fcr_cli.files.images.tiff import TiffDecoder
            from fcr_cli.files.images.tiff_pages import Stack

            return TiffDecoder(Stack(file, bands))
        if re.match(rb"P[1-7Ff]\s", head):
            return NetpbmDecoder(file, bands)
        return PillowDecoder(file, bands)


def decoded(
    decoder: Decoder,
    settings: Settings,
    keep: Callable[[Raster], np.ndarray] | None = None,
    scaling: Callable[[Raster], Scaling | None] = lambda raster: None,
) -> tuple[Raster, Conversion]:
    """The file's own values, and the picture of them.

    `keep` gives the mask for a raster, and `scaling` any that it shares with others.
    """
    check_size(decoder.shape[1], decoder.shape[0])
    with memory_for(bytes_to_decode(decoder.shape), "shrink the image first"):
        with decoding():
            raster = decoder.raster()
        return raster, raster.converted(keep(raster) if keep else None, settings, scaling(raster))


def bytes_to_decode(shape: tuple[int, ...]) -> int:
    height, width, samples = shape
    return height * width * (_BYTES_PER_PIXEL + _BYTES_PER_SAMPLE * max(samples, 3))


def read_picture(given: Any, settings: Settings = Settings()) -> Picture:
    """The picture in a path, an open file or a file's bytes."""
    with _opened(given, settings.bands) as decoder:
        return decoded(decoder, settings)[1].picture


def _opened(given: Any, bands: Sequence[int] | None) -> AbstractContextManager[Decoder]:
    if isinstance(given, str | PathLike):
        return open_image(Path(given), bands)
    if isinstance(given, io.TextIOBase):
        raise FcrError("the file is open as text; open it with the mode 'rb'")
    content = given.read() if hasattr(given, "read") else given
    if not isinstance(content, bytes | bytearray | memoryview):
        raise FcrError(f"read_image takes a path, a file or bytes, not {type(given).__name__}")
    return nullcontext(_decoder(io.BytesIO(content), "", bands))


@contextmanager
def decoding() -> Iterator[None]:
    try:
        yield
    except (FcrError, MemoryError):
        raise
    except Image.DecompressionBombError:
        raise too_large("the image") from None
    except Image.UnidentifiedImageError:
        raise FcrError(UNKNOWN) from None
    except Exception as error:  # decoders raise every kind
        raise FcrError(f"damaged or cut short ({describe(error)}); copy it again") from error


def _register_heic() -> None:
    if not find_spec("pillow_heif"):
        raise FcrError("HEIC needs the optional plug-in; run `pip install pillow-heif`")
    import pillow_heif

    pillow_heif.register_heif_opener()
