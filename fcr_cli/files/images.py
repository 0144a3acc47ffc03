"""Decode photos and masks, upright and at their full depth."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from io import BufferedReader
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageOps

from fcr_cli.errors import FcrError, about, describe
from fcr_cli.files.names import HEIC_SUFFIXES, RAW_SUFFIXES
from fcr_cli.limits import MAX_PIXELS, check_size, memory_for, too_large
from fcr_cli.pixels import Picture, as_picture, in_srgb, pillow_pixels

# Pillow's own guard would stop short of today's cameras; `check_size` takes its place.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)

LOSSY_FORMATS = ("JPEG", "MPO", "AVIF", "HEIF", "WEBP")
_TIFF_MARKS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_HEIC_MARKS = (b"ftypheic", b"ftypheix", b"ftyphevc", b"ftypheim", b"ftypheis")
_BYTES_PER_PIXEL = 16  # at the peak of decoding


class Photo:
    """An open image file, of which only the header has been read."""

    def __init__(self, file: BufferedReader, suffix: str) -> None:
        self._file, self._head = file, file.read(32)
        if not self._head:
            raise FcrError("the file is empty; copy or save it again")
        if suffix in RAW_SUFFIXES:  # Pillow would open the thumbnail of many
            raise FcrError("camera raw files cannot be read; export it as TIFF or JPEG")
        if self._head[4:12] in _HEIC_MARKS or suffix in HEIC_SUFFIXES:
            _register_heic()
        file.seek(0)
        self._page = _deep_tiff_page(file) if self._head[:4] in _TIFF_MARKS else None
        if self._page is None:
            self._image = Image.open(file)
            if self._image.format in ("EPS", "WMF"):  # these would run another program
                raise Image.UnidentifiedImageError
            self.format, self._size = self._image.format, self._image.size
        else:
            self.format, self._size = "TIFF", (self._page.imagewidth, self._page.imagelength)
        check_size(*self._size)

    def digest(self) -> str:
        position = self._file.tell()
        self._file.seek(0)
        digest = hashlib.file_digest(self._file, "sha256").hexdigest()
        self._file.seek(position)
        return digest

    def has_more_frames(self) -> bool:
        with _decoding():
            if self._page is not None:
                return self._page.parent.pages.is_multipage
            return getattr(self._image, "is_animated", False)

    def picture(self, mask: np.ndarray | None = None) -> Picture:
        needed = _BYTES_PER_PIXEL * self._size[0] * self._size[1]
        with memory_for(needed, "shrink the image first"):
            rgb, visible = as_picture(self.values(), mask)
            if self._is_deep() and (profile := self._profile()):
                rgb = np.array(in_srgb(Image.fromarray(rgb), profile))
            return Picture(rgb, visible)

    def values(self, as_stored: bool = False) -> np.ndarray:
        """The first frame. `as_stored` gives palette indices, and no colour management."""
        with _decoding():
            if self._page is not None:
                orientation = self._page.tags.valueof(ExifTags.Base.Orientation, 1)
                return _upright(_tiff_values(self._page, as_stored), orientation)
            if self._is_deep():
                self._image.load()  # names any damage, and finds EXIF after the pixels
                orientation = self._image.getexif().get(ExifTags.Base.Orientation, 1)
                return _upright(_deep_png_values(self._file), orientation)
            ImageOps.exif_transpose(self._image, in_place=True)
            return np.array(self._image) if as_stored else pillow_pixels(self._image)

    def _is_deep(self) -> bool:
        """Whether Pillow would drop the low bytes."""
        deep_colour_png = self.format == "PNG" and self._head[24] == 16 and self._head[25] != 0
        return deep_colour_png or self._page is not None

    def _profile(self) -> bytes | None:
        return self._image.info.get("icc_profile") if self._page is None else self._page.iccprofile


@contextmanager
def open_photo(path: Path) -> Iterator[Photo]:
    """Any expected failure inside the block is given the file's name."""
    with about(path), path.open("rb") as file:
        with _decoding():
            photo = Photo(file, path.suffix.lower())
        yield photo


def read_image(path: str | PathLike[str]) -> np.ndarray:
    """The pixels that `fcr segment` works on: upright 8-bit sRGB.

    Returns
    -------
    (H, W, 3) uint8, or (H, W, 4) with alpha 0 where pixels are transparent or NaN.
    """
    with open_photo(Path(path)) as photo:
        rgb, visible = photo.picture()
    return rgb if visible is None else np.dstack([rgb, visible * np.uint8(255)])


def read_mask(path: Path) -> np.ndarray:
    """The pixels to keep: the opaque ones if any is transparent, else those that are not black."""
    with open_photo(path) as photo:
        values = np.atleast_3d(np.nan_to_num(np.ma.filled(photo.values(), 0)))
    if values.shape[2] in (2, 4):
        if not (opaque := values[..., -1] > 0).all():
            return opaque
        values = values[..., :-1]
    level = np.abs(values).max(axis=2)
    return level > (level.max() / 2 if photo.format in LOSSY_FORMATS else 0)


@contextmanager
def _decoding() -> Iterator[None]:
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


def _deep_tiff_page(file: BufferedReader) -> Any:
    """The first page, if it is grey or RGB that Pillow would flatten or refuse."""
    import tifffile

    page = tifffile.TiffFile(file, name="").pages.first
    file.seek(0)
    beyond_pillow = page.bitspersample > 8 or page.sampleformat != 1
    several_greys = page.photometric < 2 and page.samplesperpixel > 1
    return page if page.photometric <= 2 and (beyond_pillow or several_greys) else None


def _tiff_values(page: Any, as_stored: bool) -> np.ndarray:
    planes = page.asarray(squeeze=False)[:, 0]  # (separate samples, H, W, interleaved samples)
    values = planes[0] if len(planes) == 1 else np.moveaxis(planes[..., 0], 0, 2)
    if as_stored:
        return values
    has_alpha = bool(page.extrasamples) and page.extrasamples[-1] != 0
    colours = values[..., : 3 if page.photometric == 2 else values.shape[2] - has_alpha]
    if colours.shape[2] > 3:
        raise FcrError(f"has {colours.shape[2]} channels; save one to three of them")
    if page.photometric == 0:  # white is zero
        colours = 2**page.bitspersample - 1 - colours if values.dtype.kind == "u" else -colours
    if colours.shape[2] == 2:
        colours = np.pad(colours, ((0, 0), (0, 0), (0, 1)), mode="minimum")
    return np.dstack([colours, values[..., -1]]) if has_alpha else colours


def _deep_png_values(file: BufferedReader) -> np.ndarray:
    import imagecodecs

    file.seek(0)
    return imagecodecs.png_decode(file.read())


def _upright(values: np.ndarray, orientation: int) -> np.ndarray:
    if orientation in (5, 6, 7, 8):
        values = values.swapaxes(0, 1)
    return values[
        :: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1
    ]
