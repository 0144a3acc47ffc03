"""Which files a batch takes, and where each one's outputs go."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from fcr_cli.core.errors import FcrError, about
from fcr_cli.files.names import (
    GDAL_SUFFIXES,
    HEIC_SUFFIXES,
    IS_VIDEO,
    PHOTO_SUFFIXES,
    RAW_SUFFIXES,
    VIDEO_SUFFIXES,
    files_under,
    folded,
)
from fcr_cli.files.safety.records import read_record

_IMAGE_MARKS = (b"\xff\xd8\xff", b"\x89PNG", b"II*\0", b"MM\0*", b"GIF8")
# A file beside one of the same stem only describes that.
_SIDECAR_OF = {".hdr": GDAL_SUFFIXES, ".vrt": (PHOTO_SUFFIXES | GDAL_SUFFIXES) - {".vrt", ".hdr"}}


class Frame(NamedTuple):
    number: int  # from 1
    time: float | None  # in seconds from the first, if the file states it


def stem_of(source: Path, frame: Frame | None) -> str:
    """What the names of an image's outputs start with."""
    return f"{source.stem}.{frame.number:05d}" if frame else source.stem


class Item(NamedTuple):
    """Plain strings, which take a tenth of the memory of paths."""

    source: str
    folder: str
    frame: Frame | None = None

    @property
    def base(self) -> Path:
        return Path(self.folder, stem_of(Path(self.source), self.frame))


def plan_batch(
    inputs: Sequence[Path],
    output: Path,
    endings: Sequence[str],
    mask: Path | None,
    frames_of: Callable[[Path], list[Frame]] | None = None,
) -> list[Item]:
    """Sub-folders are mirrored under `output`. Any clash of names is refused.

    `endings` follow an image's stem in the names of its outputs. With `frames_of`, videos are
    taken too, and each of those frames is an item.
    """
    by_target: dict[str, Item] = {}
    for given in inputs:
        found = False
        with about(given):
            for source, inside in _photos(given, mask, bool(frames_of)):
                found, item = True, Item(str(source), str(output / inside))
                first = by_target.setdefault(folded(inside / source.stem), item)
                if first is not item and os.path.realpath(first.source) != os.path.realpath(source):
                    raise FcrError(
                        f"{first.source} and {source} would both be written as "
                        f"{output / inside / source.stem}.*; rename one, or run them apart"
                    )
            if given.is_dir() and not found:
                raise FcrError(
                    "holds no images; name a folder of photos, or take videos with --frames"
                )
    if not by_target:
        is_video = inputs[0].suffix.lower() in VIDEO_SUFFIXES
        cause = IS_VIDEO if is_video else "not an image to segment, and no other input is"
        raise FcrError(f"{inputs[0]}: {cause}")
    items = list(by_target.values())
    if frames_of:
        items = [item._replace(frame=f) for item in items for f in frames_of(Path(item.source))]
    _check_inputs_survive(items, endings)
    return items


def photos_in(inputs: Sequence[Path]) -> list[Path]:
    """The photos that these folders and files hold, each once."""
    found: dict[Path, Path] = {}
    for given in inputs:
        with about(given):
            given.stat()  # a missing file is named as that
            photos = _photos(given, None, with_saved_frames=True)
            if not (own := {path.resolve(): path for path, _ in photos}):
                raise FcrError("holds no images; name photos, or a folder of them")
        found = own | found
    return sorted(found.values())


def _photos(
    given: Path, mask: Path | None, with_videos: bool = False, with_saved_frames: bool = False
) -> Iterator[tuple[Path, Path]]:
    """Each photo, and its folder relative to `given`. A locked folder counts, as a failure."""
    is_folder, locked = given.is_dir(), list[Path]()
    for path in files_under(given, locked.append) if is_folder else [given]:
        is_mask = is_folder and mask is not None and path.resolve() == mask.resolve()
        is_video = path.suffix.lower() in VIDEO_SUFFIXES and not path.name.startswith("._")
        is_photo = not is_mask and _is_photo(path, not is_folder, with_saved_frames)
        if is_photo or (with_videos and is_video):
            yield path, path.parent.relative_to(given) if is_folder else Path()
    yield from ((path, path.relative_to(given)) for path in locked)


def _is_photo(path: Path, named: bool, with_saved_frames: bool) -> bool:
    """A photo that cannot be read counts, so that it is listed as a failure."""
    has_suffix = (
        path.suffix.lower() in PHOTO_SUFFIXES | HEIC_SUFFIXES | RAW_SUFFIXES | GDAL_SUFFIXES
    )
    if not (has_suffix or named or not path.suffix) or path.name.startswith("._"):
        return False
    partners = _SIDECAR_OF.get(path.suffix.lower(), ()) if not named else ()
    if any(path.with_suffix(each).is_file() for each in partners):
        return False
    if not (os.access(path, os.R_OK) and path.is_file()):
        return has_suffix or named
    with path.open("rb") as file:
        if not (has_suffix or file.read(4).startswith(_IMAGE_MARKS)):
            return False
    made = read_record(path)
    return made is None or (with_saved_frames and made.fields.get("kind") == "frame")


def _check_inputs_survive(items: list[Item], endings: Sequence[str]) -> None:
    """An input such as `a.labels.png` may have the name of another's output."""
    ours = tuple(map(folded, endings))
    at_risk = {folded(os.path.realpath(s)): s for s, *_ in items if folded(s).endswith(ours)}
    for item in items if at_risk else []:
        for each in ours:
            target = os.path.realpath(f"{item.base}{each}")
            if victim := at_risk.get(folded(target)):
                raise FcrError(
                    f"{victim} is an input, and the result of {item.source} would overwrite it; "
                    "choose another place with -o"
                )
