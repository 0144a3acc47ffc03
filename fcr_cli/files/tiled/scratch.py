"""The hidden folder that keeps each finished tile, so that an interrupted job can go on."""

import hashlib
import io
import os
import shutil
import zipfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import imagecodecs
import numpy as np

from fcr_cli.core.errors import FcrError, describe
from fcr_cli.core.tiles import Box, Grid, Place, shape_of, within
from fcr_cli.files.safety.writing import sweep_drafts, write_whole

Arrays = Mapping[str, np.ndarray]


class Scratch(NamedTuple):
    folder: Path

    @classmethod
    def of(cls, output: Path, stem: str, job: str) -> "Scratch":
        """An image has one in each output folder. The tiles of any other `job` are removed."""
        name, key = (hashlib.sha256(os.fsencode(each)).hexdigest()[:16] for each in (stem, job))
        folder = output.absolute() / f".fcr-tiles-{name}" / key
        for other in folder.parent.glob("*"):
            if other != folder:
                shutil.rmtree(other, ignore_errors=True)
        sweep_drafts([folder])
        return cls(folder)

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        with suppress(OSError):
            self.folder.parent.rmdir()


class Mosaic(NamedTuple):
    """Named arrays for each tile of a grid, in a file of its own. A blank tile has none."""

    scratch: Scratch
    name: str
    grid: Grid
    is_filled: np.ndarray  # (rows, columns) of tiles

    def places(self, box: Box | None = None) -> list[Place]:
        """Those that are not blank, row by row."""
        return [each for each in self.grid.places(box) if self.is_filled[each]]

    def path(self, place: Place) -> Path:
        return self.scratch.folder / f"{self.name}-{place[0]}-{place[1]}.zip"

    def is_kept(self, place: Place) -> bool:
        """A power cut may have left its file empty."""
        return zipfile.is_zipfile(self.path(place))

    def save(self, place: Place, arrays: Arrays) -> None:
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            for key, values in arrays.items():
                np.save(stored := io.BytesIO(), values, allow_pickle=False)
                archive.writestr(key, imagecodecs.zstd_encode(stored.getvalue(), 1))
        write_whole({self.path(place): content.getvalue()})

    def load(self, place: Place, keys: Iterable[str] | None = None) -> dict[str, np.ndarray]:
        """By default, all its arrays."""
        try:
            with zipfile.ZipFile(self.path(place)) as archive:
                packed = {key: archive.read(key) for key in keys or archive.namelist()}
        except (FileNotFoundError, zipfile.BadZipFile) as error:
            self.path(place).unlink(missing_ok=True)
            raise FcrError(
                f"a finished tile in {self.scratch.folder.parent} was lost ({describe(error)}); "
                "run the same command again"
            ) from error
        return {k: np.load(io.BytesIO(imagecodecs.zstd_decode(v))) for k, v in packed.items()}

    def get(self, place: Place, key: str) -> np.ndarray:
        return self.load(place, [key])[key]

    def window(self, box: Box, key: str, blank: int = 0, kind: type = np.int32) -> np.ndarray:
        """From the arrays that cover the tiles' cores. `kind` is for a window that is all blank."""
        values = None
        for place in self.places(box):
            own, core = self.get(place, key), self.grid.tile(place).core
            if values is None:
                values = np.full((*shape_of(box), *own.shape[2:]), blank, own.dtype)
            values[within(core, box)] = own[within(box, core)]
        return np.full(shape_of(box), blank, kind) if values is None else values

    def covers(self, grid: Grid) -> np.ndarray:
        """Which tiles of a grid over the same image, at any size, are not wholly blank."""
        reach = []
        for own, other in zip(map(np.array, self.grid), map(np.array, grid)):
            lines = other * own[-1] / other[-1]
            reach.append((lines[:-1, None] < own[1:]) & (lines[1:, None] > own[:-1]))
        return reach[0] @ self.is_filled @ reach[1].T


def mosaic_of(scratch: Scratch, name: str, grid: Grid, key: str, values: np.ndarray) -> Mosaic:
    """Store a whole array in tiles, for workers to read in windows."""
    mosaic = Mosaic(scratch, name, grid, np.ones(grid.counts, bool))
    for place in grid.places():
        mosaic.save(place, {key: values[grid.tile(place).core]})
    return mosaic
