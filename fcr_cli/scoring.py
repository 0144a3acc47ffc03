"""Score files against files."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fcr_cli.errors import FcrError, about
from fcr_cli.files.datasets import Dataset
from fcr_cli.files.labels import Stored, read_stored
from fcr_cli.label_arrays import leaving_out
from fcr_cli.metrics import cuts
from fcr_cli.metrics.evaluation import Evaluation, Protocol
from fcr_cli.metrics.names import with_parts
from fcr_cli.metrics.scores import common_shape
from fcr_cli.metrics.summary import BOUNDARY_METRICS, Summary
from fcr_cli.metrics.tally import Scorer
from fcr_cli.sizes import fitted, resampled


class _Scored(NamedTuple):
    tallies: dict[int | None, np.ndarray]  # by size: (cuts, sums)
    thresholds: np.ndarray | None
    side: int
    best_covered: float


def evaluate_files(
    name: str,
    files: dict[str, Path],
    dataset: Dataset,
    protocol: Protocol,
    jobs: int = 1,
    progress: Callable[[Iterable], Iterable] = iter,
) -> Evaluation:
    def score(image: str) -> _Scored:
        result, humans = read_stored(files[image]), read_humans(dataset.truths[image], protocol)
        with about(files[image]):
            return _score(result, humans, protocol)

    with ThreadPoolExecutor(jobs) as pool:
        try:
            scored = list(progress(pool.map(score, files)))
        finally:
            pool.shutdown(cancel_futures=True)
    paths = list(files.values())
    for path, each in zip(paths, scored):
        if _form(each) != _form(scored[0]):
            raise FcrError(
                f"{path} holds {_form(each)} and {paths[0]} holds {_form(scored[0])}; "
                "all results of one segmenter need one form"
            )
    summaries = {}
    for metric in with_parts(protocol.sizes):
        size = protocol.sizes["f" if metric in BOUNDARY_METRICS else metric]
        summaries[metric] = Summary(metric, np.array([each.tallies[size] for each in scored]))
    sides, covered = [each.side for each in scored], sum(each.best_covered for each in scored)
    return Evaluation(name, list(files), sides, protocol, summaries, scored[0].thresholds, covered)


def read_humans(paths: list[Path], protocol: Protocol) -> list[np.ndarray]:
    humans = []
    for path in paths:
        if not (maps := read_stored(path).maps):
            raise FcrError(f"{path}: a ucm2 is a result, not ground truth; check --truth")
        humans += [leaving_out(each, protocol.ignore_label) for each in maps]
    return humans


def labels_at(result: Stored, cut: int, protocol: Protocol) -> np.ndarray:
    if result.ucm is None:
        return cuts.split_classes(result.maps[cut]) if protocol.connected else result.maps[cut]
    labels = cuts.ucm_regions(result.ucm, cuts.even_thresholds(protocol.thresholds)[cut])
    return np.ma.MaskedArray(labels, np.ma.getmaskarray(result.ucm[1::2, 1::2]))


def _score(result: Stored, humans: list[np.ndarray], protocol: Protocol) -> _Scored:
    scorers: dict[int | None, Scorer] = {}
    tallies: dict[int | None, list[np.ndarray]] = {size: [] for size in protocol.sizes.values()}
    for cut in _distinct_cuts(result, protocol):
        if cut is not None:
            labels, drawn = cut
            truth_shape = common_shape(labels.shape, humans)
        for size, so_far in tallies.items():
            if cut is None:
                so_far.append(so_far[-1])
                continue
            scaled = resampled(labels, shape := fitted(truth_shape, size))
            if size not in scorers:
                maps = [resampled(each, shape) for each in humans]
                scorers[size] = Scorer(maps, np.ma.getmaskarray(scaled))
            metrics = [metric for metric in protocol.sizes if protocol.sizes[metric] == size]
            own_lines = drawn if shape == labels.shape else None
            so_far.append(scorers[size].tally(np.ma.getdata(scaled), metrics, own_lines))
    thresholds = np.arange(1.0, len(result.maps) + 1) if len(result.maps) > 1 else None
    return _Scored(
        {size: np.array(each) for size, each in tallies.items()},
        thresholds if result.ucm is None else cuts.even_thresholds(protocol.thresholds),
        max(truth_shape),
        sum(each.best_covered for each in scorers.values()),
    )


def _distinct_cuts(
    result: Stored, protocol: Protocol
) -> Iterator[tuple[np.ndarray, np.ndarray | None] | None]:
    """Each cut's labels and its own boundary map, if it has one; None if it repeats the last."""
    if result.ucm is None:
        yield from ((labels_at(result, cut, protocol), None) for cut in range(len(result.maps)))
        return
    values, before = np.unique(np.asarray(result.ucm)), None
    for cut, threshold in enumerate(cuts.even_thresholds(protocol.thresholds)):
        passed = (values.searchsorted(threshold), values.searchsorted(threshold, "right"))
        drawn = cuts.ucm_boundary(result.ucm, threshold)
        yield None if passed == before else (labels_at(result, cut, protocol), drawn)
        before = passed


def _form(scored: _Scored) -> str:
    if scored.thresholds is None:
        return "one map"
    return f"{len(scored.thresholds)} maps" if scored.thresholds[0] == 1 else "a hierarchy"
