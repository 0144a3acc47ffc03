"""Run a batch for a command: its progress, its notes and failures, and its closing line."""

from collections import Counter, defaultdict
from typing import TYPE_CHECKING

import click

from fcr_cli.cli.messages import progress, say, show_messages
from fcr_cli.core.words import some

if TYPE_CHECKING:
    from fcr_cli.files.inputs import Frame
    from fcr_cli.run.batch import Batch, Row

INTERRUPTED = 130
_NOTES_SHOWN = 30


def run_batch(batch: "Batch", jobs: int, scheduler: str | None = None, hint: str = "") -> int:
    """The exit status. `hint` ends the closing line."""
    from fcr_cli.run.batch import DONE, FAILED, REDONE, SKIPPED
    from fcr_cli.run.executors.crew import Hiring
    from fcr_cli.run.remarks import LEFT_OUT

    try:
        batch.run(Hiring(jobs, scheduler, progress, show_messages))
    except KeyboardInterrupt:
        say("fcr: interrupted; run the same command again to go on")
        return INTERRUPTED
    finally:
        noted = _notes(batch.rows)
        for note in noted[:_NOTES_SHOWN]:
            say(note)
        if len(noted) > _NOTES_SHOWN:
            say(f"{batch.table} has the notes on {len(noted) - _NOTES_SHOWN} more images.")
        for row in batch.rows:
            if row.error:
                say(f"failed: {_named(row.input, [row.frame])}: {row.error}")
    counts = Counter(row.status for row in batch.rows)
    redone = sum(REDONE in row.note for row in batch.rows)
    changed = f" ({redone} redone for a changed photo)" if redone else ""
    partial = sum(LEFT_OUT in row.note for row in batch.rows)
    changed += f" ({partial} with pixels left out)" if partial else ""
    click.echo(
        f"{counts[DONE]} done{changed}, {counts[SKIPPED]} skipped as up to date, "
        f"{counts[FAILED]} failed; see {batch.table}.{hint}"
    )
    return int(counts[FAILED] > 0)


def _notes(rows: "list[Row]") -> list[str]:
    """A file's frames mostly have one note, which is then given once."""
    frames = defaultdict(list)
    for row in rows:
        if row.note:
            frames[row.input, row.note].append(row.frame)
    return [f"{_named(name, own)}: {note}" for (name, note), own in frames.items()]


def _named(name: str, frames: "list[Frame | None]") -> str:
    numbers = [str(each.number) for each in frames if each]
    return f"{name}, frame{'s' if numbers[1:] else ''} {some(numbers)}" if numbers else name
