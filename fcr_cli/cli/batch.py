import signal
from collections import Counter
from pathlib import Path
from typing import Any

import click

from fcr_cli.cli.messages import say
from fcr_cli.cli.options import PATH, cores_option, make_request, segmenting_options
from fcr_cli.errors import FcrError
from fcr_cli.files.names import BATCH_TABLE

_SAVED = ("labels",)


@click.command("batch")
@click.argument("inputs", nargs=-1, required=True, type=PATH)
@click.option("-o", "--output", type=PATH, required=True, help="Output folder.")
@cores_option("--jobs", "Images at a time; the labels do not depend on it.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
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
    """
    request = make_request(_SAVED, flags, in_batch=True)
    from concurrent.futures import BrokenExecutor

    from tqdm import tqdm

    from fcr_cli import batch, cluster, workers
    from fcr_cli.files.images import read_mask
    from fcr_cli.files.inputs import plan_batch
    from fcr_cli.files.writing import check_writable, sweep_drafts

    if request.mask:
        read_mask(request.mask)  # one message, not one for each image
    items = plan_batch(inputs, output, request.kinds, request.mask)
    check_writable(output)
    batch.check_table(table := output / BATCH_TABLE, request.force)
    if scheduler:
        executor, width = cluster.connect(scheduler, next(filter(Path.exists, inputs), Path()))
    else:
        executor = workers.start_workers(min(jobs, len(items)), request.settings.method)
        width = 2 * jobs
    rows = [batch.Row(item.source, batch.NOT_RUN) for item in items]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        ending = batch.run_batch(
            items, request, executor, width, Path.cwd() if scheduler else Path()
        )
        with tqdm(ending, total=len(items), unit="image") as progress:
            for index, row in progress:
                rows[index] = row
    except KeyboardInterrupt:
        say("fcr: interrupted; run the same command again to go on")
        return 130
    except BrokenExecutor:
        raise FcrError("a worker was killed; if memory ran out, go on with fewer --jobs") from None
    finally:
        workers.stop_workers()
        sweep_drafts(map(Path, {item.folder for item in items} | {str(output)}))
        for row in rows:
            if row.error or row.note:
                say(f"{'failed: ' * bool(row.error)}{row.input}: {row.error or row.note}")
        batch.write_table(table, rows)
    counts = Counter(row.status for row in rows)
    hint = " Label maps look black in a viewer; add --save overlay to see the regions."
    click.echo(
        f"{counts[batch.DONE]} done, {counts[batch.SKIPPED]} skipped as up to date, "
        f"{counts[batch.FAILED]} failed; see {table}.{hint * ('overlay' not in request.kinds)}"
    )
    return int(counts[batch.FAILED] > 0)
