from pathlib import Path
from typing import Any

import click

from fcr_cli.cli.messages import say
from fcr_cli.cli.options import FOLDER, PATH, THREADS_OPTION, request_from, segmenting_options
from fcr_cli.core.words import counted

_SAVED = ("labels", "overlay")


@click.command("segment")
@click.argument("image", type=PATH)
@FOLDER
@THREADS_OPTION
@segmenting_options(_SAVED)
def command(image: Path, output: Path, threads: int | None, **flags: Any) -> None:
    """Split IMAGE into regions, and write its label map and an overlay.

    \b
    Examples:
      fcr segment img.jpg
      fcr segment img.jpg --method deep --save svg
      fcr segment img.jpg --method tree --regions 8 --save mean,html -o out
      fcr segment img.jpg --classes crops.fcr --save csv
    """
    request = request_from(flags, _SAVED, threads=threads)
    from fcr_cli.files.safety.writing import check_writable
    from fcr_cli.run.segment import segment_file

    check_writable(output)
    if "yolo" in request.kinds:
        from fcr_cli.run.yolo_data import check_yolo_data, write_yolo_data

        check_yolo_data(output, request)
    outcome = segment_file(image, output, request)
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
