from pathlib import Path
from typing import Any

import click

from fcr_cli.cli.messages import progress
from fcr_cli.cli.options import (
    FORCE,
    MEANING_OPTIONS,
    MEANINGS,
    PATH,
    THREADS_OPTION,
    method_option,
    request_from,
    setting_options,
)
from fcr_cli.methods.registry import DEFAULT_LEARNER, HIERARCHIES


@click.command("learn")
@click.argument("images", nargs=-1, required=True, type=PATH)
@click.option(
    "--marks",
    type=PATH,
    required=True,
    help="A folder or file of label or colour images, LabelMe, COCO, YOLO or GeoJSON.",
)
@click.option("-o", "--output", type=PATH, required=True, help="The file to write: NAME.fcr.")
@MEANING_OPTIONS
@method_option(HIERARCHIES, DEFAULT_LEARNER)
@FORCE
@THREADS_OPTION
@setting_options(HIERARCHIES, ["work_size", "bands", "range", "model"])
def command(
    images: tuple[Path, ...], marks: Path, output: Path, threads: int | None, **flags: Any
) -> None:
    """Learn classes from the marks on some of IMAGES, which are folders and files.

    Marks are paired with images by stem. Give the result to segment or batch as --classes.

    \b
    Examples:
      fcr learn photos --marks scribbles --unmarked ignore --names soil,crop,weed -o crops.fcr
      fcr learn cells.tif --marks masks.png --unmarked background --objects cell -o cells.fcr
      fcr learn town.tif --marks roofs.geojson --unmarked background -o roofs.fcr
    """
    meanings = {name: flags.pop(name) for name in MEANINGS}
    flags["method"] = flags["method"] or DEFAULT_LEARNER
    request = request_from(flags, threads=threads)
    from fcr_cli.run.learn import Options, learn_to_file
    from fcr_cli.views.learning_report import learning_report

    learned, teaching, notes = learn_to_file(
        images, marks, output, Options(**meanings), request, progress
    )
    click.echo(learning_report(learned, teaching.marked, len(teaching.chosen), notes))
    click.echo(output)
