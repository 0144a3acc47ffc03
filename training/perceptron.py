"""Fit the small network that judges pairs of regions."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from fcr_cli.kernels.jit import plain

_BATCH, _MOST_PASSES = 1024, 30  # the second only shortens a trial


def fit_perceptron(
    features: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    hidden: Sequence[int],
    steps: int,
    noise: float,
    seed: int,
) -> list[np.ndarray]:
    """Each layer as (inputs + 1, outputs). `targets` are chances, a column for each output.

    The noise, in standard deviations, keeps it from recognising single images.
    """
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    steps = min(steps, len(features) // _BATCH * _MOST_PASSES + _MOST_PASSES)
    mean, spread = features.mean(0, float).astype(np.float32), features.std(0, float)
    scale = ((spread > 0) / (spread + 1e-3)).astype(np.float32)
    inputs, wanted, counts = (
        torch.from_numpy(plain(each, np.float32))
        for each in ((features - mean) * scale, targets, weights)
    )
    layers = [nn.Linear(a, b) for a, b in pairwise((len(mean), *hidden, targets.shape[1]))]
    net = nn.Sequential(layers[0], *(each for layer in layers[1:] for each in (nn.ReLU(), layer)))
    optimiser = torch.optim.AdamW(net.parameters(), weight_decay=0.3, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=steps)
    for _ in range(steps):
        batch = torch.randint(len(inputs), (_BATCH,))
        noisy = inputs[batch] + noise * torch.randn(_BATCH, len(mean))
        loss = functional.binary_cross_entropy_with_logits(net(noisy), wanted[batch], counts[batch])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    arrays = [torch.cat([layer.weight.T, layer.bias[None]]).detach().numpy() for layer in layers]
    arrays[0][:-1] *= scale[:, None]
    arrays[0][-1] -= mean @ arrays[0][:-1]
    return [plain(each, np.float32) for each in arrays]
