"""Polygons from pixels to longitude and latitude, valid wherever they lie (RFC 7946)."""

import numpy as np
import shapely
from shapely.affinity import translate

from fcr_cli.core.errors import FcrError
from fcr_cli.files.geo.edges import Edges
from fcr_cli.files.geo.georeference import Georeference
from fcr_cli.files.geo.projection import ground_areas, in_space, on_globe

_MOST_BEND = 0.02  # pixels by which a line in degrees may leave the edge that it stands for
_LONGEST_EDGE = 1 / 8  # of the image's side, so that none hides an S or goes half round the globe
_WIDEST_EDGE = 20  # degrees of longitude, which near a pole pass in no distance
_SHORTEST_EDGE = 1e-4  # pixels; an edge through a pole never gets narrow
_STEP = 2.0**-36  # degrees; whole turns can be added to its multiples without rounding
_SAMPLES = 129  # along each side, to find where the globe ends


def in_degrees(polygons: np.ndarray, place: Georeference, shape: tuple[int, ...]) -> np.ndarray:
    """Cut at the antimeridian, and closed along a pole. One that is off the globe is empty."""
    if not len(polygons):
        return polygons
    footprint, handedness = _footprint(place, shape)
    if footprint is not None:
        polygons = shapely.intersection(polygons, footprint)
    parts, owners = _parts(polygons)
    # With the inside on the left as seen from above, a ring that runs east holds the north pole.
    edges = Edges.of(shapely.orient_polygons(parts, exterior_cw=handedness < 0))
    degrees, ring = _followed(edges, place, _LONGEST_EDGE * max(shape))
    if np.isnan(degrees).any():
        raise FcrError("has regions across a gap in its projection; leave that out with --mask")
    moved = _assembled(degrees, ring, edges.owners)
    result = np.full(len(polygons), shapely.Polygon())
    is_alone = np.bincount(owners)[owners] == 1
    result[owners[is_alone]] = moved[is_alone]
    for owner, part in zip(owners[~is_alone], moved[~is_alone]):
        result[owner] = result[owner].union(part)
    return result


def _footprint(
    place: Georeference, shape: tuple[int, ...]
) -> tuple[shapely.Geometry | None, float]:
    """The pixels that lie on the globe, unless all do; and whether the map mirrors them (< 0)."""

    def grid(count: int) -> np.ndarray:
        axes = np.linspace(0, shape[1], count), np.linspace(0, shape[0], count)
        return np.reshape(np.meshgrid(*axes), (2, -1)).T

    samples, footprint = grid(9), None
    if np.isnan(on_globe(place, samples)).any():
        samples = grid(_SAMPLES)
        samples = samples[np.isfinite(on_globe(place, samples)[:, 0])]
        footprint = shapely.MultiPoint(samples).convex_hull
        if not footprint.area:
            raise FcrError("has no longitude and latitude on Earth; leave geojson out of --save")
    return footprint, float(np.nansum(np.sign(ground_areas(place, samples))))


