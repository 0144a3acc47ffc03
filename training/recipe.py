"""`make train` and `make ablation`. Both see only the train images of BSDS300 and COCO."""

import io
from collections.abc import Collection, Sequence
from itertools import product
from pathlib import Path

import numpy as np

from fcr_cli.files.safety.records import file_digest
from fcr_cli.files.safety.writing import write_whole
from fcr_cli.methods.registry import METHODS
from fcr_cli.methods.tree import method as tree
from fcr_cli.methods.tree.agglomeration import agglomerate
from fcr_cli.methods.tree.pair_features import GROUPS
from fcr_cli.methods.tree.rule import Rule
from fcr_cli.methods.tree.settings import TreeSettings
from fcr_cli.metrics.tally import Scorer, score
from fcr_cli.run.fairness import DIGEST_START, TRAINED_ON
from training import data, networks
from training.clicks import Target, targets, train_selection
from training.examples import OBJECTS, PARTS
from training.rule import EMBEDDING_GROUPS, Case, make_case, mixed, train_rule
from training.workspace import Workspace, worker_pool

MIXES = (0.1, 0.25, 0.4)
CUTS = (0.35, 0.4, 0.45, 0.5, 0.55, 0.6)
_SCORES = ("pri", "voi", "covering")
_HEADER = ["objects", "cut", "PRI", "VoI", "Covering", "COCO covering"]
_MERIT = (0, 0, 2, -0.25, 1, 0.7)  # the weight of each column


def train(work: Workspace) -> None:
    print(f"Training; a rerun goes on from the checkpoints in {networks.folder(work)}.", flush=True)
    _list_train_images(work)
    with worker_pool(2) as pool:
        tokens = pool.apply_async(networks.save_tokens, (work,))
        pool.apply(networks.network, (work, "tree", "steady"))
        tokens.get()
        pool.starmap(finish, [(work, method) for method in networks.PLANS], chunksize=1)


def _list_train_images(work: Workspace) -> None:
    """So that `fcr evaluate` can say when it scores them."""
    sets = [data.dataset(each) for each in (work.bsds, work.coco)]
    digests = [file_digest(each.photos[name]) for each in sets for name in each.names("train")]
    np.save(file := io.BytesIO(), sorted(int(each[:DIGEST_START], 16) for each in digests))
    write_whole(
        {_destination(work, TreeSettings.weights_file.with_name(TRAINED_ON)): file.getvalue()}
    )


def _destination(work: Workspace, shipped: Path) -> Path:
    """A trial must not replace what is shipped."""
    return work.out / shipped.name if work.limit else shipped


def finish(work: Workspace, method: str) -> None:
    networks.network(work, method, "steady")
    cases = rule_cases(work, method)
    rows = cross_validated(cases)
    work.save_table(f"{method}-cuts", [_HEADER, *rows])
    objects, cut, *_ = best(rows)
    rule = mixed(train_rule(cases, seed=networks.SEED), objects, cut)
    del cases
    arrays = networks.network(work, method, "all")
    arrays |= train_selection(click_targets(work, method, rule), networks.SEED)
    arrays |= {f"rule_{name}": values for name, values in rule._asdict().items()}
    np.savez(file := io.BytesIO(), allow_pickle=False, **arrays)
    shipped = METHODS[method].weights_file
    assert shipped
    write_whole({(path := _destination(work, shipped)): file.getvalue()})
    print(f"{path}: {file.tell() / 1000:.0f} kB")


def ablation(work: Workspace) -> None:
    """Cross-validated scores of rules that are trained without some of their inputs."""
    with worker_pool(2) as pool:
        tables = pool.starmap(_ablated, [(work, method) for method in networks.PLANS])
    work.save_table("ablation", [["method", "without", *_HEADER], *tables[0], *tables[1]])


def _ablated(work: Workspace, method: str) -> list[list]:
    cases = rule_cases(work, method)
    groups = [
        "nothing",
        *GROUPS,
        *dict.fromkeys(EMBEDDING_GROUPS[: len(cases[0].pieces.sums.ends) - 1]),
    ]
    return [[method, group, *best(cross_validated(cases, [group], MIXES[1:2]))] for group in groups]


def rule_cases(work: Workspace, method: str) -> list[Case]:
    filters = tree.as_filters(networks.network(work, method, "held-out"))
    cases = [make_case(view, filters) for view in networks.held_out_views(work)]
    # The rule is short of images, and the networks remember little of theirs.
    filters = tree.as_filters(networks.network(work, method, "all"))
    return cases + [make_case(view, filters) for view in networks.views(work) if not view.held_out]


def click_targets(work: Workspace, method: str, rule: Rule) -> list[Target]:
    weights = tree.Weights(tree.as_filters(networks.network(work, method, "held-out")), rule)
    plain = {(view.style, view.number): view for view in reversed(networks.held_out_views(work))}
    photos = (each for each in networks.examples(work) if each.held_out)
    return [t for each in photos for t in targets(each, plain[each.style, each.number], weights)]


def cross_validated(
    cases: Sequence[Case], without: Collection[str] = (), mixes: Sequence[float] = MIXES
) -> list[list[float]]:
    """Rows of `_HEADER`. The copies of each half of the held-out photos get a rule without it."""
    held_out = [c for c in cases if c.view.held_out and c.view.style in (PARTS, OBJECTS)]
    photos = dict.fromkeys((case.view.style, case.view.number) for case in held_out)
    halves = {key: i % 2 for i, key in enumerate(photos)}
    tallies: dict[tuple, list[np.ndarray]] = {}
    for half in (0, 1):
        rest = [c for c in cases if halves.get((c.view.style, c.view.number)) != half]
        rule = train_rule(rest, without, networks.SEED)
        for view, pieces, _ in (c for c in held_out if halves[c.view.style, c.view.number] == half):
            scorer = Scorer([np.ma.masked_equal(each, 0) for each in view.humans])
            for mix in mixes:
                whole = tree.as_tree(
                    pieces, agglomerate(pieces.sums, pieces.pairs, mixed(rule, mix))
                )
                for cut in CUTS:
                    tally = scorer.tally(whole.cut(scale=cut), _SCORES)
                    tallies.setdefault((view.style, mix, cut), []).append(tally)
    return [
        [
            *point,
            *(float(score(name, np.sum(tallies[PARTS, *point], 0))) for name in _SCORES),
            float(score("covering", np.sum(tallies[OBJECTS, *point], 0))),
        ]
        for point in product(mixes, CUTS)
    ]


def best(rows: list[list[float]]) -> list[float]:
    """A cut is judged together with its neighbours, since a few images sway any single one."""
    merits = np.dot(rows, _MERIT).reshape(-1, len(CUTS))
    smoothed = (merits[:, :-2] + merits[:, 1:-1] + merits[:, 2:]) / 3
    return rows[np.pad(smoothed, ((0, 0), (1, 1))).argmax()]
