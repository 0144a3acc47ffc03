"""Read one image's marks, from any format."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from fcr_cli.classes.marks import Marks
from fcr_cli.classes.naming import label_of
from fcr_cli.core.errors import about
from fcr_cli.core.settings import Ignored, Names
from fcr_cli.files.classes.pictures import picture_marks
from fcr_cli.files.datasets.candidates import Candidate
from fcr_cli.files.datasets.labels import read_map
from fcr_cli.files.formats.annotations import read_annotated_marks
from fcr_cli.files.formats.geojson import is_geojson, read_geojson
from fcr_cli.files.formats.json_fields import class_name
from fcr_cli.files.formats.yolo import is_yolo, read_yolo
from fcr_cli.files.geo.georeference import Georeference, read_georeference
from fcr_cli.files.images.opening import decoding, open_image
from fcr_cli.files.names import PHOTO_SUFFIXES


class Frame(NamedTuple):
    """The upright image that marks are drawn on."""

    shape: tuple[int, int]
    place: Georeference | None = None


def read_frame(photo: Path) -> Frame:
    """It reads no pixels."""
    with open_image(photo) as decoder:
        place = read_georeference(photo, decoder)
        with decoding():
            return Frame(decoder.upright_shape(), place)


class MarksReading(NamedTuple):
    """What the user has said of the marks."""

    names: Sequence[str] = ()  # for YOLO's numbers, if no file lists them
    objects: str | None = None  # the class of every label, and of shapes that have none
    class_by: str | None = None  # the property of GeoJSON's features that holds the class
    ignored: Ignored | None = None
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
        return cls(listed, objects and class_name(objects), class_by, ignored, is_sure)


def read_marks(source: Candidate, frame: Callable[[], Frame], reading: MarksReading) -> Marks:
    """`frame` is called only for formats that do not state their size."""
    path = source.path
    with about(path):
        if path.suffix.lower() in PHOTO_SUFFIXES:
            marks = picture_marks(path, reading.is_sure or bool(reading.objects), reading.ignored)
        else:
            marks = _not_a_picture(source, frame, reading)
            marks = marks if reading.ignored is None else marks.ignoring(label_of(reading.ignored))
    return marks.as_objects(reading.objects) if reading.objects else marks


def _not_a_picture(source: Candidate, frame: Callable[[], Frame], reading: MarksReading) -> Marks:
    path = source.path
    if is_geojson(path):
        return read_geojson(path, *frame(), reading.class_by, reading.objects)
    if is_yolo(path):
        return read_yolo(path, frame().shape, reading.names)
    if source.is_json:
        return read_annotated_marks(path, source.key, lambda: frame().shape)
    return Marks.of(read_map(path, labels=True))
