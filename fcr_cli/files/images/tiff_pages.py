"""Which of a TIFF's pages make its first picture."""

from collections.abc import Sequence

import numpy as np
from tifffile import TiffPageSeries

from fcr_cli.core.errors import FcrError

_UNNAMED_AXES = ("Q", "I")  # tifffile's letters for an axis of which the file says nothing
_NARROWEST_PICTURE = 16  # pixels


class FirstFrame:
    """One page; or several, where each holds a channel or, as tifffile may write them, a row."""

    def __init__(self, series: TiffPageSeries, bands: Sequence[int] | None) -> None:
        self._series, page = series, series.keyframe
        paged = series.ndim - page.ndim
        axes, extents = series.axes[:paged], series.shape[:paged]
        is_unnamed = axes[-1:] in _UNNAMED_AXES and "C" not in axes and page.samplesperpixel == 1
        self._are_rows = is_unnamed and _has_bands_last(series, bool(bands))
        taken = [slice(None) if axis == "C" else slice(1) for axis in axes]
        if self._are_rows:
            taken[-1] = slice(None)
        elif is_unnamed and bands:
            taken[-1] = slice(max(bands))
        numbers = np.arange(np.prod(extents, dtype=int)).reshape(extents)
        self._pages = np.ravel(numbers[tuple(taken)]).tolist()
        count = len(self._pages)
        if self._are_rows:
            self.shape = (count, page.imagelength, page.imagewidth)
        else:
            self.shape = (page.imagelength, page.imagewidth, page.samplesperpixel * count)
        is_stack = is_unnamed and not self._are_rows
        # How many pages `--bands` could name, if it has not.
        self.possible_bands = extents[-1] if is_stack and not bands and extents[-1] > 1 else 0
        self.has_more = numbers.size > (extents[-1] if is_stack and bands else count)

    def read(self) -> np.ndarray:
        """(H, W, samples), as stored."""
        parts = [part for number in self._pages for part in self._page(number)]
        if self._are_rows:
            return np.stack(parts)[..., 0]
        return parts[0] if len(parts) == 1 else np.dstack(parts)

    def _page(self, number: int) -> np.ndarray:
        """(separate samples, H, W, interleaved samples)"""
        series, first = self._series, self._series.keyframe
        if not series.is_truncated:
            return series[number].asarray(squeeze=False)[:, 0]
        # ImageJ may describe only the first page, and put the others' pixels straight after its.
        file = series.parent.filehandle
        file.seek(series.dataoffset + number * first.nbytes)
        values = file.read_array(series.parent.byteorder + first.dtype.char, first.size)
        return values.reshape(first.shaped)[:, 0]


def _has_bands_last(series: TiffPageSeries, has_bands: bool) -> bool:
    """tifffile writes an array of (height, width, bands) as pages of (width, bands)."""
    if series.kind != "shaped" or series.shape[-1] >= min(series.shape[-3:-1]):
        return False
    if series.shape[-1] > _NARROWEST_PICTURE and not has_bands:
        pages, rows, columns = series.shape[-3:]
        raise FcrError(
            f"does not say if it is {pages} frames of {columns}x{rows} or {columns} bands of "
            f"{rows}x{pages}; name its bands with --bands, or save it with its axes named"
        )
    return True
