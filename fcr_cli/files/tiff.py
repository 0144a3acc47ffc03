"""TIFF, through tifffile."""

from collections.abc import Sequence
from typing import BinaryIO

import imagecodecs
import numpy as np
import tifffile
from PIL import Image
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from fcr_cli.core.errors import FcrError
from fcr_cli.core.pixels import Raster
from fcr_cli.files.decoded import Decoder, Samples, srgb, transformed, upright

_COLOUR_SAMPLES = {
    **dict.fromkeys([PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.PALETTE], 1),
    **dict.fromkeys([PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR, PHOTOMETRIC.CIELAB], 3),
    PHOTOMETRIC.ICCLAB: 3,
    PHOTOMETRIC.SEPARATED: 4,
}
_PLACEMENT_TAGS, _CRS_TAGS = (33550, 33922, 34264), (34735, 34736, 34737)
_JPEG = (tifffile.COMPRESSION.JPEG, tifffile.COMPRESSION.OJPEG)


class TiffDecoder(Decoder):
    format = "TIFF"

    def __init__(self, file: BinaryIO) -> None:
        self._file = tiff = tifffile.TiffFile(file, name="")
        self._series = series = tiff.series[0]
        self._page = page = series.keyframe
        # Microscopes keep each channel on a page of its own.
        paged = series.ndim - page.ndim
        chosen = tuple(slice(None) if axis == "C" else 0 for axis in series.axes[:paged])
        numbers = np.arange(np.prod(series.shape[:paged], dtype=int)).reshape(series.shape[:paged])
        self._pages = np.ravel(numbers[chosen]).tolist()
        self.shape = (page.imagelength, page.imagewidth, page.samplesperpixel * len(self._pages))
        self.has_more_frames = numbers.size > len(self._pages) or any(
            not (each.keyframe.is_reduced or each.keyframe.is_mask) for each in tiff.series[1:]
        )
        if any(code in page.tags for code in _PLACEMENT_TAGS):
            tags = filter(None, map(page.tags.get, _PLACEMENT_TAGS + _CRS_TAGS))
            self.geotags = tuple((tag.code, tag.dtype, tag.count, tag.value) for tag in tags)

    def samples(self) -> Samples:
        page, palette = self._page, None
        # (separate samples, H, W, interleaved samples) for each page
        planes = [self._series[i].asarray(squeeze=False)[:, 0] for i in self._pages]
        parts = [part for each in planes for part in each]
        if page.photometric == PHOTOMETRIC.PALETTE:
            palette = (page.colormap.T >> 8 * (page.colormap.max() > 255)).astype(np.uint8)
        return Samples(self._upright(parts[0] if len(parts) == 1 else np.dstack(parts)), palette)

    def raster(self, bands: Sequence[int] | None = None) -> Raster:
        if (count := _COLOUR_SAMPLES.get(self._page.photometric)) is None:
            raise FcrError("its kind of colours cannot be read; export it as RGB or grey")
        values, palette = self.samples()
        shown, alpha = self._has_data(values), None
        for at, kind in enumerate(self._page.extrasamples, count):
            if kind != EXTRASAMPLE.UNSPECIFIED and at >= max(bands or [0]):
                # What follows alpha is a drawing program's selections, not bands.
                values, alpha = values[..., :at], values[..., at]
                if kind == EXTRASAMPLE.ASSOCALPHA:
                    values = self._unmultiplied(values, alpha)
                break
        if shown is not None:
            alpha = shown if alpha is None else alpha * shown
        if count > 1 and not bands and (values[..., count:] == values[0, 0, count:]).all():
            values = values[..., :count]  # padding, as in RGBX
        if values.shape[2] != count:
            return Raster(values, values, alpha, has_colours=False)
        colours = srgb(self._colours(values, palette), self._page.iccprofile)
        if self._page.photometric == PHOTOMETRIC.YCBCR:  # only a way to compress RGB
            return Raster(colours, colours, alpha)
        return Raster(values, colours, alpha, self._page.photometric <= PHOTOMETRIC.RGB)

    def _upright(self, values: np.ndarray) -> np.ndarray:
        """A GIS goes by the georeferencing alone."""
        return upright(values, 1 if self.geotags else self._page.tags.valueof("Orientation", 1))

    def _has_data(self, values: np.ndarray) -> np.ndarray | None:
        """By GDAL's nodata value, or by its mask."""
        if (text := self._page.tags.valueof("GDAL_NODATA")) is not None:
            if values.dtype.kind == "f":
                # The lowest float is often written with too few digits.
                limits, nodata = np.finfo(values.dtype), float(text.replace(",", "."))
                extreme = abs(nodata) > 0.999 * float(limits.max)
                absent = np.abs(values) > 0.999 * limits.max if extreme else values == nodata
            else:
                absent = values == float(text)
            # Where nodata is 0 or 255, real colours have it in some of their bands.
            is_colour = values.dtype.kind == "u" and float(text) in (0, 255)
            return ~(absent.all(axis=2) if is_colour else absent.any(axis=2))
        for each in self._file.series[1:]:
            if each.keyframe.is_mask and each.keyframe.shape == self.shape[:2]:
                return self._upright(each.keyframe.asarray()) > 0
        return None

    def _top(self, values: np.ndarray) -> int:
        return 1 if values.dtype.kind == "f" else 2 ** int(np.max(self._page.bitspersample)) - 1

    def _unmultiplied(self, values: np.ndarray, alpha: np.ndarray) -> np.ndarray:
        top = self._top(values)
        whole = values * (top / np.where(alpha > 0, alpha, top).astype(np.float32))[..., None]
        return whole if top == 1 else np.rint(whole).clip(0, top).astype(values.dtype)

    def _colours(self, values: np.ndarray, palette: np.ndarray | None) -> np.ndarray:
        page, top = self._page, self._top(values)
        if palette is not None:
            return palette[values[..., 0].astype(np.uint16)]
        if page.photometric == PHOTOMETRIC.MINISWHITE:
            values = (
                ~values
                if values.dtype == bool
                else -values
                if values.dtype.kind == "i"
                else top - values
            )
        elif page.photometric == PHOTOMETRIC.YCBCR and page.compression not in _JPEG:
            image = Image.frombytes("YCbCr", values.shape[1::-1], values.tobytes())
            return np.array(image.convert("RGB"))
        elif page.photometric in (PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB):
            if values.dtype.kind != "f":
                signed = page.photometric == PHOTOMETRIC.CIELAB
                sign = np.array([0, 1, 1], np.uint16) * signed * ((top + 1) // 2)
                values = (values.astype(np.uint16) & top ^ sign) * (65535 // top)
            return transformed(values, imagecodecs.cms_profile("lab4"), "lab")
        return values * np.uint8(255 // top) if 1 < top < 255 else values
