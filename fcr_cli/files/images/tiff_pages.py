"""Which of a TIFF's pages make each of its pictures."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from tifffile import TiffFile, TiffPageSeries

from fcr_cli.core.errors import FcrError
from fcr_cli.core.tiles import Box, whole_box
from fcr_cli.files.images.tiff_windows import read_rows, read_window

_UNNAMED_AXES = ("Q", "I")  # tifffile's letters for an axis of which the file says nothing
_NARROWEST_PICTURE = 16  # pixels


class Frame(NamedTuple):
    """One page; or several, where each holds a channel or, as tifffile may write them, a row."""

    series: TiffPageSeries
    numbers: list[int]  # of its pages
    are_rows: bool
    possible_bands: int  # how many pages `--bands` could name, if it has not
    indices: dict[str, int]  # along each axis of the stack, by tifffile's letter

    @property
    def shape(self) -> tuple[int, int, int]:
        page, count = self.series.keyframe, len(self.numbers)
        if self.are_rows:
            return count, page.imagelength, page.imagewidth
        return page.imagelength, page.imagewidth, page.samplesperpixel * count

    def pages(self) -> list[Any]:
        return [self.series[0 if self.series.is_truncated else each] for each in self.numbers]

    def read(self, box: Box | None = None) -> np.ndarray:
        """(H, W, samples), as stored."""
        parts = [part for number in self.numbers for part in self._page(number, box)]
        if self.are_rows:
            return np.stack(parts)[..., 0]
        return parts[0] if len(parts) == 1 else np.dstack(parts)

    def _page(self, number: int, box: Box | None) -> np.ndarray:
        """(separate samples, H, W, interleaved samples)"""
        series, first = self.series, self.series.keyframe
        if series.is_truncated:
            # ImageJ may describe only the first page, with the others' pixels straight after its.
            box = box or whole_box((first.imagelength, first.imagewidth))
            return read_rows(first, series.dataoffset + number * first.nbytes, box)
        if series[number] is None:
            raise FcrError("some of its pages lie in other files; export it as one file")
        if box:
            return read_window(series[number], box)
        return series[number].asarray(squeeze=False)[:, 0]


class _Layout:
    """The frames of one series of pages."""

    def __init__(self, series: TiffPageSeries, bands: Sequence[int] | None) -> None:
        self._series, page = series, series.keyframe
        paged = series.ndim - page.ndim
        axes, extents = series.axes[:paged], series.shape[:paged]
        is_unnamed = axes[-1:] in _UNNAMED_AXES and "C" not in axes and page.samplesperpixel == 1
        self._are_rows = is_unnamed and _has_bands_last(series, bool(bands))
        within = [at for at, axis in enumerate(axes) if axis == "C"]
        if self._are_rows or (is_unnamed and bands):
            within = [paged - 1]
        self._axes = {at: axis for at, axis in enumerate(axes) if at not in within}
        self._extents = [extents[at] for at in self._axes]
        self.count = int(np.prod(self._extents))
        numbers = np.arange(np.prod(extents, dtype=int)).reshape(extents)
        self._numbers = numbers.transpose([*self._axes, *within]).reshape(self.count, -1)
        if bands and is_unnamed and not self._are_rows:
            self._numbers = self._numbers[:, : max(bands)]
        self._possible_bands = extents[-1] if is_unnamed and not within and extents[-1] > 1 else 0

    def frame(self, index: int) -> Frame:
        indices = dict(zip(self._axes.values(), map(int, np.unravel_index(index, self._extents))))
        numbers = self._numbers[index].tolist()
        return Frame(self._series, numbers, self._are_rows, self._possible_bands, indices)


class Stack:
    """A file's frames, in the order of its pages. A slide has those of its largest level."""

    def __init__(self, file: BinaryIO, bands: Sequence[int] | None) -> None:
        self.file, self.bands = TiffFile(file, name=""), bands
        self._layouts = [_Layout(each, bands) for each in _pictures(self.file)]
        self._starts = [0, *accumulate(each.count for each in self._layouts)]
        self.count = self._starts[-1]

    def frame(self, number: int) -> Frame:
        """Counted from 1."""
        at = bisect_right(self._starts, number - 1) - 1
        return self._layouts[at].frame(number - 1 - self._starts[at])


def _pictures(file: TiffFile) -> list[TiffPageSeries]:
    """Without masks, overviews, and a slide's label and thumbnail."""
    first, *others = file.series
    if pyramids := [each for each in file.series if each.is_pyramidal]:
        # A scanner may put its overview first.
        pyramids.sort(key=lambda each: -each.keyframe.imagelength * each.keyframe.imagewidth)
        return pyramids
    if file.is_svs or file.is_ndpi:
        return [first]
    return [first, *(s for s in others if not (s.keyframe.is_reduced or s.keyframe.is_mask))]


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
