"""Many images over an executor."""

import signal
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from fcr_cli.core.errors import FcrError, describe
from fcr_cli.files.formats.tables import table_file
from fcr_cli.files.gathered import parts_in, tolerance_in
from fcr_cli.files.hub import with_model
from fcr_cli.files.images.masks import MaskFile
from fcr_cli.files.inputs import Item, plan_batch
from fcr_cli.files.outputs import BATCH_TABLE, FIRST_BATCH_TABLE, GATHERED, OUTPUTS
from fcr_cli.files.safety.records import Record, sealed
from fcr_cli.files.safety.replacing import check_replaceable, is_first_batch_table
from fcr_cli.files.safety.writing import check_writable, sweep_drafts, write_whole
from fcr_cli.run import cluster, workers
from fcr_cli.run.request import Request
from fcr_cli.run.segment import segment_file

DONE, SKIPPED, FAILED, NOT_RUN = "done", "skipped", "failed", "not run"
REDONE = "redone, since the photo has changed"
_TICK = 0.2  # seconds; Windows delivers Ctrl-C only between waits


class Row(NamedTuple):
    """One line of the batch's table."""

    input: str
    status: str
    regions: int | None = None
    seconds: float | None = None
    error: str = ""
    note: str = ""


class Batch:
    """Everything that can be refused is, before any work. `rows` then tell how far `run` got."""

    def __init__(self, inputs: Sequence[Path], output: Path, request: Request) -> None:
        if request.mask:
            MaskFile(request.mask, request.mask_by)  # one message, not one for each image
        request = _with_gathered_kinds(request, output)
        self._inputs, self._output, self._request = inputs, output, request
        self._items = plan_batch(inputs, output, request.kinds, request.mask)
        self.rows = [Row(item.source, NOT_RUN) for item in self._items]
        self.table = output / BATCH_TABLE
        self.gathered = {
            kind: output / name
            for kind, name in GATHERED.items()
            if kind in request.kinds or (output / name).exists()
        }
        self.lacking: dict[Path, list[str]] = {}  # the images that each of those leaves out
        check_writable(output)
        self._check_own_files()
        with_model(request.settings)  # any download happens once, here
        if "yolo" in request.kinds:
            from fcr_cli.run.yolo_data import write_yolo_data  # shapely is slow to import

            write_yolo_data(output, inputs, request)

    def run(
        self, jobs: int, scheduler: str | None, progress: Callable[..., Iterable], begin: Callable
    ) -> None:
        """`begin` is called in each new local process."""
        if scheduler:
            shared = next(filter(Path.exists, self._inputs), Path())
            executor, width = cluster.connect(scheduler, shared)
        else:
            count = min(jobs, len(self._items))
            executor, width = workers.start_workers(count, self._request.settings, begin), 2 * jobs
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            home = Path.cwd() if scheduler else Path()
            with workers.noting_stops() as stopped:
                ending = _rows(self._items, self._request, executor, width, home, stopped)
                for index, row in progress(ending, total=len(self.rows)):
                    self.rows[index] = row
        except BrokenExecutor:
            raise FcrError(
                "a worker was killed; if memory ran out, go on with fewer --jobs"
            ) from None
        finally:
            if not scheduler:
                workers.stop_workers(executor)
            sweep_drafts(map(Path, {item.folder for item in self._items} | {str(self._output)}))
            self._check_own_files()  # a run can be long enough for someone to edit them
            self._write_table()
            self._gather()

    def _check_own_files(self) -> None:
        names = {"batch": self.table} | {f"all-{k}": path for k, path in self.gathered.items()}
        for kind, path in names.items():
            check_replaceable(path, Record.plain(kind=kind), self._request.force, ["kind"])

    def _write_table(self) -> None:
        table = table_file([Row._fields, *self.rows], Record.plain(kind="batch"))
        contents = {self.table: sealed(table)}
        earlier = self.table.read_bytes() if self.table.exists() else b""
        kept = self._output / FIRST_BATCH_TABLE
        if is_first_batch_table(earlier) and not kept.exists():  # nothing shows an edited number
            contents = {kept: earlier} | contents
        write_whole(contents)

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


def _rows(
    items: Sequence[Item],
    request: Request,
    executor: Executor,
    width: int,
    home: Path,
    stopped: list[int],
) -> Iterator[tuple[int, Row]]:
    """Each item's index and row as it ends. Only `width` are in hand at once.

    Relative paths are taken from `home`, since a worker's current folder may be another.
    """
    waiting, running = enumerate(items), dict[Future, int]()
    while True:
        if stopped:
            raise KeyboardInterrupt
        for index, item in islice(waiting, width - len(running)):
            running[executor.submit(_attempt, item, request, home)] = index
        if not running:
            return
        for future in wait(running, _TICK, FIRST_COMPLETED).done:
            index = running.pop(future)
            if future.cancelled():
                raise FcrError("the scheduler was lost; start it again and rerun to go on")
            error = future.exception()  # on a cluster, if the file kills every worker that tries it
            if isinstance(error, BrokenExecutor):
                raise error
            yield index, _failure(items[index], error, home) if error else future.result()


def _attempt(item: Item, request: Request, home: Path) -> Row:
    start = time.perf_counter()
    request = replace(request, mask=request.mask and home / request.mask)
    try:
        outcome = segment_file(home / item.source, home / item.folder, request)
    except Exception as error:  # one bad file must not stop the rest
        return _failure(item, error, home)
    status, seconds = DONE if outcome.written else SKIPPED, round(time.perf_counter() - start, 3)
    notes = [*outcome.notes, *outcome.remarks, REDONE if outcome.redone else ""]
    return Row(item.source, status, outcome.regions, seconds, note="; ".join(filter(None, notes)))


def _failure(item: Item, error: BaseException, home: Path) -> Row:
    return Row(item.source, FAILED, error=describe(error).removeprefix(f"{home / item.source}: "))
