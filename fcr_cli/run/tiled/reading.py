"""Any window of a large image, scaled like all the others. A first pass finds that scaling."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fcr_cli.core.limits import memory_for
from fcr_cli.core.pixels import MASKED, Conversion, Picture, Raster, Scaling
from fcr_cli.core.settings import Settings
from fcr_cli.core.tiles import Box, Grid, Place, shape_of, within
from fcr_cli.files.images.decoder import Decoder
from fcr_cli.files.images.frames import open_frame
from fcr_cli.files.images.opening import bytes_to_decode, decoded, decoding
from fcr_cli.files.images.sampling import PATCHES, Sample, extremes, patches
from fcr_cli.files.tiled.scratch import Arrays, Mosaic, mosaic_of
from fcr_cli.run.source import Source
from fcr_cli.run.tiled.stages import Stages

_WIDEST_BLOCK = 4  # tiles; a file with wider strips is copied first, or each is decoded too often
_COPIED_ROWS = 4  # to a tile
_DRAWS = 64  # of tiles, for the sample
_PLANES = ("bands", "colours", "alpha")


@dataclass(frozen=True)
class Reader:
    """It holds no open file, so that it can be sent to workers."""

    path: Path
    frame: int | None
    settings: Settings
    is_padded: bool = False
    copy: Mosaic | None = None  # of a file that cannot be read in windows
    mask: Mosaic | None = None
    scaling: Scaling | None = None

    def raster(self, box: Box) -> Raster:
        if self.copy:
            return _raster_from(self.copy, box)
        with open_frame(self.path, self.settings.bands, self.frame) as decoder, decoding():
            return decoder.part(box, self.is_padded) if decoder.block else decoder.raster()

    def kept(self, box: Box) -> np.ndarray | None:
        return self.mask.window(box, "kept") if self.mask else None

    def unscaled(self, box: Box) -> tuple[Raster, np.ndarray | None, dict[str, int]]:
        """With its visible pixels, and how many each cause leaves out."""
        raster = self.raster(box)
        return raster, *raster.with_bands(self.settings.bands).visible(self.kept(box))

    def read(self, box: Box) -> tuple[Raster, Picture]:
        raster = self.raster(box)
        return raster, raster.converted(self.kept(box), self.settings, self.scaling).picture

    def picture(self, box: Box) -> Picture:
        return self.read(box)[1]


class Survey(NamedTuple):
    reader: Reader
    tiles: Mosaic  # in which those without a visible pixel are blank
    visible: int  # pixels
    left_out: dict[str, int]
    sample: Raster | None  # from all over the image; None if no pixel is visible
    conversion: Conversion | None  # of the sample


def surveyed(stages: Stages, source: Source) -> Survey:
    settings, decoder, grid = source.request.settings, source.decoder, stages.grid(source.shape)
    reader = Reader(source.path.absolute(), source.frame and source.frame.number, settings)
    if source.mask:
        kept = source.mask.kept_of(grid.shape, lambda: decoded(decoder, settings)[0])
        reader = replace(reader, mask=mosaic_of(stages.scratch, "mask", grid, "kept", kept))
    found = _looked_at(stages, reader, decoder, grid)
    if found.sample and decoder.block and decoder.has_padding(_limits_of_bands(found.tiles)):
        found = _looked_at(stages, replace(reader, is_padded=True), decoder, grid)
    if found.sample is None:
        return found
    conversion = found.sample.converted(None, settings, source.scaling(found.sample))
    reader = replace(found.reader, scaling=conversion.scaling)
    return found._replace(reader=reader, conversion=conversion)


def _limits_of_bands(tiles: Mosaic) -> np.ndarray:
    return np.array([tiles.get(place, "limits") for place in tiles.places()])


def _looked_at(stages: Stages, reader: Reader, decoder: Decoder, grid: Grid) -> Survey:
    is_stored, left_out = _stored_tiles(reader, decoder, grid)
    if not decoder.block or decoder.block[1] > _WIDEST_BLOCK * stages.side:
        reader = replace(reader, copy=_copied(stages, reader, decoder))
    tiles = stages.run(f"reading.{reader.is_padded}", grid, is_stored, partial(_look, reader, grid))
    counts, sample = np.zeros(grid.counts, int), Sample()
    for place in tiles.places():
        own = tiles.load(place)
        counts[place] = own["visible"]
        left_out.update(dict(zip(own["causes"].tolist(), own["left_out"].tolist())))
        if counts[place]:
            sample.add_extremes(_as_raster(own), own["scores"])
    sample.usual = _usual_patches(stages, reader, grid, counts) if counts.any() else []
    return Survey(
        reader,
        tiles._replace(is_filled=counts > 0),
        int(counts.sum()),
        {cause: n for cause, n in left_out.items() if n or cause == MASKED},
        sample.raster() if sample.usual else None,
        None,
    )


def _usual_patches(stages: Stages, reader: Reader, grid: Grid, counts: np.ndarray) -> list[Raster]:
    """From tiles that are drawn by their `counts` of visible pixels."""
    steps = (np.arange(_DRAWS) + np.random.default_rng(0).random(_DRAWS)) / _DRAWS
    drawn = np.searchsorted(np.cumsum(counts), steps * counts.sum(), side="right")
    shares = np.bincount(drawn, minlength=counts.size).reshape(counts.shape) * (PATCHES // _DRAWS)
    step = partial(_draw_patches, reader, grid, shares)
    found = stages.run(f"scaling.{reader.is_padded}", grid, shares > 0, step)
    return [_as_raster(found.load(place)) for place in found.places()]


def _draw_patches(reader: Reader, grid: Grid, shares: np.ndarray, place: Place) -> Arrays:
    raster, visible, _ = reader.unscaled(grid.tile(place).core)
    seed = place[0] * grid.counts[1] + place[1]
    return _as_arrays(patches(raster, visible, shares[place], seed))


def _stored_tiles(reader: Reader, decoder: Decoder, grid: Grid) -> tuple[np.ndarray, Counter[str]]:
    """All but those that a sparse file lacks and calls nodata; and how many pixels those are."""
    is_stored = np.ones(grid.counts, bool)
    with decoding():
        lacking = [each for each in grid.places() if decoder.lacks(grid.tile(each).core)]
    if not lacking:
        return is_stored, Counter()
    visible, causes = reader.raster(grid.tile(lacking[0]).core).visible(None)
    if visible is None or visible.any():
        return is_stored, Counter()
    is_stored[tuple(np.transpose(lacking))] = False
    pixels = sum(math.prod(grid.tile(each).shape) for each in lacking)
    return is_stored, Counter({next(iter(causes)): pixels})


def _look(reader: Reader, grid: Grid, place: Place) -> Arrays:
    """A tile's counts of pixels, and its extremes."""
    tile = grid.tile(place)
    raster, visible, left_out = reader.unscaled(tile.core)
    count = math.prod(tile.shape) if visible is None else np.count_nonzero(visible)
    found = {
        "visible": np.array(count),
        "causes": np.array(list(left_out), str),
        "left_out": np.array(list(left_out.values()), int),
        "limits": np.transpose([(b.min(), b.max()) for b in np.moveaxis(raster.bands, 2, 0)]),
    }
    if count:
        extreme, found["scores"] = extremes(raster, visible, reader.settings.bands)
        found |= _as_arrays(extreme)
    return found


