from pathlib import Path
from typing import Any

import click

from fcr_cli.cli.options import FORCE, LABELS, PATH, given, setting_options
from fcr_cli.core.words import counted
from fcr_cli.methods.fcr.settings import FUSION_SETTINGS, MERGING_SETTINGS, FcrSettings


@click.command("fuse")
@click.argument("maps", nargs=-1, required=True, type=PATH)
@click.option("-o", "--output", type=PATH, required=True, help="A .png, .tif, .npy or .seg file.")
@click.option("--image", type=PATH, help="The photo; with it, similar regions are merged too.")
@LABELS
@click.option("--variable", metavar="NAME", help="The map to take from a .mat or .npz of several.")
@FORCE
@setting_options([FcrSettings.method], FUSION_SETTINGS + MERGING_SETTINGS)
def command(
    maps: tuple[Path, ...],
    output: Path,
    image: Path | None,
    labels: bool,
    variable: str | None,
    force: bool,
    **flags: Any,
) -> None:
    """Fuse two or more label MAPS of one size, from any segmenter, as the paper does.

    \b
    Examples:
      fcr fuse slic.png watershed.npy -o fused.png
      fcr fuse a.png b.png c.png -o fused.png --k2 8 --image img.jpg
    """
    from fcr_cli.run.fuse import fuse_files

    count, path, remarks = fuse_files(
        maps, output, image, given(flags), force, labels=labels, variable=variable
    )
    click.echo("; ".join([counted(count, "region"), *remarks]))
    click.echo(path)
