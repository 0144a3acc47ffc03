"""Learn classes from files of images and marks, and write them to a file."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from fcr_cli.classes.bands import Scan
from fcr_cli.classes.learning import Learned
from fcr_cli.classes.marks import BLANK, Marks
from fcr_cli.classes.naming import check_marks_size
from fcr_cli.core.errors import SettingError, about
from fcr_cli.core.settings import Ignored, Names
from fcr_cli.core.words import counted, some
from fcr_cli.files.classes.finding import NoMarks, marks_under, paired
from fcr_cli.files.classes.learned import LearnedClasses
from fcr_cli.files.classes.reading import MarksReading, read_frame, read_marks
from fcr_cli.files.datasets.candidates import Candidate
from fcr_cli.files.formats.geojson import is_geojson
from fcr_cli.files.formats.json_fields import cleaned_names
from fcr_cli.files.geo.georeference import read_georeference
from fcr_cli.files.geo.projection import metres_per_pixel
from fcr_cli.files.images.opening import decoded, open_image
from fcr_cli.files.inputs import photos_in
from fcr_cli.files.names import normalised
from fcr_cli.files.safety.records import Record, path_digest
from fcr_cli.files.safety.replacing import check_not_input, check_replaceable
from fcr_cli.files.safety.writing import check_writable, write_whole
from fcr_cli.run.request import Request
from fcr_cli.run.teaching import MarkedImage, Teaching


@dataclass(frozen=True)
class Options:
    """The flags of `fcr learn` that say what the marks mean."""

    unmarked: str | None = None
    ignore_label: Ignored | None = None
    names: Names | None = None
    objects: str | None = None
    class_by: str | None = None
    labels: bool = False

    @property
    def reading(self) -> MarksReading:
        return MarksReading.of(
            self.ignore_label, self.names, self.objects, self.class_by, self.labels
        )


class Outcome(NamedTuple):
    learned: Learned
    teaching: Teaching
    notes: list[str]


def learn_to_file(
    inputs: Sequence[Path],
    marks: Path,
    output: Path,
    options: Options,
    request: Request,
    progress: Callable[..., Iterable],
) -> Outcome:
    photos = _photos(inputs, marks)
    pairs, notes = pairs_of(photos, marks)
    record = Record.plain(kind="learned", marks=path_digest(marks))
    check_not_input(output, [*photos, *(each.path for each in pairs.values())])
    check_writable(output.parent)
    check_replaceable(output, record, request.force, ["marks"])
    learned, teaching, remarks = learn_from(pairs, options, request, progress)
    write_whole({output: LearnedClasses.of(learned.model, request.settings).content(record)})
    if unmarked := len(photos) - teaching.marked:
        notes.insert(0, f"passed over {counted(unmarked, 'image')} without marks")
    return Outcome(learned, teaching, [*notes, *remarks])


def learn_from(
    pairs: dict[Path, Candidate],
    options: Options,
    request: Request,
    progress: Callable[..., Iterable] = lambda images, total: images,
) -> Outcome:
    """From each photo's marks."""
    remarks: dict[str, None] = {}
    images = [
        MarkedImage(
            str(photo),
            partial(_scan, photo, request, remarks),
            partial(marks_of, photo, own, options),
        )
        for photo, own in pairs.items()
    ]
    names = cleaned_names(options.names)
    teaching = Teaching.of(progress(images, total=len(images)), names, options.labels, False)
    return Outcome(teaching.learned(request.settings, request.threads), teaching, list(remarks))


def _photos(inputs: Sequence[Path], marks: Path) -> list[Path]:
    """Without the marks that lie among them."""
    photos, place = photos_in(inputs), marks.resolve()
    inside = {each for each in photos if each.resolve().is_relative_to(place)}
    if not any(each.resolve() in place.parents for each in inputs):
        # In their own folder, the marks are the partners of the JPEG files, which cannot be any.
        jpegs = {each for each in inside if each.suffix.lower() in (".jpg", ".jpeg")}
        stems = {each.with_suffix("") for each in jpegs}
        inside = {each for each in inside - jpegs if each.with_suffix("") in stems}
    return [each for each in photos if each not in inside]


def pairs_of(
    photos: list[Path], marks: Path, only: Callable[[Path], bool] = bool
) -> tuple[dict[Path, Candidate], list[str]]:
    """Each photo's marks, and a note of those that have no photo."""
    offered = marks_under(marks, {each.resolve() for each in photos}, only)
    places = [(*each.resolve().parent.parts, normalised(each.stem)) for each in photos]
    pairs = {photos[i]: own for i, own in sorted(paired(places, offered).items())}
    if not pairs and marks.is_file() and len(offered) == 1:
        is_layer = is_geojson(marks) and all(read_frame(each).place for each in photos)
        if len(photos) == 1 or is_layer:  # whatever its name
            return dict.fromkeys(photos, offered[0]), []
    used = set(pairs.values())
    strays = [each.name for each in offered if each not in used]
    if not pairs:
        raise NoMarks(
            f"{marks}: has marks for {some(strays)}, and the images are "
            f"{some([each.stem for each in photos])}; give each marks file its image's stem"
        )
    return pairs, [f"no image was given for the marks of {some(strays)}"] if strays else []


def marks_of(photo: Path, source: Candidate, options: Options) -> Marks:
    frame = read_frame(photo)
    marks = read_marks(source, lambda: frame, options.reading)
    with about(source.path):
        check_marks_size(marks, frame.shape, str(photo))
        keys = {each.key for each in marks.present()}
        if options.objects and len(options.names or ()) > 1 and not marks.are_shapes:
            raise SettingError("--objects makes each label an object of one class; drop --names")
        if marks.are_shapes and keys == {BLANK}:  # files list images that nobody has marked yet
            return marks.ignoring(BLANK)
        if options.unmarked is None and BLANK in keys:
            raise SettingError(
                "has pixels that are 0, black or outside all shapes; say with --unmarked ignore "
                "that they may be anything, or with --unmarked background that they are a class"
            )
    return marks.ignoring(BLANK) if options.unmarked == "ignore" else marks


def _scan(photo: Path, request: Request, remarks: dict[str, None]) -> Scan:
    """What the user must know of how it was read is added to `remarks`."""
    with open_image(photo, request.settings.bands) as decoder:
        place, pixel_size = read_georeference(photo, decoder), decoder.pixel_size()
        raster, conversion = decoded(decoder, request.settings)
        remarks |= dict.fromkeys([*decoder.passed_over(), *decoder.remarks(raster)])
    metres = metres_per_pixel(place, pixel_size, raster.bands.shape)
    return Scan.of(raster, conversion.picture.visible, request.settings, metres)
