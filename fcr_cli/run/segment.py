"""One image from its file to its outputs, without losing anything that is there already."""

import shlex
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

import numpy as np

from fcr_cli.core.errors import about
from fcr_cli.core.pixels import Picture, Raster
from fcr_cli.core.settings import HierarchySettings
from fcr_cli.core.words import as_typed, flag
from fcr_cli.files.formats.label_files import roomy_suffix
from fcr_cli.files.geo.georeference import read_georeference
from fcr_cli.files.geo.projection import metres_per_pixel
from fcr_cli.files.hub import with_model
from fcr_cli.files.images.masks import MaskFile
from fcr_cli.files.images.opening import decoded, open_image
from fcr_cli.files.names import seen_from
from fcr_cli.files.outputs import OUTPUTS, TIFF_ENDINGS, endings
from fcr_cli.files.safety.records import (
    Record,
    as_files,
    file_digest,
    read_record,
    record_beside,
    sealed,
)
from fcr_cli.files.safety.replacing import check_not_input, check_replaceable
from fcr_cli.files.safety.writing import write_whole
from fcr_cli.methods import pipeline
from fcr_cli.methods.result import Segmentation, Stage
from fcr_cli.run.placing import placeable, placing_remarks
from fcr_cli.run.remarks import reading_remarks
from fcr_cli.run.request import Request, possible_kinds
from fcr_cli.views.first_tables import first_table
from fcr_cli.views.writers import SegmentedImage

if TYPE_CHECKING:
    from fcr_cli.classes.model import Named

_FLAT_RANGE = 8  # grey levels


@dataclass(frozen=True)
class Outcome:
    regions: int
    written: list[Path] = field(default_factory=list)  # none if the work was skipped
    notes: tuple[str, ...] = ()
    clusters: int | None = None
    remarks: tuple[str, ...] = ()  # for the closing line: what the user must know of the result
    redone: bool = False  # another photo's outputs were replaced
    counts: dict[str, int] = field(default_factory=dict)  # of each class's regions


def segment_file(source: Path, folder: Path, request: Request) -> Outcome:
    settings, classes = request.settings, request.classes
    mask = MaskFile(request.mask, request.mask_by) if request.mask else None
    with open_image(source, settings.bands) as decoder:
        record = Record.of(settings, file_digest(source), source, mask.digest if mask else "none")
        record = record.adding(classes=classes.digest) if classes else record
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
        if classes:  # they have their own scaling, so any stretch is only for the previews
            conversion = conversion._replace(stretch=None)
        picture, remarks = conversion.picture, reading_remarks(decoder, raster, conversion)
    with about(source):
        if classes:
            metres = metres_per_pixel(place, pixel_size, picture.rgb.shape)
            found, named = _classified(raster, picture, metres, request)
        else:
            found, named = pipeline.run(picture, with_model(settings), request.threads), None
        count = int(found.labels.max())
        # What another photo had is made again for this one, if the method can.
        possible = possible_kinds(settings, bool(classes))
        kinds += placeable([kind for kind in others.values() if kind in possible], place)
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
            folder,
            named,
        )
        contents: dict[Path, bytes] = {}
        for path, each in wanted.items():
            write = resolve_name(f"fcr_cli.views.{OUTPUTS[each.fields['kind']].writer}")
            contents |= as_files(path, sealed(write(result, each, path.suffix)))
    # The label map may have changed between PNG and TIFF. A kill must not leave a new record
    # beside an old file.
    outdated = [
        p for p, made in earlier.items() if made and (p not in contents or record_beside(p))
    ]
    write_whole(contents, [*others, *outdated])
    remarks += [*place_remarks, *found.hints]
    if stale := _stale_outputs(source, folder, next(iter(wanted.values()))):
        remarks.append(f"left from other settings: {', '.join(stale)}")
    is_chosen = classes or getattr(settings, "regions", None) is not None
    if count == 1 and not (found.hints or is_chosen):
        if not _is_flat(picture.rgb, found.labels):
            remarks.append(f"for more than one region, try {settings.more_regions}")
        elif settings.range:
            remarks.append("the picture is flat within --range; try another")
    return Outcome(
        count,
        list(wanted),
        tuple(notes),
        found.clusters,
        tuple(remarks),
        bool(others),
        _counts(named),
    )


def _classified(
    raster: Raster, picture: Picture, metres: float | None, request: Request
) -> tuple[Segmentation, "Named"]:
    from fcr_cli.classes.bands import Scan  # SciPy is slow to import

    assert request.classes
    scan, settings = Scan.of(raster, picture.visible, request.settings, metres), request.settings
    model = request.classes.model
    labels, named = model.regions(scan, picture, with_model(settings), request.threads)
    stages = []
    if "stages" in request.kinds:
        stages = [
            Stage("Classes", named.places[labels]),
            Stage("Confidence", named.confidences[labels]),
        ]
    return Segmentation(labels, stages), named


def _counts(named: "Named | None") -> dict[str, int]:
    found = Counter(named.classes() if named else ())
    return {
        each.name: found[each] for each in (named.legend if named else ()) if not each.is_background
    }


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
        if kind in TIFF_ENDINGS and geotags:
            planned[folder / (source.stem + TIFF_ENDINGS[kind])] = own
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
        words += ["--mask", seen_from(source.parent, request.mask)]
    if request.mask_by:
        words += ["--mask-by", request.mask_by]
    return shlex.join(words)
