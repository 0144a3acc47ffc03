"""Pair a segmenter's files with the images of a data set. Nothing is dropped silently.

A file belongs to the image that its folder is named after, or else to the one that it is named
after. Among images of one name, the folders above decide. A COCO id stands for the truth's image
with that id.
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from fcr_cli.core.errors import FcrError, about
from fcr_cli.core.words import some
from fcr_cli.files.datasets.candidates import (
    Candidate,
    candidates_in,
    candidates_under,
    without_spares,
)
from fcr_cli.files.datasets.layouts import Dataset
from fcr_cli.files.names import PHOTO_SUFFIXES, files_under, folder_name, image_name, normalised
from fcr_cli.files.outputs import OUTPUTS
from fcr_cli.files.safety.records import read_record

_PICTURE_ENDINGS = (
    *(
        each.ending
        for kind, each in OUTPUTS.items()
        if each.holds != "labels" and ".png" in each.ending and kind != "frame"
    ),
    ".cutout.png",
    ".mask.png",
)


class Paired(NamedTuple):
    """One segmenter's results, by image."""

    files: dict[str, Path]  # a folder holds one mask per object
    keys: dict[str, str | None]  # of each image in its COCO file
    other_splits: int = 0  # results that were passed over
    undetected: frozenset[str] = frozenset()  # images for which a COCO list has no detection


def pair_results(
    results: Path,
    dataset: Dataset,
    split: str,
    hierarchy: bool = False,
    subset: bool = False,
    offered: list[Candidate] | None = None,
) -> Paired:
    """Find each image's result, among `offered` if given. `hierarchy` picks our `.mat` files."""
    with about(results):
        wanted, offered = dataset.names(split), offered or _offered(results, dataset)
        if dataset.ids and results.is_file() and offered[0].is_json and offered[0].key is None:
            offered = [each for each in offered if not each.is_spare]  # an empty list of results
        found = _by_image(results, offered, dataset, wanted) if offered else {}
        if unknown := sorted(found.keys() - dataset.truths.keys()):
            raise FcrError(
                f"no ground truth for {listed(unknown)} ({found[unknown[0]][0].path}); "
                "move such files away, or check --truth"
            )
        chosen = {name: _only(name, own, hierarchy) for name, own in found.items()}
        missing = [] if subset else [name for name in wanted if name not in chosen]
        undetected: list[str] = []
        if dataset.ids and results.is_file() and not any(each.place for each in offered):
            undetected = missing  # COCO's lists do not mention an image where nothing was found
            chosen |= dict.fromkeys(undetected, Candidate(results, ()))
        elif missing and (results.is_dir() or len(offered) > 1):
            splitting = "choose a --split, " if dataset.splits else ""
            raise FcrError(
                f"no result for {listed(missing)}; segment what is missing, {splitting}"
                "or score the rest with --subset"
            )
        names = [name for name in wanted if name in chosen]
        if not names:
            raise FcrError(f"has no image of the split {split}")
        files, keys = {n: chosen[n].path for n in names}, {n: chosen[n].key for n in names}
        return Paired(files, keys, len(chosen) - len(names), frozenset(undetected))


def _offered(results: Path, dataset: Dataset) -> list[Candidate]:
    if not results.is_dir():
        results.stat()  # a missing file is named as that
        if offered := candidates_in(results):
            return offered
        raise FcrError("is neither COCO's JSON with masks nor LabelMe's")
    if offered := _without_our_pictures(candidates_under(results, dataset.named_files)):
        return offered
    photo = next((p for p in files_under(results) if p.suffix.lower() in PHOTO_SUFFIXES), None)
    why = f" ({photo.name} is a photo, or lossy)" if photo else ""
    raise FcrError(f"holds no label maps{why}; expected PNG, TIFF, .npy, .seg, .mat, CSV or JSON")


def _without_our_pictures(offered: list[Candidate]) -> list[Candidate]:
    """Pass over `a.overlay.png` and its like where `a` has a result."""
    names, kept = {each.name for each in offered}, []
    for each in offered:
        if each.path.name.endswith(_PICTURE_ENDINGS):
            name = image_name(each.path.with_name(each.path.stem))
            if name in names:
                continue
            if read_record(each.path):
                raise FcrError(
                    f"{each.path} is a picture, and image {name} has no label map beside it"
                )
        kept.append(each)
    return kept


