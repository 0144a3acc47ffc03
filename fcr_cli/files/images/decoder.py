"""What every decoder hands back, and the steps that several of them share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fcr_cli.core.pixels import Raster
from fcr_cli.files.images.geotags import Tags
from fcr_cli.files.images.pixel_size import PixelSize

Resolution = tuple[float, float]  # pixels per inch, across and down the upright picture
INCH, _CENTIMETRE = 2, 3  # as TIFF and EXIF number them
_UNITS_PER_INCH = {INCH: 1, _CENTIMETRE: 2.54}
# The EXIF orientations that need each step to be upright, in this order.
TRANSPOSED, UPSIDE_DOWN, MIRRORED = (5, 6, 7, 8), (3, 4, 7, 8), (2, 3, 6, 7)


class Samples(NamedTuple):
    """The numbers in a file, whatever they stand for."""

    values: np.ndarray  # (H, W, samples)
    palette: np.ndarray | None = None  # (entries, 3) uint8


class Decoder(ABC):
    """An open image file, of which only the header has been read."""

    format: str
    shape: tuple[int, ...]  # as stored: height, width and samples
    has_more_frames = False
    geotags: Tags = ()

    @abstractmethod
    def samples(self) -> Samples:
        """The first frame, upright."""

    @abstractmethod
    def raster(self) -> Raster:
        """The same with its meaning. An alpha channel that the chosen bands name is a band."""

    def orientation(self) -> int:
        """EXIF's, by which the pixels are turned upright. Call it before reading them."""
        return 1

    def pixel_size(self) -> PixelSize | None:
        """What a micrograph states."""
        return None

    def resolution(self) -> Resolution | None:
        """What the file states for printing. Call it before reading the pixels."""
        return None

    def passed_over(self) -> list[str]:
        """What the file holds besides the pixels that are read, as notes for the user."""
        return ["only the first frame was used"] if self.has_more_frames else []

    def remarks(self, raster: Raster) -> list[str]:
        """What the user must know of how the file was understood."""
        return []


def upright(values: np.ndarray, orientation: int) -> np.ndarray:
    """Turned and mirrored as an EXIF orientation says."""
    if orientation in TRANSPOSED:
        values = values.swapaxes(0, 1)
    if orientation in UPSIDE_DOWN:
        values = values[::-1]
    return values[:, ::-1] if orientation in MIRRORED else values


def upright_resolution(stored: Sequence[float], unit: int, orientation: int) -> Resolution | None:
    """From pixels per `unit`, across and down the picture as it is stored."""
    across, down = (float(each) * _UNITS_PER_INCH.get(unit, 0) for each in stored)
    if not (across > 0 and down > 0):
        return None
    return (down, across) if orientation in TRANSPOSED else (across, down)


def at_full_depth(values: np.ndarray, top: int) -> np.ndarray:
    """Unsigned values that a file says run to `top`, spread over their whole type."""
    if values.dtype.kind != "u" or top == np.iinfo(values.dtype).max:
        return values
    full = np.iinfo(values.dtype).max
    return np.rint(values * np.float32(full / top)).clip(0, full).astype(values.dtype)
