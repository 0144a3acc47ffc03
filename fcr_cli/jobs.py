"""One image from its file to its outputs, without losing anything that is there already."""

import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from fcr_cli import outputs, pipeline
from fcr_cli.errors import FcrError, about
from fcr_cli.files.images import open_photo, read_mask
from fcr_cli.files.names import endings
from fcr_cli.files.records import Record, read_record
from fcr_cli.files.writing import check_not_input, write_whole
from fcr_cli.settings import Settings

_PNG_END = b"IEND\xaeB`\x82"


@dataclass(frozen=True)
class Request:
    """What is the same for every image of a run."""

    settings: Settings
    kinds: tuple[str, ...]
    mask: Path | None = None
    force: bool = False
    threads: int = 1
    in_batch: bool = False  # finished work is skipped, and a changed image is redone


@dataclass(frozen=True)
class Outcome:
    regions: int
    written: list[Path] = field(default_factory=list)  # none if the work was skipped
    note: str = ""
    clusters: int | None = None


def segment_file(source: Path, folder: Path, request: Request) -> Outcome:
    mask = read_mask(request.mask) if request.mask else None
    with open_photo(source) as photo:
        record = Record.of(request.settings, photo.digest(), source, _mask_digest(mask))
        note = "only the first frame was used" if photo.has_more_frames() else ""
        earlier = _earlier_outputs(source, folder, request, record)
        if (done := _finished(earlier, request, record)) is not None:
            return Outcome(done, note=note)
        picture = photo.picture(mask)
    with about(source):
        result = pipeline.run(picture, request.settings, request.threads)
        regions = int(result.labels.max())
        contents = {
            folder / (source.stem + outputs.ending(kind, regions)): outputs.render(
                kind, result, picture.rgb, source.stem, record.adding(kind=kind, count=regions)
            )
            for kind in request.kinds
        }
    write_whole(contents)
    for path, made in earlier.items():
        if made and path not in contents:  # the label map has changed between PNG and TIFF
            path.unlink(missing_ok=True)
    return Outcome(regions, list(contents), note, result.clusters)


def _mask_digest(mask: np.ndarray | None) -> str:
    return "none" if mask is None else hashlib.sha256(np.packbits(mask).tobytes()).hexdigest()


def _earlier_outputs(
    source: Path, folder: Path, request: Request, record: Record
) -> dict[Path, Record | None]:
    """The files in the way, all of which may be replaced; with the record of each whole one."""
    earlier = {}
    for path in (folder / (source.stem + each) for each in endings(request.kinds)):
        if path.exists():
            check_not_input(path, [source, request.mask or source])
            made = check_replaceable(path, record, request.force, by_source=request.in_batch)
            earlier[path] = made if made and _is_whole(path) else None
    return earlier


def check_replaceable(path: Path, record: Record, force: bool, by_source: bool) -> Record | None:
    """Refuse to replace anything but our own result for the same picture."""
    made = read_record(path)
    same = made and (record.agrees(made, "input") or (by_source and record.agrees(made, "source")))
    if not (same or force or path.stat().st_size == 0):
        origin = "was made from another picture" if made else "was not made by fcr"
        raise FcrError(f"{path} {origin}; replace it with --force, or choose another place with -o")
    return made


def _is_whole(path: Path) -> bool:
    """We never leave part of a file, but an interrupted copy of the folder may have."""
    if path.suffix != ".png":
        return True
    with path.open("rb") as file:
        file.seek(-len(_PNG_END), os.SEEK_END)
        return file.read() == _PNG_END


def _finished(earlier: dict[Path, Record | None], request: Request, record: Record) -> int | None:
    """The number of regions, if every output is there already."""
    current = [made for made in earlier.values() if made and record.is_same_job(made)]
    if (
        request.in_batch
        and not request.force
        and len(current) == len(earlier) == len(request.kinds)
    ):
        return int(current[0].fields["count"])
    return None
