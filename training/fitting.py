"""Train the network: a long stretch at a steady rate, then two endings at a falling one.

One ending never sees the held-out images, so that the rule can learn from evidence like that of
users' photos. The other sees all of them, and is shipped.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import trange

from fcr_cli.models.dinov2 import affinities
from fcr_cli.models.maps import as_floats, opponent_blocks
from fcr_cli.models.unet import EMBEDDING, EMBEDDING_STEP, STYLES
from training import copies
from training.examples import DRAWING, OBJECTS, PARTS, Example
from training.network import Muon, Network

_POINTS = 200  # of a crop; every pair of them teaches the embedding
# By stage. At a falling rate the network would learn its images' tokens by heart.
_TOKEN_DROPOUT = {"steady": 0.3, "held-out": 0.6, "all": 0.6}
_SAVE_EVERY = 250


class Plan(NamedTuple):
    deep: bool
    steps: Mapping[str, int]  # by stage
    batch: int
    parts_share: float  # of the crops; the others are COCO's
    rate: float


def fit_network(
    examples: Sequence[Example], plan: Plan, stage: str, start: Path | None, file: Path, seed: int
) -> dict[str, np.ndarray]:
    """`stage` is "steady", "held-out" or "all". A rerun goes on from the checkpoint `file`."""
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    net = Network(plan.deep)
    matrices = [layer.weight for layer in net.layers.values() if layer.side == 3]
    matrices += [net.layers["project"].weight] if plan.deep else []
    others = [p for p in net.parameters() if not any(p is matrix for matrix in matrices)]
    optimisers = [
        Muon(matrices, lr=plan.rate, weight_decay=0.15),
        torch.optim.AdamW(others, lr=plan.rate / 3, weight_decay=0.01, fused=True),
    ]
    saved = torch.load(file) if file.exists() else torch.load(start) if start else None
    if saved:
        net.load_state_dict(saved["net"], strict=False)
    if saved and (file.exists() or stage != "steady"):
        for optimiser, state in zip(optimisers, saved["optimisers"]):
            optimiser.load_state_dict(state)
    steps = plan.steps[stage]
    chances = _chances(examples, plan, stage)
    done = saved["done"] if saved and file.exists() else 0
    for step in trange(done, steps, desc=file.stem, disable=None):
        rng = np.random.default_rng([seed, stage == "steady", step])
        pace = min((step + 1) / 50, 1) if stage == "steady" else 1 - step / steps
        chosen = [examples[i] for i in rng.choice(len(examples), plan.batch, p=chances)]
        loss = _loss(net, chosen, plan.deep, _TOKEN_DROPOUT[stage], rng)
        net.zero_grad()
        loss.backward()
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * pace
            optimiser.step()
        if (step + 1) % _SAVE_EVERY == 0 or step + 1 == steps:
            states = [each.state_dict() for each in optimisers]
            draft = file.with_suffix(".part")
            torch.save({"net": net.state_dict(), "optimisers": states, "done": step + 1}, draft)
            draft.replace(file)
    return net.arrays()


def _chances(examples: Sequence[Example], plan: Plan, stage: str) -> np.ndarray:
    """The shipped ending favours the images that are new to it."""
    favour = min(1 + plan.steps["steady"] / plan.steps["all"], 2) * (stage == "all")
    chances = np.array([favour if each.held_out else 1.0 for each in examples])
    is_coco = np.array([each.style == OBJECTS for each in examples])
    chances[is_coco] *= (1 - plan.parts_share) / chances[is_coco].sum()
    chances[~is_coco] *= plan.parts_share / chances[~is_coco].sum()
    return chances


def _loss(
    net: Network, chosen: list[Example], is_deep: bool, dropout: float, rng: np.random.Generator
) -> Tensor:
    """`dropout` is that of a deep network's tokens."""
    if is_deep:
        crops, tokens = zip(*(copies.token_crop(each, rng) for each in chosen))
        kept = rng.random((len(crops), 1, 1, tokens[0][0, 0].size)) > dropout
        flat = torch.from_numpy(np.stack(tokens)).flatten(3).float()
        flat *= torch.from_numpy(kept / np.float32(1 - dropout))
        extra = [flat, torch.from_numpy(np.stack([affinities(each) for each in tokens]))]
    else:
        crops, extra = tuple(copies.random_crop(each, rng) for each in chosen), []
    blocks = torch.from_numpy(np.stack([as_floats(opponent_blocks(each.image)) for each in crops]))
    odds, embeddings = net(*(each.permute(0, 3, 1, 2) for each in (blocks, *extra)))
    # A drawing teaches either style.
    styles = [rng.choice([PARTS, OBJECTS]) if c.style == DRAWING else c.style for c in crops]
    own = (np.arange(len(crops)), np.array(styles))
    vectors = embeddings.permute(0, 2, 3, 1).reshape(len(crops), -1, len(STYLES), EMBEDDING)
    pairs = _embedding_loss(vectors.transpose(1, 2)[own], crops, rng)
    return _edge_loss(odds[own], crops) + 0.7 * pairs


def _edge_loss(odds: Tensor, crops: Sequence[Example]) -> Tensor:
    shares, counted = np.zeros((2, *odds.shape), np.float32)
    for i, crop in enumerate(crops):
        humans, on_border = crop.humans, np.zeros(crop.humans.shape, bool)
        across, down = humans[..., 1:] != humans[..., :-1], humans[:, 1:] != humans[:, :-1]
        on_border[..., 1:] |= across
        on_border[..., :-1] |= across
        on_border[:, 1:] |= down
        on_border[:, :-1] |= down
        shares[i] = on_border.mean(0, dtype=np.float32)
        # COCO's outlines are coarse.
        counted[i] = (on_border[0] | (humans[0] > 0)) * (0.5 if crop.style == OBJECTS else 1.3)
    return functional.binary_cross_entropy_with_logits(
        odds, torch.from_numpy(shares), torch.from_numpy(counted), pos_weight=torch.tensor(3.0)
    )


def _embedding_loss(vectors: Tensor, crops: Sequence[Example], rng: np.random.Generator) -> Tensor:
    """Two pixels a squared distance d apart share a region with probability exp(-d)."""
    side = len(crops[0].image) // EMBEDDING_STEP
    points = rng.choice(side * side, _POINTS, replace=False)
    y, x = np.divmod(points, side)
    nearness = (1 / (np.hypot(y - y[:, None], x - x[:, None]) + 4)).astype(np.float32)
    apart, weights = np.empty((2, len(crops), _POINTS, _POINTS), np.float32)
    for i, crop in enumerate(crops):
        labels = crop.humans[:, *(EMBEDDING_STEP * each + rng.integers(1, 3) for each in (y, x))]
        apart[i] = (labels[:, :, None] != labels[:, None]).mean(0, dtype=np.float32)
        weights[i] = nearness * np.outer(labels[0] > 0, labels[0] > 0)
    chosen = vectors[:, points] / EMBEDDING**0.5
    squares = chosen.square().sum(2)
    gaps = (squares[:, None] + squares[..., None] - 2 * chosen @ chosen.mT).clamp(min=0) + 0.01
    target = torch.from_numpy(apart)
    losses = (1 - target) * gaps - target * torch.log(1 - torch.exp(-gaps))
    return (losses * torch.from_numpy(weights)).sum() / (nearness.sum() * len(crops))
