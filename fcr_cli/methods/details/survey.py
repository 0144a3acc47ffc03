"""A quick look at evenly spread places of a picture: how noisy is it, and where is it calm?"""

from typing import NamedTuple

import numpy as np

from fcr_cli.core.pixels import Picture
from fcr_cli.kernels.jit import kernel, plain

SPREAD = np.array([0.7548776662, 0.5698402910])  # steps by which points cover a square evenly
_PLACES = np.arange(4096)[:, None] * SPREAD % 1
_PIXELS_PER_PLACE, _FEWEST_PLACES = 64, 1024  # a small picture needs fewer
_BLOCK = 4
_LEAST_GAP, _GAP_SHARE = 8, 0.01  # between a place's two blocks: in pixels, and of the picture
_CALM_STEP, _CALM_STEP_PER_NOISE = 1.5, 0.6  # white noise seldom parts two blocks by more
_QUIET_SHARE = 0.3  # of the places; these tell the noise
_STEP_PER_NOISE = 1.13  # the mean difference of two normal values, in standard deviations


class Survey(NamedTuple):
    noise: float  # its standard deviation
    blocks: np.ndarray  # (places, 2, pixels): each place's two blocks, as flat indices
    is_calm: np.ndarray  # whether the blocks differ by no more than noise explains


def survey(picture: Picture) -> Survey:
    """A picture that is too small, or too much hidden, has no places."""
    rgb, visible = picture
    shape = np.array(rgb.shape[:2])
    gaps = np.minimum(max(_LEAST_GAP, int(_GAP_SHARE * shape.max())), shape // 4)
    room = shape - gaps - _BLOCK + 1
    corners = (_PLACES[: max(shape.prod() // _PIXELS_PER_PLACE, _FEWEST_PLACES)] * room).astype(int)
    firsts = np.stack([corners, corners + gaps], axis=1) @ [shape[1], 1]
    blocks = firsts[..., None] + np.add.outer(np.arange(_BLOCK) * shape[1], range(_BLOCK)).ravel()
    if gaps.min() < _BLOCK:
        blocks = blocks[:0]
    if visible is not None:
        blocks = blocks[visible.reshape(-1)[blocks].all((1, 2))]
    fine, coarse = np.zeros((2, len(blocks)))
    _measure_steps(plain(rgb, np.uint8).reshape(-1, 3), plain(blocks, np.int64), fine, coarse)
    noise = _noise(fine, coarse) if len(fine) else 0.0
    return Survey(noise, blocks, coarse <= _CALM_STEP + _CALM_STEP_PER_NOISE * noise)


@kernel
def _measure_steps(
    pixels: np.ndarray, blocks: np.ndarray, fine: np.ndarray, coarse: np.ndarray
) -> None:
    """At each place, the step between two nearby pixels, and that between the blocks' means."""
    for i in range(len(fine)):
        first, second = blocks[i, 0], blocks[i, 1]
        for c in range(3):
            change = 0
            for j in range(_BLOCK**2):
                change += np.int64(pixels[first[j], c]) - np.int64(pixels[second[j], c])
            middle = pixels[first[2 * _BLOCK + 2], c]
            fine[i] += abs(np.int64(pixels[first[0], c]) - np.int64(middle)) / 3
            coarse[i] = max(coarse[i], abs(change) / _BLOCK**2)


def _noise(fine: np.ndarray, coarse: np.ndarray) -> float:
    quiet = np.sort(fine[coarse <= np.sort(coarse)[int(_QUIET_SHARE * (len(coarse) - 1))]])
    without_edges = quiet.clip(max=3 * quiet[len(quiet) // 2] + 1)
    return float(without_edges.mean() / _STEP_PER_NOISE)
