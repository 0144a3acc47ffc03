"""Train the merge rule on pairs of regions from its own runs.

The rule has an output for each style of labelling. They are mixed into one afterwards.
"""

from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.special import entr

from fcr_cli.kernels.jit import plain
from fcr_cli.kernels.regions import region_histograms
from fcr_cli.methods.tree.agglomeration import agglomerate
from fcr_cli.methods.tree.pair_features import GROUPS, PER_EMBEDDING
from fcr_cli.methods.tree.rule import HIDDEN, Rule
from training.cases import Case
from training.examples import DRAWING, OBJECTS, PARTS
from training.perceptron import fit_perceptron

ROUNDS = 3
PAIRS_PER_RUN = 1400
STEPS, NOISE = (2500, 5000), 0.35  # the fewest steps and the most
_PAIRS_PER_STEP = 600
_SAMPLING_MIX = 0.3
_LOGGED_PER_PIECE = 40  # more scored pairs than a run ever has


class Pairs(NamedTuple):
    features: np.ndarray
    apart: np.ndarray  # how clearly people separate the two regions
    styles: np.ndarray  # (pairs, 2): how much the pair counts for each output
    photos: np.ndarray  # the number of each pair's photo

    def only(self, chosen: np.ndarray) -> "Pairs":
        return Pairs(*(each[chosen] for each in self))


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


def sample_pairs(case: Case, rule: Rule, seed: list[int]) -> Pairs:
    """Run the rule, and draw from the pairs that it scored, favouring large regions."""
    (maps, _, pieces), rng = case.read(), np.random.default_rng(seed)
    own = _shares(pieces.labels, maps)
    history = agglomerate(pieces.sums, pieces.pairs, rule, log=_LOGGED_PER_PIECE * len(own))
    count, merges, humans = len(own), history.merges.tolist(), len(maps)
    # Row count + i is the region that merge i made.
    shares = np.concatenate([own, np.empty((len(merges), own.shape[1]), np.int32)])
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
    styles = np.array([case.style in (each, DRAWING) for each in (PARTS, OBJECTS)], np.float32)
    photos = np.full(len(apart), case.number, np.int32)
    return Pairs(history.features[chosen], apart, np.tile(styles, (len(apart), 1)), photos)


def _shares(pieces: np.ndarray, humans: np.ndarray) -> np.ndarray:
    """(pieces + 1, regions of all humans): the pixels that they have in common."""
    starts = np.cumsum([0, *(humans.max(axis=(1, 2)).astype(int) + 1)])
    shares = region_histograms(pieces, pieces.max(), humans + starts[:-1, None, None], starts[-1])
    shares[:, starts[:-1]] = 0  # unlabelled
    return shares


def apartness(first: np.ndarray, second: np.ndarray, humans: int) -> np.ndarray:
    """From rows of `_shares`: the mean of two measures, from 0 to 1.

    Merging raises PRI if the first is under a half, and lowers VoI if the second is.
    """
    areas = [each.sum(1) / humans for each in (first, second)]
    separated_pairs = 1 - (first / areas[0][:, None] * second).sum(1) / areas[1] / humans

    def doubt(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Of the side that a pixel is on, times the number of pixels."""
        return entr(a) + entr(b) - entr(a + b)

    doubt_removed = 1 - doubt(first, second).sum(1) / humans / doubt(*areas)
    return ((separated_pairs + doubt_removed) / 2).clip(0, 1).astype(np.float32)


def input_groups(case: Case) -> list[str]:
    """The name of the group that each of the rule's inputs belongs to."""
    kinds = ["embeddings" if each.step else "tokens" for each in case.read()[1].embeddings]
    sizes = [*GROUPS.items(), *((kind, PER_EMBEDDING) for kind in kinds)]
    return [group for group, size in sizes for _ in range(size)]


def fit(pairs: Pairs, seed: int, unused: Collection[int] = ()) -> Rule:
    """`unused` are the numbers of inputs to do without."""
    features, targets = pairs.features, np.tile(pairs.apart, (2, 1)).T
    if unused:
        features = features * ~np.isin(np.arange(features.shape[1]), list(unused))
    steps = int(np.clip(len(features) // _PAIRS_PER_STEP, *STEPS))
    return Rule(*fit_perceptron(features, targets, pairs.styles, HIDDEN, steps, NOISE, seed))


def gathered_pairs(cases: Sequence[Case], pool: Any, seed: int) -> Pairs:
    """Each round adds pairs from runs of the rule that the rounds before it give."""
    rule, seen = first_rule(len(input_groups(cases[0]))), []
    for turn in range(ROUNDS):
        # The last round runs every case; the earlier ones share them out.
        is_last = turn == ROUNDS - 1
        chosen, sampler = (
            cases if is_last else cases[turn :: ROUNDS - 1],
            mixed(rule, _SAMPLING_MIX),
        )
        seen += pool.starmap(
            sample_pairs, [(c, sampler, [seed, turn, i]) for i, c in enumerate(chosen)]
        )
        pairs = Pairs(*map(np.concatenate, zip(*seen)))
        rule = rule if is_last else fit(pairs, seed)
    return pairs
