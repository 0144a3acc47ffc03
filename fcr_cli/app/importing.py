"""Marks that other programs made. They are copied into our files, and never changed."""

import threading
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from fcr_cli.app.marking import Category, Marking, categories_in
from fcr_cli.app.photos import Photos
from fcr_cli.app.store import CLASS_LIST, Conflict, Store
from fcr_cli.classes.legend import BACKGROUND
from fcr_cli.classes.marks import Marks
from fcr_cli.classes.naming import named_labels
from fcr_cli.core.errors import FcrError, about, describe
from fcr_cli.files.classes.finding import NoMarks, short_digest
from fcr_cli.files.datasets.candidates import Candidate
from fcr_cli.files.formats.json_fields import cleaned_names
from fcr_cli.files.names import files_under
from fcr_cli.files.outputs import MARKS_ENDING
from fcr_cli.files.safety.records import is_unedited
from fcr_cli.run.learn import Options, marks_of, pairs_of

_SHAPES = (".json", ".geojson", ".txt")


class Importer:
    def __init__(self, photos: Photos, store: Store, given: Path | None, options: Options) -> None:
        """Without `given`, marks are looked for in the store's folder and beside the photos."""
        self._photos, self._store, self._given, self._options = photos, store, given, options
        self._lock, self._found = threading.Lock(), cache(self._search)
        self.failures: list[str] = []

    def sources(self) -> dict[Path, Candidate]:
        """By photo."""
        with self._lock:
            return self._found()

    def _search(self) -> dict[Path, Candidate]:
        paths = self._photos.paths
        if self._given:
            return pairs_of(paths, self._given)[0] if paths else {}
        found: dict[Path, Candidate] = {}
        for folder in (self._photos.folder, self._store.folder):
            is_beside = folder.resolve() == self._photos.folder.resolve()
            if paths and _has_other_files(folder, is_beside):
                try:
                    found |= pairs_of(paths, folder, cache(partial(_is_a_persons, is_beside)))[0]
                except NoMarks:
                    pass
                except FcrError as error:  # nobody asked for these, so marking can go on
                    self.failures.append(describe(error))
        return found

    def fetch_all(self) -> None:
        """So that the folder of marks is whole, whichever images the user opens."""
        sources = self.sources()
        for index in (at for at, path in enumerate(self._photos.paths) if path in sources):
            try:
                self.fetch(index)
            except FcrError as error:
                self.failures.append(describe(error))

    def fetch(self, index: int) -> None:
        """If the photo has marks elsewhere, and no file of ours yet."""
        photo = self._photos.paths[index]
        if self._store.path(index).exists() or not (source := self.sources().get(photo)):
            return
        self._photos.check_own_stem(index)
        found = marks_of(photo, source, self._options)
        with about(source.path):
            found = self._named(found)
            has_background = self._options.unmarked == "background"
            marking = Marking.of(found, BACKGROUND if has_background else None)
            extra = [Category(BACKGROUND, False)] if has_background else []
            self._store.add_classes(categories_in(found) + extra)
        with suppress(Conflict):  # another thread was quicker
            self._store.save(index, marking, "", origin=short_digest(source.path))

    def _named(self, found: Marks) -> Marks:
        """Labels and colours get the user's names for them, or else their values as names."""
        labels = sorted({int(each.key or 0) for each in found.present() if each.has_label})
        if not labels:
            return found
        names = cleaned_names(self._options.names)
        if isinstance(names, Mapping):  # this image need not have them all
            held = {*labels, *map(found.colours.get, labels)}
            names = {key: name for key, name in names.items() if key in held}
        elif names and len(names) < labels[-1]:
            raise FcrError(
                f"has label {labels[-1]}, and --names only {len(names)}; start again with a name "
                "for each label, or with pairs such as 7=crop"
            )
        named: dict[Any, str] = named_labels(labels, names, found.colours, is_sure=False)
        areas = [a._replace(key=named.get(a.key)) if a.has_label else a for a in found.areas]
        return found._replace(areas=areas, stated=found.stated or list(named.values()))


def holds_shapes(folder: Path) -> bool:
    """Then any pictures in it are the photos of those shapes, and no marks."""
    return _has_other_files(folder, only_shapes=True)


def _has_other_files(folder: Path, only_shapes: bool) -> bool:
    """A glance, which spares most folders a long search."""
    files = files_under(folder, lambda locked: None) if folder.is_dir() else ()
    return any(
        not each.name.endswith((MARKS_ENDING, CLASS_LIST))
        and (each.suffix.lower() in _SHAPES or not only_shapes)
        for each in files
    )


def _is_a_persons(only_shapes: bool, path: Path) -> bool:
    """What fcr predicted is a suggestion that nobody has accepted."""
    is_wanted = path.suffix.lower() in _SHAPES or not only_shapes
    return is_wanted and not path.name.endswith(MARKS_ENDING) and not is_unedited(path)
