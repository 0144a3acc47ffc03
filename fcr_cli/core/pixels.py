"""An image in its own values, and the 8-bit RGB picture of it that the methods work on."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from fcr_cli.core.alpha import seen, without_faint_colours
from fcr_cli.core.bands import BandMix, band_mix
from fcr_cli.core.errors import FcrError
from fcr_cli.core.label_arrays import size_text
from fcr_cli.core.limits import check_size
from fcr_cli.core.pillow import pillow_pixels
from fcr_cli.core.profiles import in_srgb
from fcr_cli.core.scaling import Range, chosen_range, eight_bits, full_range, used_ranges
from fcr_cli.core.settings import Settings

MASKED = "outside the mask"


class Picture(NamedTuple):
    rgb: np.ndarray  # (H, W, 3) uint8
    visible: np.ndarray | None  # (H, W) bool; None if every pixel is

    def shown(self) -> np.ndarray:
        return np.ones(self.rgb.shape[:2], bool) if self.visible is None else self.visible


class Scaling(NamedTuple):
    """From a raster's values to 8 bits. All tiles of an image, or frames of a stack, share one."""

    limits: Range
    mix: BandMix | None = None


class Conversion(NamedTuple):
    """A picture, and what was done to a raster to get it."""

    picture: Picture
    stretch: Range | None  # if the values chose one
    left_out: dict[str, int]  # pixels, by cause
    scaling: Scaling


class Raster(NamedTuple):
    """An image before any scaling."""

    bands: np.ndarray  # (H, W, bands) in the image's own units, without alpha
    colours: np.ndarray  # grey or RGB of any depth; or the bands, if they are not colours
    alpha: np.ndarray | None = None  # 0 where a pixel is transparent or has no data
    has_colours: bool = True  # whether the bands are grey, or red, green and blue
    profile: bytes | None = None  # of the colours, which are otherwise sRGB
    alpha_means: str = "transparent"  # what a pixel with an alpha of 0 is

    def opacity(self) -> np.ndarray | None:
        """The alpha as float32 from 0 to 1."""
        if self.alpha is None:
            return None
        opaque = np.float32(full_range(self.alpha.dtype).high)
        return np.nan_to_num(self.alpha / opaque).clip(0, 1).astype(np.float32, copy=False)

    def in_srgb(self) -> "Raster":
        """With its profile applied, if it has one."""
        if not self.profile:
            return self
        return self._replace(colours=in_srgb(self.colours, self.profile), profile=None)

    def with_bands(self, bands: Sequence[int] | None) -> "Raster":
        """The raster whose colours are these bands, counted from 1. None changes nothing."""
        if not bands:
            return self
        count = self.bands.shape[2]
        if max(bands) > count:
            raise FcrError(f"there is no band {max(bands)}; the image has bands 1 to {count}")
        values = self.bands[..., np.subtract(bands, 1)]
        return self._replace(bands=values, colours=values, profile=None)

    def converted(
        self, mask: Any = None, settings: Settings | None = None, scaling: Scaling | None = None
    ) -> Conversion:
        """By the settings' bands and range. Transparent, NaN and masked pixels are left out.

        A `scaling` from other pixels of the same kind takes the place of one from these.
        """
        raster = self.with_bands(settings.bands if settings else None)
        visible, left_out = raster.visible(mask)
        given = Range(*settings.range) if settings and settings.range else None
        values, stretch, mix = raster.colours, None, None
        if values.shape[2] > 3:
            mix = scaling.mix if scaling else band_mix(values, visible, given)
            values = mix.applied(values) if mix else values[..., :3]
            limits = scaling.limits if scaling else used_ranges(values, visible)[0]
            rgb = eight_bits(values, limits)
        elif given:
            stored = raster.bands if raster.has_colours else values
            limits, rgb = given, in_srgb(eight_bits(stored, given), raster.profile)
        else:
            values = in_srgb(values, raster.profile)
            has_profile = bool(raster.profile)
            limits = scaling.limits if scaling else chosen_range(values, visible, has_profile)
            rgb = eight_bits(values, limits)
            stretch = None if limits == full_range(values.dtype) else limits
        if raster.alpha is not None:
            rgb = without_faint_colours(rgb, raster.alpha, visible)
        picture = Picture(np.ascontiguousarray(as_rgb(rgb)), visible)
        return Conversion(picture, stretch, left_out, Scaling(limits, mix))

    def visible(self, mask: Any) -> tuple[np.ndarray | None, dict[str, int]]:
        """The pixels to keep, or None for all; and how many each cause leaves out."""
        tests = {}
        if self.alpha is not None:
            tests[self.alpha_means] = seen(self.alpha)
        if self.colours.dtype.kind == "f":
            tests["not finite numbers"] = np.isfinite(self.colours).all(axis=2)
        if mask is not None:
            tests[MASKED] = _checked_mask(mask, self.colours.shape[:2])
        visible, left_out = None, dict[str, int]()
        for cause, passes in tests.items():
            count = int(np.count_nonzero(~passes if visible is None else visible & ~passes))
            if count or cause == MASKED:  # a mask that hides nothing is worth a word
                left_out[cause] = count
            if count:
                visible = passes if visible is None else visible & passes
        return visible, left_out


def as_rgb(values: np.ndarray) -> np.ndarray:
    """Three channels: a grey three times, two bands and the lesser of them, or the first three."""
    if values.shape[2] == 1:
        return np.dstack([values] * 3)
    return np.dstack([values, values.min(axis=2)]) if values.shape[2] == 2 else values[..., :3]


def as_raster(image: Any, bands: Sequence[int] | None = None) -> Raster:
    """The last of two or four channels is alpha, unless `bands` names it."""
    is_pillows = isinstance(image, Image.Image)
    array, profile = pillow_pixels(image) if is_pillows else (np.asanyarray(image), None)
    if array.dtype.kind not in "biuf":
        raise FcrError("an image is an array of numbers; read a file with fcr_cli.read_image")
    array = array[..., None] if array.ndim == 2 else array
    if array.ndim != 3 or array.size == 0 or len(array) <= 4 < array.shape[2]:
        raise FcrError(
            f"an image has the shape (height, width) or (height, width, bands), not {array.shape}"
        )
    check_size(array.shape[1], array.shape[0])
    values, alpha = np.asarray(array, array.dtype.newbyteorder("=")), None
    if values.shape[2] in (2, 4) and values.shape[2] not in (bands or ()):
        values, alpha = values[..., :-1], values[..., -1]
    if np.ma.is_masked(array):
        has_data = np.asarray(~np.ma.getmaskarray(array).any(axis=2))
        alpha = has_data if alpha is None else alpha * has_data
    has_colours = values.shape[2] in (1, 3)
    return Raster(values, values, alpha, has_colours, profile if has_colours else None)


def as_picture(image: Any, mask: Any = None, settings: Settings | None = None) -> Picture:
    raster = as_raster(image, settings.bands if settings else None)
    return raster.converted(mask, settings).picture


def check_mask_size(mask: np.ndarray, shape: tuple[int, ...]) -> None:
    if mask.shape != shape[:2]:
        raise FcrError(
            f"the mask is {size_text(mask.shape)} and the upright image is {size_text(shape)}; "
            "they must be the same size"
        )


def _checked_mask(mask: Any, shape: tuple[int, ...]) -> np.ndarray:
    mask = np.ma.filled(np.asanyarray(mask), 0)
    if mask.ndim != 2 or mask.dtype.kind not in "biuf":
        raise FcrError("a mask is an array of numbers with the shape (height, width)")
    check_mask_size(mask, shape)
    return np.nan_to_num(mask) != 0
