"""Find the human maps of each image: in BSDS, BIPED, a COCO file or a folder of one's own."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from fcr_cli.core.errors import FcrError, SettingError, about
from fcr_cli.files.datasets.candidates import (
    Candidate,
    candidates_in,
    candidates_under,
    without_spares,
)
from fcr_cli.files.names import (
    HEIC_SUFFIXES,
    PHOTO_SUFFIXES,
    distinct_names,
    files_under,
    folder_name,
    image_name,
)
from fcr_cli.files.safety.records import read_record

SPLITS = ("train", "val", "test")
MASKS = ("objects", "people")  # what an image's several masks may be
SHADES = ("bright", "dark")  # of the lines in truth that is boundaries
_BSDS500_TRUTH = ("BSR", "BSDS500", "data", "groundTruth")
_BSDS300_TRUTH = ("BSDS300", "human", "color")
_BIPED_TRUTH = ("BIPEDv2", "BIPED", "edges", "edge_maps")


@dataclass(frozen=True)
class Dataset:
    """Everything is keyed by the image's name."""

    truths: dict[str, list[Path]]
    splits: dict[str, str] = field(default_factory=dict)
    photos: dict[str, Path] = field(default_factory=dict)
    is_bsds300: bool = False
    is_berkeleys: bool = False
    is_boundaries: bool = False
    is_one_image: bool = False
    named_files: frozenset[Path] = frozenset()  # resolved; none if a folder was named
    ids: dict[str, list[str]] = field(default_factory=dict)  # the names for COCO's image ids

    def names(self, split: str = "all") -> list[str]:
        if split == "all":
            return sorted(self.truths)
        if split not in (known := set(self.splits.values())):
            choices = ", ".join([*(each for each in SPLITS if each in known), "all"])
            raise FcrError(f"the truth has no split '{split}'; --split can be {choices}")
        return sorted(name for name in self.truths if self.splits.get(name) == split)


def open_truth(paths: Sequence[Path]) -> Dataset:
    """Open a data set's folder, a COCO file, or the files of one image."""
    first, *others = paths
    if not others and not first.is_file():
        return open_dataset(first)
    if any(path.is_dir() for path in paths):
        raise SettingError("give --truth one folder, one COCO file, or the files of one image")
    found = candidates_in(first) or [Candidate(first, (image_name(first),))]
    truths = {each.key or each.name: list(paths) for each in found}
    named = frozenset(path.resolve() for path in paths)
    return Dataset(truths, is_one_image=len(found) == 1, named_files=named, ids=_ids(found))


def open_dataset(folder: Path) -> Dataset:
    """Open a folder of maps, or any level of BSDS or BIPED down to their human maps."""
    with about(folder):
        bsds300, bsds500 = _descend(folder, _BSDS300_TRUTH), _descend(folder, _BSDS500_TRUTH)
        if bsds300 and bsds500:
            raise FcrError("holds both BSDS300 and BSDS500; name the folder of one")
        if bsds300:
            dataset = _bsds300(bsds300)
        elif biped := _biped_root(folder):
            dataset = _biped(biped, folder)
        else:
            dataset = _plain(bsds500 or folder, bool(bsds500))
        if not dataset.truths:
            raise FcrError("holds no ground truth; expected BSDS300, BSDS500 or label maps")
        return dataset


def _descend(folder: Path, steps: tuple[str, ...]) -> Path | None:
    for start in range(len(steps)):
        if folder.joinpath(*steps[start:]).is_dir():
            return folder.joinpath(*steps[start:])
    return folder.resolve() if folder.resolve().parts[-2:] == steps[-2:] else None


def _bsds300(colour: Path) -> Dataset:
    truths = defaultdict(list)
    for path in files_under(colour):  # <person>/<image>.seg
        if path.suffix.lower() == ".seg":
            truths[image_name(path)].append(path)
    root = colour.resolve().parent.parent
    photos = _photos(root / "images")
    splits = {name: path.parent.name for name, path in photos.items() if path.parent.name in SPLITS}
    if missing := sorted(photos.keys() - truths.keys()):
        raise FcrError(f"image {missing[0]} has no human maps in {colour}; unpack the data again")
    return Dataset(dict(truths), splits, photos, is_bsds300=True, is_berkeleys=True)


def _biped_root(folder: Path) -> Path | None:
    """BIPED's `edge_maps`, if that lies below `folder` or above it."""
    above = (each for each in folder.resolve().parents if each.name == _BIPED_TRUTH[-1])
    root = _descend(folder, _BIPED_TRUTH) or next(above, None)
    return root.resolve() if root and any(root.glob("*/rgbr")) else None


