"""What an image's georeferencing allows of a request, and what must be said of it."""

from collections.abc import Iterable

from fcr_cli.core.errors import FcrError
from fcr_cli.files.geo.georeference import Georeference
from fcr_cli.files.outputs import OUTPUTS
from fcr_cli.run.request import Request


def placeable(kinds: Iterable[str], place: Georeference | None) -> tuple[str, ...]:
    """The outputs that can be made. A map's shapes are never written in pixels."""
    is_known = place is None or place.is_read
    return tuple(kind for kind in kinds if is_known or not OUTPUTS[kind].map_format)


def placing_remarks(place: Georeference | None, request: Request) -> list[str]:
    """What the outputs will lack of it. One that is named and cannot be made is refused."""
    if place is None:
        return []
    remarks, possible = list(place.remarks), placeable(request.kinds, place)
    if lacking := " or ".join(OUTPUTS[k].map_format for k in request.kinds if k not in possible):
        if not request.all_possible:
            raise FcrError(f"no {lacking} can be written, since {place.obstacle}")
        remarks.append(f"no {lacking} was written, since {place.obstacle}")
    if "csv" in request.kinds and not (place.is_read or remarks):
        remarks.append(f"the table has no map units, since {place.obstacle}")
    return remarks
