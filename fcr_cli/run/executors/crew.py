"""Hand tasks to local processes or to a cluster, a few at a time."""

import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Self

from fcr_cli.core.errors import FcrError
from fcr_cli.core.settings import Settings
from fcr_cli.run.executors import cluster, workers

_TICK = 0.2  # seconds; Windows delivers Ctrl-C only between waits

Task = Callable[[], Any]


def _unshown(items: Iterable, **_: object) -> Iterable:
    return items


class Hiring(NamedTuple):
    """What the user has asked for. Nothing starts until there is a task."""

    processes: int = 1
    scheduler: str | None = None
    progress: Callable[..., Iterable] = _unshown
    begin: Callable[[], Any] = int  # is called in each new local process


class Crew:
    """A context, at whose end the local workers are stopped at once."""

    def __init__(self, hiring: Hiring, settings: Settings, shared: Path) -> None:
        """The workers of a cluster must see the file `shared`."""
        self._hiring, self._settings, self._shared = hiring, settings, shared
        self._executor: Executor | None = None
        self._width = 2 * hiring.processes

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        if self._executor and not self._hiring.scheduler:
            workers.stop_workers(self._executor)
        self._executor = None

    def start(self) -> Executor:
        if self._executor is None:
            processes, scheduler, _, begin = self._hiring
            if scheduler:
                self._executor, self._width = cluster.connect(scheduler, self._shared)
            else:
                self._executor = workers.start_workers(processes, self._settings, begin)
            signal.signal(signal.SIGTERM, signal.default_int_handler)
        return self._executor

    def finish(self, tasks: Sequence[Task], title: str) -> None:
        """Run the steps of one image's tiles. The first failure is raised."""
        bar = {"total": len(tasks), "unit": "tile", "desc": title}
        if self._hiring.processes == 1 and not self._hiring.scheduler:
            for task in self._hiring.progress(tasks, **bar):
                task()
        elif tasks:
            for _, future in self._hiring.progress(self.ending(tasks), **bar):
                future.result()

    def ending(self, tasks: Iterable[Task]) -> Iterator[tuple[int, Future]]:
        """Each task's index and future, as it ends."""
        executor, waiting, running = self.start(), enumerate(tasks), dict[Future, int]()
        try:
            with workers.noting_stops() as stopped:
                while not stopped:
                    for index, task in islice(waiting, self._width - len(running)):
                        running[executor.submit(task)] = index
                    if not running:
                        return
                    for future in wait(running, _TICK, FIRST_COMPLETED).done:
                        yield running.pop(future), _checked(future)
                raise KeyboardInterrupt
        except BrokenExecutor:
            raise FcrError(
                "a worker was killed; if memory ran out, go on with fewer --jobs or --threads"
            ) from None
        finally:
            for future in running if self._hiring.scheduler else ():
                future.cancel()


def _checked(future: Future) -> Future:
    if future.cancelled():
        raise FcrError("the scheduler was lost; start it again and rerun to go on")
    if isinstance(error := future.exception(), BrokenExecutor):
        raise error
    return future
