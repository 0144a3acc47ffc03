"""All that the page can ask for, apart from how it asks."""

import logging
import threading
from dataclasses import replace
from pathlib import Path
from typing import Any

from fcr_cli.app.canvases import Canvases
from fcr_cli.app.exports import Exporter
from fcr_cli.app.importing import Importer, holds_shapes
from fcr_cli.app.marking import Category, Marking, legend_for
from fcr_cli.app.photos import Photos
from fcr_cli.app.store import Store
from fcr_cli.app.tutor import Tutor
from fcr_cli.classes.legend import BACKGROUND
from fcr_cli.core.errors import FcrError
from fcr_cli.core.words import some
from fcr_cli.files.formats.json_fields import class_name
from fcr_cli.files.hub import with_model
from fcr_cli.files.names import MAP_SUFFIXES, printable
from fcr_cli.files.safety.writing import check_writable
from fcr_cli.run.learn import Options
from fcr_cli.run.request import Request

_BACKGROUND_COLOUR = (170, 170, 170)  # its own black would hide the photo


class Studio:
    """A context, in which its threads run."""

    def __init__(
        self, folder: Path, output: Path, marks: Path | None, options: Options, request: Request
    ) -> None:
        has_pictures = marks and not holds_shapes(marks)
        self.photos = Photos(folder, apart=[output, marks] if marks and has_pictures else [output])
        check_writable(output)
        settings = with_model(request.settings)
        self.store = Store(output, self.photos)
        self.canvases = Canvases(self.photos, settings, request.threads)
        self.tutor = Tutor(self.store, self.canvases, len(self.photos), settings, request.threads)
        self._exporter = Exporter(self.photos, self.store, request)
        options = replace(options, unmarked=options.unmarked or "ignore")
        self._importer = Importer(self.photos, self.store, marks, options)
        self._importing = threading.Thread(target=self._import_all, daemon=True)
        self._notice = ""
        if marks:
            self._importer.sources()  # marks that fit no photo are refused at once
        # Where the names are those of labels, the classes come with the marks.
        if isinstance(options.names, tuple):
            sources = self._importer.sources().values()
            if not any(each.path.suffix.lower() in MAP_SUFFIXES for each in sources):
                self.store.add_classes([_category(each, is_object=True) for each in options.names])

    def __enter__(self) -> "Studio":
        self.tutor.start()
        self._importing.start()
        if self.photos:
            self.canvases.prepare(0)
        return self

    def __exit__(self, *_: object) -> None:
        self.tutor.close()
        self.canvases.close()

    def _import_all(self) -> None:
        self._importer.fetch_all()
        if failures := self._importer.failures:
            self._notice = printable(f"Some existing marks were not opened: {some(failures)}")
            logging.getLogger("fcr_cli").warning(self._notice)
        self.tutor.marks_changed()

    def export(self, kind: str) -> tuple[str, bytes]:
        self._importing.join()
        return self._exporter.export(kind)

    def status(self, index: int) -> dict[str, Any]:
        has_image = index < len(self.photos)
        self.tutor.look_at(index)
        return {
            "folder": printable(self.photos.folder),
            "marksFolder": printable(self.store.folder),
            "count": len(self.photos),
            "classes": self.classes(),
            "revision": self.store.revision(index) if has_image else "",
            "notice": self._notice,
            "isImporting": self._importing.is_alive(),
            **self.tutor.status(index),
        }

    def classes(self) -> list[dict[str, Any]]:
        return [
            {
                "name": each.name,
                "isObject": each.is_object,
                "colour": _BACKGROUND_COLOUR if each.is_background else each.colour,
            }
            for each in legend_for(self.store.classes())
        ]

    def add_class(self, name: str, is_object: bool) -> None:
        if (new := _category(name, is_object)).name in (e.name for e in self.store.classes()):
            raise FcrError(f"there is a class {new.name} already")
        self.store.add_classes([new])

    def change_class(self, name: str, new_name: str | None, is_object: bool) -> None:
        """With no new name it is removed."""
        self._importing.join()
        self.store.change_class(name, None if new_name is None else _category(new_name, is_object))
        self.tutor.marks_changed()

    def image(self, index: int) -> dict[str, Any]:
        self.tutor.look_at(index)
        height, width = shape = self.canvases.get(index).shape
        self._importer.fetch(index)
        marking, revision = self.store.read(index, shape)
        sizes = {"width": width, "height": height}
        return {**sizes, **marking.json(), "revision": revision, "classes": self.classes()}

    def tree(self, index: int) -> dict[str, Any]:
        tree = self.canvases.get(index).prepared()[1]
        if index + 1 < len(self.photos):
            self.canvases.prepare(index + 1)
        return tree

    def save(self, index: int, content: Any) -> str:
        """The new revision."""
        shape = self.canvases.get(index).shape
        marking = Marking.from_json(content, shape, self.store.classes())
        revision = self.store.save(index, marking, content["revision"])
        self.tutor.marks_changed()
        return revision


def _category(name: str, is_object: bool) -> Category:
    name = class_name(name)
    return Category(name, is_object and name != BACKGROUND)
