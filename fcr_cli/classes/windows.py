"""Parts of an image at the work size, and what the networks see in them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from fcr_cli.classes.bands import Bands, Scan
from fcr_cli.classes.local_features import local_features
from fcr_cli.core.sizes import Shape, resampled
from fcr_cli.core.tiles import Tile
from fcr_cli.methods.hierarchy.pyramid import filled
from fcr_cli.methods.tree import method
from fcr_cli.models import dinov2

MARGIN = 48  # pixels around a window's core, twice the reach of the local features
_VOTING_SCALES = (0.1, 0.3)  # of the tree, besides its pieces


class Sight(NamedTuple):
    """What a window holds."""

    planes: np.ndarray  # (planes, H, W)
    with_shapes: int  # how many of them get all the local features
    picture: np.ndarray
    tokens: Mapping[float, np.ndarray] = {}  # (rows, columns, length), by zoom
    pieces: np.ndarray | None = None  # (H, W), of the tree
    cuts: Sequence[np.ndarray] = ()  # each piece's region at some scales

    def features(self) -> np.ndarray:
        return local_features(self.planes, self.with_shapes)

    def tokens_at(self, zoom: float, settings: Any, threads: int, step: int = 1) -> np.ndarray:
        """That many times as dense as the deep tree's. A `step` of -1 takes them from a mirror."""
        grid = [max(round(zoom * each), 1) for each in dinov2.token_grid(self.picture.shape)]
        picture = np.ascontiguousarray(self.picture[:, ::step])
        tokens = dinov2.image_tokens(picture, settings.model, threads, grid)
        return tokens.reshape(*grid, -1)[:, ::step]

    def with_tokens(self, zooms: Iterable[float], settings: Any, threads: int) -> "Sight":
        zooms = zooms if settings.backbone else ()
        return self._replace(
            tokens={each: self.tokens_at(each, settings, threads) for each in zooms}
        )

    def with_tree(self, settings: Any, threads: int) -> "Sight":
        """The deep one takes the tokens that are at hand, resampled to its own grid."""
        tokens = None
        if self.tokens:
            tokens, grid = self.tokens[min(self.tokens)], dinov2.token_grid(self.picture.shape)
            if list(tokens.shape[:2]) != grid:
                down, across = map(stretching, tokens.shape, grid)
                tokens = across @ np.tensordot(down, tokens, 1)
            tokens = tokens.reshape(*grid, -1, dinov2.WIDTH)
        # Hidden pixels are filled in, and stay so: their pieces are never asked for.
        # The voting scales suit sizes that are shares of the window, however large that is.
        tree = method.segment(self.picture, None, settings, threads, tokens, math.inf).tree
        assert tree is not None
        inside = np.zeros(tree.piece_count + 1, np.intp)
        inside[tree.pieces.reshape(-1)] = np.arange(tree.pieces.size)
        cuts = [tree.cut(scale=each).take(inside) for each in _VOTING_SCALES]
        return self._replace(pieces=tree.pieces, cuts=[np.arange(len(inside)), *cuts])


def stretching(cells: int, pixels: int) -> np.ndarray:
    """(pixels, cells): the weights that interpolate a grid which covers the picture exactly."""
    places = ((np.arange(pixels) + 0.5) * cells / pixels - 0.5).clip(0, cells - 1)
    return (1 - np.abs(places[:, None] - np.arange(cells))).clip(0).astype(np.float32)


def sight(scan: Scan, window: Tile, bands: Bands) -> Sight | None:
    """Before any network has looked. None if all of it is hidden."""
    part, exact = window.box_at(scan.values.shape)
    values, visible = scan.values[part], None if scan.visible is None else scan.visible[part]
    if visible is not None and not visible.any():
        return None
    return sight_of(resized(filled(values, visible), exact, window.shape), bands)


def sight_of(values: np.ndarray, bands: Bands) -> Sight:
    """From (bands, H, W) at the work size."""
    return Sight(bands.planes(values), bands.with_shapes, bands.picture(values))


def resized(values: np.ndarray, box: tuple, shape: Shape) -> np.ndarray:
    """(bands, H, W) float32, of the part that lies in one of Pillow's boxes."""
    planes = np.moveaxis(values, 2, 0)
    if values.shape[:2] == shape:
        return planes.astype(np.float32, order="C")
    kernel = Image.Resampling.BICUBIC
    return np.array(
        [
            Image.fromarray(each.astype(np.float32)).resize(shape[::-1], kernel, box, 3)
            for each in planes
        ]
    )


def in_window(values: np.ndarray, window: Tile) -> np.ndarray:
    """A full-size map's part in the window's box, at the work size."""
    return resampled(values, window.whole)[window.box]
