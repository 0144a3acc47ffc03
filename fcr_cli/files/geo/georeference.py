"""Where an image lies on a map, as GDAL reads it from the file and its sidecars."""

import hashlib
import io
import warnings
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from fcr_cli.core.errors import describe
from fcr_cli.files.geo.sidecars import beside, has_map_boxes, sidecars
from fcr_cli.files.images.decoder import MIRRORED, NEEDS_GEO, TRANSPOSED, UPSIDE_DOWN, Decoder
from fcr_cli.files.images.geotags import Tags, dot_with, geotags_of

# Named, so that GDAL never takes a picture for a format that points to other files.
_DRIVERS = {"TIFF": "GTiff", "MPO": "JPEG", "JPEG2000": "JP2OpenJPEG"}


@dataclass(frozen=True)
class Georeference:
    """The place of an upright image. Pixels are (x, y) from the first one's top left corner.

    The first of `transform`, `points` and `rpcs` that is set counts, as in gdalwarp. None is set
    if GDAL has not read it.
    """

    tags: Tags = ()  # that give the same place to a TIFF of the same size
    crs: str | None = None  # the reference system, as WKT
    transform: tuple[float, ...] | None = None  # a to f of (ax + by + c, dx + ey + f)
    points: tuple[tuple[float, ...], ...] = ()  # control points: a pixel, and its x, y, z
    rpcs: dict[str, Any] | None = None  # a satellite camera's model, in rasterio's names
    remarks: tuple[str, ...] = ()  # what of the file's georeferencing is missing or lost
    obstacle: str = ""  # why GDAL has not read it

    @property
    def is_read(self) -> bool:
        return bool(self.transform or self.points or self.rpcs)

    @property
    def digest(self) -> str:
        facts = (self.tags, self.crs, self.transform, self.points, self.rpcs)
        return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]


def read_georeference(path: Path, decoder: Decoder) -> Georeference | None:
    """None for an ordinary picture. Call it before the pixels are decoded."""
    others = sidecars(path)
    is_inside = bool(decoder.geotags) or decoder.is_placed
    is_inside = is_inside or (decoder.format == "JPEG2000" and has_map_boxes(path))
    if not (others or is_inside):
        return None
    cause = NEEDS_GEO
    if find_spec("rasterio"):
        try:
            return _from_gdal(path, decoder, others)
        except Exception as error:  # GDAL's kinds are private
            cause = f"cannot be read by GDAL ({describe(error)})"
    where = f" in {' and '.join(each.name for each in others)}" if others else ""
    place = Georeference(decoder.geotags, obstacle=f"its georeferencing{where} {cause}")
    if decoder.geotags and not others:  # nothing is lost
        return place
    kept = "only the file's own tags are kept" if decoder.geotags else "no output is georeferenced"
    return replace(place, remarks=(f"{kept}, since {place.obstacle}",))


def _from_gdal(path: Path, decoder: Decoder, others: list[Path]) -> Georeference:
    import rasterio

    driver = _DRIVERS.get(decoder.format, decoder.format)
    quiet = rasterio.errors.NotGeoreferencedWarning
    with rasterio.Env(), warnings.catch_warnings(action="ignore", category=quiet):
        try:
            with rasterio.open(path.absolute(), driver=driver) as file:
                place = _turned(_stated(file), decoder.orientation(), file.width, file.height)
        except UnicodeError:  # rasterio takes all names for UTF-8, and older programs wrote others
            if others or not decoder.geotags:
                raise
            place = _stated_in(dot_with(decoder.geotags))
        if not place.is_read:
            raise ValueError("it finds no position there")
        if place.points:  # fails if they are too few, or lie in a line
            rasterio.transform.GCPTransformer(rasterio_terms(place)["gcps"])
        tags, is_whole = decoder.geotags, True
        if others or not tags:
            tags, is_whole = _as_tags(place)
    remarks = []
    if place.crs is None:
        unread = beside(path, path.stem, ".prj")
        why = (
            f" (GDAL does not read {unread.name}; assign it with gdal_translate -a_srs)"
            if unread
            else ""
        )
        remarks.append(f"it has no reference system{why}, so places are in the map's own units")
    if not is_whole:
        remarks.append("a GeoTIFF cannot hold its reference system, so assign that in your GIS")
    return replace(place, tags=tags, remarks=tuple(remarks))


