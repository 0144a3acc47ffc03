"""Score files against files."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from fcr_cli.core.errors import FcrError, SettingError, about
from fcr_cli.core.label_arrays import size_text
from fcr_cli.core.settings import SIZE, Ignored, Names
from fcr_cli.core.words import as_typed
from fcr_cli.files.datasets.labels import read_stored
from fcr_cli.files.datasets.layouts import Dataset, open_truth, with_photos
from fcr_cli.files.datasets.results import Paired, listed, pair_results
from fcr_cli.files.datasets.truth import Truth, read_truth
from fcr_cli.files.formats.stored import Reading
from fcr_cli.files.names import folder_name, image_name
from fcr_cli.metrics.evaluation import Comparison, Evaluation
from fcr_cli.metrics.scoring import Protocol, Result, Scored, score_result
from fcr_cli.metrics.table import CLASS_METRICS, MATCH_TOLERANCE, METRICS, PAPER_METRICS, PAPER_SIZE
from fcr_cli.metrics.tally import score
from fcr_cli.run.scoring.fairness import check_one_setting, check_same_pixels, training_note


@dataclass(frozen=True)
class Options:
    """The flags of `fcr evaluate`."""

    split: str = "all"
    size: int | str | None = None  # None: as each score is published
    metrics: tuple[str, ...] | None = None  # None: the paper's four, or F where there is no other
    thresholds: int = 99
    hierarchy: bool = False
    edges: bool = False
    invert: bool = False
    label_maps: tuple[Path, ...] = ()  # the results that --edges is not for
    nms: bool | None = None
    tolerance: float = MATCH_TOLERANCE
    labels: bool = False
    masks: str | None = None
    boundaries: str | None = None
    variable: tuple[str, ...] = ()
    ignore_label: Ignored | None = None
    connected: bool = False
    subset: bool = False
    names: Names | None = None
    objects: str | None = None
    class_by: str | None = None
    photos: Path | None = None
    jobs: int = 1

    @property
    def has_classes(self) -> bool:
        return bool(set(self.metrics or ()) & set(CLASS_METRICS))

    def __post_init__(self) -> None:
        for flag, is_given in (
            ("--nms and --no-nms are", self.nms is not None),
            ("--invert is", self.invert),
            ("--label-maps is", self.label_maps),
        ):
            if is_given and not self.edges:
                raise SettingError(f"{flag} for scoring edge maps; add --edges")
        if (self.names or self.objects or self.class_by) and not self.has_classes:
            raise SettingError("--names, --objects and --class-by are for --metrics miou and pq")
        if self.boundaries and self.masks == "objects":
            raise SettingError("the truth is either --boundaries or --masks objects; give one")


class Job:
    """Results paired with their truth. What can be refused from names alone is, at once."""

    def __init__(self, results: Sequence[Path], truth: Sequence[Path], options: Options) -> None:
        for given in options.label_maps:
            if given not in results:
                raise SettingError(f"--label-maps {given}: name it among the results too")
        self.results, self.options = results, options
        self.dataset = self._open(truth)
        if options.photos:
            self.dataset = with_photos(self.dataset, Path(options.photos))
        self.paired = list(map(self._pair, results))
        self.images = [n for n in self.paired[0].files if all(n in p.files for p in self.paired)]
        for given, each in zip(results, self.paired):
            if not self.images or (len(each.files) != len(self.images) and not options.subset):
                other = results[-1] if given == results[0] else results[0]
                raise FcrError(f"{given} and {other} are for different images; name whole folders")
            check_one_setting([each.files[name] for name in self.images])
        is_boundaries = self.dataset.is_boundaries and not options.labels
        self._reading = Reading(
            edges=options.edges,
            invert=options.invert,
            labels=options.labels,
            boundaries=options.boundaries or ("bright" if is_boundaries else None),
            masks=options.masks or ("people" if len(truth) > 1 else None),
            variables=options.variable,
        )

    def _open(self, truth: Sequence[Path]) -> Dataset:
        return open_truth(truth)

    def _pair(self, results: Path) -> Paired:
        flags = self.options.split, self.options.hierarchy, self.options.subset
        return pair_results(results, self.dataset, *flags)

    @cached_property
    def inputs(self) -> list[Path]:
        files = [path for each in self.paired for path in each.files.values()]
        files += [path for each in self.dataset.truths.values() for path in each]
        masks = [path for each in files if each.is_dir() for path in each.iterdir()]
        return [*files, *masks, *self.dataset.photos.values()]

    @cached_property
    def titles(self) -> list[str]:
        """The images' names in the outputs. Truth files such as `a.png b.png` give no good one."""
        first, (image, *_) = self.results[0], self.images
        is_whole = self.paired[0].files[image] == first and self.paired[0].keys[image] is None
        if self.dataset.is_one_image and is_whole:
            return [folder_name(first.resolve()) if first.is_dir() else image_name(first)]
        return self.images

    def result(self, index: int, image: str, truth: Truth) -> Result:
        paired, shape = self.paired[index], truth.humans[0].shape
        if image in paired.undetected:
            return Result([np.zeros(shape, np.int32)])
        reading = self._reading._replace(
            is_result=True,
            is_compared=len(self.results) > 1,
            boundaries=None,
            image=paired.keys[image],
            truth_shape=shape,
        )
        if self.results[index] in self.options.label_maps:
            reading = reading._replace(edges=False)
        stored = read_stored(paired.files[image], reading)
        result = Result(stored.maps, stored.ucm, stored.edges)
        if (stored.may_have_headings or truth.may_have_headings) and result.pixels.shape != shape:
            raise FcrError(
                f"is {size_text(result.pixels.shape)} and its truth is {size_text(shape)}, and a "
                "first row or column counts up, as headings do; save the map without them"
            )
        return result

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
        first_truth = self.truth(self.images[0])
        is_lines = first_truth.is_lines
        protocol = self._protocol(is_lines, with_f)

        def score_image(image: str) -> tuple[list[Scored], bool, np.ndarray | int]:
            truth = first_truth if image == self.images[0] else self.truth(image)
            if truth.is_lines != is_lines:
                path, first = (self.dataset.truths[each][0] for each in (image, self.images[0]))
                raise FcrError(
                    f"of {path} and {first}, one looks like boundaries and one like regions; "
                    "say what all are with --labels or --boundaries"
                )
            found = []
            for index, each in enumerate(self.paired):
                with about(each.files[image]):
                    found.append(self._scored(index, image, truth, protocol))
            check_same_pixels([each.files[image] for each in self.paired], found)
            among = _among_humans(truth, protocol) if humans and "f" in protocol.sizes else 0
            return found, truth.has_ignored, among

        with ThreadPoolExecutor(self.options.jobs) as pool:
            try:
                ending = pool.map(score_image, self.images)
                if progress:
                    ending = iter(progress(ending, total=len(self.images)))
                rows, ignored, among = zip(*ending)
            finally:
                pool.shutdown(cancel_futures=True)
        evaluations = [
            self._evaluation(index, column, protocol) for index, column in enumerate(zip(*rows))
        ]
        total, whole = np.asarray(sum(among)), len(self.dataset.names(self.options.split))
        point = None
        if np.any(total):
            point = float(score("recall", total)), float(score("precision", total))
        is_subset = self.options.subset and whole > len(self.images)
        subset = f"{len(self.images)} of {whole} images" if is_subset else ""
        return Comparison(evaluations, self._notes(is_lines, any(ignored)), subset, point)

    def _scored(self, index: int, image: str, truth: Truth, protocol: Protocol) -> Scored:
        result = self.result(index, image, truth)
        return score_result(result, truth.humans, protocol, truth.is_lines, truth.boundaries)

    def _protocol(self, is_lines: bool, with_f: bool) -> Protocol:
        options = self.options
        usual = (*PAPER_METRICS, "f") if with_f else PAPER_METRICS
        metrics = options.metrics or (("f",) if options.edges or is_lines else usual)

        def size_for(metric: str) -> int | None:
            is_papers = options.size is None and self.dataset.is_bsds300 and metric in PAPER_METRICS
            return PAPER_SIZE if is_papers else SIZE.check("size", options.size)

        wanted = {*metrics, *(set(METRICS) - set(CLASS_METRICS) if "all" in metrics else ())}
        sizes = {metric: size_for(metric) for metric in METRICS if metric in wanted}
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
        return Evaluation(str(self.results[index]), dict(zip(self.titles, scored)), protocol)

    def _notes(self, is_lines: bool, any_ignored: bool) -> list[str]:
        notes = [
            training_note(given, {name: each.files[name] for name in self.images}, self.dataset)
            for given, each in zip(self.results, self.paired)
        ]
        notes += [
            f"{given} has no detection in {listed(sorted(each.undetected))}, which is scored as "
            "one region; --subset passes over such images."
            for given, each in zip(self.results, self.paired)
            if each.undetected
        ]
        if (value := self.options.ignore_label) is not None and not any_ignored:
            notes.append(
                f"No truth file holds {as_typed(value)}, so --ignore-label left nothing out."
            )
        if is_lines:
            notes.append("The truth is boundaries alone, so there are no region scores.")
            if not self._reading.boundaries:
                notes[-1] += " If its lines are regions, say so with --labels."
        return list(filter(None, notes))


def _among_humans(truth: Truth, protocol: Protocol) -> np.ndarray | int:
    only_f = Protocol({"f": protocol.sizes["f"]}, 1, tolerance=protocol.tolerance, nms=False)
    total = 0
    for i, own in enumerate(truth.humans if len(truth.humans) > 1 else []):
        result = Result(edges=own * 1.0) if truth.is_lines else Result([own])
        others = truth.humans[:i] + truth.humans[i + 1 :]
        drawn = truth.boundaries[:i] + truth.boundaries[i + 1 :]
        total = total + score_result(result, others, only_f, truth.is_lines, drawn).tallies["f"][0]
    return total
