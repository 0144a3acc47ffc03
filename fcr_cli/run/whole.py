"""The regions of an image that is held in memory."""

from typing import TYPE_CHECKING

import numpy as np

from fcr_cli.core.pixels import Picture, Raster
from fcr_cli.files.hub import with_model
from fcr_cli.files.images.opening import decoded
from fcr_cli.methods import pipeline
from fcr_cli.methods.result import Segmentation, Stage
from fcr_cli.run.remarks import reading_remarks
from fcr_cli.run.source import Found, Source

if TYPE_CHECKING:
    from fcr_cli.classes.model import Named

_FLAT_RANGE = 8  # grey levels


def found_whole(source: Source) -> Found:
    request, keep = source.request, source.mask.kept if source.mask else None
    raster, conversion = decoded(source.decoder, request.settings, keep, source.scaling)
    picture, named = conversion.picture, None
    if request.classes:
        found, named = _classified(source, raster, picture)
    else:
        found = pipeline.run(picture, with_model(request.settings), request.threads, source.is_map)
    count = int(found.labels.max())
    return Found(
        count,
        source.whole_writer(found, picture, raster, named),
        reading_remarks(source.decoder, raster, conversion, has_classes=bool(request.classes)),
        named,
        found.clusters,
        found.hints,
        count == 1 and is_flat(picture),
    )


def is_flat(picture: Picture) -> bool:
    shown = picture.shown()
    return all(np.ptp(picture.rgb[..., channel][shown]) <= _FLAT_RANGE for channel in range(3))


def _classified(source: Source, raster: Raster, picture: Picture) -> tuple[Segmentation, "Named"]:
    from fcr_cli.classes.bands import Scan  # SciPy is slow to import

    request = source.request
    assert request.classes
    scan = Scan.of(raster, picture.visible, request.settings, source.metres)
    model, settings = request.classes.model, with_model(request.settings)
    labels, named = model.regions(scan, picture, settings, request.threads)
    stages = []
    if "stages" in request.kinds:
        stages = [
            Stage("Classes", named.places[labels]),
            Stage("Confidence", named.confidences[labels]),
        ]
    return Segmentation(labels, stages), named