def _stated(file: Any) -> Georeference:
    """What one of rasterio's datasets says of its pixels as they are stored."""
    from rasterio.crs import CRS

    def text(system: Any) -> str | None:
        return system.to_wkt(version="WKT2_2019") if system else None

    points, system = file.gcps
    rpcs = file.rpcs.to_dict() if file.rpcs else None
    if not (file.transform.is_identity or file.transform.is_degenerate):
        return Georeference(crs=text(file.crs), transform=tuple(file.transform)[:6], rpcs=rpcs)
    if points:
        rows = tuple((each.col, each.row, each.x, each.y, each.z or 0) for each in points)
        return Georeference(crs=text(system), points=rows, rpcs=rpcs)
    return Georeference(crs=text(CRS.from_epsg(4326)), rpcs=rpcs) if rpcs else Georeference()


def _stated_in(tiff: bytes) -> Georeference:
    from rasterio import MemoryFile

    with MemoryFile(tiff) as memory, memory.open(driver="GTiff") as file:
        return _stated(file)


def _turned(place: Georeference, orientation: int, width: int, height: int) -> Georeference:
    """GDAL places the pixels as they are stored, and fcr's outputs are upright."""
    if orientation not in range(2, 9):
        return place
    if place.rpcs:
        raise ValueError("a camera model does not fit a picture that is stored turned")
    to_upright = np.eye(3)
    if orientation in TRANSPOSED:
        to_upright, width, height = to_upright[[1, 0, 2]], height, width
    if orientation in MIRRORED:
        to_upright[0] = [0, 0, width] - to_upright[0]
    if orientation in UPSIDE_DOWN:
        to_upright[1] = [0, 0, height] - to_upright[1]
    if place.transform:
        matrix = np.reshape(place.transform, (2, 3)) @ np.linalg.inv(to_upright)
        return replace(place, transform=tuple(matrix.ravel().tolist()))
    points = ((*(to_upright[:2] @ [x, y, 1]).tolist(), *rest) for x, y, *rest in place.points)
    return replace(place, points=tuple(points))


def cropped(place: Georeference, top: int, left: int) -> Georeference:
    """The place of the part of an image that starts at that pixel. GDAL must have read it."""
    if place.transform:
        a, b, c, d, e, f = place.transform
        place = replace(
            place, transform=(a, b, c + a * left + b * top, d, e, f + d * left + e * top)
        )
    if rpcs := place.rpcs:
        offsets = {"line_off": rpcs["line_off"] - top, "samp_off": rpcs["samp_off"] - left}
        place = replace(place, rpcs=rpcs | offsets)
    place = replace(place, points=tuple((x - left, y - top, *rest) for x, y, *rest in place.points))
    return replace(place, tags=_as_tags(place)[0])


def rasterio_terms(place: Georeference) -> dict[str, Any]:
    """The keywords with which `rasterio.open` writes a dataset at that place."""
    from rasterio import Affine
    from rasterio.control import GroundControlPoint
    from rasterio.crs import CRS
    from rasterio.rpc import RPC

    terms: dict[str, Any] = {"rpcs": RPC(**place.rpcs)} if place.rpcs else {}
    if place.transform:
        terms["transform"] = Affine(*place.transform)
    elif place.points:
        terms["gcps"] = [GroundControlPoint(y, x, *rest) for x, y, *rest in place.points]
    else:
        return terms
    return terms | {"crs": CRS.from_wkt(place.crs) if place.crs else CRS()}


def _as_tags(place: Georeference) -> tuple[Tags, bool]:
    """The tags that GDAL writes for that place, and whether they hold its reference system."""
    import rasterio
    import tifffile

    dot = {"driver": "GTiff", "width": 1, "height": 1, "count": 1, "dtype": "uint8"}
    with rasterio.MemoryFile() as memory:
        memory.open(**dot, **rasterio_terms(place)).close()
        content = memory.read()
    is_whole = bool(_stated_in(content).crs) or not place.crs
    return geotags_of(tifffile.TiffFile(io.BytesIO(content)).pages.first), is_whole
