"""The decoders of everyday formats. TIFF has its own file."""

import struct
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
from PIL import ExifTags, Image, ImageOps

from fcr_cli.core.pixels import Raster, as_raster
from fcr_cli.core.profiles import stated_profile
from fcr_cli.files.images.decoder import (
    INCH,
    Decoder,
    Resolution,
    Samples,
    at_full_depth,
    upright,
    upright_resolution,
)

_PNG_DEPTH, _PNG_COLOUR_TYPE = 24, 25  # places in the header
_AV1_FLAGS, _AV1_TWELVE_BITS = 6, 0x20  # a place from the name of the box av1C, and a flag there
_JP2_DEPTH = 14  # a place from the name of the box ihdr; it holds one less than the bits
_NOT_DECODED = ("EPS", "WMF")  # these would run another program


class PillowDecoder(Decoder):
    """Pillow reads every header; imagecodecs the pixels of which it would drop the low bytes."""

    def __init__(self, file: BinaryIO, bands: Sequence[int] | None = None) -> None:
        self._file, self._head, self._bands = file, file.read(32), bands
        self._image = image = _opened(file, self._head)
        self.format, self.shape = image.format, (image.height, image.width, len(image.getbands()))
        self.has_more_frames = getattr(image, "is_animated", False)

    def samples(self) -> Samples:
        if (deep := self._deep_values()) is not None:
            return Samples(deep[0])
        image = self._image
        ImageOps.exif_transpose(image, in_place=True)
        values = np.atleast_3d(np.array(image))
        if self.format == "PNG" and image.mode == "L":  # Pillow stretches 2 and 4 bits to 8
            values //= 255 // (2 ** self._head[_PNG_DEPTH] - 1)
        palette = np.uint8(image.getpalette()).reshape(-1, 3) if image.mode == "P" else None
        return Samples(values, palette)

    def raster(self) -> Raster:
        if (deep := self._deep_values()) is None:
            ImageOps.exif_transpose(self._image, in_place=True)
            return as_raster(self._image, self._bands)
        values, white = deep
        raster = as_raster(values, self._bands)
        if raster.has_colours:
            profile = stated_profile(self._image.info, raster.colours.shape[2])
            raster = raster._replace(profile=profile)
        return _with_white(raster, white) if white else raster

    def resolution(self) -> Resolution | None:
        info, exif = self._image.info, self._image.getexif()
        # Pillow makes up 72 for a JPEG that states nothing, and reads no other format's EXIF.
        is_jpeg = self.format in ("JPEG", "MPO")
        if "dpi" in info and (info.get("jfif_unit") or not is_jpeg):
            return upright_resolution(info["dpi"], INCH, self.orientation())
        tags = ExifTags.Base
        stored = exif.get(tags.XResolution, 0), exif.get(tags.YResolution, 0)
        return upright_resolution(stored, exif.get(tags.ResolutionUnit, INCH), self.orientation())

    def orientation(self) -> int:
        return self._image.getexif().get(ExifTags.Base.Orientation, 1)

    def _deep_values(self) -> tuple[np.ndarray, int | None] | None:
        """The values, and the one that is white if the file says that it is not their type's."""
        is_png = self.format == "PNG" and self._head[_PNG_DEPTH] == 16
        is_deep_png = is_png and self._head[_PNG_COLOUR_TYPE]  # Pillow keeps all of plain grey
        is_jp2 = self.format == "JPEG2000" and self._image.mode not in ("CMYK", "P", "PA")
        if not (is_deep_png or is_jp2 or self.format == "AVIF"):
            return None
        orientation, white = self.orientation(), None
        self._file.seek(0)
        content = self._file.read()
        if is_deep_png:
            values = imagecodecs.png_decode(content)
        elif is_jp2:
            values = imagecodecs.jpeg2k_decode(content)
            if self._image.info.get("icc_profile"):  # without one, it may be a satellite's band
                white = 2 ** (content[content.index(b"ihdr") + _JP2_DEPTH] + 1) - 1
        else:
            values = imagecodecs.avif_decode(content, index=0)
            if values.dtype == np.uint16:
                flags = content[content.index(b"av1C") + _AV1_FLAGS]
                white = 4095 if flags & _AV1_TWELVE_BITS else 1023
        return upright(np.atleast_3d(values), orientation), white


def _with_white(raster: Raster, white: int) -> Raster:
    alpha = None if raster.alpha is None else at_full_depth(raster.alpha, white)
    return raster._replace(colours=at_full_depth(raster.colours, white), alpha=alpha)


def _opened(file: BinaryIO, head: bytes) -> Any:
    """`Image.open` without its limit on pixels, which is global and stops short of ours."""
    for load_plugins in (Image.preinit, Image.init):
        load_plugins()
        for name, (plugin, accepts) in list(Image.OPEN.items()):
            if name not in _NOT_DECODED:
                with suppress(SyntaxError, IndexError, TypeError, struct.error):
                    if accepts is None or accepts(head) is True:
                        file.seek(0)
                        return plugin(file, "")
    raise Image.UnidentifiedImageError


class NetpbmDecoder(Decoder):
    """Pillow would rescale these."""

    format = "PNM"

    def __init__(self, file: BinaryIO, bands: Sequence[int] | None = None) -> None:
        from netpbmfile import NetpbmFile

        self._file = netpbm = NetpbmFile(file)
        self._bands = bands
        self.shape = (netpbm.height, netpbm.width, netpbm.depth)
        self.has_more_frames = netpbm.frames > 1

    def samples(self) -> Samples:
        values = self._file.asarray().reshape(-1, *self.shape)[0]
        if self._file.magicnumber in ("PF", "Pf"):  # stored from the bottom up
            values = values[::-1]
        return Samples(values.astype(values.dtype.newbyteorder("=")))

    def raster(self) -> Raster:
        raster = as_raster(self.samples().values, self._bands)
        if self._file.magicnumber in ("P1", "P4"):  # 1 is black
            return raster._replace(colours=raster.colours == 0)
        return _with_white(raster, self._file.maxval)
