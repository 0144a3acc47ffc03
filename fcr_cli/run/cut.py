"""Cut one object out of an image file."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fcr_cli.core.errors import FcrError, about
from fcr_cli.files.geo.georeference import Georeference, read_georeference
from fcr_cli.files.images.cutouts import picture_bytes
from fcr_cli.files.images.opening import decoded, decoding, open_image
from fcr_cli.files.safety.records import Record, file_digest, sealed
from fcr_cli.files.safety.replacing import check_not_input, check_replaceable
from fcr_cli.files.safety.writing import check_writable, write_whole
from fcr_cli.run.remarks import reading_remarks
from fcr_cli.run.request import Request
from fcr_cli.run.trees import selectable_tree
from fcr_cli.selection.prompts import Prompts
from fcr_cli.views.cutout import cutout


class Cut(NamedTuple):
    share: float  # of the picture
    written: list[Path]
    notes: list[str]
    remarks: list[str]  # for the closing line


def cut_file(source: Path, folder: Path, name: str | None, request: Request, **clicks: Any) -> Cut:
    """Write the cut-out and the mask. `name` tells objects apart; `clicks` are `Tree.select`'s."""
    check_writable(folder)
    settings, stem = request.settings, f"{source.stem}.{name}" if name else source.stem
    with open_image(source, settings.bands) as decoder:
        record = Record.of(settings, file_digest(source), source)
        place = read_georeference(source, decoder) or Georeference()
        with decoding():
            resolution = decoder.resolution()
        raster, conversion = decoded(decoder, settings)
        notes, remarks = decoder.passed_over(), reading_remarks(decoder, raster, conversion)
    raster, picture = raster.with_bands(settings.bands), conversion.picture
    suffix = ".png" if raster.colours.dtype in (bool, np.uint8, np.uint16) else ".tif"
    paths = {folder / f"{stem}.cutout{suffix}": "cutout", folder / f"{stem}.mask.png": "mask"}
    if place.tags:
        paths = {path.with_suffix(".tif"): kind for path, kind in paths.items()} | paths
    with about(source):
        earlier = []
        for path in paths:
            check_not_input(path, [source])
            if check_replaceable(path, record, request.force) and not request.force:
                earlier.append(path)
        Prompts.checked(**clicks, visible=picture.shown())  # before the work
        mask = selectable_tree(picture, settings, request.threads).select(**clicks)
        if earlier:
            _check_same_object(earlier[-1], mask)
        pixels = {"cutout": cutout(raster, mask), "mask": mask * np.uint8(255)}

    contents = {}
    for path, kind in paths.items():
        own, profile = record.adding(kind=kind), raster.profile if kind == "cutout" else None
        content = picture_bytes(pixels[kind], path.suffix, own, resolution, profile, place.tags)
        contents[path] = sealed(content)
    write_whole(contents)
    return Cut(float(mask.mean()), list(paths), notes, [*remarks, *place.remarks])


def _check_same_object(earlier: Path, mask: np.ndarray) -> None:
    """`earlier` is a mask or a cut-out; in both, the last sample shows the object."""
    with open_image(earlier) as decoder, decoding():
        taken = decoder.samples().values[..., -1] > 0
    if taken.any() and not (taken.shape == mask.shape and (taken & mask).any()):
        raise FcrError(
            f"{earlier} holds another object; keep both by adding --name NAME, "
            "or replace it with --force"
        )
