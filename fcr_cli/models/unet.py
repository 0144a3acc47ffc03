"""A small U-shaped network: where would people draw a boundary, and which pixels go together?

It answers twice: as Berkeley's people drew, parts and all, and as COCO's did, whole objects.
`forward` runs on our kernels here, and on PyTorch in training.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fcr_cli.models import maps
from fcr_cli.models.convolution import Filters, convolved
from fcr_cli.models.dinov2 import AFFINITIES, TOKEN_CHANNELS, affinities
from fcr_cli.models.maps import as_floats, as_map

STYLES = ("parts", "objects")
EMBEDDING, EMBEDDING_STEP = 16, 4
_CONTEXT_STEP = 8


class LayerShape(NamedTuple):
    inputs: int
    outputs: int
    side: int
    rectified: bool = True


# The number in a name is the layer's step in pixels.
LAYERS = {
    "down2": LayerShape(12, 16, 3),
    "down4a": LayerShape(16, 32, 3),
    "down4b": LayerShape(32, 32, 3),
    "down8a": LayerShape(32, 48, 3),
    "down8b": LayerShape(48, 48, 3),
    "down16a": LayerShape(48, 64, 3),
    "down16b": LayerShape(64, 64, 3),
    "down32a": LayerShape(64, 64, 3),
    "down32b": LayerShape(64, 64, 3),
    "up16": LayerShape(64, 48, 3),
    "up8": LayerShape(48, 32, 3),
    "up4": LayerShape(32, 32, 3),
    "embed4": LayerShape(32, EMBEDDING * len(STYLES), 1, rectified=False),
    "narrow4": LayerShape(32, 16, 1, rectified=False),
    "up2": LayerShape(16, 16, 3),
    "edge2": LayerShape(16, 4 * len(STYLES), 1, rectified=False),
}
# What the deep tree adds. The first three work on the tokens' own grid.
TOKEN_LAYERS = {
    "project": LayerShape(TOKEN_CHANNELS, 96, 1),
    "context_a": LayerShape(96 + AFFINITIES, 64, 3),
    "context_b": LayerShape(64, 64, 3),
    "join8": LayerShape(64 + 48, 64, 3),
    "inject8": LayerShape(64, 48, 1),
    "inject4": LayerShape(64, 32, 1, rectified=False),
    "embed8": LayerShape(64, EMBEDDING * len(STYLES), 1, rectified=False),
}


def forward(ops: Any, x: Any, tokens: Any = None, alike: Any = None) -> tuple[Any, Any]:
    """The log odds of a boundary for the four pixels of each block, and the embeddings."""
    skips = {2: ops.layer("down2", x)}
    for step in (4, 8, 16, 32):
        x = ops.layer(f"down{step}b", ops.layer(f"down{step}a", ops.pooled(skips[step // 2])))
        if step == _CONTEXT_STEP and tokens is not None:
            context = ops.layer("context_a", ops.stacked(ops.layer("project", tokens), alike))
            context = ops.stretched(ops.layer("context_b", context), x)
            context = ops.layer("join8", ops.stacked(context, x))
            x = x + ops.layer("inject8", context)
        skips[step] = x
    for step in (16, 8, 4):
        x = ops.add_doubled(skips[step], x)
        if step == 4 and tokens is not None:
            x = ops.add_doubled(x, ops.layer("inject4", context))
        x = ops.layer(f"up{step}", x)
    embeddings = ops.layer("embed4", x)
    if tokens is not None:
        embeddings = ops.add_doubled(embeddings, ops.layer("embed8", context))
    x = ops.layer("up2", ops.add_doubled(skips[2], ops.layer("narrow4", x)))
    return ops.layer("edge2", x), embeddings


class _Kernels(NamedTuple):
    filters: Mapping[str, Filters]
    shape: tuple[int, ...]  # of the image

    def layer(self, name: str, source: np.ndarray) -> np.ndarray:
        rectified = (LAYERS.get(name) or TOKEN_LAYERS[name]).rectified
        return convolved(source, self.filters[name], rectified)

    def pooled(self, source: np.ndarray) -> np.ndarray:
        return maps.pooled(source)

    def add_doubled(self, target: np.ndarray, coarse: np.ndarray) -> np.ndarray:
        return maps.add_doubled(target, coarse)

    def stacked(self, *parts: np.ndarray) -> np.ndarray:
        return np.dstack(parts)

    def stretched(self, source: np.ndarray, like: np.ndarray) -> np.ndarray:
        spans = tuple(extent / _CONTEXT_STEP for extent in self.shape)
        return as_map(maps.stretched(as_floats(source), like[1:-1, 1:-1].shape[:2], spans))


def predict(
    image: np.ndarray, filters: Mapping[str, Filters], tokens: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The log odds of a boundary, (styles, H, W); and (H / 4, W / 4, styles, `EMBEDDING`)."""
    inputs = [maps.opponent_blocks(image)]
    if tokens is not None:
        inputs += [as_map(tokens.reshape(*tokens.shape[:2], -1)), as_map(affinities(tokens))]
    blocks, embeddings = forward(_Kernels(filters, image.shape[:2]), *inputs)
    odds = maps.unblocked(blocks, (len(STYLES), *image.shape[:2]))
    embeddings = as_floats(embeddings)
    return odds, embeddings.reshape(*embeddings.shape[:2], len(STYLES), EMBEDDING)
