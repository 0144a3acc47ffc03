"""A small U-shaped network that says where people would draw a boundary."""

from collections.abc import Mapping

import numpy as np

from fcr_cli.kernels.convolution import add_doubled, convolved, opponent_blocks, pooled
from fcr_cli.kernels.simd import LANES

# Inputs, outputs and side. The number in a name is the layer's step in pixels.
LAYERS = {
    "down2a": (12, 16, 3),
    "down2b": (16, 16, 3),
    "down4a": (16, 32, 3),
    "down4b": (32, 32, 3),
    "down8a": (32, 32, 3),
    "down8b": (32, 32, 3),
    "down16a": (32, 32, 3),
    "down16b": (32, 32, 3),
    "up8": (32, 32, 3),
    "up4": (32, 32, 3),
    "narrow": (32, 16, 1),
    "up2": (16, 16, 3),
    "edge": (16, 4, 1),
}


def network_input(image: np.ndarray) -> np.ndarray:
    """The image as a rimmed map at half size, filled out so that it halves three more times."""
    height, width = (max(4, -(-extent // 16)) * 8 for extent in image.shape[:2])
    return opponent_blocks(image, height, width)


def predict(image: np.ndarray, weights: Mapping[str, np.ndarray]) -> np.ndarray:
    """The log odds of a boundary at each pixel."""

    def layer(name: str, source: np.ndarray) -> np.ndarray:
        taps, bias = weights[f"{name}_taps"], weights[f"{name}_bias"]
        if len(bias) < LANES:
            taps = np.concatenate([taps] * (LANES // len(bias)), axis=3)
            bias = np.resize(bias, LANES)
        return convolved(source, taps, bias, floor=0.0 if len(taps) == 3 else -np.inf)

    x, skips = network_input(image), {}
    for step in (2, 4, 8, 16):
        x = x if step == 2 else pooled(x)
        x = skips[step] = layer(f"down{step}b", layer(f"down{step}a", x))
    for step in (8, 4):
        x = layer(f"up{step}", add_doubled(skips.pop(step), x))
    x = layer("up2", add_doubled(skips.pop(2), layer("narrow", x)))
    blocks = layer("edge", x)[1:-1, 1:-1]
    odds = np.empty((2 * len(blocks), 2 * blocks.shape[1]), np.float32)
    for corner in range(4):
        odds[corner // 2 :: 2, corner % 2 :: 2] = blocks[..., corner]
    return odds[: image.shape[0], : image.shape[1]]
