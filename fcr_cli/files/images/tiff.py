"""TIFF, through tifffile."""

from typing import Any

import imagecodecs
import numpy as np
import tifffile
from PIL import Image
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from fcr_cli.core.errors import FcrError
from fcr_cli.core.pixels import Raster
from fcr_cli.core.profiles import fitting, in_srgb, transformed
from fcr_cli.core.tiles import Box
from fcr_cli.files.images.decoder import (
    Decoder,
    Resolution,
    Samples,
    at_full_depth,
    differs_from,
    upright,
    upright_resolution,
    with_data_marked,
)
from fcr_cli.files.images.geotags import geotags_of
from fcr_cli.files.images.pixel_size import PixelSize, stated_pixel_size
from fcr_cli.files.images.tiff_pages import Frame, Stack
from fcr_cli.files.images.tiff_windows import block_of, lacks, read_window

_COLOUR_SAMPLES = {
    **dict.fromkeys([PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.PALETTE], 1),
    **dict.fromkeys([PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR, PHOTOMETRIC.CIELAB], 3),
    PHOTOMETRIC.ICCLAB: 3,
    PHOTOMETRIC.SEPARATED: 4,
}
_PLAIN = (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB)
_JPEG = (tifffile.COMPRESSION.JPEG, tifffile.COMPRESSION.OJPEG)


