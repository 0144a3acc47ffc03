"""Train the merge rule on pairs of regions from its own runs.

The rule has an output for each style of labelling. They are mixed into one afterwards.
"""

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from fcr_cli.kernels.jit import plain
from fcr_cli.kernels.regions import region_histograms
from fcr_cli.methods.tree import method
from fcr_cli.methods.tree.agglomeration import agglomerate
from fcr_cli.methods.tree.pair_features import GROUPS, PER_EMBEDDING, feature_count
from fcr_cli.methods.tree.rule import HIDDEN, Rule
from fcr_cli.models.convolution import Filters
from training.examples import DRAWING, OBJECTS, PARTS, Example
from training.perceptron import fit_perceptron

ROUNDS = 3
PAIRS_PER_RUN = 1400
STEPS, NOISE = (2500, 5000), 0.35  # the fewest steps and the most
_PAIRS_PER_STEP = 600
_SAMPLING_MIX = 0.3
EMBEDDING_GROUPS = ("embeddings", "embeddings", "tokens", "tokens")


class Case(NamedTuple):
    """One view of a train image, cut into pieces."""

    view: Example
    pieces: method.Pieces
    shares: np.ndarray  # (pieces + 1, regions of all humans): the pixels that they have in common


class Pairs(NamedTuple):
    features: np.ndarray
    apart: np.ndarray  # how clearly people separate the two regions
    styles: np.ndarray  # (pairs, 2): how much the pair counts for each output


def make_case(view: Example, filters: Mapping[str, Filters]) -> Case:
    tokens = view.read_tokens() if "project" in filters else None
    pieces = method.split(view.image, None, method.gather_evidence(view.image, filters, tokens))
    starts = np.cumsum([0, *(view.humans.max(axis=(1, 2)).astype(int) + 1)])
    codes = view.humans + starts[:-1, None, None]
    shares = region_histograms(pieces.labels, pieces.labels.max(), codes, starts[-1])
    shares[:, starts[:-1]] = 0  # unlabelled
    return Case(view, pieces, shares)


def mixed(rule: Rule, objects: float, cut: float = 0.5) -> Rule:
    """One output, with this weight on the objects' style, and `cut` moved to 0.5."""
    last = rule.last @ [1 - objects, objects]
    last[-1] -= np.log(cut / (1 - cut))
    return rule._replace(last=plain(last, np.float32))


def first_rule(features: int) -> Rule:
    """Merges the weakest border first: something to sample the first round's pairs from."""
    first, second = (np.zeros((a + 1, b), np.float32) for a, b in pairwise((features, *HIDDEN)))
    last = np.zeros((HIDDEN[-1] + 1, 2), np.float32)
    first[0, 0], first[-1, 0], second[0, 0], last[0], last[-1] = 1, 8, 1, 1, -7
    return Rule(first, second, last)


def sample_pairs(case: Case, rule: Rule, rng: np.random.Generator) -> Pairs:
    """Run the rule, and draw from the pairs that it scored, favouring large regions."""
    history = agglomerate(case.pieces.sums, case.pieces.pairs, rule, log=40 * len(case.shares))
    count, merges, humans = len(case.shares), history.merges.tolist(), len(case.view.humans)
    # Row count + i is the region that merge i made.
    shares = np.concatenate([case.shares, np.empty((len(merges), case.shares.shape[1]), np.int32)])
    latest, regions = np.arange(count), np.empty((len(history.scored), 2), int)
    ends = np.searchsorted(history.scored[:, 2], np.arange(len(merges) + 2)).tolist()
    for i, (kept, gone) in enumerate([*merges, (0, 0)]):
        regions[ends[i] : ends[i + 1]] = latest[history.scored[ends[i] : ends[i + 1], :2]]
        if kept:
            shares[count + i] = shares[latest[kept]] + shares[latest[gone]]
            latest[kept] = count + i
    areas = shares.sum(1) / humans
    stakes = areas[regions].min(1) ** 0.9
    chosen = np.flatnonzero(rng.random(len(stakes)) * stakes.sum() < PAIRS_PER_RUN * stakes)
    apart = apartness(shares[regions[chosen, 0]], shares[regions[chosen, 1]], humans)
    styles = np.array([case.view.style in (each, DRAWING) for each in (PARTS, OBJECTS)], np.float32)
    return Pairs(history.features[chosen], apart, np.tile(styles, (len(apart), 1)))


def apartness(first: np.ndarray, second: np.ndarray, humans: int) -> np.ndarray:
    """From rows of `Case.shares`: the mean of two measures, from 0 to 1.

    Merging raises PRI if the first is under a half, and lowers VoI if the second is.
    """
    areas = [each.sum(1) / humans for each in (first, second)]
    separated_pairs = 1 - (first / areas[0][:, None] * second).sum(1) / areas[1] / humans

    def doubt(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Of the side that a pixel is on, times the number of pixels."""
        return entr(a) + entr(b) - entr(a + b)

    doubt_removed = 1 - doubt(first, second).sum(1) / humans / doubt(*areas)
    return ((separated_pairs + doubt_removed) / 2).clip(0, 1).astype(np.float32)


def fit(pairs: Pairs, without: Collection[str], seed: int) -> Rule:
    sizes = [*GROUPS.items(), *((group, PER_EMBEDDING) for group in EMBEDDING_GROUPS)]
    used = np.array([group not in without for group, size in sizes for _ in range(size)])
    features, targets = (
        pairs.features * used[: pairs.features.shape[1]],
        np.tile(pairs.apart, (2, 1)).T,
    )
    steps = int(np.clip(len(features) // _PAIRS_PER_STEP, *STEPS))
    return Rule(*fit_perceptron(features, targets, pairs.styles, HIDDEN, steps, NOISE, seed))


def train_rule(cases: Sequence[Case], without: Collection[str] = (), seed: int = 0) -> Rule:
    """Each round adds pairs from runs of the rule so far. `without` names groups of features."""
    rng, seen = np.random.default_rng(seed), []
    rule = first_rule(feature_count(len(cases[0].pieces.sums.ends) - 1))
    for turn in range(ROUNDS):
        # The last round runs every case; the earlier ones share them out.
        chosen = cases if turn == ROUNDS - 1 else cases[turn :: ROUNDS - 1]
        seen += [sample_pairs(case, mixed(rule, _SAMPLING_MIX), rng) for case in chosen]
        rule = fit(Pairs(*map(np.concatenate, zip(*seen))), without, seed)
    return rule
