"""Open an image file with the one library that reads its format properly."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import Image

from fcr_cli.core.errors import FcrError, about, describe
from fcr_cli.core.limits import check_size, memory_for, too_large
from fcr_cli.core.pixels import Picture, Raster
from fcr_cli.core.settings import BANDS
from fcr_cli.files.decoded import Decoder
from fcr_cli.files.names import HEIC_SUFFIXES, RAW_SUFFIXES
from fcr_cli.files.pictures import NetpbmDecoder, PillowDecoder

LOSSY_FORMATS = ("JPEG", "MPO", "AVIF", "HEIF", "WEBP")
_TIFF_MARKS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_HEIC_MARKS = (b"ftypheic", b"ftypheix", b"ftyphevc", b"ftypheim", b"ftypheis")
_BYTES_PER_PIXEL, _BYTES_PER_SAMPLE = 4, 4  # at the peak of decoding


@contextmanager
def open_image(path: Path) -> Iterator[Decoder]:
    """Any expected failure inside the block is given the file's name."""
    with about(path), path.open("rb") as file:
        yield _decoder(file, path.suffix.lower())


def _decoder(file: BinaryIO, suffix: str = "") -> Decoder:
    if not (head := file.read(32)):
        raise FcrError("the file is empty; copy or save it again")
    if suffix in RAW_SUFFIXES:  # many would open as their thumbnail
        raise FcrError("camera raw files cannot be read; export it as TIFF or JPEG")
    if head[4:12] in _HEIC_MARKS or suffix in HEIC_SUFFIXES:
        _register_heic()
    file.seek(0)
    decoder: Decoder
    with decoding():
        if head.startswith(_TIFF_MARKS):
            from fcr_cli.files.tiff import TiffDecoder

            decoder = TiffDecoder(file)
        else:
            decoder = (NetpbmDecoder if re.match(rb"P[1-7Ff]\s", head) else PillowDecoder)(file)
    check_size(decoder.shape[1], decoder.shape[0])
    return decoder


def decoded(
    decoder: Decoder, mask: np.ndarray | None = None, bands: Sequence[int] | None = None
) -> tuple[Raster, Picture]:
    height, width, samples = decoder.shape
    needed = height * width * (_BYTES_PER_PIXEL + _BYTES_PER_SAMPLE * max(samples, 3))
    with memory_for(needed, "shrink the image first"):
        with decoding():
            raster = decoder.raster(bands)
        return raster, raster.picture(mask, bands)


def read_image(path: Any, *, bands: Any = None) -> np.ndarray:
    """The pixels that `fcr segment` works on: upright 8-bit sRGB.

    Parameters
    ----------
    path : str, Path, or a file opened for reading bytes
    bands : numbers from 1, optional
        The bands to take. By default an image of more than three is mixed from all of them.

    Returns
    -------
    (H, W, 3) uint8, or (H, W, 4) with alpha 0 where pixels are transparent or have no data.

    Examples
    --------
    >>> import fcr_cli, skimage.data
    >>> fcr_cli.read_image(f"{skimage.data.data_dir}/astronaut.png").shape
    (512, 512, 3)
    """
    bands = None if bands is None else BANDS.check("bands", bands)
    if isinstance(path, io.TextIOBase):
        raise FcrError("the file is open as text; open it with the mode 'rb'")
    if hasattr(path, "read"):
        rgb, visible = decoded(_decoder(io.BytesIO(path.read())), bands=bands)[1]
    else:
        with open_image(Path(path)) as decoder:
            rgb, visible = decoded(decoder, bands=bands)[1]
    return rgb if visible is None else np.dstack([rgb, visible * np.uint8(255)])


def read_mask(path: Path) -> np.ndarray:
    """The pixels to keep: those that are neither transparent nor black.

    A cut-out, which is a picture on a transparent ground, keeps its black pixels too.
    """
    with open_image(path) as decoder, decoding():
        raster = decoder.raster()
    level = np.abs(np.nan_to_num(raster.colours)).max(axis=2)
    lossy = decoder.format in LOSSY_FORMATS
    if raster.alpha is None or (opaque := raster.alpha > 0).all():
        return level > (level.max() / 2 if lossy else 0)
    shown = level[opaque].astype(float)
    top = shown.max(initial=0)
    slack = 0.1 * top * lossy
    black, white = np.count_nonzero(shown <= slack), np.count_nonzero(shown >= top - slack)
    # A mask has shades only along its outlines.
    is_two_toned = top > 0 and len(shown) - black - white < min(0.5 * white, 0.1 * len(shown))
    return opaque & (level > top / 2 * lossy) if is_two_toned else opaque


@contextmanager
def decoding() -> Iterator[None]:
    try:
        yield
    except (FcrError, MemoryError):
        raise
    except Image.DecompressionBombError:
        raise too_large("the image") from None
    except Image.UnidentifiedImageError:
        raise FcrError("not an image that can be read; save it as PNG, JPEG or TIFF") from None
    except Exception as error:  # decoders raise every kind
        raise FcrError(f"damaged or cut short ({describe(error)}); copy it again") from error


def _register_heic() -> None:
    if not find_spec("pillow_heif"):
        raise FcrError("HEIC needs the optional plug-in; run `pip install pillow-heif`")
    import pillow_heif

    pillow_heif.register_heif_opener()
