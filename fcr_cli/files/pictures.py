"""The decoders of everyday formats. TIFF has its own file."""

import struct
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
from PIL import ExifTags, Image, ImageOps

from fcr_cli.core.pixels import Raster, as_raster
from fcr_cli.files.decoded import Decoder, Samples, srgb, upright

_PNG_DEPTH, _PNG_COLOUR_TYPE = 24, 25  # places in the header
_NOT_DECODED = ("EPS", "WMF")  # these would run another program


class PillowDecoder(Decoder):
    """Pillow reads every header; imagecodecs the pixels of which it would drop the low bytes."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._head = file, file.read(32)
        self._image = image = _opened(file, self._head)
        self.format, self.shape = image.format, (image.height, image.width, len(image.getbands()))
        self.has_more_frames = getattr(image, "is_animated", False)

    def samples(self) -> Samples:
        if (values := self._deep_values()) is not None:
            return Samples(values)
        image = self._image
        ImageOps.exif_transpose(image, in_place=True)
        values = np.atleast_3d(np.array(image))
        if self.format == "PNG" and image.mode == "L":  # Pillow stretches 2 and 4 bits to 8
            values //= 255 // (2 ** self._head[_PNG_DEPTH] - 1)
        palette = np.uint8(image.getpalette()).reshape(-1, 3) if image.mode == "P" else None
        return Samples(values, palette)

    def raster(self, bands: Sequence[int] | None = None) -> Raster:
        profile = self._image.info.get("icc_profile")
        if (values := self._deep_values()) is not None:
            raster = as_raster(values, bands)
        else:
            ImageOps.exif_transpose(self._image, in_place=True)
            raster = as_raster(self._image, bands)
            if raster.colours.dtype == np.uint8:  # its profile has been applied
                return raster
        return (
            raster._replace(colours=srgb(raster.colours, profile)) if raster.has_colours else raster
        )

    def _deep_values(self) -> np.ndarray | None:
        decode: Any
        if self.format == "PNG" and self._head[_PNG_DEPTH] == 16 and self._head[_PNG_COLOUR_TYPE]:
            decode = imagecodecs.png_decode
        elif self.format == "JPEG2000" and self._image.mode not in ("CMYK", "P", "PA"):
            decode = imagecodecs.jpeg2k_decode
        elif self.format == "AVIF":
            decode = partial(imagecodecs.avif_decode, index=0)
        else:
            return None
        orientation = self._image.getexif().get(ExifTags.Base.Orientation, 1)
        self._file.seek(0)
        return upright(np.atleast_3d(decode(self._file.read())), orientation)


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

    def __init__(self, file: BinaryIO) -> None:
        from netpbmfile import NetpbmFile

        self._file = netpbm = NetpbmFile(file)
        self.shape = (netpbm.height, netpbm.width, netpbm.depth)
        self.has_more_frames = netpbm.frames > 1

    def samples(self) -> Samples:
        values = self._file.asarray().reshape(-1, *self.shape)[0]
        if self._file.magicnumber in ("PF", "Pf"):  # stored from the bottom up
            values = values[::-1]
        return Samples(values.astype(values.dtype.newbyteorder("=")))

    def raster(self, bands: Sequence[int] | None = None) -> Raster:
        raster = as_raster(self.samples().values, bands)
        if self._file.magicnumber in ("P1", "P4"):  # 1 is black
            return raster._replace(colours=raster.colours == 0)
        if raster.colours.dtype == np.uint8 and self._file.maxval < 255:
            levels = np.rint(raster.colours * (255 / self._file.maxval)).clip(0, 255)
            return raster._replace(colours=levels.astype(np.uint8))
        return raster
