from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from fcr_cli.cli.batching import INTERRUPTED, run_batch
from fcr_cli.cli.messages import say
from fcr_cli.cli.options import PATH, SCHEDULER, jobs_option, request_from, segmenting_options
from fcr_cli.core.words import counted
from fcr_cli.run.request import Request

_SAVED = ("labels",)
_OVERLAY_HINT = " Label maps look black in a viewer; add --save overlay to see the regions."


@click.command("batch")
@click.argument("inputs", nargs=-1, required=True, type=PATH)
@click.option("-o", "--output", type=PATH, required=True, help="Output folder.")
@jobs_option("Images at a time; the labels do not depend on it.")
@SCHEDULER
@segmenting_options(_SAVED)
def command(
    inputs: tuple[Path, ...], output: Path, jobs: int, scheduler: str | None, **flags: Any
) -> int:
    """Split every image in INPUTS, which are folders and files.

    Sub-folders are mirrored, and batch.csv lists every input. A rerun skips what is finished.

    \b
    Examples:
      fcr batch photos -o out
      fcr batch photos more/a.jpg -o out --method tree --save overlay
      fcr batch field -o out --classes crops.fcr --save csv,coco
    """
    return segment_all(inputs, output, request_from(flags, _SAVED, in_batch=True), jobs, scheduler)


def segment_all(
    inputs: Sequence[Path], output: Path, request: Request, jobs: int, scheduler: str | None
) -> int:
    """The exit status."""
    from fcr_cli.run.segment_batch import SegmentBatch

    batch = SegmentBatch(inputs, output, request)
    for remark in request.remarks:
        say(f"fcr: {remark}")
    hint = "" if {"overlay", "classes"} & set(request.kinds) else _OVERLAY_HINT
    if (status := run_batch(batch, jobs, scheduler, hint)) == INTERRUPTED:
        return status
    for kind, path in batch.gathered.items():
        if lacking := batch.lacking[path]:
            remedy = "--classes" if kind == "classes" else f"--save {kind}"
            say(
                f"{path} lacks {counted(len(lacking), 'image')} with no up-to-date file to gather, "
                f"such as {lacking[0]}; run their batch again with {remedy}"
            )
        click.echo(path)
    return status
