"""Cut one object out of an image file."""

from pathlib import Path
from typing import Any

from fcr_cli.core.errors import about
from fcr_cli.files.encoding import png_bytes
from fcr_cli.files.images import decoded, open_image
from fcr_cli.files.records import Record, file_digest, sealed
from fcr_cli.files.replacing import check_not_input, check_replaceable
from fcr_cli.files.writing import check_writable, write_whole
from fcr_cli.methods import pipeline
from fcr_cli.methods.prompts import Prompts
from fcr_cli.run.library import prepared
from fcr_cli.run.request import Request
from fcr_cli.views.cutout import cutout


def cut_file(
    source: Path, folder: Path, request: Request, **clicks: Any
) -> tuple[float, list[Path]]:
    """The object's share of the picture, and the files. `clicks` are for `Tree.select`."""
    check_writable(folder)
    paths = {kind: folder / f"{source.stem}.{kind}.png" for kind in ("cutout", "mask")}
    with open_image(source) as decoder:
        record = Record.of(request.settings, file_digest(source), source)
        for path in paths.values():
            check_not_input(path, [source])
            check_replaceable(path, record, request.force)
        raster, picture = decoded(decoder, bands=request.settings.bands)
    with about(source):
        visible = picture.rgb[..., 0] | 1 if picture.visible is None else picture.visible
        Prompts.checked(**clicks, visible=visible)  # before the work
        tree = pipeline.uncut(picture, prepared(request.settings), request.threads).tree
        assert tree is not None
        mask = tree.select(**clicks)
        pixels = {"cutout": cutout(picture, mask, raster.alpha), "mask": mask.view("uint8") * 255}
    write_whole({paths[k]: sealed(png_bytes(pixels[k], record.adding(kind=k))) for k in paths})
    return float(mask.mean()), list(paths.values())
