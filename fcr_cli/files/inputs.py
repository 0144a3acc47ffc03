"""Which files a batch takes, and where each one's outputs go."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from fcr_cli.core.errors import FcrError, about
from fcr_cli.files.names import HEIC_SUFFIXES, PHOTO_SUFFIXES, RAW_SUFFIXES, files_under, folded
from fcr_cli.files.safety.records import read_record

_IMAGE_MARKS = (b"\xff\xd8\xff", b"\x89PNG", b"II*\0", b"MM\0*", b"GIF8")


class Item(NamedTuple):
    """Plain strings, which take a tenth of the memory of paths."""

    source: str
    folder: str


def plan_batch(
    inputs: Sequence[Path], output: Path, endings: Sequence[str], mask: Path | None
) -> list[Item]:
    """Sub-folders are mirrored under `output`. Any clash of names is refused.

    `endings` follow an image's stem in the names of its outputs.
    """
    by_target: dict[str, Item] = {}
    for given in inputs:
        found = False
        with about(given):
            for source, inside in _photos(given, mask):
                found, item = True, Item(str(source), str(output / inside))
                first = by_target.setdefault(folded(inside / source.stem), item)
                if first is not item and os.path.realpath(first.source) != os.path.realpath(source):
                    raise FcrError(
                        f"{first.source} and {source} would both be written as "
                        f"{output / inside / source.stem}.*; rename one, or run them apart"
                    )
            if given.is_dir() and not found:
                raise FcrError("holds no images; name a folder of photos")
    if not by_target:
        raise FcrError(f"{inputs[0]}: not an image to segment, and no other input is")
    items = list(by_target.values())
    _check_inputs_survive(items, endings)
    return items


def photos_in(inputs: Sequence[Path]) -> list[Path]:
    """The photos that these folders and files hold, each once."""
    found: dict[Path, Path] = {}
    for given in inputs:
        with about(given):
            given.stat()  # a missing file is named as that
            if not (own := {path.resolve(): path for path, _ in _photos(given, None)}):
                raise FcrError("holds no images; name photos, or a folder of them")
        found = own | found
    return sorted(found.values())


def _photos(given: Path, mask: Path | None) -> Iterator[tuple[Path, Path]]:
    """Each photo, and its folder relative to `given`. A locked folder counts, as a failure."""
    is_folder, locked = given.is_dir(), list[Path]()
    for path in files_under(given, locked.append) if is_folder else [given]:
        is_mask = is_folder and mask is not None and path.resolve() == mask.resolve()
        if not is_mask and _is_photo(path, named=not is_folder):
            yield path, path.parent.relative_to(given) if is_folder else Path()
    yield from ((path, path.relative_to(given)) for path in locked)


def _is_photo(path: Path, named: bool) -> bool:
    """A photo that cannot be read counts, so that it is listed as a failure."""
    has_suffix = path.suffix.lower() in PHOTO_SUFFIXES | HEIC_SUFFIXES | RAW_SUFFIXES
    if not (has_suffix or named or not path.suffix) or path.name.startswith("._"):
        return False
    if not (os.access(path, os.R_OK) and path.is_file()):
        return has_suffix or named
    with path.open("rb") as file:
        return (has_suffix or file.read(4).startswith(_IMAGE_MARKS)) and not read_record(path)


def _check_inputs_survive(items: list[Item], endings: Sequence[str]) -> None:
    """An input such as `a.labels.png` may have the name of another's output."""
    ours = tuple(map(folded, endings))
    at_risk = {folded(os.path.realpath(s)): s for s, _ in items if folded(s).endswith(ours)}
    for source, folder in items if at_risk else []:
        for each in ours:
            target = os.path.realpath(Path(folder, Path(source).stem + each))
            if victim := at_risk.get(folded(target)):
                raise FcrError(
                    f"{victim} is an input, and the result of {source} would overwrite it; "
                    "choose another place with -o"
                )
