"""One image from its file to its outputs, without losing anything that is there already."""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from fcr_cli.core.errors import about
from fcr_cli.core.label_arrays import size_text
from fcr_cli.core.settings import HierarchySettings
from fcr_cli.core.sizes import fitted
from fcr_cli.files.formats.label_files import roomy_suffix
from fcr_cli.files.geo.sidecars import derived_from
from fcr_cli.files.images.frames import open_frame
from fcr_cli.files.images.masks import MaskFile
from fcr_cli.files.inputs import Frame
from fcr_cli.files.outputs import OUTPUTS, TIFF_ENDINGS, endings
from fcr_cli.files.safety.records import (
    Record,
    as_files,
    read_record,
    record_beside,
    sealed,
    sealing,
)
from fcr_cli.files.safety.replacing import check_not_input, check_replaceable
from fcr_cli.files.safety.writing import Content, write_whole
from fcr_cli.run.placing import placeable, placing_remarks
from fcr_cli.run.request import Request, possible_kinds
from fcr_cli.run.source import Found, Source
from fcr_cli.run.tiled.plan import Plan, plan_for
from fcr_cli.run.whole import found_whole
from fcr_cli.views.first_tables import first_table

if TYPE_CHECKING:
    from fcr_cli.classes.model import Named
    from fcr_cli.run.executors.crew import Hiring


@dataclass(frozen=True)
class Outcome:
    regions: int
    written: list[Path] = field(default_factory=list)  # none if the work was skipped
    notes: tuple[str, ...] = ()
    clusters: int | None = None
    remarks: tuple[str, ...] = ()  # for the closing line: what the user must know of the result
    redone: bool = False  # another photo's outputs were replaced
    counts: dict[str, int] = field(default_factory=dict)  # of each class's regions


def segment_file(
    path: Path,
    folder: Path,
    request: Request,
    hiring: "Callable[[int], Hiring] | None" = None,
    frame: Frame | None = None,
) -> Outcome:
    """`hiring` is asked for workers if the image has tiles to work on, and is told its pixels."""
    mask = MaskFile(request.mask, request.mask_by) if request.mask else None
    number = frame.number if frame else None
    with about(path), open_frame(path, request.settings.bands, number) as decoder:
        source = Source.of(path, frame, decoder, folder, request, mask)
        plan = plan_for(source)
        notes, remarks = tuple(decoder.passed_over()), _remarks_before(source, plan)
        kinds = _writable(request.kinds, source, plan, request.all_possible)
        record = source.record()
        earlier, others = _earlier_outputs(source, kinds, record)
        may_skip = request.in_batch and not (request.force or others)
        for made in earlier.values() if may_skip else []:
            count = int(made.fields.get("count", 0)) if made else 0
            wanted = _planned(source, kinds, plan, record.adding(count=count))
            if all(each.is_same_job(earlier.get(path)) for path, each in wanted.items()):
                return Outcome(count, notes=notes, remarks=tuple(remarks))
        # What another photo had is made again for this one, if the method can.
        possible = possible_kinds(request.settings, bool(request.classes), bool(frame))
        kinds += _writable([k for k in others.values() if k in possible], source, plan, True)
        with _regions(source, plan, record, hiring) as found:
            wanted = _planned(source, kinds, plan, record.adding(count=found.count))
            contents = _contents(found, wanted)
            if plan:  # the work was long enough for someone to edit a file
                earlier, others = _earlier_outputs(source, kinds, record)
            # The label map may have changed between PNG and TIFF. A kill must not leave a new
            # record beside an old file.
            outdated = [
                p for p, made in earlier.items() if made and (p not in contents or record_beside(p))
            ]
            tiffs = (path for path in (*earlier, *others) if path.suffix == ".tif")
            outdated += [each for path in tiffs for each in derived_from(path)]
            write_whole(contents, [*others, *outdated], found.drafts)
    remarks = [*found.remarks, *remarks, *_remarks_after(source, found, wanted)]
    return Outcome(
        found.count,
        list(wanted),
        notes,
        found.clusters,
        tuple(remarks),
        bool(others),
        _counts(found.named),
    )


def _writable(
    kinds: Iterable[str], source: Source, plan: Plan | None, is_optional: bool
) -> tuple[str, ...]:
    kinds = placeable(kinds, source.place)
    return plan.writable(kinds, is_optional) if plan else kinds


