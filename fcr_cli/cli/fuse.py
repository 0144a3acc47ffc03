import hashlib
from pathlib import Path
from typing import Any

import click

from fcr_cli.cli.messages import counted
from fcr_cli.cli.options import FORCE, PATH, given, setting_options
from fcr_cli.errors import FcrError, SettingError
from fcr_cli.settings import FUSION_SETTINGS, MERGING_SETTINGS


@click.command("fuse")
@click.argument("maps", nargs=-1, required=True, type=PATH)
@click.option("-o", "--output", type=PATH, required=True, help="A .png, .tif, .npy or .seg file.")
@click.option("--image", type=PATH, help="The photo; with it, similar regions are merged too.")
@FORCE
@setting_options(FUSION_SETTINGS + MERGING_SETTINGS)
def command(
    maps: tuple[Path, ...], output: Path, image: Path | None, force: bool, **flags: Any
) -> None:
    """Fuse two or more label MAPS of one size, from any segmenter, as the paper does.

    \b
    Examples:
      fcr fuse slic.png watershed.npy -o fused.png
      fcr fuse a.png b.png c.png -o fused.png --k2 8 --image img.jpg
    """
    from fcr_cli import pipeline
    from fcr_cli.files.images import read_image
    from fcr_cli.files.labels import MAX_PNG_LABEL, WRITTEN_SUFFIXES, label_bytes, read_labels
    from fcr_cli.files.records import Record
    from fcr_cli.files.writing import check_not_input, check_writable, write_whole
    from fcr_cli.jobs import check_replaceable
    from fcr_cli.label_arrays import size_text

    if len(maps) < 2:
        raise SettingError("fusion needs at least two maps")
    if output.suffix.lower() not in WRITTEN_SUFFIXES:
        raise SettingError(f"{output}: the name must end in one of {', '.join(WRITTEN_SUFFIXES)}")
    settings = pipeline.fusion_settings(given(flags), merging=image is not None)
    check_writable(output.parent)
    labels, photo = [read_labels(path) for path in maps], read_image(image) if image else None
    inputs = [*maps, image] if image else list(maps)
    for path, array in zip(inputs, [*labels, photo]):
        if array is not None and array.shape[:2] != labels[0].shape:
            sizes = f"is {size_text(array.shape)} and {maps[0]} is {size_text(labels[0].shape)}"
            raise FcrError(f"{path} {sizes}; all must have one size")
    fused = pipeline.fuse(labels, image=photo, **given(flags))
    if fused.max() > MAX_PNG_LABEL and output.suffix.lower() == ".png":
        output = output.with_suffix(".tif")
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in maps)).hexdigest()
    record = Record.of(settings, digest, maps[0]).adding(
        method="fuse", merged=bool(image), kind="labels", count=fused.max()
    )
    check_not_input(output, inputs)
    if output.exists():
        check_replaceable(output, record, force, by_source=False)
    write_whole({output: label_bytes(fused, output.suffix.lower(), record)})
    click.echo(f"{counted(fused.max(), 'region')}\n{output}")
