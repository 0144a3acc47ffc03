"""Read one image's marks, from any format."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fcr_cli.classes.marks import BLANK, Area, Key, Marks
from fcr_cli.classes.naming import label_of
from fcr_cli.core.errors import FcrError, about
from fcr_cli.core.label_arrays import as_label_map, colour_labels, compact
from fcr_cli.core.settings import Ignored, Names
from fcr_cli.files.classes.class_maps import About, read_about
from fcr_cli.files.datasets.candidates import Candidate
from fcr_cli.files.datasets.labels import read_map
from fcr_cli.files.datasets.looks import Looks, doubt
from fcr_cli.files.formats.annotations import read_annotated_marks
from fcr_cli.files.formats.geojson import is_geojson, read_geojson
from fcr_cli.files.formats.json_fields import class_name
from fcr_cli.files.formats.yolo import is_yolo, read_yolo
from fcr_cli.files.geo.georeference import Georeference, read_georeference
from fcr_cli.files.images.decoder import TRANSPOSED
from fcr_cli.files.images.opening import decoding, open_image
from fcr_cli.files.names import PHOTO_SUFFIXES
from fcr_cli.files.outputs import LABELS_ENDINGS, OUTPUTS
from fcr_cli.files.safety.records import is_sealed, read_record


class Frame(NamedTuple):
    """The upright image that marks are drawn on."""

    shape: tuple[int, int]
    place: Georeference | None = None


def read_frame(photo: Path) -> Frame:
    """It reads no pixels."""
    with open_image(photo) as decoder:
        place, (height, width, _) = read_georeference(photo, decoder), decoder.shape
        with decoding():
            is_turned = decoder.orientation() in TRANSPOSED
    return Frame((width, height) if is_turned else (height, width), place)


class MarksReading(NamedTuple):
    """What the user has said of the marks."""

    names: Sequence[str] = ()  # for YOLO's numbers, if no file lists them
    objects: str | None = None  # the class of every label, and of shapes that have none
    class_by: str | None = None  # the property of GeoJSON's features that holds the class
    ignored: int | None = None
    is_sure: bool = False  # they are labels, whatever they look like

    @classmethod
    def of(
        cls,
        ignored: Ignored | None,
        names: Names | None,
        objects: str | None,
        class_by: str | None,
        is_sure: bool,
    ) -> "MarksReading":
        """From the flags."""
        listed = () if isinstance(names, Mapping) else names or ()
        label = None if ignored is None else label_of(ignored)
        return cls(listed, objects and class_name(objects), class_by, label, is_sure)


def read_marks(source: Candidate, frame: Callable[[], Frame], reading: MarksReading) -> Marks:
    """`frame` is called only for formats that do not state their size."""
    path = source.path
    with about(path):
        if is_geojson(path):
            marks = read_geojson(path, *frame(), reading.class_by, reading.objects)
        elif is_yolo(path):
            marks = read_yolo(path, frame().shape, reading.names)
        elif source.is_json:
            marks = read_annotated_marks(path, source.key, lambda: frame().shape)
        elif path.suffix.lower() not in PHOTO_SUFFIXES:
            marks = Marks.of(read_map(path, labels=True))
        elif ours := read_about(path):
            marks = _class_map(path, ours)
        else:
            marks = _picture(path, reading.is_sure or bool(reading.objects))
    marks = marks if reading.ignored is None else marks.ignoring(reading.ignored)
    return marks.as_objects(reading.objects) if reading.objects else marks


def _picture(path: Path, is_sure: bool) -> Marks:
    """Each label or colour is a key. What is under half opaque is unmarked."""
    with open_image(path) as decoder, decoding():
        if decoder.format in ("JPEG", "MPO"):
            raise FcrError("a JPEG is a photo, or has blurred its labels; save marks as PNG")
        if decoder.has_more_frames:
            raise FcrError("has several pages; save one image's marks to a file")
        values, palette = decoder.samples()
    with open_image(path) as decoder, decoding():
        raster = decoder.raster()
    channels = values[..., : 3 if values.shape[2] > 2 else 1]
    if raster.bands.shape[2] not in (1, 3):
        raise FcrError(f"has {raster.bands.shape[2]} bands; marks are grey or colours")
    if channels.shape[2] == 3 and channels.dtype != np.uint8:
        raise FcrError("has colours of more than 8 bits; save it with 8")
    labels = colour_labels(channels) if channels.shape[2] == 3 else channels[..., 0]
    opacity, is_hidden = raster.opacity(), np.zeros(labels.shape, bool)
    if opacity is not None:
        is_hidden = opacity <= opacity.max() / 2
        if raster.alpha_means != "transparent":  # a GIS calls 0 nodata unless it is told not to
            is_hidden &= labels != BLANK
    is_hidden |= labels != labels
    labels = as_label_map(np.where(is_hidden, BLANK, labels))
    looks = None if is_sure else doubt(labels, channels.sum(2) * ~is_hidden)
    if looks in (Looks.BLURRED, Looks.SHADED):
        raise FcrError(
            f"{looks.value}; draw with a hard brush and resize by nearest neighbour. "
            "If it is a label map, say so with --labels"
        )
    marks = Marks.of(np.ma.MaskedArray(labels, is_hidden))
    if palette is None and channels.shape[2] == 1:
        return marks
    colours = np.zeros((len(marks.areas), 3), np.uint8)
    colours[marks.numbers] = channels if palette is None else palette[labels]
    keyed = {
        a.key: (r, g, b) for a, (r, g, b) in zip(marks.areas, colours.tolist()) if a.key is not None
    }
    # Grey labels would be no way to tell classes apart.
    return marks._replace(colours={key: c for key, c in keyed.items() if len(set(c)) > 1})


def _class_map(path: Path, ours: About) -> Marks:
    """With its objects apart, if the label map beside it still shows the same regions."""
    with open_image(path) as decoder, decoding():
        values = decoder.samples().values[..., 0]
    record, stem = read_record(path), path.name.removesuffix(OUTPUTS["classes"].ending)
    regions = values
    for beside in filter(Path.is_file, (path.with_name(stem + each) for each in LABELS_ENDINGS)):
        made = read_record(beside)
        if record and made and made.has_same_regions(record) and is_sealed(path.read_bytes()):
            regions = np.ma.getdata(read_map(beside))
    numbers = compact(regions)
    owners = np.zeros(numbers.max() + 1, values.dtype)
    owners[numbers] = values
    areas = {each.value: Area(each.name, each.is_object) for each in ours.legend}
    colours: dict[Key, tuple[int, int, int]] = {each.name: each.colour for each in ours.legend}
    named = [each for each in ours.legend if not each.is_background]
    is_sole_object = len(named) == 1 and named[0].is_object and named[0].label is None
    return Marks(
        numbers,
        [areas.get(each, Area(None)) for each in owners.tolist()],
        [each.name for each in named],
        colours,
        named[0].name if is_sole_object else {each.own_value: each.name for each in ours.legend},
    )
