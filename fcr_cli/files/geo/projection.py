"""From the pixels of an image whose georeferencing GDAL has read, to its map and to the globe."""

from dataclasses import replace

import numpy as np

from fcr_cli.core.errors import FcrError, describe
from fcr_cli.files.geo.georeference import Georeference, rasterio_terms
from fcr_cli.files.images.pixel_size import PixelSize

_RPC_PRECISION = 1e-4  # pixels; GDAL's own tenth would show as noise in areas and edges
_WIDEST_SCENE = 40  # degrees of longitude; points further apart are taken to span a world map
_EQUATOR, _SQUARED_ECCENTRICITY = 6378137, 6.69437999014e-3  # of WGS 84, in metres


def on_map(place: Georeference, pixels: np.ndarray) -> np.ndarray:
    """(n, 2) of x and y in the reference system's own units."""
    from rasterio.transform import xy

    terms, (x, y) = rasterio_terms(_unwrapped(place)), pixels.T
    if not len(pixels):
        return np.zeros((0, 2))
    if placement := terms.get("transform") or terms.get("gcps"):
        return np.transpose(xy(placement, y, x, offset="ul"))
    heights = np.full(len(x), terms["rpcs"].height_off)  # level ground, at the scene's mean height
    precision = {"RPC_PIXEL_ERROR_THRESHOLD": _RPC_PRECISION}
    return np.transpose(xy(terms["rpcs"], y, x, heights, offset="ul", **precision))


def in_pixels(place: Georeference, system: str | None, points: np.ndarray) -> np.ndarray:
    """(n, 2) of x and y, from points in the named reference system, or else in the map's own."""
    import rasterio
    from rasterio import warp

    terms, (x, y) = rasterio_terms(_unwrapped(place)), points.T
    if not len(points):
        return points
    with rasterio.Env():
        try:
            x, y = warp.transform(system, place.crs, x, y) if system else (x, y)
        except Exception as error:  # GDAL's kinds are private
            raise FcrError(
                f"its places do not fit the reference system {system} ({describe(error)}); "
                "export it again in longitude and latitude, or with its own system stated"
            ) from error
    placement = terms.get("transform") or terms.get("gcps")
    heights = None if placement else np.full(len(x), terms["rpcs"].height_off)
    rows, columns = rasterio.transform.rowcol(
        placement or terms["rpcs"], x, y, heights, np.positive
    )
    return np.column_stack([columns, rows])


def _unwrapped(place: Georeference) -> Georeference:
    """Control points on both sides of the antimeridian are neighbours, not a world apart."""
    east = np.array([point[2] for point in place.points])
    is_across = len(east) and np.ptp(east) > 180 and 0 < np.ptp(east % 360) < _WIDEST_SCENE
    if not (is_across and is_in_degrees(place)):
        return place
    points = ((x, y, longitude % 360, *rest) for x, y, longitude, *rest in place.points)
    return replace(place, points=tuple(points))


def is_in_degrees(place: Georeference) -> bool:
    from rasterio.crs import CRS

    return bool(place.crs and CRS.from_wkt(place.crs).is_geographic)


def is_on_globe(place: Georeference) -> bool:
    """A building site's own grid is not, nor a map without a reference system."""
    from rasterio.crs import CRS

    return is_in_degrees(place) or bool(place.crs and CRS.from_wkt(place.crs).is_projected)


def on_globe(place: Georeference, pixels: np.ndarray) -> np.ndarray:
    """(n, 2) of longitude and latitude in WGS 84. NaN is off the globe, as a world map's corners.

    Longitudes may lie past 180 degrees.
    """
    import rasterio
    from rasterio import warp
    from rasterio._err import CPLE_AppDefinedError, CPLE_NotSupportedError

    def moved(points: np.ndarray) -> np.ndarray:
        try:
            return np.transpose(warp.transform(system, "EPSG:4326", *points.T))
        except CPLE_NotSupportedError:  # another planet
            return np.full(points.shape, np.nan)
        except CPLE_AppDefinedError:  # one point that fails takes all the others with it
            if len(points) == 1:
                return np.full(points.shape, np.nan)
            return np.concatenate([moved(half) for half in np.array_split(points, 2)])

    with rasterio.Env():
        system = rasterio.CRS.from_wkt(place.crs)
        degrees = moved(on_map(place, pixels))
    degrees[~np.isfinite(degrees).all(axis=1)] = np.nan
    degrees[:, 1] = degrees[:, 1].clip(-90, 90)  # a grid may have a row of centres on the pole
    return degrees


def in_space(degrees: np.ndarray) -> np.ndarray:
    """(n, 3) in metres from the Earth's centre, where there is no antimeridian and no pole."""
    longitude, latitude = np.radians(degrees).T
    radius = _EQUATOR / np.sqrt(1 - _SQUARED_ECCENTRICITY * np.sin(latitude) ** 2)
    out, up = radius * np.cos(latitude), radius * (1 - _SQUARED_ECCENTRICITY) * np.sin(latitude)
    return np.column_stack([out * np.cos(longitude), out * np.sin(longitude), up])


def ground_areas(place: Georeference, centres: np.ndarray) -> np.ndarray:
    """The square metres of the pixels there, negative where x turns to y clockwise from above."""
    steps = np.array([[0.5, 0], [-0.5, 0], [0, 0.5], [0, -0.5]])
    sides = on_globe(place, (centres + steps[:, None]).reshape(-1, 2))
    right, left, below, above = in_space(sides).reshape(4, -1, 3)
    normal = np.cross(right - left, below - above)
    return np.linalg.norm(normal, axis=1) * np.sign((normal * right).sum(axis=1))


def metres_per_pixel(
    place: Georeference | None, stated: PixelSize | None, shape: tuple[int, ...]
) -> float | None:
    """On the ground in the middle of a map, or else as a micrograph states it."""
    if not (place and place.is_read and is_on_globe(place)):
        return stated.metres if stated and not place else None
    (area,) = np.abs(ground_areas(place, np.array([[shape[1], shape[0]]]) / 2))
    return float(area**0.5) if area > 0 else None
