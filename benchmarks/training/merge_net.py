"""Train the tree's merge rule on pairs of regions from its own runs."""

from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from fcr_cli.kernels.merge_rule import FEATURE_COUNT, FEATURES, HIDDEN, Rule
from fcr_cli.kernels.regions import region_histograms
from fcr_cli.methods import tree
from fcr_cli.methods.tree import Pieces, Weights

ROUNDS = 4
PAIRS_PER_RUN = 1400
STEPS, BATCH = 2500, 1024


class Case(NamedTuple):
    """One copy of a train image, cut into pieces."""

    pieces: Pieces
    shares: np.ndarray  # (pieces + 1, regions of all humans): the pixels that they have in common
    humans: int


class Pairs(NamedTuple):
    features: np.ndarray
    apart: np.ndarray  # the share of pixel pairs across the two regions that people separate


def make_case(image: np.ndarray, humans: np.ndarray, edge_weights: Weights) -> Case:
    pieces = tree.split(image, None, tree.gather_evidence(image, None, edge_weights, seed=0))
    ends = np.cumsum(humans.max(axis=(1, 2)).astype(int) + 1)
    codes = humans + np.append(0, ends[:-1])[:, None, None]
    shares = region_histograms(pieces.labels, len(pieces.of_regions) - 1, codes, ends[-1])
    return Case(pieces, shares, len(humans))


def first_rule() -> dict[str, np.ndarray]:
    """Merges the weakest border first: something to sample the first round's pairs from."""
    sizes = (FEATURE_COUNT, *HIDDEN)
    first, second = (np.zeros((a + 1, b), np.float32) for a, b in pairwise(sizes))
    last = np.zeros(HIDDEN[-1] + 1, np.float32)
    first[0, 0], first[-1, 0], second[0, 0], last[0], last[-1] = 1, 8, 1, 1, -7
    return {"rule_first": first, "rule_second": second, "rule_last": last}


def sample_pairs(case: Case, rule: Weights, rng: np.random.Generator) -> Pairs:
    """Run the rule, and draw from the pairs that it scored, favouring large regions."""
    history = tree.merge(case.pieces, rule, log=40 * len(case.shares))
    count, merges = len(case.shares), history.merges.tolist()
    # Row count + i is the region that merge i made.
    shares = np.concatenate([case.shares, np.empty((len(merges), case.shares.shape[1]), np.int32)])
    latest, regions = np.arange(count), np.empty((len(history.scored), 2), int)
    ends = np.searchsorted(history.scored[:, 2], np.arange(len(merges) + 2)).tolist()
    for i, (kept, gone) in enumerate([*merges, (0, 0)]):
        regions[ends[i] : ends[i + 1]] = latest[history.scored[ends[i] : ends[i + 1], :2]]
        if kept:
            shares[count + i] = shares[latest[kept]] + shares[latest[gone]]
            latest[kept] = count + i
    areas = shares.sum(1) / case.humans
    stakes = areas[regions].min(1) ** 0.9
    chosen = np.flatnonzero(rng.random(len(stakes)) * stakes.sum() < PAIRS_PER_RUN * stakes)
    first, second = (shares[side] / areas[side, None] for side in regions[chosen].T)
    apart = 1 - (first * second).sum(1) / case.humans
    return Pairs(history.features[chosen], apart.clip(0, 1).astype(np.float32))


def fit(pairs: Pairs, without: Collection[str], seed: int) -> dict[str, np.ndarray]:
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    used = np.array([group not in without for group, names in FEATURES.items() for _ in names])
    mean, scale = pairs.features.mean(0), (used / (pairs.features.std(0) + 1e-3)).astype(np.float32)
    inputs, targets = (
        torch.from_numpy((pairs.features - mean) * scale),
        torch.from_numpy(pairs.apart),
    )
    layers = [nn.Linear(a, b) for a, b in pairwise((FEATURE_COUNT, *HIDDEN, 1))]
    net = nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])
    optimiser = torch.optim.AdamW(net.parameters(), weight_decay=0.3, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=STEPS)
    for _ in range(STEPS):
        batch = torch.randint(len(inputs), (BATCH,))
        # Noise keeps the rule from recognising single images by their large regions.
        noisy = inputs[batch] + 0.2 * torch.randn(BATCH, FEATURE_COUNT) * torch.from_numpy(used)
        loss = functional.binary_cross_entropy_with_logits(net(noisy)[:, 0], targets[batch])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    first, second, last = (
        torch.cat([layer.weight.T, layer.bias[None]]).detach().numpy() for layer in layers
    )
    first[:-1] *= scale[:, None]
    first[-1] -= mean @ first[:-1]
    return {f"rule_{name}": each for name, each in zip(Rule._fields, (first, second, last[:, 0]))}


def train_rule(
    cases: Sequence[Case], without: Collection[str] = (), seed: int = 0
) -> dict[str, np.ndarray]:
    """Each round adds pairs from runs of the rule so far. `without` names groups of features."""
    rng = np.random.default_rng(seed)
    rule, seen = first_rule(), []
    for turn in range(ROUNDS):
        # The last round runs every case; the earlier ones share them out.
        chosen = cases if turn == ROUNDS - 1 else cases[turn :: ROUNDS - 1]
        seen += [sample_pairs(case, rule, rng) for case in chosen]
        rule = tree.for_kernels(fit(Pairs(*map(np.concatenate, zip(*seen))), without, seed))
    return rule
