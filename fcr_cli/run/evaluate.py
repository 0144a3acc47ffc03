"""Score files against files."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from fcr_cli.core.errors import FcrError, SettingError, about
from fcr_cli.core.label_arrays import solid_share
from fcr_cli.core.settings import SIZE, Ignored
from fcr_cli.files.datasets import Dataset, folder_name, images_in, open_dataset
from fcr_cli.files.labels import read_stored
from fcr_cli.files.names import image_name
from fcr_cli.files.objects import is_mask
from fcr_cli.files.results import Paired, pair_results
from fcr_cli.files.stored import Reading
from fcr_cli.files.truth import Truth, read_truth
from fcr_cli.metrics.evaluation import Comparison, Evaluation
from fcr_cli.metrics.scoring import Protocol, Result, Scored, score_result
from fcr_cli.metrics.table import MATCH_TOLERANCE, METRICS, PAPER_METRICS, PAPER_SIZE
from fcr_cli.metrics.tally import score
from fcr_cli.run.fairness import check_one_setting, check_same_pixels, training_note

_GLANCES = 5  # files of a result that decide whether it holds edge maps


@dataclass(frozen=True)
class Options:
    """The flags of `fcr evaluate`."""

    split: str = "all"
    size: int | str | None = None  # None: as each score is published
    metrics: tuple[str, ...] | None = None  # None: the paper's four, or F where there is no other
    thresholds: int = 99
    hierarchy: bool = False
    edges: bool = False
    nms: bool | None = None
    tolerance: float = MATCH_TOLERANCE
    labels: bool = False
    variable: tuple[str, ...] = ()
    ignore_label: Ignored | None = None
    connected: bool = False
    subset: bool = False
    jobs: int = 1


class Job:
    """Results paired with their truth. What can be refused from names alone is, at once."""

    def __init__(self, results: Sequence[Path], truth: Sequence[Path], options: Options) -> None:
        if options.nms is not None and not options.edges:
            raise SettingError("--nms and --no-nms are for edge maps; add --edges")
        self.results, self.options = results, options
        self.dataset, self.paired = _paired(results, truth, options)
        self.images = [n for n in self.paired[0].files if all(n in p.files for p in self.paired)]
        for given, each in zip(results, self.paired):
            if not self.images or (len(each.files) != len(self.images) and not options.subset):
                other = results[-1] if given == results[0] else results[0]
                raise FcrError(f"{given} and {other} are for different images; name whole folders")
            check_one_setting([each.files[name] for name in self.images])
        self._reading = Reading(labels=options.labels, variables=options.variable)
        self._are_edges = [options.edges and self._holds_edges(each) for each in self.paired]
        if options.edges and not any(self._are_edges):
            raise FcrError(
                "with --edges, none of the results looks like edge maps; score each alone"
            )

    @cached_property
    def inputs(self) -> list[Path]:
        files = [path for each in self.paired for path in each.files.values()]
        files += [path for each in self.dataset.truths.values() for path in each]
        masks = [path for each in files if each.is_dir() for path in each.iterdir()]
        return [*files, *masks, *self.dataset.photos.values()]

    def result(self, index: int, image: str) -> Result:
        reading = self._reading._replace(edges=self._are_edges[index], image=image)
        return Result(*read_stored(self.paired[index].files[image], reading)[:3])

    def truth(self, image: str) -> Truth:
        reading = self._reading._replace(image=image)
        return read_truth(self.dataset.truths[image], reading, self.options.ignore_label)

    def run(
        self,
        progress: Callable[..., Iterable] | None = None,
        humans: bool = False,
        with_f: bool = False,
    ) -> Comparison:
        """`humans` also scores each person's boundaries against the others'."""
        is_lines = self.truth(self.images[0]).is_lines
        protocol = self._protocol(is_lines, with_f)

        def score_image(image: str) -> tuple[list[Scored], bool, np.ndarray | int]:
            if (truth := self.truth(image)).is_lines != is_lines:
                path, first = (self.dataset.truths[each][0] for each in (image, self.images[0]))
                raise FcrError(
                    f"of {path} and {first}, one looks like boundaries and one like regions; "
                    "if all are label maps, say so with --labels"
                )
            found = []
            for index, each in enumerate(self.paired):
                with about(each.files[image]):
                    found.append(
                        score_result(self.result(index, image), truth.humans, protocol, is_lines)
                    )
            check_same_pixels([each.files[image] for each in self.paired], found)
            among = _among_humans(truth, protocol) if humans and "f" in protocol.sizes else 0
            return found, truth.has_ignored, among

        with ThreadPoolExecutor(self.options.jobs) as pool:
            try:
                ending = pool.map(score_image, self.images)
                rows, ignored, among = zip(
                    *(progress(ending, total=len(self.images)) if progress else ending)
                )
            finally:
                pool.shutdown(cancel_futures=True)
        evaluations = [
            self._evaluation(index, column, protocol) for index, column in enumerate(zip(*rows))
        ]
        total, whole = np.asarray(sum(among)), len(self.dataset.names(self.options.split))
        point = (
            (float(score("recall", total)), float(score("precision", total)))
            if np.any(total)
            else None
        )
        subset = f"{len(self.images)} of {whole} images" * (
            self.options.subset and whole > len(self.images)
        )
        return Comparison(evaluations, self._notes(is_lines, any(ignored)), subset, point)

    def _holds_edges(self, paired: Paired) -> bool:
        """Beside other results, one that plainly holds regions is not taken for edge maps."""
        if len(self.paired) == 1:
            return True
        for image in self.images[:_GLANCES]:
            try:
                maps = read_stored(
                    paired.files[image], Reading(variables=self.options.variable, image=image)
                ).maps
            except FcrError:
                return True
            marked = [each != np.median(each) for each in map(np.asarray, maps) if is_mask(each)]
            if any(each.any() and solid_share(each, 7) < 0.3 for each in marked):  # thick lines
                return True
        return False

    def _protocol(self, is_lines: bool, with_f: bool) -> Protocol:
        options = self.options
        metrics = options.metrics or (
            ("f",) if options.edges or is_lines else PAPER_METRICS + ("f",) * with_f
        )

        def size_for(metric: str) -> int | None:
            is_papers = options.size is None and self.dataset.is_bsds300 and metric in PAPER_METRICS
            return PAPER_SIZE if is_papers else SIZE.check("size", options.size)

        sizes = {metric: size_for(metric) for metric in METRICS if {metric, "all"} & set(metrics)}
        return Protocol(
            sizes, options.thresholds, options.connected, options.tolerance, options.nms
        )

    def _evaluation(self, index: int, scored: Sequence[Scored], protocol: Protocol) -> Evaluation:
        forms = [
            each.form + ("" if each.thresholds is None else f" of {len(each.thresholds)} cuts")
            for each in scored
        ]
        paths = [self.paired[index].files[name] for name in self.images]
        for path, form in zip(paths, forms):
            if form != forms[0]:
                raise FcrError(
                    f"{path} holds {form} and {paths[0]} holds {forms[0]}; "
                    "all results of one segmenter need one form"
                )
        return Evaluation(str(self.results[index]), dict(zip(self.images, scored)), protocol)

    def _notes(self, is_lines: bool, any_ignored: bool) -> list[str]:
        notes = [
            training_note(given, {name: each.files[name] for name in self.images}, self.dataset)
            for given, each in zip(self.results, self.paired)
        ]
        if (value := self.options.ignore_label) is not None and not any_ignored:
            shown = ",".join(map(str, value)) if isinstance(value, tuple) else value
            notes.append(f"No truth file holds {shown}, so --ignore-label left nothing out.")
        if is_lines:
            notes.append(
                "The truth is boundaries alone, so there are no region scores. "
                "If its thin lines are regions, say so with --labels."
            )
        return list(filter(None, notes))


def _paired(
    results: Sequence[Path], truth: Sequence[Path], options: Options
) -> tuple[Dataset, list[Paired]]:
    if len(truth) == 1 and not truth[0].is_file():
        dataset = open_dataset(truth[0])
    elif len(truth) == 1 and len(names := images_in(truth[0])) > 1:
        dataset = Dataset({name: list(truth) for name in names})
    elif options.split == "all" and not any(each.is_dir() for each in truth):
        first = results[0]
        name = folder_name(first) if first.is_dir() else image_name(first)
        if len(images_in(first)) > 1:
            name = image_name(truth[0])
        if first.is_dir() and any(
            image_name(each) == image_name(truth[0]) for each in first.iterdir()
        ):
            raise SettingError("give --truth one folder; or truth files, with one image's results")
        return Dataset({name: list(truth)}), [Paired({name: each}) for each in results]
    else:
        raise SettingError("give --truth one folder; or truth files, with no --split")
    flags = options.split, options.hierarchy, options.subset
    return dataset, [pair_results(each, dataset, *flags) for each in results]


def _among_humans(truth: Truth, protocol: Protocol) -> np.ndarray | int:
    only_f, total = (
        Protocol({"f": protocol.sizes["f"]}, 1, tolerance=protocol.tolerance, nms=False),
        0,
    )
    for i, own in enumerate(truth.humans if len(truth.humans) > 1 else []):
        result = Result(edges=own * 1.0) if truth.is_lines else Result([own])
        others = truth.humans[:i] + truth.humans[i + 1 :]
        total = total + score_result(result, others, only_f, truth.is_lines).tallies["f"][0]
    return total
