"""What an image's header says, and what its outputs are made with."""

import hashlib
import shlex
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from fcr_cli.core.limits import check_size, check_tiled_size
from fcr_cli.core.pixels import Picture, Raster, Scaling
from fcr_cli.core.settings import HierarchySettings
from fcr_cli.core.sizes import Shape
from fcr_cli.core.words import as_typed, flag
from fcr_cli.files.geo.georeference import Georeference, read_georeference
from fcr_cli.files.geo.projection import metres_per_pixel
from fcr_cli.files.images.decoder import Decoder
from fcr_cli.files.images.frames import film
from fcr_cli.files.images.masks import MaskFile
from fcr_cli.files.images.opening import decoding
from fcr_cli.files.images.pixel_size import PixelSize
from fcr_cli.files.inputs import Frame, stem_of
from fcr_cli.files.names import seen_from
from fcr_cli.files.outputs import OUTPUTS
from fcr_cli.files.safety.records import Record, current_digest
from fcr_cli.files.safety.writing import Content
from fcr_cli.methods.result import Segmentation
from fcr_cli.run.request import Request
from fcr_cli.views.listing import Scene
from fcr_cli.views.writers import SegmentedImage

if TYPE_CHECKING:
    from fcr_cli.classes.model import Named

# From an output's record, which has its kind, and its suffix.
Writer = Callable[[Record, str], Content]


@dataclass(frozen=True)
class Found:
    """An image's regions, however they were made."""

    count: int
    write: Writer
    remarks: list[str]  # of how it was read
    named: "Named | None" = None
    clusters: int | None = None
    hints: tuple[str, ...] = ()
    is_flat: bool = False  # it has one region, of one colour
    drafts: Path | None = None  # a folder for outputs that are not finished


@dataclass(frozen=True)
class Source:
    """An open image of which no pixel has been read, with what is wanted of it."""

    path: Path
    frame: Frame | None
    decoder: Decoder
    folder: Path  # of the outputs
    request: Request
    mask: MaskFile | None
    place: Georeference | None
    pixel_size: PixelSize | None

    @classmethod
    def of(
        cls,
        path: Path,
        frame: Frame | None,
        decoder: Decoder,
        folder: Path,
        request: Request,
        mask: MaskFile | None,
    ) -> "Source":
        """One that is past the limits is refused."""
        height, width = decoder.shape[:2]
        (check_tiled_size if decoder.block else check_size)(width, height)
        place, pixel_size = read_georeference(path, decoder), decoder.pixel_size()
        return cls(path, frame, decoder, folder, request, mask, place, pixel_size)

    @cached_property
    def shape(self) -> Shape:
        """Upright. To find that, Pillow may decode a PNG file, so photos go by their pixels."""
        with decoding():
            return self.decoder.upright_shape()

    def scene(self, shape: Shape, named: "Named | None") -> Scene:
        return Scene(shape, self.place, self.pixel_size, self.frame, named)

    @property
    def stem(self) -> str:
        return stem_of(self.path, self.frame)

    @property
    def is_map(self) -> bool:
        """Whether its pixels have a size: it is georeferenced or calibrated."""
        return bool(self.place or self.pixel_size)

    @cached_property
    def metres(self) -> float | None:
        """The side of a pixel, which only the classes go by."""
        if not (self.request.classes and self.is_map):
            return None
        return metres_per_pixel(self.place, self.pixel_size, self.shape)

    def record(self) -> Record:
        request, mask = self.request, self.mask.digest if self.mask else "none"
        record = Record.of(request.settings, self._digest(), self.path, mask)
        record = record.adding(classes=request.classes.digest) if request.classes else record
        record = record.adding(frame=self.frame.number) if self.frame else record
        return record.adding(place=self.place and self.place.digest)

    def _digest(self) -> str:
        digests = [current_digest(each) for each in (self.path, *self.decoder.files)]
        return hashlib.sha256(" ".join(digests).encode()).hexdigest() if digests[1:] else digests[0]

    def scaling(self, raster: Raster) -> Scaling | None:
        """The one that it shares with the other frames of its file."""
        settings = self.request.settings
        return film(self.path, settings.bands).scaling(settings, raster) if self.frame else None

    def whole_writer(
        self, found: Segmentation, picture: Picture, raster: Raster, named: "Named | None"
    ) -> Writer:
        """For an image that is in memory."""
        result = SegmentedImage(
            found,
            picture.rgb,
            raster,
            self.folder / (self.stem + OUTPUTS["frame"].ending) if self.frame else self.path,
            self.scene(found.labels.shape, named),
            self.request.tolerance,
            self._command(),
            self.folder,
        )

        def write(record: Record, suffix: str) -> Content:
            writer = resolve_name(f"fcr_cli.views.{OUTPUTS[record.fields['kind']].writer}")
            return writer(result, record, suffix)

        return write

    def _command(self) -> str:
        """That which makes these labels, but for the choice of cut, in the picture's folder."""
        request, settings, name = self.request, self.request.settings, self.path.name
        if not isinstance(settings, HierarchySettings):
            return ""
        words = ["fcr", "segment", f"./{name}" if name.startswith("-") else name]
        words += ["--method", settings.method]
        for each in fields(settings):
            value = getattr(settings, each.name)
            if value != each.default and each.name not in ("regions", "scale", "model"):
                words += [flag(each.name), "native" if value is None else as_typed(value)]
        if self.frame:
            words += ["--frames", str(self.frame.number)]
        if request.mask:
            words += ["--mask", seen_from(self.path.parent, request.mask)]
        if request.mask_by:
            words += ["--mask-by", request.mask_by]
        return shlex.join(words)
