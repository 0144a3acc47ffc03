"""The marks as other programs take them. Only what is saved as marks is ever exported."""

import io
import zipfile
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np
import shapely

from fcr_cli.app.marking import Marking, legend_for
from fcr_cli.app.photos import Photos
from fcr_cli.app.store import Store
from fcr_cli.classes.legend import BACKGROUND, LEFT_OUT_VALUE, Legend
from fcr_cli.core.errors import FcrError
from fcr_cli.files.classes.class_maps import About, class_map_bytes
from fcr_cli.files.classes.learned import LearnedClasses
from fcr_cli.files.datasets.candidates import candidates_in
from fcr_cli.files.formats.coco import Outlined, coco_bytes, outlined_image, outlined_region
from fcr_cli.files.formats.labelme import labelme_bytes
from fcr_cli.files.formats.yolo import data_bytes, shape_classes, yolo_bytes
from fcr_cli.files.outputs import CLASS_MAP, YOLO_DATA
from fcr_cli.files.safety.records import Record, path_digest, sealed
from fcr_cli.kernels.regions import parts_of
from fcr_cli.run.learn import Options, learn_from
from fcr_cli.run.request import Request
from fcr_cli.views.shapes.outlines import outlines
from fcr_cli.views.shapes.seams import paths

Files = Iterator[tuple[PurePosixPath, bytes]]


class Outline(NamedTuple):
    name: str
    polygons: np.ndarray  # a mark may lie in several places


class Exporter(NamedTuple):
    photos: Photos
    store: Store
    request: Request

    def export(self, kind: str) -> tuple[str, bytes]:
        """A file's name and content."""
        if next(self._marked(), None) is None:
            raise FcrError("there are no marks to export yet")
        if kind == "fcr":
            return "classes.fcr", self._learned()
        if kind == "coco":
            return "marks-coco.json", self._coco()
        writers: dict[str, Callable[[], Files]] = {
            "yolo": self._yolo,
            "labelme": self._labelme,
            "classes": self._class_maps,
        }
        with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for path, content in writers[kind]():
                archive.writestr(str(path), content)
        return f"marks-{kind}.zip", file.getvalue()

    def _marked(self) -> Iterator[tuple[PurePosixPath, Marking]]:
        for index in self.store.marked():
            if (marking := self.store.read(index).marking).names:
                yield PurePosixPath(self.photos.name(index)), marking

    def _legend(self) -> Legend:
        return legend_for(self.store.classes())

    def _coco(self) -> bytes:
        categories = {each.name: each.value for each in self._legend() if not each.is_background}
        parts = (
            Outlined(
                outlined_image(str(path), marking.marks.shape),
                [(each.name, _annotation(each.polygons)) for each in _shapes(marking)],
                categories,
            )
            for path, marking in self._marked()
        )
        return sealed(coco_bytes(parts, Record.plain(kind="coco")))

    def _yolo(self) -> Files:
        names = shape_classes(self._legend())
        yield (
            PurePosixPath(YOLO_DATA),
            sealed(data_bytes(names, ["images"], Record.plain(kind="data"))),
        )
        for path, marking in self._marked():
            shapes = _shapes(marking)
            numbers = [names.index(each.name) for each in shapes for _ in each.polygons]
            lines = [line for each in shapes for line in paths(each.polygons)]
            content = yolo_bytes(numbers, lines, marking.marks.shape, Record({}))
            yield "labels" / path.with_suffix(".txt"), content.partition(b"\n")[2]

    def _labelme(self) -> Files:
        for path, marking in self._marked():
            shapes = [
                (each.name, line, number if len(each.polygons) > 1 else None)
                for number, each in enumerate(_shapes(marking), 1)
                for line in paths(each.polygons)
            ]
            record = Record.plain(kind="labelme")
            content = labelme_bytes(shapes, path.name, marking.marks.shape, record)
            yield path.with_suffix(".json"), sealed(content)

    def _class_maps(self) -> Files:
        legend = self._legend()
        values, record = {e.name: e.value for e in legend}, Record.plain(kind="classes")
        for path, (marks, names) in self._marked():
            table = np.array([LEFT_OUT_VALUE, *map(values.__getitem__, names)], np.uint8)
            content = class_map_bytes(table[marks.pixels()], About(legend, {}), ".png", record, ())
            yield path.with_name(path.stem + CLASS_MAP), sealed(content)

    def _learned(self) -> bytes:
        """By all of `fcr learn`, which is slower and better than the suggestions."""
        pairs = {
            self.photos.checked(index): candidates_in(self.store.path(index))[0]
            for index in self.store.marked()
        }
        outcome = learn_from(pairs, Options(unmarked="ignore"), self.request)
        classes = LearnedClasses.of(outcome.learned.model, self.request.settings)
        return classes.content(Record.plain(kind="learned", marks=path_digest(self.store.folder)))


def _shapes(marking: Marking) -> list[Outline]:
    """The background is none."""
    parts, owners = parts_of(marking.marks.pixels())
    order = np.argsort(owners[1:], kind="stable")
    cuts = np.searchsorted(owners[1:][order], np.arange(2, len(marking.names) + 1))
    shapes = map(Outline, marking.names, np.split(outlines(parts)[order], cuts))
    return [each for each in shapes if each.name != BACKGROUND]


def _annotation(polygons: np.ndarray) -> dict:
    whole = outlined_region(shapely.multipolygons(polygons), [])
    return {"iscrowd": 0} | whole | {"segmentation": paths(polygons)}
