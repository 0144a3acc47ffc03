"""A stage does one step for each tile, and keeps the results. What it has kept is not redone."""

import gc
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from fcr_cli.core.tiles import Grid, Place
from fcr_cli.files.tiled.scratch import Arrays, Mosaic, Scratch
from fcr_cli.run.executors.crew import Crew


class Stages(NamedTuple):
    crew: Crew
    scratch: Scratch
    side: int  # of a tile

    def grid(self, shape: tuple[int, ...]) -> Grid:
        return Grid.regular(shape, self.side, self.side)

    def run(
        self,
        name: str,
        grid: Grid,
        is_filled: np.ndarray,
        step: Callable[..., Arrays],
        given: Mapping[Place, Any] | None = None,
    ) -> Mosaic:
        """`step` takes a tile's place, and what is `given` for that place if anything is.

        The progress bar shows the name up to any dot.
        """
        mosaic = Mosaic(self.scratch, name, grid, is_filled)
        tasks = [
            partial(_keep, mosaic, place, partial(step, place, *([given[place]] if given else [])))
            for place in mosaic.places()
            if not mosaic.is_kept(place)
        ]
        self.crew.finish(tasks, name.partition(".")[0])
        return mosaic

    def after(
        self,
        earlier: Mosaic,
        name: str,
        step: Callable[..., Arrays],
        given: Mapping[Place, Any] | None = None,
    ) -> Mosaic:
        """For the same tiles as an earlier stage."""
        return self.run(name, earlier.grid, earlier.is_filled, step, given)


def _keep(mosaic: Mosaic, place: Place, step: Callable[[], Arrays]) -> None:
    with threadpool_limits(1):  # more threads would round differently
        mosaic.save(place, step())
    gc.collect(0)  # an open TIFF leaves large cycles, and the command collects seldom


def filled_blocks(is_filled: np.ndarray) -> np.ndarray:
    """Which blocks of two by two tiles hold a filled one."""
    rows, columns = is_filled.shape
    even = np.pad(is_filled, ((0, rows % 2), (0, columns % 2)))
    return even[::2, ::2] | even[1::2, ::2] | even[::2, 1::2] | even[1::2, 1::2]
