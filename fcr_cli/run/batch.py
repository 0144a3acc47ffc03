"""One job for many images, over an executor."""

import signal
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from itertools import islice
from pathlib import Path
from typing import ClassVar, NamedTuple

from fcr_cli.core.errors import FcrError, describe
from fcr_cli.files.formats.tables import table_file
from fcr_cli.files.hub import with_model
from fcr_cli.files.inputs import Item
from fcr_cli.files.safety.records import Record, sealed
from fcr_cli.files.safety.replacing import check_replaceable
from fcr_cli.files.safety.writing import check_writable, sweep_drafts, write_whole
from fcr_cli.run.executors import cluster, workers
from fcr_cli.run.request import Request

DONE, SKIPPED, FAILED, NOT_RUN = "done", "skipped", "failed", "not run"
REDONE = "redone, since the photo has changed"
_TICK = 0.2  # seconds; Windows delivers Ctrl-C only between waits


class Row(NamedTuple):
    """One line of the batch's table."""

    input: str
    status: str
    figure: float | None = None  # what the job reports of each image
    seconds: float | None = None
    error: str = ""
    note: str = ""


class Finished(NamedTuple):
    is_new: bool  # otherwise it was up to date
    figure: float | None
    notes: Sequence[str]


# From an image, its output folder, and the folder that other relative paths are taken from.
Job = Callable[[Path, Path, Path], Finished]


class Batch:
    """Everything that can be refused is, before any work. `rows` then tell how far `run` got."""

    table_name: ClassVar[str]
    table_kind: ClassVar[str]  # in its record
    figure_name: ClassVar[str]

    def __init__(
        self, inputs: Sequence[Path], output: Path, items: list[Item], request: Request, job: Job
    ) -> None:
        self._inputs, self._output, self._items = inputs, output, items
        self._request, self._job = request, job
        self.rows = [Row(item.source, NOT_RUN) for item in items]
        self.table = output / self.table_name
        check_writable(output)
        self._check_own_files()
        with_model(request.settings)  # any download happens once, here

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
                ending = _rows(self._items, self._job, executor, width, home, stopped)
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
            self._write_own_files()

    def _own_files(self) -> dict[str, Path]:
        """Those of the whole batch, by kind."""
        return {self.table_kind: self.table}

    def _check_own_files(self) -> None:
        for kind, path in self._own_files().items():
            check_replaceable(path, Record.plain(kind=kind), self._request.force, ["kind"])

    def _write_own_files(self) -> None:
        headings = [self.figure_name if name == "figure" else name for name in Row._fields]
        table = table_file([headings, *self.rows], Record.plain(kind=self.table_kind))
        write_whole({self.table: sealed(table)})


def _rows(
    items: Sequence[Item],
    job: Job,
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
            running[executor.submit(_attempt, item, job, home)] = index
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


def _attempt(item: Item, job: Job, home: Path) -> Row:
    start = time.perf_counter()
    try:
        is_new, figure, notes = job(home / item.source, home / item.folder, home)
    except Exception as error:  # one bad file must not stop the rest
        return _failure(item, error, home)
    status, seconds = DONE if is_new else SKIPPED, round(time.perf_counter() - start, 3)
    return Row(item.source, status, figure, seconds, note="; ".join(filter(None, notes)))


def _failure(item: Item, error: BaseException, home: Path) -> Row:
    return Row(item.source, FAILED, error=describe(error).removeprefix(f"{home / item.source}: "))
