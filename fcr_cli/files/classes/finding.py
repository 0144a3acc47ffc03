"""Which files hold marks or classes, and which image each is for."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from itertools import takewhile
from pathlib import Path

from fcr_cli.core.errors import FcrError, about
from fcr_cli.files.datasets.candidates import (
    Candidate,
    all_under,
    candidates_in,
    may_be_photo,
    without_annotated_pictures,
)
from fcr_cli.files.formats.geojson import is_geojson
from fcr_cli.files.formats.yolo import is_yolo
from fcr_cli.files.names import files_under, image_name, normalised
from fcr_cli.files.outputs import CLASS_MAP
from fcr_cli.files.safety.records import current_digest, is_unedited, read_record

_OTHER_LAYERS = (".gpkg", ".shp", ".kml")
# What programs add to an image's stem, in its own name or in that of its marks.
_ADDED = re.compile(r"(\.ome)?(\.(tiff?|png|jpe?g))?([._-]masks?)?$", re.IGNORECASE)
_LABEL_MAPS = ("labels", "npy", "seg")
# Those of our outputs that can be marks, the most complete first.
_OUR_KINDS = ("marks", "classes", "coco", "labelme", "geojson", "yolo", *_LABEL_MAPS, "mask")


class NoMarks(FcrError):
    """There are none for these images."""


def short_digest(path: Path) -> str:
    """Of a file that `fcr label` has taken marks from."""
    return current_digest(path)[:16]


def marks_under(
    given: Path, photos: Collection[Path] = (), only: Callable[[Path], bool] = bool
) -> list[Candidate]:
    """One for each image that a file or a folder has marks for.

    `photos` are resolved, and `only` says which files count.
    """
    with about(given):
        if not given.is_dir():
            given.stat()  # a missing file is named as that
            if given.suffix.lower() in _OTHER_LAYERS:
                raise FcrError("this kind of layer is not read; export it as GeoJSON")
            found = [_whole(given)] if is_geojson(given) else candidates_in(_with_legend(given))
        else:
            found = without_annotated_pictures(all_under(given), or_beside=not photos)
            found = [each for each in found if not each.is_spare or each.id]
            found += [
                _whole(path, path.parent.relative_to(given).parts)
                for path in files_under(given)
                if is_geojson(path) or is_yolo(path)
            ]
        by_place = defaultdict(list)
        for each in (each for each in found if only(each.path)):
            is_photo = each.path.resolve() in photos and each.name == normalised(each.path.stem)
            if not is_photo and (_may_be_marks(each) or not given.is_dir()):
                by_place[_place(each)].append(each)
        if not by_place:
            raise NoMarks(
                "holds no marks; expected label or colour images (not JPEG), LabelMe, COCO, "
                "YOLO or GeoJSON, apart from the images"
            )
        chosen = {place: _chosen(own) for place, own in by_place.items()}
        return [
            each._replace(place=place) if each.place else each for place, each in chosen.items()
        ]


def _whole(path: Path, folders: tuple[str, ...] = ()) -> Candidate:
    return Candidate(path, (*folders, image_name(path)))


def _with_legend(path: Path) -> Path:
    """The class map of a run with classes, in place of its label map or its TIFF file."""
    record, other = read_record(path), path.with_name(image_name(path) + CLASS_MAP)
    if record and record.fields.get("kind") in ("classes", *_LABEL_MAPS) and other.is_file():
        made = read_record(other)
        if made and made.has_same_regions(record) and is_unedited(path):
            return other
    return path


def _may_be_marks(candidate: Candidate) -> bool:
    """The label map beside a class map numbers regions, and not classes."""
    record = read_record(candidate.path)
    kind = record.fields.get("kind") if record else None
    is_beside_classes = record and "classes" in record.fields and kind in _LABEL_MAPS
    return kind in (None, *_OUR_KINDS) and not is_beside_classes


def _place(candidate: Candidate) -> tuple[str, ...]:
    *folders, name = candidate.place or (candidate.name,)
    return (*folders, name.removesuffix(".mask"))


def _chosen(files: list[Candidate]) -> Candidate:
    """A person's work wins over what fcr wrote, and shapes over the picture that they are on.

    A file of `fcr label` replaces the one that it was begun from, unless that has changed since.
    """
    if len(files) == 1:
        return files[0]
    records = {each: made.fields for each in files if (made := read_record(each.path))}
    kinds = {each: own["kind"] for each, own in records.items() if "kind" in own}
    origins = {own["origin"] for own in records.values() if "origin" in own}
    theirs = [e for e in files if kinds.get(e, "marks") == "marks" or not is_unedited(e.path)]
    theirs = [e for e in theirs if not (origins and short_digest(e.path) in origins)]
    if not all(map(may_be_photo, files)):
        theirs = [each for each in theirs if not may_be_photo(each)]
    if len(theirs) > 1:
        first, second = (each.path for each in theirs[:2])
        raise FcrError(f"{first} and {second} are both for image {files[0].name}; keep one")
    return theirs[0] if theirs else min(kinds, key=lambda each: _OUR_KINDS.index(kinds[each]))


def paired(places: Sequence[tuple[str, ...]], marks: Sequence[Candidate]) -> dict[int, Candidate]:
    """The marks for the index of each place that has any. Among like names, the folders decide."""
    by_name, by_core, found = defaultdict(list), defaultdict(list), dict[int, Candidate]()
    for index, place in enumerate(places):
        by_name[place[-1]].append(index)
        by_core[_ADDED.sub("", place[-1])].append(index)
    levels = zip(*(place[:-1] for place in places))
    depth = len(
        list(takewhile(lambda names: len(set(names)) == 1, levels))
    )  # of their common folder
    for each in marks:
        named = by_name[each.name] or by_core[_ADDED.sub("", each.name)]
        shared = {index: _shared_folders(places[index], each) for index in named}
        best = [index for index, count in shared.items() if count == max(shared.values())]
        # A folder of marks may mirror the images' exactly, with some at its top.
        best = [index for index in best if places[index][depth:-1] == each.place[:-1]] or best
        if len(best) > 1:
            first, second = ("/".join(places[index]) for index in best[:2])
            raise FcrError(
                f"{each.path} could be for {first} or {second}; put it in a like sub-folder"
            )
        if best and (other := found.setdefault(best[0], each)) is not each:
            if (lead := shared[best[0]] - _shared_folders(places[best[0]], other)) == 0:
                raise FcrError(f"{other.path} and {each.path} are both for {each.name}; keep one")
            found[best[0]] = each if lead > 0 else other
    # Where the marks' folders mirror the images', one in a folder that they lack is for none.
    is_mirrored = {i: _shared_folders(places[i], each) > 0 for i, each in found.items()}
    if any(is_mirrored.values()):
        return {i: each for i, each in found.items() if is_mirrored[i] or len(each.place) < 2}
    return found


def _shared_folders(place: tuple[str, ...], marks: Candidate) -> int:
    return len(set(map(normalised, place[:-1])) & set(map(normalised, marks.place[:-1])))
