"""Train one stage of a network, on a GPU if there is one. A rerun goes on from its checkpoint."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from training.examples import Example
from training.nets.batches import Batch, Batches, Cropping
from training.nets.descent import DEVICE, WARM_UP, Descent
from training.nets.losses import losses
from training.nets.networks import DeepNetwork, QuickNetwork

# It is about twice as quick where the hardware has it, and very slow elsewhere.
_HAS_BFLOAT16 = DEVICE.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
_GPU_HELPERS = 4  # it divides a round of batches, so that each helper can use its own again


class Stage(NamedTuple):
    steps: int
    held_out: float = 1  # how often the held-out images are drawn, against the others
    after: str | None = None  # the stage that it goes on from
    is_steady: bool = False  # otherwise its rate falls to nothing


class Plan(NamedTuple):
    stages: dict[str, Stage]  # "all" is shipped
    cropping: Cropping
    rate: float
    token_dropout: float | None = None  # for a network that takes tokens
    decay: float = 0.15


def fitted(
    examples: Sequence[Example], plan: Plan, name: str, folder: Path, model: Path | None, seed: int
) -> torch.nn.Module:
    """The network after the stage `name`. `model` is DINOv2's file, if it takes tokens."""
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    stage = plan.stages[name]
    net = QuickNetwork() if model is None else DeepNetwork(plan.token_dropout or 0)
    start = folder / f"{stage.after}.pt" if stage.after else None
    descent = Descent(net, plan.rate, plan.decay, folder / f"{name}.pt", start)
    batches = _batches(examples, plan, name, model, seed, descent.done)
    for step, batch in zip(descent.steps(stage.steps), batches):
        batch = Batch(*(each.to(DEVICE, non_blocking=True) for each in batch))
        pace = 1 if stage.after else min((step + 1) / WARM_UP, 1)
        pace *= 1 if stage.is_steady else 1 - step / stage.steps
        descent.take(losses(*_predicted(net.train(), batch), batch).sum(), pace)
    return net


def _predicted(net: torch.nn.Module, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
    with torch.autocast(DEVICE.type, torch.bfloat16, enabled=_HAS_BFLOAT16):
        if isinstance(net, DeepNetwork):
            return net(batch.images, batch.tokens.float())
        return net(batch.images)


def _batches(
    examples: Sequence[Example], plan: Plan, name: str, model: Path | None, seed: int, done: int
) -> torch.utils.data.DataLoader:
    stage = plan.stages[name]
    chances = np.where([each.is_held_out for each in examples], stage.held_out, 1.0)
    batches = Batches(
        examples, chances, plan.cropping, model, [seed, list(plan.stages).index(name)]
    )
    # A GPU would wait for its crops. A processor has nothing to spare for helpers.
    helpers = _GPU_HELPERS if DEVICE.type == "cuda" else 0
    return torch.utils.data.DataLoader(
        batches,
        None,
        sampler=range(done, stage.steps),
        num_workers=helpers,
        multiprocessing_context="fork" if helpers else None,
    )
