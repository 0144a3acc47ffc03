"""One image from its file to its outputs, without losing anything that is there already."""

import os
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

import numpy as np

from fcr_cli.core.errors import about
from fcr_cli.core.settings import HierarchySettings
from fcr_cli.core.words import as_typed, flag
from fcr_cli.files.formats.label_files import roomy_suffix
from fcr_cli.files.geo.georeference import read_georeference
from fcr_cli.files.hub import with_model
from fcr_cli.files.images.masks import MaskFile
from fcr_cli.files.images.opening import decoded, open_image
from fcr_cli.files.outputs import OUTPUTS, TIFF_LABELS_ENDING, endings
from fcr_cli.files.safety.records import Record, file_digest, read_record, sealed
from fcr_cli.files.safety.replacing import check_not_input, check_replaceable
from fcr_cli.files.safety.writing import write_whole
from fcr_cli.methods import pipeline
from fcr_cli.run.placing import placeable, placing_remarks
from fcr_cli.run.remarks import reading_remarks
from fcr_cli.run.request import Request, possible_kinds
from fcr_cli.views.first_tables import first_table
from fcr_cli.views.writers import SegmentedImage

_FLAT_RANGE = 8  # grey levels


@dataclass(frozen=True)
class Outcome:
    regions: int
    written: list[Path] = field(default_factory=list)  # none if the work was skipped
    notes: tuple[str, ...] = ()
    clusters: int | None = None
    remarks: tuple[str, ...] = ()  # for the closing line: what the user must know of the result
    redone: bool = False  # another photo's outputs were replaced


def segment_file(source: Path, folder: Path, request: Request) -> Outcome:
    settings = request.settings
    mask = MaskFile(request.mask, request.mask_by) if request.mask else None
    with open_image(source, settings.bands) as decoder:
        record = Record.of(settings, file_digest(source), source, mask.digest if mask else "none")
        place, pixel_size = read_georeference(source, decoder), decoder.pixel_size()
        record, geotags = record.adding(place=place and place.digest), place.tags if place else ()
        notes, place_remarks = decoder.passed_over(), placing_remarks(place, request)
        kinds = placeable(request.kinds, place)
        earlier, others = _earlier_outputs(source, folder, request, record)
        may_skip = request.in_batch and not (request.force or others)
        for made in earlier.values() if may_skip else []:
            count = int(made.fields.get("count", 0)) if made else 0
            wanted = _planned(source, folder, kinds, request, record.adding(count=count), geotags)
            if all(each.is_same_job(earlier.get(path)) for path, each in wanted.items()):
                return Outcome(count, notes=tuple(notes), remarks=tuple(place_remarks))
        raster, conversion = decoded(decoder, settings, mask.kept if mask else None)
        picture, remarks = conversion.picture, reading_remarks(decoder, raster, conversion)
    with about(source):
        found = pipeline.run(picture, with_model(settings), request.threads)
        count = int(found.labels.max())
        # What another photo had is made again for this one, if the method can.
        kinds += placeable([k for k in others.values() if k in possible_kinds(settings)], place)
        wanted = _planned(source, folder, kinds, request, record.adding(count=count), geotags)
        result = SegmentedImage(
            found,
            picture.rgb,
            raster,
            source,
            place,
            request.tolerance,
            _command(source, request),
            pixel_size,
        )
        contents = {}
        for path, each in wanted.items():
            write = resolve_name(f"fcr_cli.views.{OUTPUTS[each.fields['kind']].writer}")
            contents[path] = sealed(write(result, each, path.suffix))
    # The label map may have changed between PNG and TIFF.
    outdated = [path for path, made in earlier.items() if made and path not in contents]
    write_whole(contents, [*others, *outdated])
    remarks += [*place_remarks, *found.hints]
    if stale := _stale_outputs(source, folder, next(iter(wanted.values()))):
        remarks.append(f"left from other settings: {', '.join(stale)}")
    is_chosen = getattr(settings, "regions", None) is not None
    if count == 1 and not (found.hints or is_chosen):
        if not _is_flat(picture.rgb, found.labels):
            remarks.append(f"for more than one region, try {settings.more_regions}")
        elif settings.range:
            remarks.append("the picture is flat within --range; try another")
    return Outcome(
        count, list(contents), tuple(notes), found.clusters, tuple(remarks), bool(others)
    )


def _stale_outputs(source: Path, folder: Path, record: Record) -> list[str]:
    """The names of this image's earlier files that show other regions than `record`'s."""
    paths = [folder / (source.stem + ending) for ending in endings(OUTPUTS)]
    records = {path.name: read_record(path) for path in paths if path.is_file()}
    return [name for name, made in records.items() if made and not made.has_same_regions(record)]


def _is_flat(rgb: np.ndarray, labels: np.ndarray) -> bool:
    return all(np.ptp(rgb[..., channel][labels > 0]) <= _FLAT_RANGE for channel in range(3))


def _planned(
    source: Path,
    folder: Path,
    kinds: Iterable[str],
    request: Request,
    record: Record,
    geotags: tuple,
) -> dict[Path, Record]:
    """Each file to write, and its record."""
    planned = {}
    for kind in kinds:
        output, own = OUTPUTS[kind], record.adding(kind=kind)
        path = folder / (source.stem + output.ending)
        if kind == "labels":
            path = path.with_suffix(roomy_suffix(path.suffix, int(record.fields["count"])))
        planned[path] = own.adding(tolerance=request.tolerance) if output.is_outline else own
        if kind == "labels" and geotags:
            planned[folder / (source.stem + TIFF_LABELS_ENDING)] = own
    return planned


def _earlier_outputs(
    source: Path, folder: Path, request: Request, record: Record
) -> tuple[dict[Path, Record | None], dict[Path, str]]:
    """The files in the way, with the record of each whole one; and the kinds of another photo's.

    All of them may be replaced.
    """
    earlier, others, asked = dict[Path, Record | None](), dict[Path, str](), endings(request.kinds)
    same = ("input", "source") if request.in_batch else ("input",)
    remade = partial(first_table, source, folder)
    for ending, kind in endings(OUTPUTS).items():
        if not (path := folder / (source.stem + ending)).exists():
            continue
        made = read_record(path) if path.is_file() else None
        is_others = made and made.fields.get("kind") == kind and not record.has_same_input(made)
        if ending in asked or is_others:
            check_not_input(path, [source, request.mask or source])
            intact = check_replaceable(path, record, request.force, same, remade)
            if ending in asked:
                earlier[path] = intact
            if is_others:
                others[path] = kind
    return earlier, others


def _command(source: Path, request: Request) -> str:
    """The command that makes these labels, but for the choice of cut, in the picture's folder."""
    settings = request.settings
    if not isinstance(settings, HierarchySettings):
        return ""
    name = f"./{source.name}" if source.name.startswith("-") else source.name
    words = ["fcr", "segment", name, "--method", settings.method]
    for each in fields(settings):
        value = getattr(settings, each.name)
        if value != each.default and each.name not in ("regions", "scale", "model"):
            words += [flag(each.name), "native" if value is None else as_typed(value)]
    if request.mask:
        words += ["--mask", _seen_from(source.parent, request.mask)]
    if request.mask_by:
        words += ["--mask-by", request.mask_by]
    return shlex.join(words)


def _seen_from(folder: Path, path: Path) -> str:
    try:
        return os.path.relpath(path.resolve(), folder.resolve())
    except ValueError:  # Windows has no relative path to another drive
        return str(path.resolve())
