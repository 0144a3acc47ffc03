"""Convolutions of `maps`, in integers, which are exact on every processor.

A 3x3 one works on tiles of 2x2 outputs, with 16 products where 36 would be plain: Winograd's
F(2x2, 3x3), as in Lavin and Gray (2016).
"""

from typing import Any, NamedTuple

import numpy as np

from fcr_cli.kernels.fours import FOUR, four_from
from fcr_cli.kernels.jit import helper, kernel, plain
from fcr_cli.kernels.simd import LANES, larger, load, pair_products, smaller, splat, store
from fcr_cli.models.maps import ONE

_TAP_BITS = 12
LARGEST_TAP = 3.5  # a tile's taps are up to 2.25 times as large, and have 16 bits
_LARGEST_INPUT = 2**13 - 1  # of a tile, which adds up four
_TILE = 16  # values of a tile, and of its taps
_TAPS_TO_LINE = np.array([[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]])
_TAPS_TO_TILE = np.kron(_TAPS_TO_LINE, _TAPS_TO_LINE)


class Filters(NamedTuple):
    taps: np.ndarray  # (outputs / 16, 1 or `_TILE`, inputs / 2, 16) pairs of int16
    bias: np.ndarray

    @classmethod
    def of(cls, taps: np.ndarray, bias: np.ndarray) -> "Filters":
        """From floats: (outputs, 1 or 3, 1 or 3, an even number of inputs), and (outputs,)."""
        spare, rows = (0, -len(taps) % LANES), taps.reshape(len(taps), -1, taps.shape[-1])
        rows = _TAPS_TO_TILE @ rows if taps.shape[1] == 3 else rows.astype(np.float32)
        whole = np.zeros((len(taps) + spare[1], *rows.shape[1:]), np.int16)
        whole[: len(taps)] = np.rint(rows * 2**_TAP_BITS)
        pairs = whole.view(np.int32)
        panels = np.moveaxis(pairs.reshape(-1, LANES, *pairs.shape[1:]), 1, 3)
        offsets = (np.pad(bias.astype(float), spare) * ONE + 0.5) * 2**_TAP_BITS  # 0.5 rounds
        return cls(plain(panels, np.int32), offsets.astype(np.int32))


def convolved(source: np.ndarray, filters: Filters, rectified: bool) -> np.ndarray:
    """The outputs are filled up with zeros to a multiple of 16."""
    source, floor = plain(source, np.int16), 0 if rectified else -(2**15)
    result = np.zeros((*source.shape[:2], len(filters.bias)), np.int16)
    if filters.taps.shape[1] == 1:
        _convolve_pixels(source.view(np.int32).reshape(-1), *filters, floor, result)
    else:
        tiles = np.empty((FOUR, _TILE, source.shape[2] + LANES), np.int16)
        products = np.empty((FOUR, _TILE, LANES), np.int32)
        _convolve_tiles(
            source, *filters, floor, tiles, tiles.view(np.int32).reshape(-1), products, result
        )
    return result


@helper
def _products(pairs: np.ndarray, starts: tuple, taps: np.ndarray, panel: int) -> tuple:
    """A pixel's pairs of inputs from each of four `starts`, times one panel of `taps`."""
    a = b = c = d = splat(0)
    for j in range(taps.shape[2]):
        weights = load(taps, (panel * taps.shape[2] + j) * LANES)
        a += pair_products(weights, pairs[np.uint64(starts[0] + j)])
        b += pair_products(weights, pairs[np.uint64(starts[1] + j)])
        c += pair_products(weights, pairs[np.uint64(starts[2] + j)])
        d += pair_products(weights, pairs[np.uint64(starts[3] + j)])
    return a, b, c, d


@helper
def _output(sums: Any, floor: int) -> Any:
    return smaller(larger(sums >> _TAP_BITS, floor), 2**15 - 1)


