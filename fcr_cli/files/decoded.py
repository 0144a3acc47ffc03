"""What every decoder hands back, and the step from there to colours."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import imagecodecs
import numpy as np
from PIL import Image

from fcr_cli.core.pillow import in_srgb
from fcr_cli.core.pixels import Raster


class Samples(NamedTuple):
    """The numbers in a file, whatever they stand for."""

    values: np.ndarray  # (H, W, samples)
    palette: np.ndarray | None = None  # (entries, 3) uint8


class Decoder(ABC):
    """An open image file, of which only the header has been read."""

    format: str
    shape: tuple[int, ...]  # as stored: height, width and samples
    has_more_frames = False
    geotags: tuple[tuple[Any, ...], ...] = ()  # of a GeoTIFF, as tifffile writes tags

    @abstractmethod
    def samples(self) -> Samples:
        """The first frame, upright."""

    @abstractmethod
    def raster(self, bands: Sequence[int] | None = None) -> Raster:
        """The same with its meaning. An alpha channel that `bands` names is a band."""


def upright(values: np.ndarray, orientation: int) -> np.ndarray:
    if orientation in (5, 6, 7, 8):
        values = values.swapaxes(0, 1)
    return values[
        :: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1
    ]


def srgb(colours: np.ndarray, profile: bytes | None) -> np.ndarray:
    """Grey, RGB or CMYK at their own depth. A profile that does not fit is ignored."""
    height, width, count = colours.shape
    if colours.dtype == np.uint8 and (profile or count == 4):
        mode = {1: "L", 3: "RGB", 4: "CMYK"}[count]
        image = Image.frombytes(mode, (width, height), colours.tobytes())
        return np.array((in_srgb(image, profile) if profile else image).convert("RGB"))
    if profile and (colours.dtype == np.uint16 or (colours.dtype.kind == "f" and count < 4)):
        with suppress(imagecodecs.CmsError):
            return transformed(colours, profile, {1: "gray", 3: "rgb", 4: "cmyk"}[count])
    if count < 4:
        return colours
    light = 1 - colours / np.float32(
        np.iinfo(colours.dtype).max if colours.dtype.kind in "iu" else 1
    )
    return light[..., :3] * light[..., 3:]


def transformed(colours: np.ndarray, profile: bytes, space: str) -> np.ndarray:
    values = np.ascontiguousarray(colours, np.float32 if colours.dtype.kind == "f" else np.uint16)
    return imagecodecs.cms_transform(
        np.nan_to_num(values[..., 0] if space == "gray" else values),
        profile,
        imagecodecs.cms_profile("srgb"),
        colorspace=space,
        outcolorspace="rgb",
        planar=False,
        # Its shortcut is a coarse table, which loses the shadows of linear data.
        flags=imagecodecs.CMS.FLAGS.NOOPTIMIZE,
    )
