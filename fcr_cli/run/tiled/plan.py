"""Which images are worked in tiles, and which outputs they can have. It reads no pixels."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from fcr_cli.core.errors import FcrError
from fcr_cli.core.limits import MAX_PIXELS
from fcr_cli.core.settings import HierarchySettings
from fcr_cli.core.sizes import Shape, fitted
from fcr_cli.files.outputs import OUTPUTS
from fcr_cli.methods.pipeline import work_side
from fcr_cli.run.source import Source

SIDE = 1024  # of a tile; a power of two, as the overviews and the networks need
WHOLE_SIDE = 2048
WHOLE_WORK = WHOLE_SIDE**2  # pixels that a tree or the classes take at once
WHOLE_IMAGE = 100_000_000  # pixels; from here on, an image is not held if it can be read in parts
_PNG_SIDE = 1 << 15


class Plan(NamedTuple):
    shape: Shape
    work_shape: Shape
    side: int
    has_large_work: bool  # so that a tree, too, is made in tiles

    @property
    def pixels(self) -> int:
        return math.prod(self.shape)

    @property
    def allows_png(self) -> bool:
        """Whether its label map is also a PNG file that programs can open."""
        return self.pixels <= MAX_PIXELS and max(self.shape) <= _PNG_SIDE

    def can_write(self, kind: str) -> bool:
        output = OUTPUTS[kind]
        is_held = self.pixels < WHOLE_IMAGE and not (output.needs_tree or kind == "stages")
        return output.is_streamed or is_held

    def writable(self, kinds: Iterable[str], is_optional: bool) -> tuple[str, ...]:
        """Those that can be written. Any other is refused, unless it `is_optional`."""
        lacking = [kind for kind in kinds if not self.can_write(kind)]
        if lacking and not is_optional:
            streamed = ", ".join(
                kind for kind, each in OUTPUTS.items() if each.is_streamed and kind != "classes"
            )
            can_shrink = self.pixels < WHOLE_IMAGE and OUTPUTS[lacking[0]].needs_tree
            remedy = f"or add --work-size {WHOLE_SIDE}" if can_shrink else "or crop it"
            raise FcrError(
                f"--save {lacking[0]} needs the whole image in memory, and its "
                f"{self.pixels / 1e6:,.0f} megapixels are worked in tiles; "
                f"save one of {streamed}, {remedy}"
            )
        return tuple(filter(self.can_write, kinds))


def plan_for(source: Source) -> Plan | None:
    """None for an image that is worked whole."""
    request, stored = source.request, source.decoder.shape[:2]
    pixels, work = math.prod(stored), math.prod(_work_shape(source, stored))
    if request.classes and source.is_map:
        work = max(work, pixels)  # or a large map that the classes shrink would be held whole
    has_large_work = work > WHOLE_WORK and isinstance(request.settings, HierarchySettings)
    if has_large_work or (source.decoder.block and pixels >= WHOLE_IMAGE):
        return Plan(source.shape, _work_shape(source, source.shape), SIDE, has_large_work)
    return None


def _work_shape(source: Source, shape: tuple[int, ...]) -> Shape:
    settings, classes = source.request.settings, source.request.classes
    if classes:
        return classes.model.scale.work_shape(shape, source.metres, settings.work_size)
    return fitted(shape, work_side(settings, source.is_map))
