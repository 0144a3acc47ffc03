"""The deep tree's extra evidence: DINOv2's tokens for an image of any size."""

from functools import lru_cache
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image

from fcr_cli.models.transformer import KEPT_BLOCKS, PATCH, WIDTH, Transformer

TOKENS_PER_PIXEL = 29 / 320  # along each side: 19x29 for 214x320
TOKEN_CHANNELS = len(KEPT_BLOCKS) * WIDTH
COMPARED_BLOCKS = [KEPT_BLOCKS.index(block) for block in (6, 12)]
_NEIGHBOURS = [step for step in product((0, 1, 2), repeat=2) if step != (1, 1)]
AFFINITIES = len(COMPARED_BLOCKS) * len(_NEIGHBOURS)
_TILE, _OVERLAP = 34, 6  # in tokens


@lru_cache(1)
def transformer(file: Path) -> Transformer:
    from safetensors.numpy import load_file

    return Transformer(load_file(file))


def token_grid(image: np.ndarray) -> list[int]:
    return [max(round(extent * TOKENS_PER_PIXEL), 1) for extent in image.shape[:2]]


def image_tokens(image: np.ndarray, model: Transformer, threads: int = 1) -> np.ndarray:
    """(rows, columns, blocks, `WIDTH`), on a grid that covers the image exactly.

    Attention is quadratic, so a large image is seen in tiles that fade into each other.
    """
    rows, columns = token_grid(image)
    size = (columns * PATCH, rows * PATCH)
    patches = np.asarray(Image.fromarray(image).resize(size, Image.Resampling.BICUBIC))
    if max(rows, columns) <= _TILE:
        return model.tokens(patches, threads)
    tokens = np.zeros((rows, columns, len(KEPT_BLOCKS), WIDTH), np.float32)
    for (top, down), (left, across) in product(_tiles(rows), _tiles(columns)):
        tile = patches[top * PATCH :, left * PATCH :][: len(down) * PATCH, : len(across) * PATCH]
        weights = np.outer(down, across)[..., None, None]
        tokens[top:, left:][: len(down), : len(across)] += model.tokens(tile, threads) * weights
    return tokens


def _tiles(extent: int) -> list[tuple[int, np.ndarray]]:
    """Along one axis: each tile's start, and its weights, which add up to 1 at every token."""
    count = max(-(-(extent - _OVERLAP) // (_TILE - _OVERLAP)), 1)
    size = -(-(extent + (count - 1) * _OVERLAP) // count)
    starts = np.linspace(0, extent - size, count).round().astype(int)
    tent = np.minimum(np.arange(size), np.arange(size)[::-1]) + np.float32(1)
    sums = np.bincount((starts[:, None] + np.arange(size)).ravel(), np.tile(tent, count))
    return [(start, (tent / sums[start : start + size]).astype(np.float32)) for start in starts]


def unit_tokens(tokens: np.ndarray) -> np.ndarray:
    """Those of `COMPARED_BLOCKS`, at length 1."""
    chosen = tokens[:, :, COMPARED_BLOCKS].astype(np.float32)
    return chosen / np.linalg.norm(chosen, axis=3, keepdims=True)


def affinities(tokens: np.ndarray) -> np.ndarray:
    """(rows, columns, `AFFINITIES`): how unlike its eight neighbours each token is."""
    units, (rows, columns) = unit_tokens(tokens), tokens.shape[:2]
    around = np.pad(units, ((1, 1), (1, 1), (0, 0), (0, 0)), mode="edge")
    cosines = [
        np.einsum("yxbc,yxbc->yxb", units, around[y : y + rows, x : x + columns])
        for y, x in _NEIGHBOURS
    ]
    return 8 * (1 - np.dstack(cosines))
