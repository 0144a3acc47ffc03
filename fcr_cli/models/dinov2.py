"""DINOv2's tokens for an image of any size."""

import hashlib
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image

from fcr_cli.kernels.caching import cached_bytes, keep_bytes
from fcr_cli.models import runtime
from fcr_cli.models.table import DOWNLOADS

PATCH, WIDTH = 14, 384
KEPT_BLOCKS = (3, 6, 9, 12)
COMPARED_BLOCKS = [KEPT_BLOCKS.index(block) for block in (6, 12)]  # whose angles tell most
MEAN, SPREAD = np.array([[123.675, 116.28, 103.53], [58.395, 57.12, 57.375]], np.float32)
# Tokens along a longest side of so many pixels. A small picture can afford denser ones.
_SIDES, _TOKENS = np.array([[320, 481], [29, 38]])
_TILE, _OVERLAP = 40, 6  # in tokens


def token_grid(shape: tuple[int, ...]) -> list[int]:
    """The rows and columns of tokens for an image of that shape."""
    per_pixel = np.interp(max(shape[:2]), _SIDES, _TOKENS / _SIDES)
    return [max(round(extent * per_pixel), 1) for extent in shape[:2]]


def image_tokens(
    image: np.ndarray, file: Path, threads: int = 1, grid: list[int] | None = None
) -> np.ndarray:
    """(rows, columns, blocks, `WIDTH`), on a grid that covers the image exactly.

    `file` is the published model. Attention is quadratic, so a large image is seen in tiles that
    fade into each other.
    """
    rows, columns = grid or token_grid(image.shape)
    size = (columns * PATCH, rows * PATCH)
    pixels = np.asarray(Image.fromarray(image).resize(size, Image.Resampling.BICUBIC))
    if max(rows, columns) <= _TILE:
        return patch_tokens(pixels, file, threads)
    tokens = np.zeros((rows, columns, len(KEPT_BLOCKS), WIDTH), np.float32)
    for (top, down), (left, across) in product(_tiles(rows), _tiles(columns)):
        tile = pixels[top * PATCH :, left * PATCH :][: len(down) * PATCH, : len(across) * PATCH]
        weights = np.outer(down, across)[..., None, None]
        tokens[top:, left:][: len(down), : len(across)] += (
            patch_tokens(tile, file, threads) * weights
        )
    return tokens


def patch_tokens(pixels: np.ndarray, file: Path, threads: int = 1) -> np.ndarray:
    """The tokens of an RGB image of whole patches, in one pass."""
    rows, columns = len(pixels) // PATCH, pixels.shape[1] // PATCH
    patches = pixels.reshape(rows, PATCH, columns, -1).swapaxes(1, 2)
    inputs = {"patches": patches.reshape(1, rows * columns, -1), "grid": np.array([rows, columns])}
    (tokens,) = runtime.run(file, inputs, threads, _in_bytes)
    return tokens[0, 1:].reshape(rows, columns, len(KEPT_BLOCKS), WIDTH)


def _in_bytes(file: Path) -> bytes:
    """The int8 graph of the verified `file`: from the user's cache, or else built and kept."""
    from platformdirs import user_cache_path

    recipe = Path(__file__).with_name("dinov2_graph.py").read_bytes()
    key = hashlib.sha256(recipe + ascii([DOWNLOADS["dinov2"], KEPT_BLOCKS]).encode()).hexdigest()
    path = user_cache_path("fcr", appauthor=False) / f"dinov2-{key[:16]}.int8"
    if (graph := cached_bytes(path)) is None:
        from fcr_cli.models.dinov2_graph import built  # onnx is slow to import

        keep_bytes(path, graph := built(file))
    return graph


def _tiles(extent: int) -> list[tuple[int, np.ndarray]]:
    """Along one axis: each tile's start, and its weights, which add up to 1 at every token."""
    count = max(-(-(extent - _OVERLAP) // (_TILE - _OVERLAP)), 1)
    size = -(-(extent + (count - 1) * _OVERLAP) // count)
    starts = np.linspace(0, extent - size, count).round().astype(int)
    tent = np.minimum(np.arange(size), np.arange(size)[::-1]) + np.float32(1)
    sums = np.bincount((starts[:, None] + np.arange(size)).ravel(), np.tile(tent, count))
    return [(start, (tent / sums[start : start + size]).astype(np.float32)) for start in starts]


def unit_tokens(tokens: np.ndarray) -> np.ndarray:
    """The tokens of `COMPARED_BLOCKS` at length 1, as (blocks, rows, columns, `WIDTH`)."""
    chosen = np.stack([tokens[:, :, block] for block in COMPARED_BLOCKS])
    return chosen / np.sqrt(np.einsum("byxc,byxc->byx", chosen, chosen))[..., None]