class TiffDecoder(Decoder):
    format = "TIFF"

    def __init__(self, stack: Stack, number: int = 1) -> None:
        """Of the frame with that number."""
        self._file, self._bands, self.files = stack.file, stack.bands, stack.others
        self._frame: Frame = stack.frame(number)
        self._page = page = self._frame.series.keyframe
        self.shape, self.has_more_frames = self._frame.shape, stack.count > 1
        self.geotags = geotags_of(page)
        if self.orientation() not in range(2, 9) and not self._frame.are_rows:
            self.block = block_of(page)

    def samples(self, box: Box | None = None) -> Samples:
        page, palette = self._page, None
        if page.dtype.kind == "f" and (nodata := self._nodata()) is not None:
            # It fills the tiles that a sparse file lacks, and tifffile rejects the lowest float.
            page.nodata = np.clip(nodata, np.finfo(page.dtype).min, np.finfo(page.dtype).max)
        if page.photometric == PHOTOMETRIC.PALETTE:
            is_deep = page.colormap.max() > 255
            palette = (page.colormap.T >> 8 if is_deep else page.colormap.T).astype(np.uint8)
        return Samples(upright(self._frame.read(box), self.orientation()), palette)

    def raster(self) -> Raster:
        return self.part(None, None)

    def lacks(self, box: Box) -> bool:
        return not self._mask() and all(page and lacks(page, box) for page in self._frame.pages())

    def has_padding(self, values: np.ndarray) -> bool:
        """As RGBX has."""
        count = _COLOUR_SAMPLES[self._page.photometric]
        extra = values[..., count:]
        return count > 1 and not self._bands and extra.size > 0 and (extra == extra[0, 0]).all()

    def part(self, box: Box | None, is_padded: bool | None) -> Raster:
        page = self._page
        if (count := _COLOUR_SAMPLES.get(page.photometric)) is None:
            raise FcrError("its kind of colours cannot be read; export it as RGB or grey")
        values, palette = self.samples(box)
        has_data, alpha = self._has_data(values, box), None
        if (at := self._alpha_sample()) is not None:
            # What follows alpha is a drawing program's selections, not bands.
            values, alpha = values[..., :at], values[..., at]
            if page.extrasamples[at - count] == EXTRASAMPLE.ASSOCALPHA:
                values = self._unmultiplied(values, alpha)
            alpha = at_full_depth(alpha, self._white(alpha))
        if self.has_padding(values) if is_padded is None else is_padded:
            values = values[..., :count]
        raster = with_data_marked(values, alpha, has_data)
        if values.shape[2] != count:
            return raster
        colours = self._colours(values, palette)
        profile = fitting(page.iccprofile, colours.shape[2])
        if profile and page.photometric in _PLAIN and colours.itemsize > 1:
            colours = at_full_depth(colours, self._white(values))
        if page.photometric == PHOTOMETRIC.SEPARATED:
            return raster._replace(colours=in_srgb(colours, profile))
        raster = raster._replace(colours=colours, profile=profile)
        if page.photometric == PHOTOMETRIC.YCBCR:  # only a way to compress RGB
            return raster._replace(bands=colours, has_colours=True)
        return raster._replace(has_colours=page.photometric in _PLAIN)

    def pixel_size(self) -> PixelSize | None:
        return stated_pixel_size(self._file, self._frame.series)

    def resolution(self) -> Resolution | None:
        page = self._page
        if "XResolution" not in page.tags:
            return None
        return upright_resolution(page.resolution, page.resolutionunit, self.orientation())

    def passed_over(self) -> list[str]:
        if (count := self._frame.possible_bands) and not self.is_chosen_frame:
            return [
                f"only the first frame of {count} was used; if they are bands, list them, "
                "as in --bands 1,2, and if they are not, --frames takes the others"
            ]
        return super().passed_over()

    def remarks(self, raster: Raster) -> list[str]:
        """tifffile and GDAL mark any fourth band as alpha, unless they are told otherwise."""
        if (at := self._alpha_sample()) is None:
            return []
        if (opacity := raster.opacity()) is None or opacity.min() == 1:
            return []
        every = ",".join(map(str, range(1, at + 2)))
        return [f"the file marks band {at + 1} as alpha; if it is data, add --bands {every}"]

    def _alpha_sample(self) -> int | None:
        """The first sample that is marked as alpha, after all the chosen bands."""
        first_extra = _COLOUR_SAMPLES[self._page.photometric]
        for at, kind in enumerate(self._page.extrasamples, first_extra):
            if kind != EXTRASAMPLE.UNSPECIFIED and at >= max(self._bands or [0]):
                return at
        return None

    def orientation(self) -> int:
        """A GIS goes by the georeferencing alone."""
        return 1 if self.geotags else self._page.tags.valueof("Orientation", 1)

    def _nodata(self) -> float | None:
        text = self._page.tags.valueof("GDAL_NODATA")
        return None if text is None else float(text.replace(",", "."))

    def _has_data(self, values: np.ndarray, box: Box | None) -> np.ndarray | None:
        """By GDAL's nodata value, or by its mask."""
        if (nodata := self._nodata()) is not None:
            return differs_from(values, nodata)
        if not (mask := self._mask()):
            return None
        stored = read_window(mask, box)[0, ..., 0] if box else mask.asarray()
        return upright(stored, self.orientation()) > 0

    def _mask(self) -> Any:
        pages = (each.keyframe for each in self._file.series[1:])
        return next((p for p in pages if p.is_mask and p.shape == self.shape[:2]), None)

    def _white(self, values: np.ndarray) -> int:
        return 1 if values.dtype.kind == "f" else 2 ** int(np.max(self._page.bitspersample)) - 1

    def _unmultiplied(self, values: np.ndarray, alpha: np.ndarray) -> np.ndarray:
        top = self._white(values)
        whole = values * (top / np.where(alpha > 0, alpha, top).astype(np.float32))[..., None]
        return whole if top == 1 else np.rint(whole).clip(0, top).astype(values.dtype)

    def _colours(self, values: np.ndarray, palette: np.ndarray | None) -> np.ndarray:
        page, top = self._page, self._white(values)
        if palette is not None:
            return palette[values[..., 0].astype(np.uint16)]
        if page.photometric == PHOTOMETRIC.MINISWHITE:
            values = _inverted(values, top)
        elif page.photometric == PHOTOMETRIC.YCBCR and page.compression not in _JPEG:
            image = Image.frombytes("YCbCr", values.shape[1::-1], values.tobytes())
            return np.array(image.convert("RGB"))
        elif page.photometric in (PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB):
            return _from_lab(values, top, is_signed=page.photometric == PHOTOMETRIC.CIELAB)
        return at_full_depth(values, top) if top < 255 else values


def _inverted(values: np.ndarray, white: int) -> np.ndarray:
    if values.dtype == bool:
        return ~values
    return -values if values.dtype.kind == "i" else white - values


def _from_lab(values: np.ndarray, top: int, is_signed: bool) -> np.ndarray:
    """sRGB in 16 bits, or in floats from floats."""
    if values.dtype.kind != "f":
        sign_bit = (top + 1) // 2 if is_signed else 0
        unsigned = (values.astype(np.uint16) & top) ^ np.array([0, sign_bit, sign_bit], np.uint16)
        values = unsigned * (65535 // top)
    return transformed(values, imagecodecs.cms_profile("lab4"), "lab")
