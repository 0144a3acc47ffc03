"""Find the human maps of each image: in BSDS300, in BSDS500, or in a folder of one's own."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from fcr_cli.core.errors import FcrError, about
from fcr_cli.files.names import (
    HEIC_SUFFIXES,
    MAP_SUFFIXES,
    PHOTO_SUFFIXES,
    TEXT_MAP_SUFFIXES,
    files_under,
    image_name,
)

SPLITS = ("train", "val", "test")
_BSDS500_TRUTH = ("BSR", "BSDS500", "data", "groundTruth")
_BSDS300_TRUTH = ("BSDS300", "human", "color")


@dataclass(frozen=True)
class Dataset:
    """Everything is keyed by the image's name."""

    truths: dict[str, list[Path]]
    splits: dict[str, str] = field(default_factory=dict)
    photos: dict[str, Path] = field(default_factory=dict)
    is_bsds300: bool = False
    is_berkeleys: bool = False

    def names(self, split: str = "all") -> list[str]:
        if split == "all":
            return sorted(self.truths)
        if split not in (known := set(self.splits.values())):
            choices = ", ".join([*(each for each in SPLITS if each in known), "all"])
            raise FcrError(f"the truth has no split '{split}'; --split can be {choices}")
        return sorted(name for name in self.truths if self.splits.get(name) == split)


def open_dataset(folder: Path) -> Dataset:
    """`folder` may be any level of a Berkeley distribution, down to its human maps."""
    with about(folder):
        bsds300, bsds500 = _descend(folder, _BSDS300_TRUTH), _descend(folder, _BSDS500_TRUTH)
        if bsds300 and bsds500:
            raise FcrError("holds both BSDS300 and BSDS500; name the folder of one")
        dataset = _bsds300(bsds300) if bsds300 else _plain(bsds500 or folder, bool(bsds500))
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


def _plain(folder: Path, is_berkeleys: bool) -> Dataset:
    """`[split/]image.ext`, or `[split/]image/any.ext` for several maps."""
    truths: dict[str, list[Path]] = defaultdict(list)
    splits, homes = {}, dict[str, Path]()
    for path, name in map_files(folder):
        *folders, _ = path.relative_to(folder).parts
        split = folders.pop(0) if folders and folders[0] in SPLITS else folder.resolve().name
        in_folder = folders and path.suffix.lower() != ".json"
        name, home = (folder_name(path.parent), path.parent) if in_folder else (name, path)
        if homes.setdefault(name, home) != home:
            raise FcrError(
                f"{homes[name]} and {home} are both the truth for image {name}; "
                "keep one, or put several maps in one sub-folder"
            )
        truths[name].append(path)
        if split in SPLITS:
            splits[name] = split
    beside = [each.parent / "images" for each in (folder.resolve(), folder.resolve().parent)]
    return Dataset(dict(truths), splits, _photos(*beside), is_berkeleys=is_berkeleys)


def _photos(*folders: Path) -> dict[str, Path]:
    found: Iterable[Path] = next((files_under(each) for each in folders if each.is_dir()), ())
    photos = (path for path in found if path.suffix.lower() in PHOTO_SUFFIXES | HEIC_SUFFIXES)
    return {image_name(path): path for path in photos}


def map_files(folder: Path) -> list[tuple[Path, str]]:
    """The files that may be maps, each with an image's name. A COCO file comes once for each."""
    files = list(files_under(folder))
    if maps := [(path, image_name(path)) for path in files if path.suffix.lower() in MAP_SUFFIXES]:
        return maps
    texts = [path for path in files if path.suffix.lower() in TEXT_MAP_SUFFIXES]
    objects = [
        (path, name) for path in texts for name in images_in(path) if path.suffix.lower() == ".json"
    ]
    return objects or [(path, image_name(path)) for path in texts if path.suffix.lower() != ".json"]


def images_in(path: Path) -> list[str]:
    if path.suffix.lower() != ".json":
        return [image_name(path)]
    from fcr_cli.files.objects import json_images

    return json_images(path)


def folder_name(folder: Path) -> str:
    return image_name(Path(f"{folder.name}.x"))
