"""Pair a segmenter's files with the images of a data set. Nothing is dropped silently."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from fcr_cli.errors import FcrError, about
from fcr_cli.files.datasets import Dataset
from fcr_cli.files.names import ENDINGS, MAP_SUFFIXES, PHOTO_SUFFIXES, files_under, image_name
from fcr_cli.files.records import read_record

_PICTURE_ENDINGS = tuple(
    ending for kind, ending in ENDINGS.items() if kind != "labels" and ending.endswith(".png")
)
_NAMES_SHOWN = 5


class Paired(NamedTuple):
    files: dict[str, Path]  # by image
    other_splits: int = 0  # results that were passed over


def pair_results(results: Path, dataset: Dataset, split: str, hierarchy: bool = False) -> Paired:
    """A single file stands for its own image alone. `hierarchy` picks our `.mat` files."""
    with about(results):
        wanted = dataset.names(split)
        if results.is_dir():
            found = _results_in(results, hierarchy)
        else:
            results.stat()  # a missing file is named as that
            found = {image_name(results): results}
            wanted = [name for name in wanted if name in found]
        if unknown := sorted(found.keys() - dataset.truths.keys()):
            raise FcrError(
                f"no ground truth for {_listed(unknown)} ({found[unknown[0]]}); "
                "move such files away, or check --truth"
            )
        if missing := [name for name in wanted if name not in found]:
            remedy = "segment what is missing" + ", or choose a --split" * bool(dataset.splits)
            raise FcrError(f"no result for {_listed(missing)}; {remedy}")
        if not wanted:
            raise FcrError(f"its image is not in the split {split}")
        return Paired({name: found[name] for name in wanted}, len(found) - len(wanted))


def _results_in(folder: Path, hierarchy: bool) -> dict[str, Path]:
    candidates, pictures, photo = defaultdict(list), {}, None
    for path in files_under(folder):
        if path.name.endswith(_PICTURE_ENDINGS):
            pictures[path] = image_name(path.with_name(path.stem))
        elif path.suffix.lower() in MAP_SUFFIXES:
            candidates[image_name(path)].append(path)
        elif path.suffix.lower() in PHOTO_SUFFIXES:
            photo = photo or path
    for path, name in pictures.items():
        if name not in candidates:  # another tool's result, or a picture to refuse by name
            if read_record(path):
                raise FcrError(f"{path} is a picture, and image {name} has no label map beside it")
            candidates[image_name(path)].append(path)
    if not candidates:
        why = f" ({photo.name} is a photo, or lossy)" if photo else ""
        raise FcrError(f"holds no label maps{why}; expected PNG, TIFF, .npy, .seg or .mat files")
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
    return path.parent == main.parent and read_record(path) is not None


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return f"image{'s' * (len(names) > 1)} {', '.join(names[:_NAMES_SHOWN])}{more}"
