"""Score files of classes and objects, which may be in any format that marks have."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fcr_cli.classes.comparing import ANY_OBJECT, compared
from fcr_cli.classes.legend import BACKGROUND
from fcr_cli.classes.marks import BLANK, NO_ANSWER, Area, Marks
from fcr_cli.classes.naming import labels_named
from fcr_cli.core.errors import FcrError, SettingError, about
from fcr_cli.core.sizes import fitted
from fcr_cli.core.words import flag, some
from fcr_cli.files.classes.finding import marks_under
from fcr_cli.files.classes.reading import Frame, MarksReading, read_frame, read_marks
from fcr_cli.files.datasets.candidates import Candidate
from fcr_cli.files.datasets.layouts import Dataset, dataset_of
from fcr_cli.files.datasets.results import Paired, pair_results
from fcr_cli.files.datasets.truth import Truth
from fcr_cli.files.formats.geojson import is_geojson
from fcr_cli.files.formats.json_fields import cleaned_names
from fcr_cli.files.names import PHOTO_SUFFIXES, image_name
from fcr_cli.files.outputs import TIFF_ENDINGS
from fcr_cli.files.safety.records import read_record
from fcr_cli.metrics.scoring import Protocol, Result, Scored, score_result
from fcr_cli.metrics.table import CLASS_METRICS
from fcr_cli.run.scoring.evaluate import Job, Options

_FOR_REGIONS_ONLY = ("hierarchy", "edges", "masks", "boundaries", "variable")


class ClassJob(Job):
    """For mIoU and PQ. Other scores may come with them, and are then of the same segments."""

    def __init__(self, results: Sequence[Path], truth: Sequence[Path], options: Options) -> None:
        for name in _FOR_REGIONS_ONLY:
            if getattr(options, name):
                raise SettingError(f"{flag(name)} is of no use to mIoU and PQ; score those apart")
        if len(truth) > 1:
            raise SettingError("mIoU and PQ need one truth for each image; give --truth just once")
        super().__init__(results, truth, options)
        given = options.ignore_label, options.names, options.objects, options.class_by
        self._of_truth = MarksReading.of(*given, options.labels)
        self._names = labels_named(cleaned_names(options.names)) if options.names else None
        self._seen: set[str] = set()  # what calls for a note
        self._in_truth, self._in_results = set[Any](), set[Any]()  # the names that they state

    def _open(self, truth: Sequence[Path]) -> Dataset:
        found, is_shapes = marks_under(truth[0]), truth[0].is_file() and is_geojson(truth[0])
        offered = marks_under(self.results[0], [truth[0].resolve()]) if is_shapes else []
        self._is_layer = len(offered) > 1 and all(each.name != found[0].name for each in offered)
        if self._is_layer:  # it covers all the maps
            found = [Candidate(truth[0], each.place) for each in offered]
        dataset = dataset_of(truth[0], found)
        self._sources = dict(zip(dataset.truths, found))
        return dataset

    def _pair(self, results: Path) -> Paired:
        offered = marks_under(results, self.dataset.named_files)
        names = {each.name for each in self._sources.values()}
        if self.options.subset:  # most of a batch has no marks
            offered = [each for each in offered if each.name in names or not each.place] or offered
        flags = self.options.split, False, self.options.subset
        given = results if results.is_dir() else offered[0].path
        return pair_results(given, self.dataset, *flags, offered=offered)

    def truth(self, image: str) -> Truth:
        source = self._sources[image]
        if self._is_layer and not self._frame(image).place:
            raise FcrError(f"{source.path} is no truth for {image}, which is not georeferenced")
        marks = read_marks(source, partial(self._frame, image), self._of_truth)
        with about(source.path):
            self._check_named(marks)
        has_ignored = any(each.key is None for each in marks.present())
        return Truth([marks.label_map()], has_ignored=has_ignored, marks=marks)

    def _check_named(self, marks: Marks) -> None:
        """A list of names that does not fit the labels has most likely slipped by one."""
        if not self._names or isinstance(self.options.names, Mapping):
            return
        if strays := [a.key for a in marks.present() if a.has_label and a.key not in self._names]:
            raise FcrError(
                f"has label {strays[0]}, and --names has {min(self._names)} to {max(self._names)}; "
                "give each name its label, as in 1=crop,7=weed, or use --ignore-label"
            )

    def result(self, index: int, image: str, truth: Truth) -> Result:
        return Result([self._marks(index, image, truth).label_map()])

    def _marks(self, index: int, image: str, truth: Truth) -> Marks:
        paired = self.paired[index]
        if image in paired.undetected:
            return Marks(np.zeros(truth.humans[0].shape, np.int32), [Area(BLANK)], are_shapes=True)
        source = Candidate(paired.files[image], (), paired.keys[image])
        reading = self._of_truth._replace(ignored=None)
        marks = read_marks(source, partial(self._frame, image), reading)
        # Only our own files say which pixels the user's mask left out.
        return marks if read_record(source.path) else marks.without_excuses()

    def _frame(self, image: str) -> Frame:
        """For shapes that state no size: that of any picture of the image, and best a map's."""
        files = [each.files[image] for each in self.paired] + self.dataset.truths[image]
        maps = [each.with_name(image_name(each) + TIFF_ENDINGS["labels"]) for each in files]
        pictures = [self.dataset.photos.get(image), *maps, *files]
        frames = [
            read_frame(each)
            for each in pictures
            if each and each.suffix.lower() in PHOTO_SUFFIXES and each.is_file()
        ]
        if frames:
            return next((each for each in frames if each.place), frames[0])
        sources = [Candidate(each.files[image], (), each.keys[image]) for each in self.paired]
        for source in [self._sources[image], *sources]:
            if (shape := _stated_shape(source)) is not None:
                return Frame(shape)
        raise FcrError(
            "does not give its image's size; put the photos in `images` beside the truth"
        )

    def _scored(self, index: int, image: str, truth: Truth, protocol: Protocol) -> Scored:
        marks, wanted = self._marks(index, image, truth), truth.marks
        assert wanted
        scored = score_result(Result([marks.label_map()]), truth.humans, protocol)
        size = next(protocol.sizes[each] for each in CLASS_METRICS if each in protocol.sizes)
        shape = fitted(wanted.numbers.shape, size)
        sums = compared(marks, wanted, shape, self._names, protocol.connected)
        has_blank = any(each.key == BLANK for each in wanted.present())
        lacks_blank = isinstance(marks.meaning, Mapping) and BLANK not in marks.meaning
        if has_blank and lacks_blank and not (wanted.are_shapes or marks.are_shapes):
            self._seen.add("blank")
        for names, own in ((self._in_truth, wanted), (self._in_results, marks)):
            names |= {each.key for each in own.areas if isinstance(each.key, str)}
        if ANY_OBJECT in sums and not wanted.has_names and "pq" in protocol.sizes:
            self._seen.add("plain")
        return scored._replace(classes=sums)

    def _notes(self, is_lines: bool, any_ignored: bool) -> list[str]:
        notes = {
            "plain": "For PQ, each value but 0 was taken as one object. If the values are classes, "
            "give their --names, or add --connected to make each connected area an object.",
            "blank": "The truth has pixels of 0, which count as a background that the results do "
            "not know. If they are unlabelled, add --ignore-label 0.",
        }
        found = [notes[each] for each in sorted(self._seen)]
        theirs, ours = (
            each - {BACKGROUND, NO_ANSWER} for each in (self._in_truth, self._in_results)
        )
        if theirs and ours and not theirs & ours:
            found.append(
                f"Classes are paired by name, and the truth has {some(sorted(theirs))} where the "
                f"results have {some(sorted(ours))}."
            )
        return super()._notes(is_lines, any_ignored) + found


def _stated_shape(source: Candidate) -> Any:
    def no_frame() -> Frame:
        raise FcrError("has no size")

    try:
        return read_marks(source, no_frame, MarksReading(is_sure=True)).numbers.shape
    except FcrError:  # any other fault is named when the file itself is read
        return None
