"""Cut one object out of an image file, or out of each of many."""

import hashlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fcr_cli.core.errors import FcrError, about
from fcr_cli.core.label_arrays import box_around
from fcr_cli.core.limits import memory_for
from fcr_cli.core.pixels import Conversion, Picture, Raster
from fcr_cli.core.profiles import fitting
from fcr_cli.core.scaling import Range
from fcr_cli.files.geo.georeference import Georeference, cropped, read_georeference
from fcr_cli.files.hub import with_model
from fcr_cli.files.images.cutouts import picture_bytes
from fcr_cli.files.images.opening import decoded, decoding, open_image
from fcr_cli.files.inputs import plan_batch
from fcr_cli.files.outputs import CUT_TABLE
from fcr_cli.files.safety.records import Record, file_digest, sealed, weights_digest
from fcr_cli.files.safety.writing import check_writable, write_whole
from fcr_cli.models.table import DECODERS, MATTING
from fcr_cli.run.batch import REDONE, Batch, Finished, Turn
from fcr_cli.run.earlier_cut import EarlierCut
from fcr_cli.run.remarks import reading_remarks
from fcr_cli.run.request import Request
from fcr_cli.selection.matting.alpha import matte
from fcr_cli.selection.prompts import Prompts
from fcr_cli.selection.selector import Selector
from fcr_cli.views.cutout import cutout, in_own_values, on_colour

_BYTES_PER_PIXEL = 40
_CLICK_DOT = 1.5  # pixels: the radius that a click keeps from the matting
_MOST_RECORDED = 100  # clicks of each side; a record must fit in 4 kB
_KEPT = "kept the object that clicks chose; cutting it alone with --subject starts afresh"


class Order(NamedTuple):
    """What to take from each picture, as `Tree.select` is told, and how to deliver it."""

    inside: Sequence[Any] = ()
    outside: Sequence[Any] = ()
    box: Any = None
    subject: bool = False
    crop: bool = False
    background: tuple[int, ...] | None = None
    name: str | None = None  # tells the objects of one picture apart

    @property
    def wants_subject(self) -> bool:
        return self.subject or not (self.inside or self.box)

    def prompt_fields(self, in_batch: bool) -> dict[str, Any]:
        """For the record. A later batch needs the prompts to matte this selection again."""
        if not (self.inside or self.outside or self.box):
            return {"clicks": None}
        prompts = sorted(self.inside), sorted(self.outside), self.box, self.wants_subject
        places = {"at": self.inside, "not": self.outside, "box": [self.box] if self.box else []}
        return {
            "clicks": hashlib.sha256(ascii(prompts).encode()).hexdigest()[:16],
            "alone": not in_batch,
            **{
                name: tuple(int(n) for each in sorted(given)[:_MOST_RECORDED] for n in each)
                for name, given in places.items()
            },
        }

    def endings(self) -> dict[str, str]:
        """All that its files may have, with their kinds."""
        name = f".{self.name}" if self.name else ""
        return {f"{name}.{k}{suffix}": k for k in ("cutout", "mask") for suffix in (".png", ".tif")}


class Cut(NamedTuple):
    share: float  # of the picture
    written: list[Path]  # none if the work was skipped
    notes: list[str]
    remarks: list[str]  # for the closing line
    is_subject: bool


class CutBatch(Batch):
    table_name, table_kind, figure_name = CUT_TABLE, "batch-cut", "share"

    def __init__(
        self, inputs: Sequence[Path], output: Path, request: Request, order: Order
    ) -> None:
        items = plan_batch(inputs, output, list(order.endings()), None)
        super().__init__(inputs, output, items, request, partial(_cut_in_batch, request, order))


def _cut_in_batch(request: Request, order: Order, turn: Turn) -> Finished:
    cut = cut_file(turn.source, turn.folder, request, order)
    return Finished(bool(cut.written), cut.share, [*cut.notes, *cut.remarks])


