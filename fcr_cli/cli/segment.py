from pathlib import Path
from typing import Any

import click

from fcr_cli.cli.messages import counted, say
from fcr_cli.cli.options import PATH, cores_option, make_request, segmenting_options

_SAVED = ("labels", "overlay")


@click.command("segment")
@click.argument("image", type=PATH)
@click.option("-o", "--output", type=PATH, default=".", show_default=True, help="Output folder.")
@cores_option("--threads", "Threads; the labels do not depend on it.")
@segmenting_options(_SAVED)
def command(image: Path, output: Path, threads: int, **flags: Any) -> None:
    """Split IMAGE into regions, and write its label map and an overlay.

    \b
    Examples:
      fcr segment img.jpg
      fcr segment img.jpg --method tree --regions 8 --save mean,html -o out
    """
    request = make_request(_SAVED, flags, threads=threads)
    from fcr_cli.files.writing import check_writable
    from fcr_cli.jobs import segment_file

    check_writable(output)
    outcome = segment_file(image, output, request)
    if outcome.note:
        say(f"{image}: {outcome.note}")
    left = "" if outcome.clusters is None else f", {counted(outcome.clusters, 'cluster')} left"
    click.echo(f"{image}: {counted(outcome.regions, 'region')}{left}")
    for path in outcome.written:
        click.echo(path)
