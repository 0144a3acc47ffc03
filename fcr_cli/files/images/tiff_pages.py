"""Which of a TIFF's pages make each of its pictures."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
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
        if (page := series[number]) is None:
            raise FcrError("some of its pages lie in a file that is missing; put that beside it")
        with _opened(page.parent.filehandle):
            return read_window(page, box) if box else page.asarray(squeeze=False)[:, 0]


@contextmanager
def _opened(handle: Any) -> Iterator[None]:
    """tifffile keeps the other files of an OME-TIFF closed."""
    was_closed = handle.closed
    handle.open()
    try:
        yield
    finally:
        if was_closed:
            handle.close()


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
        name = None if hasattr(file, "name") else ""  # an OME-TIFF's other files lie beside it
        self.file, self.bands = TiffFile(file, name=name), bands
        _check_whole(self.file)
        layouts = [_Layout(each, bands) for each in _pictures(self.file)]
        self._frames = [(each, index) for each in layouts for index in range(each.count)]
        if len(layouts) > 1 and self.file.series[0].kind == "generic":
            # tifffile has grouped the pages by their size.
            self._frames.sort(key=lambda each: each[0].frame(each[1]).pages()[0].index)
        self.count = len(self._frames)
        spread = (each for each in self.file.series if each.is_multifile)
        handles = {page.parent.filehandle for each in spread for page in each if page is not None}
        self.others = sorted({Path(each.path) for each in handles - {self.file.filehandle}})

    def frame(self, number: int) -> Frame:
        """Counted from 1."""
        layout, index = self._frames[number - 1]
        return layout.frame(index)


def _check_whole(file: TiffFile) -> None:
    """tifffile would read what is left of ImageJ's stack as plain pages."""
    stated = (file.imagej_metadata or {}).get("images", 1)
    if file.series[0].kind == "generic" and len(file.pages) < stated:
        raise FcrError(f"cut short, since it has fewer than its {stated} pages; copy it again")


def _pictures(file: TiffFile) -> list[TiffPageSeries]:
    """Without masks, overviews, and a slide's label and thumbnail."""
    if pyramids := list(filter(_is_pyramid, file.series)):
        # A scanner may put its overview first.
        pyramids.sort(key=lambda each: -each.keyframe.imagelength * each.keyframe.imagewidth)
        return pyramids
    first, *others = (level for each in file.series for level in each.levels)
    if file.is_svs or file.is_ndpi:
        return [first]
    return [first, *(s for s in others if not (s.keyframe.is_reduced or s.keyframe.is_mask))]


def _is_pyramid(series: TiffPageSeries) -> bool:
    """tifffile also takes a page for a level if it happens to be half the size of another."""
    smaller = [each.keyframe for each in series.levels[1:]]
    are_levels = bool(smaller) and all(each.is_reduced or each.is_tiled for each in smaller)
    return are_levels and not series.keyframe.is_mask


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
