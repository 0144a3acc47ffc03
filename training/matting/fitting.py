"""Train the matting network. A rerun goes on from its checkpoint."""

from collections import deque
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from fcr_cli.selection.matting.border import PLANES, border_planes
from training.matting.composites import close_up
from training.matting.network import MattingNetwork
from training.nets.descent import Descent, usual_pace
from training.nets.export import traced

_RATE, _DECAY = 0.01, 0.1
# A close-up costs more than a step on it, so each is used several times, turned another way.
_BATCH, _NEW, _KEPT = 8, 2, 600


def fitted_matting(files: Sequence[tuple[Path, Path]], steps: int, file: Path, seed: int) -> bytes:
    """The exported network. `files` are photos and their subjects' masks."""
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    descent = Descent(net := MattingNetwork(), _RATE, _DECAY, file)
    rng, kept = np.random.default_rng([seed, descent.done]), deque[tuple](maxlen=_KEPT)
    for step in descent.steps(steps):
        for _ in range(_NEW):
            image, alpha, trust, mask, slip = close_up(files, rng)
            planes, band = border_planes(mask, image, slip)
            kept.append((image, planes, alpha, trust * band))
        chosen = [_turned(kept[i], rng) for i in rng.integers(len(kept), size=_BATCH)]
        images, inputs, truth, weights = (descent.placed(np.stack(each)) for each in zip(*chosen))
        descent.take(_loss(net.train()(images, inputs), truth, weights), usual_pace(step, steps))
    example = {
        "image": torch.zeros(1, 67, 83, 3, dtype=torch.uint8),
        "planes": torch.zeros(1, 67, 83, PLANES),
    }
    return traced(net, example, dict.fromkeys(example, (1, 2)), ["alpha"])


def _turned(arrays: tuple, rng: np.random.Generator) -> list[np.ndarray]:
    turns, step = int(rng.integers(4)), rng.choice([1, -1])
    image, *maps = (np.rot90(each[::step], turns) for each in arrays)
    return [image[..., :: rng.choice([1, -1])], *maps]


def _loss(alpha: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
    """The absolute error, which favours a clear answer, and that of each step between pixels."""
    errors = alpha - truth
    # Going past 0 or 1 on the right side is no error, since the alpha is then clipped.
    errors = errors * ~(((truth < 0.002) & (alpha < 0)) | ((truth > 0.998) & (alpha > 1)))
    total = (errors.abs() * weights).mean()
    for axis in (1, 2):
        total = (
            total
            + 0.7
            * (errors.diff(dim=axis).abs() * weights.narrow(axis, 1, len(truth[0]) - 1)).mean()
        )
    return total
