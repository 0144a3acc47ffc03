"""The regions of an image that is worked in tiles."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from fcr_cli.core.errors import FcrError
from fcr_cli.core.limits import check_memory
from fcr_cli.core.tiles import whole_box
from fcr_cli.files.outputs import OUTPUTS
from fcr_cli.files.safety.records import Record
from fcr_cli.files.safety.writing import Content
from fcr_cli.files.tiled.scratch import Scratch
from fcr_cli.methods.result import Segmentation
from fcr_cli.run.executors.crew import Crew, Hiring
from fcr_cli.run.remarks import left_out_remarks, reading_remarks
from fcr_cli.run.source import Found, Source, Writer
from fcr_cli.run.tiled.labelling import check_work_fits, labelled
from fcr_cli.run.tiled.listing import Lister
from fcr_cli.run.tiled.outputs import TiledImage
from fcr_cli.run.tiled.plan import Plan
from fcr_cli.run.tiled.reading import Survey, surveyed
from fcr_cli.run.tiled.stages import Stages
from fcr_cli.run.whole import is_flat

_BYTES_PER_HELD_PIXEL = 32  # for an output that needs the whole image


@contextmanager
def found_in_tiles(source: Source, plan: Plan, record: Record, hiring: Hiring) -> Iterator[Found]:
    """Write the outputs inside the block. The finished tiles are kept until it has ended well."""
    request = source.request
    if held := [k for k in request.kinds if plan.can_write(k) and not OUTPUTS[k].is_streamed]:
        check_memory(_BYTES_PER_HELD_PIXEL * plan.pixels, f"leave {held[0]} out of --save")
    check_work_fits(plan, request)
    job = f"{record.adding(source=None)} {plan}"
    scratch = Scratch.of(source.folder, source.stem, job)
    is_fresh = not scratch.folder.exists()
    if not is_fresh:
        logging.getLogger("fcr_cli").info(f"{source.path}: going on from the finished tiles")
    with Crew(hiring, request.settings, source.path) as crew:
        stages = Stages(crew, scratch, plan.side)
        try:
            survey = surveyed(stages, source)
        except FcrError:
            if is_fresh:  # a file that cannot be read leaves nothing behind
                crew.stop()
                scratch.remove()
            raise
        yield _found(stages, survey, source, plan)
    scratch.remove()


def _found(stages: Stages, survey: Survey, source: Source, plan: Plan) -> Found:
    request = source.request
    regions, named, clusters = labelled(stages, survey, plan, request)
    scene = source.scene(plan.shape, named)
    image = TiledImage(Lister(stages, survey, regions, scene, request.tolerance))

    @cache
    def whole_writer() -> Writer:
        raster, picture = survey.reader.read(whole_box(plan.shape))
        return source.whole_writer(Segmentation(image.whole_labels()), picture, raster, named)

    def write(record: Record, suffix: str) -> Content:
        kind = record.fields["kind"]
        writer = getattr(image, kind) if OUTPUTS[kind].is_streamed else whole_writer()
        return writer(record, suffix)

    return Found(
        regions.count,
        write,
        _remarks(source, survey, plan),
        named,
        clusters,
        is_flat=bool(survey.conversion and is_flat(survey.conversion.picture)),
        drafts=stages.scratch.folder,
    )


def _remarks(source: Source, survey: Survey, plan: Plan) -> list[str]:
    remarks = left_out_remarks(survey.left_out, plan.pixels)
    if survey.sample and survey.conversion:
        conversion = survey.conversion._replace(left_out={})
        has_classes = bool(source.request.classes)
        remarks += reading_remarks(source.decoder, survey.sample, conversion, has_classes)
    return remarks
