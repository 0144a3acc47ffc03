"""`make train` and `make ablation`. Both see only BSDS300's train images.

The merge rule must learn from edge maps of images that the network has not seen, as those of
users will be. So two more networks are trained, each on half of the images, for the other half.
"""

import io
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from benchmarks import data
from benchmarks.runner import SCORES, Bench, means, worker_pool
from benchmarks.tables import save_table
from benchmarks.training import copies
from benchmarks.training.edge_net import train_edge_net
from benchmarks.training.merge_net import Case, make_case, train_rule
from benchmarks.tuning import merit
from fcr_cli.errors import FcrError
from fcr_cli.files.writing import write_whole
from fcr_cli.kernels.merge_rule import FEATURES
from fcr_cli.methods import tree
from fcr_cli.metrics.names import TITLES
from fcr_cli.metrics.tally import Scorer
from fcr_cli.settings import TREE_SCALE

SEED = 0
STEPS_PER_IMAGE, HALF_STEPS_PER_IMAGE = 65, 50
CUTS = (0.45, 0.5, 0.55, 0.6, 0.65)
ABLATION_SEEDS = (0, 1, 2)

Arrays = dict[str, np.ndarray]


def train(bench: Bench) -> None:
    print("Training three networks and the merge rule; this takes 15 to 25 minutes.", flush=True)
    with worker_pool(2) as pool:
        network = pool.apply_async(_network, (bench, bench.names("train"), STEPS_PER_IMAGE))
        rule = pool.apply_async(_rule, (bench,))
        weights = _packed(rule.get() | network.get())
    path = bench.out / tree.WEIGHTS_FILE.name if bench.limit else tree.WEIGHTS_FILE
    write_whole({path: weights})
    print(f"{path}: {len(weights) / 1000:.0f} kB")


def ablation(bench: Bench) -> None:
    """Cross-validated scores of rules that are trained without some of their inputs."""
    if not _half_file(bench, 1).exists():
        raise FcrError("the ablation needs the networks that `make train` leaves; run that first")
    dropped = [(), *((group,) for group in FEATURES)]
    with worker_pool() as pool:
        scores = pool.starmap(_ablated, [(bench, groups) for groups in dropped], chunksize=1)
    rows = [[" and ".join(groups) or "nothing", *each] for groups, each in zip(dropped, scores)]
    save_table(bench, "ablation", [["without", *(TITLES[metric] for metric in SCORES)], *rows])


def _network(bench: Bench, names: list[str], steps_per_image: int) -> Arrays:
    examples = [copies.at_all_sides(data.load(bench.bsds, name, None)) for name in names]
    return train_edge_net(examples, steps_per_image * len(names), SEED)


def _rule(bench: Bench) -> Arrays:
    for half in (0, 1):
        network = _network(bench, bench.names("train")[1 - half :: 2], HALF_STEPS_PER_IMAGE)
        write_whole({_half_file(bench, half): _packed(network)})
    samples, cases = _cases(bench)
    tallies = _cross_validated(samples, cases, (), SEED)
    rows = [[cut, *means(each)] for cut, each in zip(CUTS, tallies)]
    save_table(bench, "cuts", [["cut", *(TITLES[metric] for metric in SCORES)], *rows])
    rule = train_rule([case for each in cases for case in each], seed=SEED)
    # Move the best cut to the default scale.
    cut = CUTS[_best(tallies)]
    rule["rule_last"][-1] += np.log(TREE_SCALE / (1 - TREE_SCALE)) - np.log(cut / (1 - cut))
    return rule


def _cases(bench: Bench) -> tuple[list[data.Sample], list[list[Case]]]:
    """Each image and its altered copies, with evidence from the network that has not seen it."""
    networks = [tree.for_kernels(np.load(_half_file(bench, half))) for half in (0, 1)]
    samples = [data.load(bench.bsds, name) for name in bench.names("train")]
    rng, cases = np.random.default_rng(SEED), []
    for i, (image, humans) in enumerate(samples):
        flipped = copies.recoloured(image, rng)[:, ::-1], humans[:, :, ::-1]
        third = (data.grey(image), humans) if i // 2 % 2 else copies.painted(humans, rng)
        cases.append(
            [make_case(*each, networks[i % 2]) for each in ((image, humans), flipped, third)]
        )
    return samples, cases


def _cross_validated(
    samples: Sequence[data.Sample], cases: Sequence[list[Case]], without: Collection[str], seed: int
) -> np.ndarray:
    """(cuts, images, sums), each image under a rule that was trained on the other half."""
    tallies = []
    for half in (0, 1):
        rule = train_rule([case for each in cases[1 - half :: 2] for case in each], without, seed)
        for sample, (case, *_) in zip(samples[half::2], cases[half::2]):
            whole = tree.as_tree(case.pieces, tree.merge(case.pieces, rule))
            scorer = Scorer(list(sample.humans))
            tallies.append([scorer.tally(whole.cut(scale=cut), SCORES) for cut in CUTS])
    return np.swapaxes(tallies, 0, 1)


def _ablated(bench: Bench, without: Collection[str]) -> list[float]:
    samples, cases = _cases(bench)
    runs = [_cross_validated(samples, cases, without, seed) for seed in ABLATION_SEEDS]
    tallies = np.concatenate(runs, axis=1)
    return means(tallies[_best(tallies)])


def _best(tallies: np.ndarray) -> int:
    return int(np.argmax([merit(each) for each in tallies]))


def _half_file(bench: Bench, half: int) -> Path:
    return bench.out / "training" / f"network-for-half-{half}.npz"


def _packed(arrays: Arrays) -> bytes:
    file = io.BytesIO()
    np.savez_compressed(file, allow_pickle=False, **arrays)
    return file.getvalue()