def _by_image(
    results: Path, offered: list[Candidate], dataset: Dataset, wanted: list[str]
) -> dict[str, list[Candidate]]:
    """The candidates by image. Strays come under their own names, unless they are spare."""
    images, found, strays = _Images(dataset, wanted), defaultdict(list), []
    for each in offered:
        if image := images.of_folder(each):
            found[image].append(each._replace(place=()))
        elif image := images.of_file(each):
            found[image].append(each)
        else:
            strays.append(each)
    if dataset.is_one_image:
        (image,) = dataset.truths
        if results.is_file() and found:
            return found
        has_other_id = dataset.ids and not offered[0].place
        if not found and not has_other_id and (results.is_dir() or len(offered) == 1):
            return {image: [Candidate(results, (image,))]}  # whatever its name
    if results.is_dir():
        strays = [each for each in strays if not each.is_spare or (each.id and not found)]
    for each in strays:
        found["/".join(each.place) or f"id {each.id}"].append(each)
    return found


class _Images:
    """The truth's images, as results name them."""

    def __init__(self, dataset: Dataset, wanted: list[str]) -> None:
        self._wanted, self._by_ending = set(wanted), defaultdict(list)
        for image in dataset.truths:
            for ending in _endings(image.split("/")):
                self._by_ending[ending].append(image)
        # Truth without ids is named by them, perhaps padded with zeros as COCO's photos are.
        numbers = {name.lstrip("0") or "0": [name] for name in dataset.truths if name.isdigit()}
        self._ids = dataset.ids or numbers | {name: [name] for name in dataset.truths}

    def of_folder(self, candidate: Candidate) -> str | None:
        """The image that its folder is named after, unless the file says whose it is."""
        if candidate.is_json or len(candidate.place) < 2:
            return None
        image = self._named((*candidate.place[:-2], folder_name(candidate.path.parent)))
        return image if image and not read_record(candidate.path) else None

    def of_file(self, candidate: Candidate) -> str | None:
        if candidate.key is None and candidate.place:  # the folders above the results count too
            return self._named((*candidate.path.absolute().parent.parts, candidate.name))
        if candidate.place:
            return self._named(candidate.place)
        images = self._ids.get(candidate.name, [])
        images = [each for each in images if each in self._wanted] or images[:1]
        if len(images) > 1:
            raise FcrError(
                f"the id {candidate.id} is that of {listed(images)}; "
                "choose a --split, or give --truth one COCO file"
            )
        return images[0] if images else None

    def _named(self, place: Sequence[str]) -> str | None:
        """The image whose name shares the longest ending with `place`."""
        for ending in _endings(place):
            images = self._by_ending.get(ending, [])
            if ending in images:
                return ending
            if len(images) > 1:
                raise FcrError(
                    f"{ending} could be for image {images[0]} or {images[1]}; "
                    "put it in a sub-folder, as the truth's names have it"
                )
            if images:
                return images[0]
        return None


def _endings(parts: Sequence[str]) -> list[str]:
    """`a/b/c`, `b/c` and `c`."""
    return [normalised("/".join(parts[start:])) for start in range(len(parts))]


def _only(name: str, found: list[Candidate], hierarchy: bool) -> Candidate:
    """The one result among an image's files. Several in its own folder are one, as masks."""
    found = without_spares(found)
    in_folder = [each for each in found if not each.place and not each.is_json]
    if len(in_folder) > 1:
        folders = dict.fromkeys(each.path.parent for each in in_folder)
        found = [each for each in found if each.place or each.is_json]
        found += [Candidate(folder, ()) for folder in folders]
    if hierarchy:
        main = next((each for each in found if each.path.suffix == ".mat"), None)
        if main is None:
            raise FcrError(f"image {name} has no .mat file; segment with --method tree --save ucm2")
    else:
        main = next((each for each in found if each.path.stem.endswith(".labels")), None)
    if main:
        found = [each for each in found if each is main or not _is_companion(each.path, main.path)]
    if len(found) > 1:
        first, second = found[0].path, found[1].path
        raise FcrError(f"two results for image {name}: {first} and {second}; keep one")
    return found[0]


def _is_companion(path: Path, main: Path) -> bool:
    return path.parent == main.parent and path.is_file() and read_record(path) is not None


def listed(names: list[str]) -> str:
    return f"{'images' if len(names) > 1 else 'image'} {some(names)}"
