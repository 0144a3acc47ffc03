"""Train one method's decoder. A rerun goes on from its checkpoint, with new episodes."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from training.cutting.decoder import Decoder
from training.cutting.episodes import Episode
from training.cutting.store import Store
from training.nets.descent import Descent, usual_pace
from training.nets.export import traced

_BATCH, _RUNNING = 6, 96  # episodes in a step, and those that wait for their next click
_COARSE_RIM = 5  # pixels; how wide the doubt about COCO's outlines is
_CLICK_WEIGHT = 0.05


class DecoderPlan(NamedTuple):
    steps: int
    width: int
    scenes: int | None  # how many are kept, and used again and again
    rate: float = 0.008
    decay: float = 0.1


def fitted_decoder(store: Store, plan: DecoderPlan, file: Path, seed: int) -> Decoder:
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    view = store[0][1]
    styles, length = view.embeddings.shape[2:]
    net = Decoder(styles, length, plan.width, takes_tokens=view.tokens.size > 0)
    descent = Descent(net, plan.rate, plan.decay, file)
    rng = np.random.default_rng([seed, descent.done])
    fresh = _episodes(store, rng, descent.done * _BATCH)
    running = [next(fresh) for _ in range(min(_RUNNING, _BATCH * plan.steps))]
    for step in descent.steps(plan.steps):
        chosen = rng.choice(len(running), _BATCH, replace=False)
        episodes = [running[i] for i in chosen]
        inputs = [each.inputs() for each in episodes]
        batch = {name: descent.placed(np.stack([x[name] for x in inputs])) for name in inputs[0]}
        guesses = net.train()(**batch)
        descent.take(_loss(guesses, episodes), usual_pace(step, plan.steps))
        for i, odds in zip(chosen, guesses[0].detach().cpu().numpy()):
            if not running[i].goes_on(odds):
                running[i] = next(fresh)
    return net


def exported_decoder(net: Decoder, store: Store) -> bytes:
    """For one view of any size."""
    example = Episode(*store[0], np.random.default_rng(0)).inputs()
    inputs = {name: torch.tensor(each[None].copy()) for name, each in example.items()}
    free_axes = dict.fromkeys(inputs, (1, 2)) | {"voters": (2, 3)}
    return traced(net, inputs, free_axes, ["odds", "odds4", "odds12"])


def _episodes(store: Store, rng: np.random.Generator, start: int) -> Iterator[Episode]:
    for number in count(start):
        yield Episode(*store[number], rng)


def _loss(guesses: tuple[Tensor, ...], episodes: list[Episode]) -> Tensor:
    """Cross-entropy and soft IoU for each guess, and more cross-entropy at the clicks."""
    device = guesses[0].device
    truth = torch.tensor(np.array([each.truth for each in episodes]), device=device).float()
    is_coarse = torch.tensor([each.is_coarse for each in episodes], device=device)
    rim = functional.avg_pool2d(truth, _COARSE_RIM, 1, _COARSE_RIM // 2, count_include_pad=False)
    trust = 1 - 0.8 * (is_coarse[:, None, None] & (rim > 0) & (rim < 1))
    total = _mask_loss(guesses[0], truth, trust)
    for odds in guesses[1:]:
        step = truth.shape[1] // odds.shape[1]
        small = (functional.avg_pool2d(each, step) for each in (truth, trust))
        total = total + 0.4 * _mask_loss(odds, *small)
    clicks = [(i, *point) for i, each in enumerate(episodes) for point in each.clicks()]
    if clicks:
        at = tuple(torch.tensor(clicks).T)
        missed = functional.binary_cross_entropy_with_logits(guesses[0][at], truth[at])
        total = total + _CLICK_WEIGHT * missed
    return total


def _mask_loss(odds: Tensor, truth: Tensor, trust: Tensor) -> Tensor:
    chance = odds.sigmoid()
    # A small object's errors count for more, as they do in its IoU.
    weights = trust * (truth.mean((1, 2), keepdim=True) + 0.03) ** -0.5
    entropy = functional.binary_cross_entropy_with_logits(odds, truth, weights)
    wrong = ((chance * (1 - truth) + truth * (1 - chance)) * trust).mean((1, 2))
    either = (chance + truth - chance * truth).mean((1, 2))
    return entropy + (wrong / (either + 0.001)).mean()
