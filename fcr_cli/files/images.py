"""Decode photos and masks, upright and at their full depth."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from io import BufferedReader
from os import PathLike
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from fcr_cli.errors import FcrError, about, describe
from fcr_cli.files import deep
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
        self._page = deep.tiff_page(file) if self._head[:4] in _TIFF_MARKS else None
        if self._page is None:
            self._image = Image.open(file)
            if self._image.format in ("EPS", "WMF"):  # these would run another program
                raise Image.UnidentifiedImageError
            self.format, self._size = self._image.format, self._image.size
        else:
            self.format, self._size = "TIFF", (self._page.imagewidth, self._page.imagelength)
        check_size(*self._size)
        self._is_deep = self._page is not None or deep.has_deep_colour(self._image, self._head)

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
            if self._is_deep and (profile := self._profile()):
                rgb = np.array(in_srgb(Image.fromarray(rgb), profile))
            return Picture(rgb, visible)

    def values(self, as_stored: bool = False) -> np.ndarray:
        """The first frame. `as_stored` gives palette indices, and no colour management."""
        with _decoding():
            if self._page is not None:
                orientation = self._page.tags.valueof(ExifTags.Base.Orientation, 1)
                return deep.upright(deep.tiff_values(self._page, as_stored), orientation)
            if self._is_deep:
                orientation = self._image.getexif().get(ExifTags.Base.Orientation, 1)
                return deep.upright(deep.colour_values(self._image, self._file), orientation)
            ImageOps.exif_transpose(self._image, in_place=True)
            return np.array(self._image) if as_stored else pillow_pixels(self._image)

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
