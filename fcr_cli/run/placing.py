"""What an image's georeferencing allows of a request, and what must be said of it."""

from collections.abc import Iterable

from fcr_cli.core.errors import FcrError
from fcr_cli.files.geo.georeference import Georeference
from fcr_cli.run.request import Request


def placeable(kinds: Iterable[str], place: Georeference | None) -> tuple[str, ...]:
    """The outputs that can be made. A map's GeoJSON is never written in pixels."""
    return tuple(kind for kind in kinds if kind != "geojson" or place is None or place.is_read)


def placing_remarks(place: Georeference | None, request: Request) -> list[str]:
    """What the outputs will lack of it. One that is named and cannot be made is refused."""
    if place is None:
        return []
    remarks = list(place.remarks)
    if placeable(request.kinds, place) != request.kinds:
        if not request.all_possible:
            raise FcrError(f"no GeoJSON can be written, since {place.obstacle}")
        remarks.append(f"no GeoJSON was written, since {place.obstacle}")
    if "csv" in request.kinds and not (place.is_read or remarks):
        remarks.append(f"the table has no map units, since {place.obstacle}")
    return remarks
