"""The batch that segments, and gathers its images' tables and annotations."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from fcr_cli.core.errors import FcrError
from fcr_cli.files.gathered import parts_in, tolerance_in
from fcr_cli.files.images.frames import film
from fcr_cli.files.images.masks import MaskFile
from fcr_cli.files.images.opening import decoding
from fcr_cli.files.inputs import Frame, plan_batch
from fcr_cli.files.outputs import BATCH_TABLE, FIRST_BATCH_TABLE, GATHERED, OUTPUTS, endings
from fcr_cli.files.safety.records import Record, sealed
from fcr_cli.files.safety.replacing import is_first_batch_table
from fcr_cli.files.safety.writing import write_whole
from fcr_cli.run.batch import REDONE, Batch, Finished, Turn
from fcr_cli.run.executors.crew import Hiring
from fcr_cli.run.request import Request
from fcr_cli.run.segment import segment_file

_MOST_FOR_ONE_WORKER = 40_000_000  # pixels, if the others have images of their own


class SegmentBatch(Batch):
    table_name, table_kind, figure_name = BATCH_TABLE, "batch", "regions"

    def __init__(self, inputs: Sequence[Path], output: Path, request: Request) -> None:
        if request.mask:
            MaskFile(request.mask, request.mask_by)  # one message, not one for each image
        request = _with_gathered_kinds(request, output)
        frames_of = partial(_frames_of, request) if request.frames else None
        items = plan_batch(inputs, output, list(endings(request.kinds)), request.mask, frames_of)
        self.gathered = {
            kind: output / name
            for kind, name in GATHERED.items()
            if kind in request.kinds or (output / name).exists()
        }
        self.lacking: dict[Path, list[str]] = {}  # the images that each of those leaves out
        super().__init__(inputs, output, items, request, partial(_segmented, request))
        if "yolo" in request.kinds:
            from fcr_cli.run.yolo_data import write_yolo_data  # shapely is slow to import

            write_yolo_data(output, inputs, request)

    def _own_files(self) -> dict[str, Path]:
        return super()._own_files() | {f"all-{k}": path for k, path in self.gathered.items()}

    def _write_own_files(self) -> None:
        earlier = self.table.read_bytes() if self.table.exists() else b""
        kept = self._output / FIRST_BATCH_TABLE
        if is_first_batch_table(earlier) and not kept.exists():  # nothing shows an edited number
            write_whole({kept: earlier})
        super()._write_own_files()
        self._gather()

    def _gather(self) -> None:
        contents = {}
        for kind, path in self.gathered.items():
            from fcr_cli.views.gathered_files import gathered  # shapely is slow to import

            parts = parts_in(self._output, kind, self._items)
            content, self.lacking[path] = gathered(kind, parts, Record.plain(kind=f"all-{kind}"))
            contents[path] = sealed(content)
        write_whole(contents)


def _with_gathered_kinds(request: Request, output: Path) -> Request:
    """A folder's gathered files are kept up to date, whether or not this run asks for them."""
    kept = [
        kind
        for kind, name in GATHERED.items()
        if kind not in request.kinds and (output / name).exists() and kind != "classes"
    ]
    asks_for_outlines = any(OUTPUTS[kind].is_outline for kind in request.kinds)
    if "coco" in kept and request.tolerance is None and not asks_for_outlines:
        request = replace(request, tolerance=tolerance_in(output))
    return replace(request, kinds=(*request.kinds, *kept))


def _frames_of(request: Request, source: Path) -> list[Frame]:
    """If there are none to be had, the first that is asked for will fail and say why."""
    assert request.frames
    times: Sequence[float | None] = []
    with suppress(FcrError, OSError), decoding():
        opened = film(source, request.settings.bands)
        times = [None] * opened.count  # if some frames are damaged, they fail one by one
        times = opened.times()
    frames = [
        Frame(at + 1, (time := times[at]) and round(time, 9))
        for at in range(len(times))[request.frames]
    ]
    return frames or [Frame(request.frames.start + 1, None)]


def _segmented(request: Request, turn: Turn) -> Finished | None:
    def hiring(pixels: int) -> Hiring:
        if turn.hiring:
            return turn.hiring
        if turn.has_company and pixels < _MOST_FOR_ONE_WORKER:
            return Hiring()
        raise _NeedsAllWorkers

    request = replace(request, mask=request.mask and turn.home / request.mask)
    try:
        outcome = segment_file(turn.source, turn.folder, request, hiring, turn.frame)
    except _NeedsAllWorkers:
        return None
    notes = [*outcome.notes, *outcome.remarks, REDONE if outcome.redone else ""]
    return Finished(bool(outcome.written), outcome.regions, notes)


class _NeedsAllWorkers(Exception):
    """An image's tiles are not for one worker alone."""
