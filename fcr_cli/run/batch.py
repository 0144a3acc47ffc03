"""One job for many images, over an executor."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import ClassVar, NamedTuple

from fcr_cli.core.errors import describe
from fcr_cli.files.formats.tables import table_file
from fcr_cli.files.hub import with_model
from fcr_cli.files.inputs import Frame, Item
from fcr_cli.files.safety.records import Record, sealed
from fcr_cli.files.safety.replacing import check_replaceable
from fcr_cli.files.safety.writing import check_writable, sweep_drafts, write_whole
from fcr_cli.run.executors.crew import Crew, Hiring
from fcr_cli.run.request import Request

DONE, SKIPPED, FAILED, NOT_RUN = "done", "skipped", "failed", "not run"
REDONE = "redone, since the photo has changed"
_IMAGES_PER_WORKER = 2


class Row(NamedTuple):
    """One line of the batch's table."""

    input: str
    frame: Frame | None
    status: str
    figure: float | None = None  # what the job reports of each image
    seconds: float | None = None
    error: str = ""
    note: str = ""


class Finished(NamedTuple):
    is_new: bool  # otherwise it was up to date
    figure: float | None
    notes: Sequence[str]


class Turn(NamedTuple):
    """What a job is given."""

    source: Path
    folder: Path  # for its outputs
    frame: Frame | None
    home: Path  # that other relative paths are taken from, since a worker's folder may be another
    hiring: Hiring | None  # None in a worker, which has only itself
    has_company: bool  # there are images enough to keep all workers busy


# It gives None for an image that needs all the workers, and is then given them.
Job = Callable[[Turn], Finished | None]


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
        self.rows = [Row(item.source, item.frame, NOT_RUN) for item in items]
        self.table = output / self.table_name
        check_writable(output)
        self._check_own_files()
        with_model(request.settings)  # any download happens once, here

    def run(self, hiring: Hiring) -> None:
        shared = next(filter(Path.exists, self._inputs), Path())
        few = hiring._replace(processes=min(hiring.processes, len(self._items)))
        with Crew(few, self._request.settings, shared) as crew:
            crew.start()
            try:
                for index, row in hiring.progress(self._rows(crew, hiring), total=len(self.rows)):
                    self.rows[index] = row
            finally:
                crew.stop()
                folders = {item.folder for item in self._items} | {str(self._output)}
                sweep_drafts(map(Path, folders))
                self._check_own_files()  # a run can be long enough for someone to edit them
                self._write_own_files()

    def _rows(self, crew: Crew, hiring: Hiring) -> Iterator[tuple[int, Row]]:
        """Each item's index and row as it ends. The large images come last, one by one."""
        home, large = Path.cwd() if hiring.scheduler else Path(), []
        has_company = len(self._items) >= _IMAGES_PER_WORKER * hiring.processes
        tasks = (
            partial(_attempt, item, self._job, home, None, has_company) for item in self._items
        )
        for index, future in crew.ending(tasks):
            if error := future.exception():  # on a cluster, a file may kill every worker
                yield index, _failure(self._items[index], error, home)
            elif row := future.result():
                yield index, row
            else:
                large.append(index)
        crew.stop()
        for index in sorted(large):
            row = _attempt(self._items[index], self._job, home, hiring, has_company=False)
            assert row
            yield index, row

    def _own_files(self) -> dict[str, Path]:
        """Those of the whole batch, by kind."""
        return {self.table_kind: self.table}

    def _check_own_files(self) -> None:
        for kind, path in self._own_files().items():
            check_replaceable(path, Record.plain(kind=kind), self._request.force, ["kind"])

    def _write_own_files(self) -> None:
        of_frames = ["frame", "time"] if self._request.frames else []
        headings = ["input", *of_frames, "status", self.figure_name, "seconds", "error", "note"]
        rows = [[source, *(frame or ()), *rest] for source, frame, *rest in self.rows]  # type: ignore[misc]
        table = table_file([headings, *rows], Record.plain(kind=self.table_kind))
        write_whole({self.table: sealed(table)})


def _attempt(
    item: Item, job: Job, home: Path, hiring: Hiring | None, has_company: bool
) -> Row | None:
    start = time.perf_counter()
    try:
        found = job(
            Turn(home / item.source, home / item.folder, item.frame, home, hiring, has_company)
        )
    except Exception as error:  # one bad file must not stop the rest
        return _failure(item, error, home)
    if found is None:
        return None
    status, seconds = DONE if found.is_new else SKIPPED, round(time.perf_counter() - start, 3)
    note = "; ".join(filter(None, found.notes))
    return Row(item.source, item.frame, status, found.figure, seconds, note=note)


def _failure(item: Item, error: BaseException, home: Path) -> Row:
    cause = describe(error).removeprefix(f"{home / item.source}: ")
    return Row(item.source, item.frame, FAILED, error=cause)
