"""DINOv2's tokens for an image of any size."""

import hashlib
from pathlib import Path

import numpy as np
from PIL import Image

from fcr_cli.core.tiles import Grid
from fcr_cli.kernels.caching import cached_bytes, keep_bytes
from fcr_cli.models import runtime
from fcr_cli.models.table import DOWNLOADS

PATCH, WIDTH = 14, 384
KEPT_BLOCKS = (3, 6, 9, 12)
COMPARED_BLOCKS = [KEPT_BLOCKS.index(block) for block in (6, 12)]  # whose angles tell most
MEAN, SPREAD = np.array([[123.675, 116.28, 103.53], [58.395, 57.12, 57.375]], np.float32)
# Tokens along a longest side of so many pixels. A small picture can afford denser ones.
_SIDES, _TOKENS = np.array([[320, 481], [29, 38]])
_TILE, _MARGIN = 40, 3  # in tokens; a tile includes its margins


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
    totals = np.zeros((rows, columns, 1, 1), np.float32)
    for tile in Grid.even((rows, columns), _TILE - 2 * _MARGIN).tiles(_MARGIN):
        part = pixels[tuple(slice(each.start * PATCH, each.stop * PATCH) for each in tile.box)]
        weights = tile.weights()[..., None, None]
        tokens[tile.box] += patch_tokens(part, file, threads) * weights
        totals[tile.box] += weights
    tokens /= totals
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


def unit_tokens(tokens: np.ndarray) -> np.ndarray:
    """The tokens of `COMPARED_BLOCKS` at length 1, as (blocks, rows, columns, `WIDTH`)."""
    chosen = np.stack([tokens[:, :, block] for block in COMPARED_BLOCKS])
    return chosen / np.sqrt(np.einsum("byxc,byxc->byx", chosen, chosen))[..., None]
