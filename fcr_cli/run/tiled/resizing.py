"""A large image at its work size, and the labels from there at full size, both tile by tile."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from fcr_cli.classes.windows import resized
from fcr_cli.core.pixels import Picture
from fcr_cli.core.sizes import Shape
from fcr_cli.core.tiles import Box, Grid, Place, Tile
from fcr_cli.files.tiled.scratch import Arrays, Mosaic
from fcr_cli.methods.hierarchy.pyramid import filled, sharpened, without_slivers
from fcr_cli.methods.hierarchy.resampling import halved
from fcr_cli.run.tiled.reading import Survey
from fcr_cli.run.tiled.stages import Stages
from fcr_cli.run.tiled.stitching import Regions, stitched, tile_parts

_KERNEL_REACH = 2  # pixels at the work size
_SMALLEST_CELL = 16
_MOST_HALVINGS = 4
_MARGIN = 4 << _MOST_HALVINGS  # pixels; a border moves by less

# The values of a window, and which of its pixels are visible.
Read = Callable[[Box], tuple[np.ndarray, np.ndarray | None]]


class Work(NamedTuple):
    """An image at the work size."""

    grid: Grid
    is_filled: np.ndarray
    read: Read


def at_size(stages: Stages, survey: Survey, read: Read, shape: Shape, kind: type) -> Work:
    """`read` gives the values at full size. If they are resized, they become of that `kind`."""
    full, grid = survey.tiles.grid.shape, stages.grid(shape)
    if shape == full:
        return Work(grid, survey.tiles.is_filled, read)
    side = int(np.clip(stages.side * max(shape) / max(full), _SMALLEST_CELL, stages.side))
    cells = Grid.regular(shape, side, side)
    step = partial(_resize, read, full, cells, kind)
    mosaic = stages.run("resizing", cells, survey.tiles.covers(cells), step)
    return Work(grid, mosaic.covers(grid), partial(_read_resized, mosaic))


def _resize(read: Read, full: Shape, cells: Grid, kind: type, place: Place) -> Arrays:
    tile = cells.tile(place, _KERNEL_REACH)
    box, exact = tile.box_at(full)
    values, visible = read(box)
    shown = np.full(tile.shape, visible is None)
    if visible is not None and visible.any():
        values = filled(values, visible)
        shown = _any_under(visible, exact, tile.shape)
    planes = resized(values if shown.any() else np.zeros_like(values), exact, tile.shape)
    values = np.moveaxis(planes, 0, 2)[tile.inner]
    values = np.rint(values).clip(0, 255) if kind is np.uint8 else values
    return {"values": values.astype(kind), "visible": shown[tile.inner]}


def _any_under(visible: np.ndarray, exact: tuple[float, ...], shape: Shape) -> np.ndarray:
    """Whether each pixel of that shape, laid over the box `exact`, has a visible one under it."""
    left, top, right, bottom = exact
    for axis, (low, high) in enumerate([(top, bottom), (left, right)]):
        lines = np.linspace(low, high, shape[axis] + 1)
        firsts = lines[:-1].astype(int)
        lasts = (np.ceil(lines[1:]).astype(int) - 1).clip(firsts, visible.shape[axis] - 1)
        visible = np.logical_or.reduceat(visible, firsts, axis) | visible.take(lasts, axis)
    return visible


def _read_resized(mosaic: Mosaic, box: Box) -> tuple[np.ndarray, np.ndarray | None]:
    values, visible = mosaic.window(box, "values"), mosaic.window(box, "visible", kind=bool)
    if visible.all():
        return values, None
    return filled(values, visible) if visible.any() else values, visible


def enlarged(stages: Stages, survey: Survey, work: Mosaic) -> Regions:
    """From the `labels` of a mosaic at the work size, which become the regions' codes."""
    step = partial(_enlarge, survey.reader.picture, survey.tiles.grid, work)
    return stitched(stages, stages.after(survey.tiles, "enlarging", step), "full")


def _enlarge(read: Callable[[Box], Picture], grid: Grid, work: Mosaic, place: Place) -> Arrays:
    tile, zoom = grid.tile(place, _MARGIN), max(grid.shape) / max(work.grid.shape)
    levels = [read(tile.box)]
    while len(levels) <= min(math.log2(zoom), _MOST_HALVINGS):
        levels.append(Picture(*halved(*levels[-1])))
    labels = sharpened(_under(work, tile, levels), levels)
    if levels[0].visible is not None:
        labels = without_slivers(labels, zoom**2)
    return tile_parts(labels[tile.inner], tile)


def _under(work: Mosaic, tile: Tile, levels: list[Picture]) -> np.ndarray:
    """The work's label under the middle of each pixel of the last level."""
    step, lines = 2 ** (len(levels) - 1), []
    for part, count, full, own in zip(tile.box, levels[-1].rgb.shape, tile.whole, work.grid.shape):
        doubled_middles = 2 * part.start + (2 * np.arange(count) + 1) * step
        lines.append((doubled_middles * own // (2 * full)).clip(max=own - 1))
    rows, columns = lines
    box = np.s_[int(rows[0]) : int(rows[-1]) + 1, int(columns[0]) : int(columns[-1]) + 1]
    labels = work.window(box, "labels")
    labels = labels if labels.all() else filled(labels, labels > 0)
    return labels.take(rows - rows[0], axis=0).take(columns - columns[0], axis=1)
