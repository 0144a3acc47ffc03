"""Train one stage of a network, on a GPU if there is one. A rerun goes on from its checkpoint."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from fcr_cli.files.safety.writing import write_whole
from training.examples import Example
from training.nets.batches import Batch, Batches, Cropping
from training.nets.losses import losses
from training.nets.muon import Muon
from training.nets.networks import DeepNetwork, Layer, QuickNetwork

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
# It is about twice as quick where the hardware has it, and very slow elsewhere.
_HAS_BFLOAT16 = DEVICE.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
_GPU_HELPERS = 4  # it divides a round of batches, so that each helper can use its own again
_SAVE_EVERY, _WARM_UP = 250, 50  # steps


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
    torch.set_flush_denormal(True)  # far-apart embeddings give many, and they are slow
    torch.manual_seed(seed)
    stage, file = plan.stages[name], folder / f"{name}.pt"
    net = QuickNetwork() if model is None else DeepNetwork(plan.token_dropout or 0)
    optimisers, done = _optimisers(net.to(DEVICE), plan), 0
    if file.exists() or stage.after:
        saved = torch.load(file if file.exists() else folder / f"{stage.after}.pt", DEVICE)
        net.load_state_dict(saved["net"])
        for optimiser, state in zip(optimisers, saved["optimisers"]):
            optimiser.load_state_dict(state)
        done = saved["done"] if file.exists() else 0
    batches = _batches(examples, plan, name, model, seed, done)
    for step, batch in enumerate(tqdm(batches, f"{folder.name} {name}", disable=None), done):
        batch = Batch(*(each.to(DEVICE, non_blocking=True) for each in batch))
        net.train().zero_grad()
        losses(*_predicted(net, batch), batch).sum().backward()
        pace = 1 if stage.after else min((step + 1) / _WARM_UP, 1)
        pace *= 1 if stage.is_steady else 1 - step / stage.steps
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * pace
            optimiser.step()
        if (step + 1) % _SAVE_EVERY == 0 or step + 1 == stage.steps:
            states = [each.state_dict() for each in optimisers]
            content = io.BytesIO()
            torch.save({"net": net.state_dict(), "optimisers": states, "done": step + 1}, content)
            write_whole({file: content.getvalue()})
    return net


def _predicted(net: torch.nn.Module, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
    with torch.autocast(DEVICE.type, torch.bfloat16, enabled=_HAS_BFLOAT16):
        if isinstance(net, DeepNetwork):
            return net(batch.images, batch.tokens.float())
        return net(batch.images)


def _optimisers(net: torch.nn.Module, plan: Plan) -> list[torch.optim.Optimizer]:
    matrices = [m.weight for m in net.modules() if isinstance(m, Layer) and m.norm is not None]
    others = [p for p in net.parameters() if not any(p is matrix for matrix in matrices)]
    return [
        Muon(matrices, lr=plan.rate, weight_decay=plan.decay),
        torch.optim.AdamW(others, lr=plan.rate / 3, weight_decay=0.01, fused=True),
    ]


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