def cut_file(source: Path, folder: Path, request: Request, order: Order) -> Cut:
    """Write the cut-out and the mask."""
    check_writable(folder)
    settings = request.settings
    named = {folder / (source.stem + ending): kind for ending, kind in order.endings().items()}
    with open_image(source, settings.bands) as decoder:
        place = read_georeference(source, decoder) or Georeference()
        record = Record.of(settings, file_digest(source), source).adding(
            decoder=weights_digest(DECODERS[settings.method]),
            matting=weights_digest(MATTING),
            crop=order.crop,
            background=order.background or None,
            place=place.digest if place.tags else None,
        )
        asked = record.adding(**order.prompt_fields(request.in_batch))
        if order.crop and place.tags and not place.is_read:
            raise FcrError(f"--crop must move its place on the map, but {place.obstacle}")
        earlier = EarlierCut(source, named, request, asked)
        says_what = order.subject or asked.fields["clicks"] != "none"
        may_keep = not request.force and (request.in_batch or not says_what)
        chosen = earlier.chosen_by_clicks() if may_keep else None
        is_subject = order.wants_subject and not chosen
        notes = [*decoder.passed_over(), *([_KEPT] if chosen else [])]
        record = record.adding(**chosen.fields) if chosen else asked
        if may_keep and not chosen:
            earlier.check_no_clicks_are_lost()
        if may_keep and request.in_batch and (made := earlier.finished(record)):
            return Cut(float(made.fields["share"]), [], notes, list(place.remarks), is_subject)
        with decoding():
            resolution = decoder.resolution()
        raster, conversion = decoded(decoder, settings)
        remarks = [*reading_remarks(decoder, raster, conversion), *place.remarks]
    raster, picture = raster.with_bands(settings.bands), conversion.picture
    if order.background and len(set(order.background)) > 1 and fitting(raster.profile, channels=1):
        raster = raster.in_srgb()  # a grey's profile has no room for that colour
    paths = _needed(named, raster, bool(place.tags))
    needed = _BYTES_PER_PIXEL * picture.rgb[..., 0].size
    with about(source), memory_for(needed, "shrink the image first"):
        for path in paths:
            earlier.check_replaceable(path)
        if chosen:
            prompts, mask = chosen.prompts(picture), chosen.mask()
        else:
            prompts = Prompts.checked(*order[:4], visible=picture.shown())
            mask = _selected(picture, prompts, request)
            earlier.check_same_object(mask)
        alpha = matte(mask, picture, request.threads)
        prompts.enforce(alpha, _CLICK_DOT)
        pixels, corner = _delivered(raster, conversion, alpha, request, order)
        share = round(np.count_nonzero(mask) / mask.size, 6)
        record = record.adding(share=f"{share:.6f}")
        own_place = cropped(place, *corner) if order.crop and place.tags else place
        parts = {
            "cutout": (pixels, raster.profile, own_place.tags),
            "mask": (mask * np.uint8(255), None, place.tags),
        }
        contents = {}
        for path, kind in paths.items():
            (values, profile, tags), own = parts[kind], record.adding(kind=kind, files=len(paths))
            content = picture_bytes(values, path.suffix, own, resolution, profile, tags)
            contents[path] = sealed(content)
    write_whole(contents, earlier.leftovers - contents.keys())
    if order.crop and not request.in_batch:
        remarks.append(f"the cut-out starts at x {corner[1]}, y {corner[0]}")
    if request.in_batch and earlier.is_of_another_photo:
        remarks.append(REDONE)
    return Cut(share, list(contents), notes, remarks, is_subject)


def _needed(named: dict[Path, str], raster: Raster, is_placed: bool) -> dict[Path, str]:
    """PNG where the values fit it, and TIFF where they do not or where there is a place to keep."""
    fits = {"cutout": raster.colours.dtype in (bool, np.uint8, np.uint16), "mask": True}
    return {
        path: kind
        for path, kind in named.items()
        if (fits[kind] if path.suffix == ".png" else is_placed or not fits[kind])
    }


def _selected(picture: Picture, prompts: Prompts, request: Request) -> np.ndarray:
    mask = Selector(picture, with_model(request.settings), request.threads).mask(prompts)
    if not mask.any():
        lack = "no main subject" if prompts.wants_subject else "no object in the box"
        raise FcrError(f"found {lack}; point to the object with --at X,Y")
    return mask


def _delivered(
    raster: Raster, conversion: Conversion, alpha: np.ndarray, request: Request, order: Order
) -> tuple[np.ndarray, tuple[int, int]]:
    """The cut-out's pixels, and the row and column of the picture at which they start."""
    pixels, (top, left) = cutout(raster, alpha), (0, 0)
    if order.crop:
        top, left, bottom, right = box_around(pixels[..., 3])
        pixels = pixels[top : bottom + 1, left : right + 1]
    if order.background:
        shown = Range(*request.settings.range) if request.settings.range else conversion.stretch
        pixels = on_colour(pixels, in_own_values(order.background, raster, shown))
    return pixels, (top, left)