def _copied(stages: Stages, reader: Reader, decoder: Decoder) -> Mosaic:
    """In tiles. Each of the file's blocks is decoded about once."""
    shape, rows = decoder.upright_shape(), stages.side // _COPIED_ROWS
    cells = Grid.regular(shape, rows, stages.side)
    copy = Mosaic(stages.scratch, f"copy.{reader.is_padded}", cells, np.ones(cells.counts, bool))
    height = math.ceil((decoder.block or shape)[0] / rows) * rows
    bands = Grid.regular(shape, height, shape[1])
    wanted = [
        partial(_copy_band, reader, each.core, copy, decoder.shape[2])
        for each in bands.tiles()
        if not all(map(copy.is_kept, copy.places(each.core)))
    ]
    stages.crew.finish(wanted, "copying")
    return copy


def _copy_band(reader: Reader, band: Box, copy: Mosaic, samples: int) -> None:
    needed = bytes_to_decode((*shape_of(band), samples))
    with memory_for(needed, "save it as a tiled TIFF, as gdal_translate -co TILED=YES does"):
        arrays = _as_arrays(reader.raster(band))
        for cell in copy.places(band):
            own = within(copy.grid.tile(cell).core, band)
            copy.save(cell, {k: v[own] if k in _PLANES else v for k, v in arrays.items()})


def _as_arrays(raster: Raster) -> dict[str, np.ndarray]:
    arrays = {
        "bands": raster.bands,
        "has_colours": np.array(raster.has_colours),
        "profile": np.frombuffer(raster.profile or b"", np.uint8),
        "alpha_means": np.array(raster.alpha_means),
    }
    if raster.colours is not raster.bands:
        arrays["colours"] = raster.colours
    return arrays if raster.alpha is None else arrays | {"alpha": raster.alpha}


def _as_raster(arrays: Arrays) -> Raster:
    return Raster(
        arrays["bands"],
        arrays.get("colours", arrays["bands"]),
        arrays.get("alpha"),
        bool(arrays["has_colours"]),
        arrays["profile"].tobytes() or None,
        str(arrays["alpha_means"]),
    )


def _raster_from(copy: Mosaic, box: Box) -> Raster:
    first = copy.load(copy.places(box)[0])
    return _as_raster(first | {key: copy.window(box, key) for key in _PLANES if key in first})
