"""Pictures of a segmentation. Left-out pixels never show their hidden colours."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from fcr_cli.core.label_arrays import block_boundary
from fcr_cli.core.palette import LEFT_OUT, LINE
from fcr_cli.core.sizes import fitted, resampled
from fcr_cli.methods.result import Segmentation, Stage
from fcr_cli.views.measures import region_means

_PIXELS_PER_LINE_WIDTH = 900
_TILE, _GAP, _CAPTION, _COLUMNS = 320, 8, 22, 3


def overlay(labels: np.ndarray, rgb: np.ndarray) -> np.ndarray:
    """Borders on the photo, wide enough to see when the whole of it is on screen."""
    lines = block_boundary(labels)
    for _ in range(min(max(labels.shape), 4 * min(labels.shape)) // _PIXELS_PER_LINE_WIDTH // 2):
        for view in (lines, lines.T):
            view[1:] |= view[:-1]
            view[:-1] |= view[1:]
    picture = without_hidden(rgb, labels)
    picture[lines] = LINE
    return picture


def without_hidden(rgb: np.ndarray, labels: np.ndarray) -> np.ndarray:
    picture = rgb.copy()
    picture[labels == 0] = LEFT_OUT
    return picture


def mean_picture(labels: np.ndarray, rgb: np.ndarray) -> np.ndarray:
    colours = np.rint(region_means(labels, rgb)).astype(np.uint8)
    colours[0] = LEFT_OUT
    return colours[labels]


def grey_levels(strength: np.ndarray) -> np.ndarray:
    return np.rint(255 * strength).astype(np.uint8)


def false_colours(labels: np.ndarray) -> np.ndarray:
    """Consecutive labels get colours that are far apart."""
    steps = np.arange(labels.max() + 1)[:, None] * [0.8192, 0.671, 0.5497]
    colours = (30 + 215 * ((steps + 0.5) % 1)).astype(np.uint8)
    colours[0] = LEFT_OUT
    return colours[labels]


def reduced(rgb: np.ndarray, labels: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    """The photo without its hidden pixels, and its labels, at most `side` long."""
    shape = fitted(rgb.shape, side)
    photo = Image.fromarray(without_hidden(rgb, labels))
    return np.array(photo.resize(shape[::-1], Image.Resampling.LANCZOS)), resampled(labels, shape)


def stage_sheet(result: Segmentation, rgb: np.ndarray) -> np.ndarray:
    """The input, each stage of the method, and the result, like the paper's Fig. 2."""
    scale = _TILE / max(rgb.shape[:2])
    shape = (max(1, round(rgb.shape[0] * scale)), max(1, round(rgb.shape[1] * scale)))
    photo, labels = (resampled(each, shape) for each in reduced(rgb, result.labels, _TILE))
    tiles = [(stage.title, _stage_tile(stage, shape)) for stage in result.stages]
    last = (f"Result: {result.labels.max()} regions", overlay(labels, photo))
    return sheet([("Input", photo), *tiles, last])


def _stage_tile(stage: Stage, shape: tuple[int, int]) -> np.ndarray:
    paint = false_colours if stage.values.dtype.kind == "i" else grey_levels
    tile = Image.fromarray(resampled(paint(stage.values), shape)).convert("RGB")
    if stage.points is not None:
        for point in (stage.points + 0.5) * max(shape) / max(stage.values.shape):
            ImageDraw.Draw(tile).circle(tuple(point), 3, fill="red", outline="white")
    return np.asarray(tile)


def sheet(tiles: list[tuple[str, np.ndarray]], columns: int = _COLUMNS) -> np.ndarray:
    """RGB tiles in a grid, each under its title."""
    rows = [tiles[first : first + columns] for first in range(0, len(tiles), columns)]
    tops = np.cumsum([0, *(max(len(tile) for _, tile in row) + _CAPTION + _GAP for row in rows)])
    width = max(160, *(tile.shape[1] for _, tile in tiles)) + _GAP
    size = (len(rows[0]) * width + _GAP, int(tops[-1]))
    page, font = Image.new("RGB", size, "white"), ImageFont.load_default(14)
    for i, (title, tile) in enumerate(tiles):
        left, top = i % columns * width + _GAP, int(tops[i // columns])
        ImageDraw.Draw(page).text((left, top + 4), title, "black", font)
        page.paste(Image.fromarray(tile), (left, top + _CAPTION))
    return np.asarray(page)
