"""Many images over an executor."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from fcr_cli.errors import FcrError, describe
from fcr_cli.files.inputs import Item
from fcr_cli.files.tables import csv_bytes
from fcr_cli.files.writing import write_whole
from fcr_cli.jobs import Request, segment_file

DONE, SKIPPED, FAILED, NOT_RUN = "done", "skipped", "failed", "not run"
_TICK = 0.2  # seconds; Windows delivers Ctrl-C only between waits


class Row(NamedTuple):
    """One line of the batch's table."""

    input: str
    status: str
    regions: int | None = None
    seconds: float | None = None
    error: str = ""
    note: str = ""


def run_batch(
    items: Sequence[Item], request: Request, executor: Executor, width: int, home: Path
) -> Iterator[tuple[int, Row]]:
    """Each item's index and row as it ends. Only `width` are in hand at once.

    Relative paths are taken from `home`, since a worker's current folder may be another.
    """
    waiting, running = enumerate(items), dict[Future, int]()
    while True:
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
    return Row(item.source, status, outcome.regions, seconds, note=outcome.note)


def _failure(item: Item, error: BaseException, home: Path) -> Row:
    return Row(item.source, FAILED, error=describe(error).removeprefix(f"{home / item.source}: "))


def check_table(path: Path, force: bool) -> None:
    header = csv_bytes([Row._fields]).strip()
    if path.is_dir() or (path.exists() and not force and header not in path.read_bytes()[:100]):
        raise FcrError(f"{path} was not made by fcr; move it, or replace it with --force")


def write_table(path: Path, rows: Sequence[Row]) -> None:
    write_whole({path: csv_bytes([Row._fields, *rows])})
