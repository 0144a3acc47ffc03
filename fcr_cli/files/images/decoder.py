"""What every decoder hands back, and the steps that several of them share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fcr_cli.core.pixels import Raster
from fcr_cli.core.sizes import Shape
from fcr_cli.core.tiles import Box
from fcr_cli.files.images.geotags import Tags
from fcr_cli.files.images.pixel_size import PixelSize

UNKNOWN = "not an image that can be read; save it as PNG, JPEG or TIFF"
NEEDS_GEO = 'needs the extra "geo"; in fcr\'s folder run `pip install ".[geo]"`'
Resolution = tuple[float, float]  # pixels per inch, across and down the upright picture
INCH, _CENTIMETRE = 2, 3  # as TIFF and EXIF number them
_NEARLY_EXTREME = 0.999  # the lowest float is often written with too few digits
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
    is_chosen_frame = False  # so the user knows of the others
    geotags: Tags = ()
    is_placed = False  # whether GDAL has found it to be georeferenced, in a format without tags
    block: Shape | None = None  # the least that must be decoded at once; None is the whole image
    files: Sequence[Path] = ()  # others that hold its pixels

    @abstractmethod
    def samples(self) -> Samples:
        """The first frame, upright."""

    @abstractmethod
    def raster(self) -> Raster:
        """The same with its meaning. An alpha channel that the chosen bands name is a band."""

    def part(self, box: Box, is_padded: bool | None) -> Raster:
        """A window of `raster`, from a file that has a `block`.

        `is_padded` is what `has_padding` says of the image; with None, it goes by the window.
        """
        raise NotImplementedError

    def lacks(self, box: Box) -> bool:
        """Whether the file stores nothing for a window, whose pixels are then all alike."""
        return False

    def has_padding(self, values: np.ndarray) -> bool:
        """Whether the last samples are no bands. The values hold the image's extremes."""
        return False

    def orientation(self) -> int:
        """EXIF's, by which the pixels are turned upright. Call it before reading them."""
        return 1

    def upright_shape(self) -> Shape:
        """Call it before reading the pixels."""
        height, width = self.shape[:2]
        return (width, height) if self.orientation() in TRANSPOSED else (height, width)

    def pixel_size(self) -> PixelSize | None:
        """What a micrograph states."""
        return None

    def resolution(self) -> Resolution | None:
        """What the file states for printing. Call it before reading the pixels."""
        return None

    def passed_over(self) -> list[str]:
        """What the file holds besides the pixels that are read, as notes for the user."""
        if self.has_more_frames and not self.is_chosen_frame:
            return ["only the first frame was used; segment and batch take others with --frames"]
        return []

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


def differs_from(values: np.ndarray, nodata: float) -> np.ndarray:
    """(H, W) bool: the pixels that have data, by GDAL's nodata value."""
    is_float = values.dtype.kind == "f"
    extreme = _NEARLY_EXTREME * float(np.finfo(values.dtype).max) if is_float else np.inf
    absent = np.abs(values) > extreme if abs(nodata) > extreme else values == nodata
    # Where nodata is 0 or 255, real colours have it in some of their bands.
    is_colour = values.dtype.kind == "u" and nodata in (0, 255)
    return ~reduce(np.logical_and if is_colour else np.logical_or, np.moveaxis(absent, 2, 0))


def with_data_marked(
    values: np.ndarray, alpha: np.ndarray | None, has_data: np.ndarray | None
) -> Raster:
    """The raster of plain bands, in which a pixel without data is transparent."""
    causes = [] if alpha is None else ["transparent"]
    if has_data is not None:
        alpha = has_data if alpha is None else alpha * has_data
        causes.append("marked as having no data")
    return Raster(values, values, alpha, has_colours=False, alpha_means=" or ".join(causes))


def at_full_depth(values: np.ndarray, top: int) -> np.ndarray:
    """Unsigned values that a file says run to `top`, spread over their whole type."""
    if values.dtype.kind != "u" or top == np.iinfo(values.dtype).max:
        return values
    full = np.iinfo(values.dtype).max
    return np.rint(values * np.float32(full / top)).clip(0, full).astype(values.dtype)