def _parts(geometries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The single polygons in them, without stray lines, and the index of each one's geometry."""
    parts, owners = shapely.get_parts(geometries, return_index=True)
    has_area = shapely.area(parts) > 0
    return parts[has_area], owners[has_area]


def _followed(edges: Edges, place: Georeference, longest: float) -> tuple[np.ndarray, np.ndarray]:
    """The rings' points in degrees, and each one's ring. Edges are halved until they are straight.

    The test is the same in both directions, so neighbours get the same points.
    """
    pixels = np.stack([edges.starts, edges.ends], axis=1)
    degrees = on_globe(place, pixels.reshape(-1, 2)).reshape(-1, 2, 2)
    edge, along, step = np.arange(len(pixels)), np.zeros(len(pixels)), 0.5
    found = [(edge, along, degrees[:, 0])]
    while len(edge):
        middles = pixels.mean(axis=1)
        true_middles = on_globe(place, middles)
        lengths = np.hypot(*(pixels[:, 1] - pixels[:, 0]).T)
        is_cut = (lengths > longest) | _is_bent(degrees, true_middles, lengths)
        is_cut &= lengths > _SHORTEST_EDGE
        edge, along = edge[is_cut], along[is_cut]
        found.append((edge, along + step, true_middles[is_cut]))
        pixels = _halves(pixels[is_cut], middles[is_cut])
        degrees = _halves(degrees[is_cut], true_middles[is_cut])
        edge, along, step = np.tile(edge, 2), np.concatenate([along, along + step]), step / 2
    edge, along, points = map(np.concatenate, zip(*found))
    order = np.lexsort((along, edge))
    return points[order], edges.ring[edge[order]]


def _halves(ends: np.ndarray, middles: np.ndarray) -> np.ndarray:
    return np.concatenate([np.stack([ends[:, 0], middles], 1), np.stack([middles, ends[:, 1]], 1)])


def _is_bent(ends: np.ndarray, true_middles: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    change = ends[:, 1] - ends[:, 0]
    change[:, 0] -= 360 * np.rint(change[:, 0] / 360)
    miss = np.linalg.norm(in_space(ends[:, 0] + change / 2) - in_space(true_middles), axis=1)
    metres = np.linalg.norm(in_space(ends[:, 1]) - in_space(ends[:, 0]), axis=1)
    is_on_pole = (np.abs(ends[..., 1]) == 90).all(axis=1)  # where only rounding is left
    is_off = (miss * lengths > _MOST_BEND * metres) & ~is_on_pole
    return is_off | (np.abs(change[:, 0]) > _WIDEST_EDGE)


def _assembled(degrees: np.ndarray, ring: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """The valid geometry of each polygon, from its rings' points."""
    degrees = np.rint(degrees / _STEP) * _STEP
    degrees[:, 0] -= 360 * np.rint(degrees[:, 0] / 360)
    rings = shapely.linearrings(degrees, indices=ring)
    polygons = shapely.polygons(rings, indices=owners)
    west, _, east, _ = shapely.bounds(rings).T
    is_wide = np.bincount(owners, east - west >= 180) > 0  # as any is that crosses or holds a pole
    for each in np.flatnonzero(is_wide | ~shapely.is_valid(polygons)):
        shell, *holes = shapely.get_rings(polygons[each])
        outside = shapely.union_all([_enclosed(hole.coords[::-1]) for hole in holes])
        polygons[each] = _polygonal(_enclosed(shell.coords).difference(outside))
    return polygons


def _enclosed(ring: object) -> shapely.Geometry:
    """What lies to the left of a closed ring, within 180 degrees east and west."""
    points = np.array(ring)
    turns = np.append(0, -np.cumsum(np.rint(np.diff(points[:, 0]) / 360)))
    points[:, 0] += 360 * turns
    if turns[-1]:
        # It is closed from its point nearest to the pole, where the way there crosses nothing.
        pole = 90 * np.sign(turns[-1])
        nearest = np.argmax(points[:, 1] * pole)
        next_lap = points[1 : nearest + 1] + np.array([360 * turns[-1], 0])
        points = np.concatenate([points[nearest:], next_lap])
        points = np.concatenate([points, [[points[-1, 0], pole], [points[0, 0], pole]]])
    area = shapely.make_valid(shapely.Polygon(points), method="structure", keep_collapsed=False)
    first, last = (round(each / 360) for each in (points[:, 0].min(), points[:, 0].max()))
    world = shapely.box(-180, -90, 180, 90)
    laps = [translate(area, -360 * turn).intersection(world) for turn in range(first, last + 1)]
    return shapely.union_all(_parts(np.array(laps))[0])


def _polygonal(geometry: shapely.Geometry) -> shapely.Geometry:
    parts = _parts(np.array([geometry]))[0]
    return parts[0] if len(parts) == 1 else shapely.MultiPolygon(list(parts))
