from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fcr_cli.cli.messages import progress, say, show_messages
from fcr_cli.cli.options import (
    FOLDER,
    PATH,
    SCHEDULER,
    THREADS_OPTION,
    request_from,
    segmenting_options,
)
from fcr_cli.core.limits import core_count
from fcr_cli.core.words import counted

if TYPE_CHECKING:
    from fcr_cli.run.executors.crew import Hiring

_SAVED = ("labels", "overlay")


@click.command("segment")
@click.argument("image", type=PATH)
@FOLDER
@THREADS_OPTION
@SCHEDULER
@segmenting_options(_SAVED)
def command(
    image: Path, output: Path, threads: int | None, scheduler: str | None, **flags: Any
) -> int:
    """Split IMAGE into regions, and write its label map and an overlay.

    \b
    Examples:
      fcr segment img.jpg
      fcr segment img.jpg --method deep --save svg
      fcr segment img.jpg --method tree --regions 8 --save mean,html -o out
      fcr segment img.jpg --classes crops.fcr --save csv
      fcr segment map.tif --method tree --save gpkg
      fcr segment clip.mp4 --frames 1:100:10 -o out
    """
    request = request_from(flags, _SAVED, threads=threads)
    if request.frames:
        from fcr_cli.cli.batch import segment_all

        image.open("rb").close()  # a missing file or a folder is named as that
        request = replace(request, in_batch=True, threads=1)
        return segment_all([image], output, request, threads or core_count(), scheduler)
    from fcr_cli.files.safety.writing import check_writable
    from fcr_cli.run.segment import segment_file

    check_writable(output)
    if "yolo" in request.kinds:
        from fcr_cli.run.yolo_data import check_yolo_data, write_yolo_data

        check_yolo_data(output, request)
    outcome = segment_file(image, output, request, lambda _: _hiring(threads, scheduler))
    if "yolo" in request.kinds:
        outcome.written.append(write_yolo_data(output, [image], request))
    for note in outcome.notes:
        say(f"{image}: {note}")
    left = "" if outcome.clusters is None else f", {counted(outcome.clusters, 'cluster')} left"
    found = f"{image}: {counted(outcome.regions, 'region')}{left}"
    if request.classes:
        found += f" ({', '.join(f'{name}: {count}' for name, count in outcome.counts.items())})"
    click.echo("; ".join([found, *outcome.remarks, *request.remarks]))
    for path in outcome.written:
        click.echo(path)
    return 0


def _hiring(threads: int | None, scheduler: str | None) -> "Hiring":
    from fcr_cli.run.executors.crew import Hiring

    return Hiring(threads or core_count(), scheduler, progress, show_messages)
