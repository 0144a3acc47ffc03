"""Where a long run finds its data, and leaves its results."""

import multiprocessing
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fcr_cli.files.formats.tables import csv_bytes
from fcr_cli.files.safety.writing import write_whole
from fcr_cli.views.scores.tables import aligned


@dataclass(frozen=True)
class Workspace:
    bsds: Path
    out: Path
    limit: int | None = None  # images to take, for a quick trial
    coco: Path = Path("data/coco")
    subjects: Path = Path("data/subjects")

    def save(self, name: str, content: bytes) -> None:
        write_whole({self.out / name: content})
        print(self.out / name)

    def save_table(self, name: str, rows: Sequence[Sequence[Any]]) -> None:
        """Print it without a last column of notes, and save it whole."""
        rounded = [[round(v, 4) if isinstance(v, float) else v for v in row] for row in rows]
        shown = slice(-1 if rows[0][-1] == "note" else None)
        print(aligned([["" if v is None else str(v) for v in row[shown]] for row in rounded]))
        self.save(f"{name}.csv", csv_bytes(rounded))


@contextmanager
def worker_pool(processes: int | None = None) -> Iterator[Any]:
    """Ctrl-C is left to the parent, which ends the workers."""
    context = multiprocessing.get_context("spawn")
    with context.Pool(processes, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        yield pool
        pool.close()  # workers that are killed leave their semaphores behind
        pool.join()
