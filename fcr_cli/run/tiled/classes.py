"""Learned classes over all tiles. The experts see each tile once; objects are then drawn widely."""

import math
from functools import partial
from typing import Any

import numpy as np

from fcr_cli.classes.bands import Scan
from fcr_cli.classes.model import Maps, Model, Named
from fcr_cli.classes.windows import MARGIN, sight_of
from fcr_cli.core.limits import memory_for
from fcr_cli.core.tiles import Box, Place, Tile, widened, within
from fcr_cli.files.tiled.scratch import Arrays, Mosaic
from fcr_cli.methods.hierarchy.pyramid import filled
from fcr_cli.run.tiled.reading import Reader
from fcr_cli.run.tiled.resizing import Work
from fcr_cli.run.tiled.stages import Stages
from fcr_cli.run.tiled.stitching import SIDES, Regions, stitched, tile_parts

# Two tiles must draw an object on their seam alike, so each sees this far: in pixels, and in radii.
_LEAST_MARGIN, _MOST_MARGIN, _RADII = 128, 768, 5


def scanned(reader: Reader, model: Model, box: Box) -> tuple[np.ndarray, np.ndarray | None]:
    """The values that the classes go by, and which are visible."""
    raster, visible, _ = reader.unscaled(box)
    return model.bands.checked(Scan.of(raster, visible, reader.settings)).values, visible


def class_regions(
    stages: Stages, work: Work, model: Model, settings: Any, least_area: float
) -> tuple[Regions, Named]:
    """At the work size, in which `least_area` is measured too."""
    step = partial(_classify, work, model, settings)
    maps = stages.run("classifying", work.grid, work.is_filled, step)
    reach = max(_RADII * model.sizes.radius, 2 * math.sqrt(max(*model.sizes.least, least_area)))
    margin = int(np.clip(reach, _LEAST_MARGIN, _MOST_MARGIN))
    parts = stages.after(maps, "outlining", partial(_outline, maps, model, least_area, margin))
    regions = stitched(stages, parts, "work")
    owners, areas, count = regions.owners, regions.by_part("areas"), regions.count + 1
    # If the tiles differ on an object's class, its largest part decides.
    places, order = np.zeros(count, int), np.argsort(areas, kind="stable")
    places[owners[order]] = regions.by_part("places")[order]
    chances = np.bincount(owners, regions.by_part("chances"), count)
    return regions, Named(model.legend, places, chances / np.bincount(owners, areas, count).clip(1))


def _classify(work: Work, model: Model, settings: Any, place: Place) -> Arrays:
    tile = work.grid.tile(place, MARGIN)
    with memory_for(model.bytes_for_window(math.prod(tile.shape)), "close other programs"):
        values, visible = work.read(tile.box)
        planes = np.moveaxis(filled(values, visible), 2, 0).astype(np.float32, order="C")
        maps = model.window_maps(sight_of(planes, model.bands), settings, 1)
    if visible is not None:
        maps.places[~visible] = 0
    return maps._asdict()


def _outline(maps: Mosaic, model: Model, least_area: float, margin: int, place: Place) -> Arrays:
    tile = maps.grid.tile(place, margin)
    near = maps.places(widened(tile.box, MARGIN, tile.whole))
    seen = model.blended(
        tile.box, ((maps.grid.tile(p, MARGIN), Maps(**maps.load(p))) for p in near)
    )
    for blank in set(maps.grid.places(tile.box)) - set(near):
        seen.places[within(maps.grid.tile(blank).core, tile.box)] = 0
    labels, places, chances = model.work_regions(seen, least_area)
    # The areas of a class that has no objects are one region wherever they touch.
    found = tile_parts(labels[tile.inner], tile, np.where(model.is_object[places], 0, places))
    parts = found["parts"].reshape(-1)
    return {
        **found,
        **_joins(labels, tile),
        "places": places[found["origins"]],
        "areas": np.bincount(parts)[1:],
        "chances": np.bincount(parts, chances[tile.inner].reshape(-1))[1:],
    }


def _joins(labels: np.ndarray, tile: Tile) -> Arrays:
    around = tile.with_rim(labels)
    beyond = {
        "top": around[0, 1:-1],
        "bottom": around[-1, 1:-1],
        "left": around[1:-1, 0],
        "right": around[1:-1, -1],
    }
    core = labels[tile.inner]
    return {f"joins_{side}": core[line] == beyond[side] for side, line in SIDES.items()}
