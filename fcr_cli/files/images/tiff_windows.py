"""A window of one of tifffile's pages, from just the tiles, strips or rows that hold it."""

from typing import Any

import numpy as np

from fcr_cli.core.sizes import Shape
from fcr_cli.core.tiles import Box, Grid, shape_of, within


def block_of(page: Any) -> Shape:
    """The least that must be decoded at once."""
    return (1, 1) if _is_plain(page) else _segment_shape(page)


def _is_plain(page: Any) -> bool:
    """Whether its bytes are simply its rows of values."""
    return bool(page.is_final and not page.keyframe.is_tiled and page.databytecounts[0])


def _segment_shape(page: Any) -> Shape:
    first = page.keyframe
    if first.is_tiled:
        return first.tilelength, first.tilewidth
    return first.rowsperstrip, first.imagewidth


def read_window(page: Any, box: Box) -> np.ndarray:
    """(separate samples, H, W, interleaved samples)"""
    first, file = page.keyframe, page.parent.filehandle
    if _is_plain(page):
        return read_rows(first, page.dataoffsets[0], box)
    values = np.full((first.shaped[0], *shape_of(box), first.shaped[4]), first.nodata, first.dtype)
    tables = {"jpegtables": page.jpegtables, "jpegheader": first.jpegheader}
    for plane, index, own in _segments(page, box):
        if size := page.databytecounts[index]:
            file.seek(page.dataoffsets[index])
            if len(stored := file.read(size)) < size:
                raise EOFError("it ends before its pixels do")
            segment = first.decode(stored, index, **tables)[0][0]
            values[plane][within(own, box)] = segment[within(box, own)]
    return values


def lacks(page: Any, box: Box) -> bool:
    """Whether a sparse file stores none of the window."""
    return not any(page.databytecounts[index] for _, index, _ in _segments(page, box))


def _segments(page: Any, box: Box) -> list[tuple[int, int, Box]]:
    """For each that reaches into the box: its plane of samples, its index and its own box."""
    planes, _, height, width, _ = page.keyframe.shaped
    grid = Grid.regular((height, width), *_segment_shape(page))
    per_plane, across = len(page.dataoffsets) // planes, grid.counts[1]
    return [
        (plane, plane * per_plane + row * across + column, grid.tile((row, column)).core)
        for plane in range(planes)
        for row, column in grid.places(box)
    ]


def read_rows(page: Any, offset: int, box: Box) -> np.ndarray:
    """As `read_window`, where plain rows like this page's start at that offset in the file."""
    (planes, depth, height, width, samples), (rows, columns) = page.shaped, box
    stored, file = page.dtype.newbyteorder(page.parent.byteorder), page.parent.filehandle
    values = np.empty((planes, *shape_of(box), samples), stored)
    for plane, lines in enumerate(values):
        for y, line in enumerate(lines, plane * depth * height + rows.start):
            file.seek(offset + (y * width + columns.start) * samples * stored.itemsize)
            if file.readinto(line) < line.nbytes:
                raise EOFError("it ends before its pixels do")
    return values.astype(page.dtype, copy=False)
