"""The picture of `--mask`: which pixels of an image it keeps."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from fcr_cli.core.errors import FcrError
from fcr_cli.core.label_arrays import solid_share
from fcr_cli.core.pixels import Raster, as_rgb, check_mask_size
from fcr_cli.core.scaling import eight_bits, full_range
from fcr_cli.files.images.opening import decoding, open_image
from fcr_cli.files.safety.records import file_digest, read_record

_LOSSY_FORMATS = ("JPEG", "MPO", "AVIF", "HEIF", "WEBP")
_BY_KIND = {"cutout": "alpha", "labels": "nonzero"}  # what fcr's own files say of themselves
# Levels of 255 by which a copy may differ from its picture: by another decoder, or by lossy saving.
_ROUNDING, _LOSS = 3, 24
_LEAST_CHROMA = 8  # levels of 255 between the channels, on average


class MaskFile:
    """It keeps what is both opaque and bright, unless `by` says otherwise.

    Each means more than half of the file's highest value, so a soft edge lies at its middle.
    """

    def __init__(self, path: Path, by: str | None = None) -> None:
        with open_image(path) as decoder, decoding():
            raster, record = decoder.raster(), read_record(path)
        if record and not by:
            by = _BY_KIND.get(record.fields.get("kind", ""))
        self._path, self._by, self._colours = path, by, raster.colours
        self.digest = file_digest(path) + (f"/{by}" if by else "")  # for the record
        # tifffile saves an array of booleans so that viewers show True as black.
        self._is_inverted = raster.bands.dtype == bool and raster.colours is not raster.bands
        self._is_inverted &= decoder.format == "TIFF"
        values = raster.bands if self._is_inverted and by == "nonzero" else raster.colours
        values = np.nan_to_num(values) != 0 if by == "nonzero" else values
        level = np.nan_to_num(values).clip(min=0).sum(axis=2, dtype=np.float32)
        opacity = raster.opacity()
        self._opaque = np.ones(level.shape, bool) if opacity is None else _upper_half(opacity)
        if by == "alpha" and opacity is None:
            raise FcrError(f"{path}: has no alpha; drop --mask-by alpha")
        level = level * self._opaque
        self._bright = level > 0 if by == "nonzero" else _upper_half(level)
        is_lossy = decoder.format in _LOSSY_FORMATS
        self._slack = _LOSS if is_lossy else _ROUNDING
        ringing = level.max() * _LOSS / 255 if is_lossy else 0
        self._has_dim_areas = not by and _has_areas(level * (level > ringing), self._dark())

    def kept(self, image: Raster) -> np.ndarray:
        """(H, W) bool. Where the file can be read in two ways, the user is asked."""
        return self.kept_of(image.colours.shape, lambda: image)

    def kept_of(self, shape: tuple[int, ...], image: Callable[[], Raster]) -> np.ndarray:
        """As `kept`, for an image that is read only if the mask may be a cut-out of it."""
        check_mask_size(self._opaque, shape)
        if self._by:
            return self._opaque if self._by == "alpha" else self._bright
        if self._is_inverted:
            raise FcrError(
                f"the mask {self._path} stores 1 where it shows black; keep its ones with "
                "--mask-by nonzero, or what it shows white with --mask-by brightness"
            )
        if self._dark().any() and not self._opaque.all():
            if not self._bright.any() or self._is_cut_from(image()):
                return self._opaque
            if self._is_coloured():
                raise FcrError(
                    f"the mask {self._path} has both transparent and dark parts; keep the dark "
                    "ones with --mask-by alpha, or leave them out with --mask-by brightness"
                )
        if self._has_dim_areas:
            raise FcrError(
                f"the mask {self._path} has dark areas that are not black; keep them with "
                "--mask-by nonzero, or leave them out with --mask-by brightness"
            )
        return self._bright

    def _dark(self) -> np.ndarray:
        return self._opaque & ~self._bright

    def _is_cut_from(self, image: Raster) -> bool:
        """Whether it has the image's own colours, with nothing painted over them."""
        change = np.abs(_levels(self._colours) - _levels(image.colours)).max(axis=2)
        return solid_share(self._opaque & (change > self._slack)) == 0

    def _is_coloured(self) -> bool:
        return bool(np.ptp(_levels(self._colours)[self._opaque], axis=1).mean() > _LEAST_CHROMA)


def _levels(colours: np.ndarray) -> np.ndarray:
    """(H, W, 3) from 0 to 255, unstretched."""
    return eight_bits(as_rgb(colours), full_range(colours.dtype)).astype(np.int16)


def _upper_half(plane: np.ndarray) -> np.ndarray:
    return plane > plane.max() / 2


def _has_areas(level: np.ndarray, dark: np.ndarray) -> bool:
    """Whether the dark part has flat areas of two values, as a label map does.

    A soft edge and a JPEG's ringing have values beside black too, but change at every pixel.
    """
    if not dark.any():
        return False
    others = (dark & (level != np.quantile(level[dark], 0.5, method="lower")))[:-1, :-1]
    is_flat = (level[:-1, :-1] == level[1:, :-1]) & (level[:-1, :-1] == level[:-1, 1:])
    return bool(2 * np.count_nonzero(others & is_flat) > np.count_nonzero(others))
