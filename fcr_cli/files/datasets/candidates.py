"""Which files of a folder hold maps, and what each says about the image that it is for."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from fcr_cli.files.names import (
    MAP_SUFFIXES,
    PHOTO_SUFFIXES,
    SPARE_SUFFIXES,
    files_under,
    image_name,
)
from fcr_cli.files.outputs import CLASS_MAP, GATHERED
from fcr_cli.files.safety.records import read_record


class Candidate(NamedTuple):
    """A file, or one image of a COCO file."""

    path: Path
    place: tuple[str, ...]  # the image's folders and name; empty if it has only an id
    key: str | None = None  # of the image in a COCO file
    id: str | None = None
    is_spare: bool = False  # other programs leave such files, so it counts only for want of others

    @property
    def is_json(self) -> bool:
        return self.path.suffix.lower() == ".json"

    @property
    def name(self) -> str:
        return self.place[-1] if self.place else str(self.id)


def candidates_in(path: Path) -> list[Candidate]:
    """One for each image of a file. JSON that holds no annotations has none."""
    whole = Candidate(path, (image_name(path),), is_spare=path.suffix.lower() in SPARE_SUFFIXES)
    if not whole.is_json:
        return [whole]
    from fcr_cli.files.formats.annotations import open_annotations  # `--help` needs no NumPy

    coco, labelme = open_annotations(path)
    if labelme is not None:
        return [whole]
    if "" in coco:  # a list for the image that the file is named after
        return [whole._replace(is_spare=not coco[""].annotations)]
    return [Candidate(path, each.place, key, each.id, not each.place) for key, each in coco.items()]


def candidates_under(folder: Path, truth: Collection[Path] = ()) -> list[Candidate]:
    """The candidates in all of a folder's files, without the pictures that annotations are about.

    The annotations in `truth` may lie among the results, and must not win over them.
    """
    return without_annotated_pictures(_without_mapped_annotations(all_under(folder, truth)))


def all_under(folder: Path, truth: Collection[Path] = ()) -> list[Candidate]:
    from fcr_cli.files.formats.annotations import may_be_annotations

    found = []
    for path in files_under(folder):
        if path.suffix.lower() == ".json":
            is_other = path.name in GATHERED.values() or path.resolve() in truth
            is_wanted = not is_other and may_be_annotations(path)
        else:
            is_wanted = path.suffix.lower() in MAP_SUFFIXES | SPARE_SUFFIXES
        folders = path.parent.relative_to(folder).parts
        for each in candidates_in(path) if is_wanted else []:
            found.append(each._replace(place=folders + each.place) if each.place else each)
    return found


def may_be_photo(each: Candidate) -> bool:
    """An editor drops a class map's record, so that goes by its name."""
    is_class_map = each.path.name.endswith(CLASS_MAP)
    is_picture = each.path.suffix.lower() in PHOTO_SUFFIXES
    return is_picture and not is_class_map and not read_record(each.path)


def _without_mapped_annotations(found: list[Candidate]) -> list[Candidate]:
    """Annotations yield to files that can only be maps."""
    if not any(each.is_json for each in found):
        return found
    maps = [each for each in found if not (each.is_json or each.is_spare or may_be_photo(each))]
    mapped = {(each.path.parent, each.name) for each in maps}
    return [e for e in found if not (e.is_json and (e.path.parent, e.name) in mapped)]


def without_annotated_pictures(found: list[Candidate], or_beside: bool = True) -> list[Candidate]:
    """`or_beside` takes the other pictures in their folders for photos too."""
    annotations = [each for each in found if each.is_json and not each.is_spare]
    names, files = {each.name for each in annotations}, {each.path for each in annotations}
    # A panoptic file's pictures lie in the folder of its name.
    folders = {path.with_suffix("") for path in files}
    folders |= {path.parent for path in files if or_beside}
    return [
        each
        for each in found
        if not ((each.name in names or each.path.parent in folders) and may_be_photo(each))
    ]


def without_spares(found: list[Candidate]) -> list[Candidate]:
    """Spare files count only if there is nothing else, and then `.npz` files before text."""
    return (
        [each for each in found if not each.is_spare]
        or [each for each in found if each.path.suffix.lower() == ".npz"]
        or found
    )
