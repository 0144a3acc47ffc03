"""Turn any ordinary image array into 8-bit RGB, and find the pixels to leave out."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from fcr_cli.core.errors import FcrError
from fcr_cli.core.label_arrays import size_text
from fcr_cli.core.limits import check_size
from fcr_cli.core.pillow import pillow_pixels
from fcr_cli.core.scaling import eight_bits, three_bands


class Picture(NamedTuple):
    rgb: np.ndarray  # (H, W, 3) uint8
    visible: np.ndarray | None  # (H, W) bool; None if every pixel is


class Raster(NamedTuple):
    """An image before any scaling."""

    bands: np.ndarray  # (H, W, bands) in the image's own units, without alpha
    colours: np.ndarray  # grey or sRGB of any depth; or the bands, if they are not colours
    alpha: np.ndarray | None = None  # 0 where a pixel is transparent or has no data
    has_colours: bool = True  # whether the bands are grey, or red, green and blue

    def picture(self, mask: Any = None, bands: Sequence[int] | None = None) -> Picture:
        """Transparent and NaN pixels are left out, and so are those where `mask` is 0."""
        values = self.colours
        if bands:
            if max(bands) > (count := self.bands.shape[2]):
                raise FcrError(f"there is no band {max(bands)}; the image has bands 1 to {count}")
            values = self.bands[..., np.subtract(bands, 1)]
        tests: list[Any] = [] if mask is None else [_checked_mask(mask, values.shape[:2])]
        if self.alpha is not None:
            tests.append(self.alpha > 0)
        if values.dtype.kind == "f":
            tests.append(np.isfinite(values).all(axis=2))
        visible = np.logical_and.reduce(tests) if not all(test.all() for test in tests) else None
        rgb = eight_bits(three_bands(values, visible) if values.shape[2] > 3 else values, visible)
        if rgb.shape[2] < 3:
            rgb = np.dstack([rgb, rgb, rgb] if rgb.shape[2] == 1 else [rgb, rgb.min(axis=2)])
        return Picture(np.ascontiguousarray(rgb), visible)


def as_raster(image: Any, bands: Sequence[int] | None = None) -> Raster:
    """The last of two or four channels is alpha, unless `bands` names it."""
    array = pillow_pixels(image) if isinstance(image, Image.Image) else np.asanyarray(image)
    if array.dtype.kind not in "biuf":
        raise FcrError("an image is an array of numbers; read a file with fcr_cli.read_image")
    array = array[..., None] if array.ndim == 2 else array
    if array.ndim != 3 or array.size == 0 or len(array) <= 4 < array.shape[2]:
        raise FcrError(
            f"an image has the shape (height, width) or (height, width, bands), not {array.shape}"
        )
    check_size(array.shape[1], array.shape[0])
    values, alpha = np.asarray(array), None
    if values.shape[2] in (2, 4) and values.shape[2] not in (bands or ()):
        values, alpha = values[..., :-1], values[..., -1]
    if np.ma.is_masked(array):
        alpha = np.where(
            np.ma.getmaskarray(array).any(axis=2), False, True if alpha is None else alpha
        )
    return Raster(values, values, alpha, has_colours=values.shape[2] in (1, 3))


def as_picture(image: Any, mask: Any = None, bands: Sequence[int] | None = None) -> Picture:
    return as_raster(image, bands).picture(mask, bands)


def _checked_mask(mask: Any, shape: tuple[int, ...]) -> np.ndarray:
    mask = np.asarray(mask)
    if mask.ndim != 2 or mask.dtype.kind not in "biuf":
        raise FcrError("a mask is an array of numbers with the shape (height, width)")
    if mask.shape != shape:
        raise FcrError(
            f"the mask is {size_text(mask.shape)} and the upright image is {size_text(shape)}; "
            "they must be the same size"
        )
    return np.nan_to_num(mask) != 0