def _biped(root: Path, given: Path) -> Dataset:
    """`split/rgbr/[real/]image.png`. The copies that its script adds in `aug` are passed over."""
    truths, splits = {}, {}
    for each in without_spares(candidates_under(root)):
        split, *folders, name = each.place if len(each.place) > 1 else ("", "")
        is_given = root.is_relative_to(given.resolve()) or each.path.is_relative_to(given.resolve())
        if is_given and split in SPLITS and "aug" not in folders:
            truths[name], splits[name] = [each.path], split
    return Dataset(truths, splits, _photos(root.parent / "imgs"), is_boundaries=True)


def _plain(folder: Path, is_berkeleys: bool) -> Dataset:
    """`[split/]image.ext`, or `[split/]image/any.ext` for several maps."""
    truths: dict[str, list[Path]] = defaultdict(list)
    splits, homes = {}, dict[str, Path]()
    found, own_name = without_spares(candidates_under(folder)), folder.resolve().name
    labelme = [each for each in found if each.is_json and each.key is None]
    labelme_names = dict(zip(labelme, distinct_names([each.place for each in labelme])))
    for each in found:
        *folders, _ = each.path.relative_to(folder).parts
        split = folders.pop(0) if folders and folders[0] in SPLITS else own_name
        if folders and not each.is_json:
            name, home = folder_name(each.path.parent), each.path.parent
        else:
            name, home = labelme_names.get(each, each.key or each.name), each.path
        if homes.setdefault(name, home) != home:
            raise FcrError(
                f"{homes[name]} and {home} are both the truth for image {name}; "
                "keep one, or put several maps in one sub-folder"
            )
        truths[name].append(each.path)
        if split in SPLITS:
            splits[name] = split
    photos = _photos_beside(folder)
    return Dataset(dict(truths), splits, photos, is_berkeleys=is_berkeleys, ids=_ids(found))


def dataset_of(given: Path, found: list[Candidate]) -> Dataset:
    """Of a file or a folder, in which one candidate was found for each image."""
    with about(given):
        names = distinct_names([each.place or (each.name,) for each in found])
    truths = {name: [each.path] for name, each in zip(names, found)}
    firsts = {
        n: e.place[0] if len(e.place) > 1 else given.resolve().name for n, e in zip(names, found)
    }
    return Dataset(
        truths,
        {name: split for name, split in firsts.items() if split in SPLITS},
        _photos_beside(given),
        is_one_image=given.is_file() and len(found) == 1,
        named_files=frozenset([given.resolve()] if given.is_file() else []),
        ids=_ids([each._replace(key=name) for name, each in zip(names, found)]),
    )


def with_photos(dataset: Dataset, folder: Path) -> Dataset:
    """They are paired by stem, and among images of one stem by their sub-folders."""
    by_name = defaultdict(list)
    for path in files_under(folder):
        if path.suffix.lower() in PHOTO_SUFFIXES | HEIC_SUFFIXES and not read_record(path):
            by_name[image_name(path)].append(path)
    photos: dict[str, Path] = {}
    truths = {path.resolve() for each in dataset.truths.values() for path in each}
    for image in dataset.truths:
        *folders, name = image.split("/")
        own = [path for path in by_name[name] if path.resolve() not in truths]
        if own[1:]:
            own = [path for path in own if path.parent.relative_to(folder).parts == (*folders,)]
        photos |= {image: own[0]} if own else {}
    if not photos:
        raise FcrError(
            f"{folder}: has no photo with the name of a truth, such as {min(dataset.truths)}"
        )
    return replace(dataset, photos=photos)


def _photos_beside(truth: Path) -> dict[str, Path]:
    return _photos(*(each.parent / "images" for each in (truth.resolve(), truth.resolve().parent)))


def _ids(found: list[Candidate]) -> dict[str, list[str]]:
    ids = defaultdict(list)
    for each in found:
        if each.id is not None and each.key is not None:
            ids[each.id].append(each.key)
    return dict(ids)


def _photos(*folders: Path) -> dict[str, Path]:
    folder = next(filter(Path.is_dir, folders), None)
    found = files_under(folder) if folder else ()
    photos = (path for path in found if path.suffix.lower() in PHOTO_SUFFIXES | HEIC_SUFFIXES)
    return {image_name(path): path for path in photos}
