"""The folder of marks: a file for each marked photo, and the list of classes."""

import hashlib
import json
import os
import threading
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from fcr_cli.app.marking import Category, Marking, categories_in, coco_file
from fcr_cli.app.photos import Photos
from fcr_cli.classes.naming import MOST_CLASSES, check_marks_size
from fcr_cli.core.errors import FcrError, about
from fcr_cli.core.sizes import Shape
from fcr_cli.files.formats.coco import coco_images, coco_marks
from fcr_cli.files.formats.json_fields import class_name, well_formed
from fcr_cli.files.names import files_under
from fcr_cli.files.outputs import MARKS_ENDING
from fcr_cli.files.safety.records import Record, record_in
from fcr_cli.files.safety.writing import Content, write_whole
from fcr_cli.files.text import read_text

CLASS_LIST = "classes.json"


class Conflict(FcrError):
    """The file is not the one that the page has edited."""


class Saved(NamedTuple):
    marking: Marking
    revision: str  # a digest of its file; empty if there is none


class Store:
    """Nothing is kept in memory, so that a change by another program is seen."""

    def __init__(self, folder: Path, photos: Photos) -> None:
        self.folder, self._photos, self._lock = folder, photos, threading.RLock()
        self.classes()  # a damaged list is refused at once

    def path(self, index: int) -> Path:
        place = self._photos.place(index)
        return self.folder / place.parent / (place.stem + MARKS_ENDING)

    def marked(self) -> list[int]:
        """The photos that have a file."""
        files, found = set(self._files()), []
        for index in range(len(self._photos)) if files else ():
            if (path := self.path(index)) in files:
                files.remove(path)  # it is not also for a later photo of the same stem
                found.append(index)
        return found

    def _files(self) -> Iterator[Path]:
        found = files_under(self.folder, lambda locked: None) if self.folder.is_dir() else ()
        return (path for path in found if path.name.endswith(MARKS_ENDING))

    def classes(self) -> list[Category]:
        if not (path := self.folder / CLASS_LIST).exists():
            return []
        with about(path), well_formed("as a list of classes"):
            listed = json.loads(read_text(path))["categories"]
            return [Category(class_name(e["name"]), bool(e.get("isthing", 1))) for e in listed]

    def add_classes(self, wanted: list[Category]) -> None:
        """Those whose names are new."""
        with self._lock:
            classes = self.classes()
            if new := [e for e in wanted if e.name not in {each.name for each in classes}]:
                write_whole(self._class_list(classes + new))

    def change_class(self, name: str, changed: Category | None) -> None:
        """In every file. A class can be removed only if nothing has it."""
        with self._lock:
            classes = self.classes()
            if changed and changed.name != name and changed.name in (e.name for e in classes):
                raise FcrError(f"there is a class {changed.name} already")
            classes = list(filter(None, (changed if e.name == name else e for e in classes)))
            contents = self._class_list(classes)
            for index in self.marked():
                marks, names = self.read(index).marking
                if name in names and changed is None:
                    raise FcrError(f"{self._photos.name(index)} has marks of {name}; delete those")
                names = [changed.name if changed and e == name else e for e in names]
                marking = Marking(marks, names)
                if changed and not changed.is_object:
                    marking = marking.joined(changed.name)
                content = self._file(index, marking, classes)
                contents[self.path(index)] = partial(_write_durably, content)
            write_whole(contents)

    def _class_list(self, classes: list[Category]) -> dict[Path, Content]:
        if len(classes) > MOST_CLASSES:
            raise FcrError(f"there can be at most {MOST_CLASSES} classes")
        content = json.dumps({"categories": [each.json() for each in classes]}, indent=1)
        return {self.folder / CLASS_LIST: partial(_write_durably, content.encode())}

    def read(self, index: int, shape: Shape | None = None) -> Saved:
        """`shape` is the photo's, and is needed if there may be no file.

        A class that only this file has is added to the list.
        """
        path = self.path(index)
        with self._lock, about(path), well_formed():
            if shape and not path.exists():
                return Saved(Marking.blank(shape), "")
            revision, images = self.revision(index), coco_images(json.loads(read_text(path)))
            if len(images) != 1:
                raise FcrError("does not hold the marks of one image; move it away")
            (image,), photo = images.values(), self._photos.paths[index]
            owner = photo.with_name(Path((image.fields or {}).get("file_name", photo.name)).name)
            if owner != photo and owner.stem == photo.stem and owner.exists():
                raise FcrError(f"holds the marks of {owner.name}; rename {photo.name}")
            found = coco_marks(path, image, lambda: shape or (0, 0))
            check_marks_size(found, shape or found.numbers.shape, self._photos.name(index))
            marking = Marking.of(found)
            self.add_classes([e for e in categories_in(found) if e.name in marking.names])
        return Saved(marking, revision)

    def revision(self, index: int) -> str:
        path = self.path(index)
        return _digest(path.read_bytes()) if path.exists() else ""

    def save(self, index: int, marking: Marking, base: str, origin: str | None = None) -> str:
        """The new revision. `base` is the one that was edited, and `origin` as in `_file`."""
        with self._lock:
            content = self._file(index, marking, self.classes(), origin)
            # A file without marks would pass for an image of pure background. One that was
            # imported stays, or its marks would come back.
            is_needless = not marking.names and b"origin=none" in content
            revision = "" if is_needless else _digest(content)
            # It may be there already, if only the answer to an earlier request was lost.
            if self.revision(index) not in (base, revision):
                raise Conflict("these marks have been changed in another tab or program")
            contents = {} if is_needless else {self.path(index): partial(_write_durably, content)}
            write_whole(contents, outdated=[self.path(index)] if is_needless else [])
        return revision

    def _file(
        self, index: int, marking: Marking, classes: list[Category], origin: str | None = None
    ) -> bytes:
        """`origin` is the digest of the file that the marks were first taken from. It is kept."""
        path = self.path(index)
        earlier = record_in(path.read_bytes()) if path.exists() else None
        record = Record.plain(
            kind="marks", origin=origin or (earlier and earlier.fields.get("origin"))
        )
        return coco_file(marking, self._photos.paths[index].name, classes, record)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _write_durably(content: bytes, path: Path) -> None:
    """A person's work cannot be made again, so it must outlast a power cut."""
    with path.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