@kernel
def _convolve_pixels(
    pairs: np.ndarray, taps: np.ndarray, bias: np.ndarray, floor: int, result: np.ndarray
) -> None:
    (height, width, outputs), depth = result.shape, taps.shape[2]
    for y in range(1, height - 1):
        for group in range(len(taps)):
            for x in range(1, width - 1, FOUR):
                a, b, c, d = pixels = four_from(y * width + x, (y + 1) * width - 2)
                sums = _products(pairs, (a * depth, b * depth, c * depth, d * depth), taps, group)
                for i in range(FOUR):
                    value = _output(sums[i] + load(bias, group * LANES), floor)
                    store(result, pixels[i] * outputs + group * LANES, value)


@helper
def _to_tile(a: Any, b: Any, c: Any, d: Any) -> tuple:
    return a - c, b + c, c - b, b - d


@helper
def _input(source: np.ndarray, at: int) -> Any:
    """What lies past the end is read from the rim, which is zero."""
    return smaller(
        larger(load(source, min(at, source.size - LANES)), -_LARGEST_INPUT), _LARGEST_INPUT
    )


@helper
def _gather_tile(source: np.ndarray, corner: int, tiles: np.ndarray, slot: int) -> None:
    """At an odd size, a last tile takes in stray pixels, which sway no output that is kept."""
    (_, width, depth), pitch = source.shape, tiles.shape[2]
    for channel in range(0, depth, LANES):
        first = slot * _TILE * pitch + channel
        for row in range(4):
            at = (corner + row * width) * depth + channel
            line = _to_tile(
                _input(source, at),
                _input(source, at + depth),
                _input(source, at + 2 * depth),
                _input(source, at + 3 * depth),
            )
            for i in range(4):
                store(tiles, first + (4 * row + i) * pitch, line[i])
        for at in range(first, first + 4 * pitch, pitch):
            line = _to_tile(
                load(tiles, at),
                load(tiles, at + 4 * pitch),
                load(tiles, at + 8 * pitch),
                load(tiles, at + 12 * pitch),
            )
            for i in range(4):
                store(tiles, at + 4 * i * pitch, line[i])


@helper
def _from_tile(products: np.ndarray, at: int) -> tuple:
    """A row of four gives two."""
    b, c = load(products, at + LANES), load(products, at + 2 * LANES)
    return load(products, at) + b + c, b - c - load(products, at + 3 * LANES)


@kernel
def _convolve_tiles(
    source: np.ndarray,
    taps: np.ndarray,
    bias: np.ndarray,
    floor: int,
    tiles: np.ndarray,
    pairs: np.ndarray,
    products: np.ndarray,
    result: np.ndarray,
) -> None:
    """`pairs` is `tiles`, seen as int32."""
    (height, width, outputs), pitch = result.shape, tiles.shape[2] // 2
    across = (width - 1) // 2
    count, span = (height - 1) // 2 * across, _TILE * pitch
    for first in range(0, count, FOUR):
        for slot in range(min(FOUR, count - first)):
            y, x = divmod(np.uint32(first + slot), np.uint32(across))
            _gather_tile(source, 2 * (y * width + x), tiles, slot)
        for group in range(len(taps)):
            for place in range(_TILE):
                at = place * pitch
                starts = at, at + span, at + 2 * span, at + 3 * span
                sums = _products(pairs, starts, taps, group * _TILE + place)
                for slot in range(FOUR):
                    store(products, (slot * _TILE + place) * LANES, sums[slot])
            for slot in range(min(FOUR, count - first)):
                y, x = divmod(np.uint32(first + slot), np.uint32(across))
                at, shift = slot * _TILE * LANES, load(bias, group * LANES)
                a, b = _from_tile(products, at), _from_tile(products, at + 4 * LANES)
                c, d = _from_tile(products, at + 8 * LANES), _from_tile(products, at + 12 * LANES)
                for i in range(2):
                    at = ((2 * y + 1) * width + 2 * x + 1 + i) * outputs + group * LANES
                    if 2 * x + i < width - 2:
                        store(result, at, _output(a[i] + b[i] + c[i] + shift, floor))
                        if 2 * y + 1 < height - 2:
                            store(
                                result,
                                at + width * outputs,
                                _output(b[i] - c[i] - d[i] + shift, floor),
                            )
