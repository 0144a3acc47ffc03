"""One scaling of the bands for all images, from their own units."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fcr_cli.core.bands import OPPONENTS
from fcr_cli.core.errors import FcrError, about
from fcr_cli.core.pixels import Raster
from fcr_cli.core.profiles import in_srgb
from fcr_cli.core.scaling import chosen_range
from fcr_cli.core.settings import Settings
from fcr_cli.core.words import counted
from fcr_cli.kernels.colour import convert

_SAMPLES = 20_000  # pixels of each image
# More bands than the first are mixed into principal components, as many as the second.
_MOST_WITH_SHAPES, _MOST_PLANES = 6, 16
_LIKE_SPREADS = 4  # three bands whose spreads differ by a larger factor are no ordinary colours
_LAB_SPREAD = 15  # about that of a photo
_SHOWN_SPREADS = 3  # of the first component, from black to white in a mixed picture


class Scan(NamedTuple):
    """An image, as classes are learned from it or found in it."""

    values: np.ndarray  # (H, W, bands)
    visible: np.ndarray | None
    pixel_size: float | None = None  # in metres, if the file states it

    @classmethod
    def of(
        cls,
        raster: Raster,
        visible: np.ndarray | None,
        settings: Settings,
        pixel_size: float | None = None,
    ) -> "Scan":
        raster = raster.with_bands(settings.bands)
        if settings.range and raster.has_colours:  # a range is in the stored values
            return cls(raster.bands, visible, pixel_size)
        are_colours = raster.colours.shape[2] <= 3
        values = in_srgb(raster.colours, raster.profile) if are_colours else raster.colours
        return cls(values, visible, pixel_size)

    @property
    def depth(self) -> str:
        kind = self.values.dtype
        if kind.kind in "fb":
            return "floats" if kind.kind == "f" else "1 bit"
        return f"{8 * kind.itemsize} bits"

    def without_copies(self) -> "Scan":
        """Grey that was saved as RGB is one band."""
        values = self.values
        is_grey = values.shape[2] == 3 and all(
            np.array_equal(values[..., 0], values[..., band], equal_nan=True) for band in (1, 2)
        )
        return self._replace(values=values[..., :1]) if is_grey else self


@dataclass(frozen=True)
class Bands:
    """Each matrix has a row for each band, and a last row that is added."""

    depth: str
    is_colour: bool  # so that local features are measured on its Lab values
    mixing: np.ndarray  # to the planes that they are otherwise measured on
    colouring: np.ndarray  # to the 8-bit RGB picture that the networks see

    @property
    def count(self) -> int:
        return len(self.mixing) - 1

    @property
    def with_shapes(self) -> int:
        """How many planes get all the local features. Of colours, the lightness is enough."""
        return 1 if self.is_colour else _MOST_WITH_SHAPES

    def checked(self, scan: Scan) -> Scan:
        count = self.count
        scan = scan.without_copies() if count == 1 else scan
        if (scan.values.shape[2], scan.depth) != (count, self.depth):
            raise FcrError(
                f"has {counted(scan.values.shape[2], 'band')} of {scan.depth}, and the classes are "
                f"learned from {counted(count, 'band')} of {self.depth}; save all images alike"
            )
        return scan

    def planes(self, values: np.ndarray) -> np.ndarray:
        """From (bands, H, W)."""
        if not self.is_colour:
            return _applied(self.mixing, values)
        rgb = _applied(self.colouring / 255, values)  # not clipped, so that no value is lost
        linear = np.where(rgb > 0.04045, ((rgb.clip(0) + 0.055) / 1.055) ** 2.4, rgb / 12.92)
        return convert(255 * linear, "lab") / _LAB_SPREAD

    def picture(self, values: np.ndarray) -> np.ndarray:
        rgb = np.rint(_applied(self.colouring, values).clip(0, 255))
        return np.moveaxis(rgb, 0, 2).astype(np.uint8, order="C")


def _applied(matrix: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.tensordot(matrix[:-1].T, values, 1) + matrix[-1, :, None, None]


def measured_bands(scans: Iterable[tuple[str, Scan]], given: tuple[float, float] | None) -> Bands:
    """From the named images. `given` are the values that become black and white."""
    samples, ranges, rng = {}, [], np.random.default_rng(0)
    for name, scan in scans:
        pixels = scan.values.reshape(-1, scan.values.shape[2])
        shown = np.arange(len(pixels)) if scan.visible is None else np.flatnonzero(scan.visible)
        if not len(shown):
            raise FcrError(f"{name}: all of its pixels are transparent or have no data")
        is_grey = scan.without_copies().values.shape[2] == 1
        samples[name] = Scan(pixels[rng.choice(shown, _SAMPLES)][None], None), is_grey
        ranges.append(given or chosen_range(scan.values, scan.visible, has_profile=False))
    all_grey = all(is_grey for _, is_grey in samples.values())
    first = next(iter(samples.values()))[0]
    count = 1 if all_grey else first.values.shape[2]
    bands, pooled = Bands(first.depth, False, np.zeros((count + 1, 0)), np.zeros(0)), []
    for name, (sample, _) in samples.items():
        with about(name):
            pooled.append(bands.checked(sample).values[0].astype(float))
    values = np.concatenate(pooled)
    mean, spread = values.mean(0), np.where(np.ptp(values, axis=0) > 0, values.std(0), 1)
    axes = _principal_axes((values - mean) / spread)
    mixing = _affine((axes if count > _MOST_WITH_SHAPES else np.eye(count)) / spread[:, None], mean)
    if count > 3:
        first_spread = ((values - mean) / spread @ axes[:, 0]).std() or 1
        colouring = (
            _affine(axes[:, :3] / spread[:, None], mean)
            @ OPPONENTS
            * 255
            / (_SHOWN_SPREADS * first_spread)
        )
        colouring[-1] += 255 / 2
    else:
        low, high = min(each[0] for each in ranges), max(each[1] for each in ranges)
        to_rgb = (np.ones((1, 3)), np.array([[1, 0, 0.5], [0, 1, 0.5]]), np.eye(3))[count - 1]
        colouring = _affine(to_rgb * 255 / (high - low or 1), np.full(count, low))
    is_colour = bool(count == 3 and values.std(0).max() <= _LIKE_SPREADS * values.std(0).min())
    return Bands(first.depth, is_colour, mixing.astype(np.float32), colouring.astype(np.float32))


def _principal_axes(standard: np.ndarray) -> np.ndarray:
    """(bands, planes)."""
    axes = np.linalg.eigh(standard.T @ standard)[1][:, ::-1][:, :_MOST_PLANES]
    return axes * np.where(axes.sum(0) < 0, -1, 1)


def _affine(matrix: np.ndarray, origin: np.ndarray) -> np.ndarray:
    return np.vstack([matrix, -origin @ matrix])
