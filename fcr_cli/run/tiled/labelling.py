"""A large image's regions at full size, by whichever method."""

import math
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fcr_cli.core.limits import check_memory
from fcr_cli.core.pixels import Picture
from fcr_cli.core.settings import HierarchySettings
from fcr_cli.core.sizes import Shape, fitted
from fcr_cli.core.tiles import whole_box
from fcr_cli.files.hub import with_model
from fcr_cli.files.tiled.scratch import mosaic_of
from fcr_cli.methods import pipeline
from fcr_cli.run.request import Request
from fcr_cli.run.tiled.plan import WHOLE_SIDE, Plan
from fcr_cli.run.tiled.reading import Survey
from fcr_cli.run.tiled.resizing import at_size, enlarged
from fcr_cli.run.tiled.stages import Stages
from fcr_cli.run.tiled.stitching import Regions
from fcr_cli.run.tiled.trees import tree_regions

if TYPE_CHECKING:
    from fcr_cli.classes.model import Model, Named


class Labelled(NamedTuple):
    regions: Regions
    named: "Named | None" = None
    clusters: int | None = None


def labelled(stages: Stages, survey: Survey, plan: Plan, request: Request) -> Labelled:
    settings = with_model(request.settings)
    share = math.prod(plan.work_shape) / plan.pixels
    if request.classes:
        return _by_classes(stages, survey, plan, request.classes.model, settings, share)
    if not plan.has_large_work:
        return _shrunk_whole(stages, survey, plan, settings, request.threads)
    work = at_size(stages, survey, survey.reader.picture, plan.work_shape, np.uint8)
    area, least_area = survey.visible * share, settings.min_size * share
    regions = tree_regions(stages, work, settings, area, least_area)
    if plan.work_shape != plan.shape:
        regions = enlarged(stages, survey, regions.labels)
    return Labelled(regions)


def _by_classes(
    stages: Stages, survey: Survey, plan: Plan, model: "Model", settings: Any, share: float
) -> Labelled:
    from fcr_cli.run.tiled.classes import class_regions, scanned

    read = partial(scanned, survey.reader, model)
    work = at_size(stages, survey, read, plan.work_shape, np.float32)
    regions, named = class_regions(stages, work, model, settings, settings.min_size * share)
    if plan.work_shape != plan.shape:
        regions = enlarged(stages, survey, regions.labels)
        origins = regions.codes()
        named = named._replace(places=named.places[origins], confidences=named.confidences[origins])
    return Labelled(regions, named)


def check_work_fits(plan: Plan, request: Request) -> None:
    """Before any work. Only the trees and the classes can take a large one in tiles."""
    if not (plan.has_large_work or request.classes):
        check_memory(*pipeline.memory_needed(_held_shape(plan), request.settings, request.threads))


def _held_shape(plan: Plan) -> Shape:
    return fitted(plan.shape, max(WHOLE_SIDE, *plan.work_shape))


def _shrunk_whole(
    stages: Stages, survey: Survey, plan: Plan, settings: Any, threads: int
) -> Labelled:
    """The method gets a copy that fits in memory, as it would get a photo."""
    shape = _held_shape(plan)
    if isinstance(settings, HierarchySettings):
        min_size = round(settings.min_size * math.prod(shape) / plan.pixels)
        settings = replace(settings, min_size=min_size)
    work = at_size(stages, survey, survey.reader.picture, shape, np.uint8)
    picture = Picture(np.zeros((*shape, 3), np.uint8), np.zeros(shape, bool))
    if survey.visible:
        picture = Picture(*work.read(whole_box(shape)))
    found = pipeline.run(picture, settings, threads)
    labels = mosaic_of(stages.scratch, "small", work.grid, "labels", found.labels)
    return Labelled(enlarged(stages, survey, labels), clusters=found.clusters)
