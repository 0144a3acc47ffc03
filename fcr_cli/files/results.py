"""Pair a segmenter's files with the images of a data set. Nothing is dropped silently."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from fcr_cli.core.errors import FcrError, about
from fcr_cli.files.datasets import Dataset, folder_name, images_in, map_files
from fcr_cli.files.names import PHOTO_SUFFIXES, TEXT_MAP_SUFFIXES, files_under, image_name
from fcr_cli.files.outputs import GATHERED, OUTPUTS
from fcr_cli.files.records import read_record

_PICTURE_ENDINGS = (
    *(each.ending for each in OUTPUTS.values() if each.holds != "labels" and ".png" in each.ending),
    ".cutout.png",
    ".mask.png",
)
_NAMES_SHOWN = 5


class Paired(NamedTuple):
    files: dict[str, Path]  # by image; a folder holds one mask per object
    other_splits: int = 0  # results that were passed over


def pair_results(
    results: Path, dataset: Dataset, split: str, hierarchy: bool = False, subset: bool = False
) -> Paired:
    """A file of one image stands for that image alone. `hierarchy` picks our `.mat` files."""
    with about(results):
        wanted = dataset.names(split)
        if results.is_dir():
            found = _results_in(results, dataset, hierarchy)
        else:
            results.stat()  # a missing file is named as that
            found = dict.fromkeys(images_in(results) or [image_name(results)], results)
            subset |= len(found) == 1
        # COCO's results name an image by its number, and its files pad that with zeros.
        padded = {name.lstrip("0") or "0": name for name in dataset.truths if name.isdigit()}
        found = {
            padded.get(name, name)
            if path.suffix == ".json" and name not in dataset.truths
            else name: path
            for name, path in found.items()
        }
        if unknown := sorted(found.keys() - dataset.truths.keys()):
            raise FcrError(
                f"no ground truth for {listed(unknown)} ({found[unknown[0]]}); "
                "move such files away, or check --truth"
            )
        if (missing := [name for name in wanted if name not in found]) and not subset:
            remedy = "segment what is missing, " + "choose a --split, " * bool(dataset.splits)
            raise FcrError(
                f"no result for {listed(missing)}; {remedy}or score the rest with --subset"
            )
        if not (files := {name: found[name] for name in wanted if name in found}):
            raise FcrError(f"has no image of the split {split}")
        return Paired(files, len(found) - len(files))


def _results_in(folder: Path, dataset: Dataset, hierarchy: bool) -> dict[str, Path]:
    candidates, pictures = defaultdict[str, list[Path]](list), {}
    for path, name in map_files(folder):
        owner = folder_name(path.parent) if path.parent != folder else None
        if path.name.endswith(_PICTURE_ENDINGS):
            pictures[path] = image_name(path.with_name(path.stem))
        elif owner in dataset.truths and owner != name and not read_record(path):
            candidates[owner] = list(dict.fromkeys([*candidates[owner], path.parent]))
        elif path.suffix.lower() not in TEXT_MAP_SUFFIXES - {".json"} or name in dataset.truths:
            candidates[name] += [path] * (path.name not in GATHERED.values())
    for path, name in pictures.items():
        if name not in candidates:  # another tool's result, or a picture to refuse by name
            if read_record(path):
                raise FcrError(f"{path} is a picture, and image {name} has no label map beside it")
            candidates[image_name(path)].append(path)
    if not (
        candidates := defaultdict(list, {n: paths for n, paths in candidates.items() if paths})
    ):
        photo = next((p for p in files_under(folder) if p.suffix.lower() in PHOTO_SUFFIXES), None)
        why = f" ({photo.name} is a photo, or lossy)" if photo else ""
        raise FcrError(
            f"holds no label maps{why}; expected PNG, TIFF, .npy, .seg, .mat, CSV or JSON"
        )
    return {name: _only(name, paths, hierarchy) for name, paths in candidates.items()}


def _only(name: str, paths: list[Path], hierarchy: bool) -> Path:
    chosen = [p for p in paths if (p.suffix == ".mat" if hierarchy else p.stem.endswith(".labels"))]
    if hierarchy and not chosen:
        raise FcrError(f"image {name} has no .mat file; segment with --method tree --save ucm2")
    if chosen:
        paths = [p for p in paths if p == chosen[0] or not _is_companion(p, chosen[0])]
    if len(paths) > 1:
        raise FcrError(f"two results for image {name}: {paths[0]} and {paths[1]}; keep one")
    return paths[0]


def _is_companion(path: Path, main: Path) -> bool:
    return path.parent == main.parent and path.is_file() and read_record(path) is not None


def listed(names: list[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return f"image{'s' * (len(names) > 1)} {', '.join(names[:_NAMES_SHOWN])}{more}"