def _regions(
    source: Source, plan: Plan | None, record: Record, hiring: "Callable[[int], Hiring] | None"
) -> AbstractContextManager[Found]:
    if plan is None:
        return nullcontext(found_whole(source))
    from fcr_cli.run.executors.crew import Hiring  # these are slow to import
    from fcr_cli.run.tiled.job import found_in_tiles

    return found_in_tiles(source, plan, record, hiring(plan.pixels) if hiring else Hiring())


def _contents(found: Found, wanted: dict[Path, Record]) -> dict[Path, Content]:
    contents: dict[Path, Content] = {}
    for path, record in wanted.items():
        content = found.write(record, path.suffix)
        contents |= (
            {path: sealing(content)} if callable(content) else as_files(path, sealed(content))
        )
    return contents


def _remarks_before(source: Source, plan: Plan | None) -> list[str]:
    """What the header alone shows."""
    request = source.request
    remarks = placing_remarks(source.place, request)
    if source.is_map and not isinstance(request.settings, HierarchySettings):
        work = fitted(source.shape, request.settings.work_size)
        if work != source.shape:
            remarks.append(
                f"it was shrunk {max(source.shape) / max(work):.3g} times, to {size_text(work)}; "
                "--method tree works at its own size"
            )
    if lacking := [kind for kind in request.kinds if plan and not plan.can_write(kind)]:
        remarks.append(f"it is worked in tiles, so there is no {', '.join(lacking)}")
    return remarks


def _remarks_after(source: Source, found: Found, written: dict[Path, Record]) -> list[str]:
    remarks, settings = list(found.hints), source.request.settings
    if stale := _stale_outputs(source, next(iter(written.values()))):
        remarks.append(f"left from other settings: {', '.join(stale)}")
    is_chosen = source.request.classes or getattr(settings, "regions", None) is not None
    if found.count == 1 and not (found.hints or is_chosen):
        if not found.is_flat:
            remarks.append(f"for more than one region, try {settings.more_regions}")
        elif settings.range:
            remarks.append("the picture is flat within --range; try another")
    return remarks


def _counts(named: "Named | None") -> dict[str, int]:
    found = Counter(named.classes() if named else ())
    return {
        each.name: found[each] for each in (named.legend if named else ()) if not each.is_background
    }


def _own_paths(source: Source) -> dict[Path, str]:
    """All that the image's outputs may have, with their kinds."""
    kinds = [kind for kind in OUTPUTS if source.frame or kind != "frame"]
    return {source.folder / (source.stem + end): kind for end, kind in endings(kinds).items()}


def _stale_outputs(source: Source, record: Record) -> list[str]:
    """The names of this image's earlier files that show other regions than `record`'s."""
    records = {path.name: read_record(path) for path in _own_paths(source) if path.is_file()}
    return [name for name, made in records.items() if made and not made.has_same_regions(record)]


def _planned(
    source: Source, kinds: Iterable[str], plan: Plan | None, record: Record
) -> dict[Path, Record]:
    """Each file to write, and its record."""
    planned, tolerance = {}, source.request.tolerance
    has_tiff = (source.place and source.place.tags) or (plan and source.decoder.block)
    for kind in kinds:
        output, own = OUTPUTS[kind], record.adding(kind=kind)
        path = source.folder / (source.stem + output.ending)
        if kind == "labels":
            path = path.with_suffix(roomy_suffix(path.suffix, int(record.fields["count"])))
        if kind in TIFF_ENDINGS and plan and not plan.allows_png:
            path = path.with_suffix(".tif")
        planned[path] = own.adding(tolerance=tolerance) if output.is_outline else own
        if kind in TIFF_ENDINGS and has_tiff:
            planned[path.with_suffix(".tif")] = own
    return planned


def _earlier_outputs(
    source: Source, asked: Iterable[str], record: Record
) -> tuple[dict[Path, Record | None], dict[Path, str]]:
    """The files in the way, with the record of each whole one; and the kinds of another photo's.

    All of them may be replaced.
    """
    earlier, others, request = dict[Path, Record | None](), dict[Path, str](), source.request
    same = ("input", "source") if request.in_batch else ("input",)
    remade = partial(first_table, source.path, source.folder)
    for path, kind in _own_paths(source).items():
        if not path.exists():
            continue
        made = read_record(path) if path.is_file() else None
        is_others = made and made.fields.get("kind") == kind and not record.has_same_input(made)
        if kind in asked or is_others:
            inputs = [source.path, *source.decoder.files, request.mask or source.path]
            check_not_input(path, inputs)
            intact = check_replaceable(path, record, request.force, same, remade)
            if kind in asked:
                earlier[path] = intact
            if is_others:
                others[path] = kind
    return earlier, others
