"""The size, place, shape and colour of each region, with the meanings of scikit-image.

Its `regionprops` works on each region's box, which is quadratic for nested or slanted regions.
Here everything comes from the runs and the border pixels, so tiles can be measured apart.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely

from fcr_cli.core.label_arrays import row_runs
from fcr_cli.core.pixels import Raster
from fcr_cli.core.tiles import Tile, whole_tile
from fcr_cli.files.geo.edges import Edges
from fcr_cli.kernels.regions import parts_of, region_borders
from fcr_cli.views.measures import region_means

# A border pixel's length, by how many of its neighbours at the sides and corners are border too.
_LENGTHS = np.zeros((5, 5))
_LENGTHS[2:4, :3], _LENGTHS[[0, 1], [2, 3]], _LENGTHS[1, 1:3] = 1, 2**0.5, (1 + 2**0.5) / 2
MARGIN = 2  # pixels of labels around a tile, on which the perimeter depends


class Measures(NamedTuple):
    """Of some regions or their parts. All but the last two have a row for each of `labels`."""

    labels: np.ndarray  # rising
    areas: np.ndarray
    firsts: np.ndarray  # the least x and y
    lasts: np.ndarray
    centres: np.ndarray
    spreads: np.ndarray  # the means of xx, yy and xy, from the centre
    colours: np.ndarray  # the means of red, green and blue, and of any bands that are not those
    perimeters: np.ndarray
    corners: np.ndarray  # of the convex hulls: a label, x and y
    neighbours: np.ndarray  # a label, and one that shares a side with it


def region_columns(labels: np.ndarray, raster: Raster, rgb: np.ndarray) -> dict[str, Any]:
    """For the labels above 0. Boxes include their last pixel."""
    return columns_of(measured(labels, raster, rgb))


def measured(
    around: np.ndarray, raster: Raster, rgb: np.ndarray, tile: Tile | None = None
) -> Measures:
    """The labels are those of a tile's box, or of a whole image. The pixels are the core's."""
    tile = tile or whole_tile(rgb.shape)
    starts, lengths, values = row_runs(around[tile.inner])
    labels = np.union1d(0, values)
    owners, count = np.searchsorted(labels, values), len(labels)
    y, x = np.divmod(starts, rgb.shape[1])
    y, x = y + tile.core[0].start, x + tile.core[1].start
    areas = np.bincount(owners, lengths, count).astype(int)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(owners, lengths * values, count) / areas.clip(1)

    middle = x + (lengths - 1) / 2
    centre = mean(middle), mean(y)
    dx, dy = middle - centre[0][owners], y - centre[1][owners]
    spreads = mean(dx * dx + (lengths**2 - 1) / 12), mean(dy * dy), mean(dx * dy)
    numbers = owners.astype(np.int32).repeat(lengths).reshape(rgb.shape[:2])
    own = region_means(numbers, raster.bands)
    colours = np.resize(own.T, (3, count)).T if raster.has_colours else region_means(numbers, rgb)
    by_label = (
        labels,
        areas,
        _by_owner(np.minimum, owners, np.column_stack([x, y]), count),
        _by_owner(np.maximum, owners, np.column_stack([x + lengths - 1, y]), count),
        np.column_stack(centre),
        np.column_stack(spreads),
        colours if raster.has_colours else np.hstack([colours, own]),
        _perimeters(around, tile, numbers, count),
    )
    corners = _hull_corners(values, y, x, x + lengths - 1)
    return Measures(*(each[1:] for each in by_label), corners, _neighbours(around))  # type: ignore[call-arg]


def _by_owner(pick: np.ufunc, owners: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    """The least, the most or the sum of each owner's rows."""
    found = np.zeros((count, *rows.shape[1:]), rows.dtype)
    if pick is not np.add:
        found[owners] = rows
    for column, values in zip(found.reshape(count, -1).T, rows.reshape(len(rows), -1).T):
        pick.at(column, owners, values)
    return found


def chosen(measures: Measures, first: int, last: int) -> Measures:
    """Of the labels from `first` to `last`."""
    *by_label, corners, neighbours = measures
    owned = [(each, measures.labels) for each in by_label]
    owned += [(each, each[:, 0]) for each in (corners, neighbours)]
    return Measures(*(rows[(labels >= first) & (labels <= last)] for rows, labels in owned))


def combined(parts: Sequence[Measures]) -> Measures:
    """Of whole regions, from those of their parts."""
    each = Measures(*map(np.concatenate, zip(*parts)))
    labels, owners = np.unique(each.labels, return_inverse=True)

    def over_parts(pick: np.ufunc, rows: np.ndarray) -> np.ndarray:
        return _by_owner(pick, owners, rows, len(labels))

    areas = over_parts(np.add, each.areas)
    shares = (each.areas / areas[owners])[:, None]
    centres = over_parts(np.add, shares * each.centres)
    dx, dy = (each.centres - centres[owners]).T
    return Measures(
        labels,
        areas,
        over_parts(np.minimum, each.firsts),
        over_parts(np.maximum, each.lasts),
        centres,
        over_parts(np.add, shares * (each.spreads + np.column_stack([dx * dx, dy * dy, dx * dy]))),
        over_parts(np.add, shares * each.colours),
        over_parts(np.add, each.perimeters),
        each.corners[np.argsort(each.corners[:, 0], kind="stable")],
        np.unique(each.neighbours, axis=0),
    )


def columns_of(regions: Measures) -> dict[str, Any]:
    xx, yy, xy = regions.spreads.T
    gap, (own, other) = np.hypot(xx - yy, 2 * xy), regions.neighbours.T
    return {
        "label": regions.labels.astype(int),
        "area": regions.areas,
        **dict(zip(("left", "top", "right", "bottom"), (*regions.firsts.T, *regions.lasts.T))),
        **dict(zip(("centroid_x", "centroid_y"), regions.centres.T)),
        **dict(zip(("red", "green", "blue"), regions.colours.T)),
        "perimeter": regions.perimeters,
        "eccentricity": np.sqrt(2 * gap / np.maximum(xx + yy + gap, 1e-300)),
        "solidity": regions.areas / _convex_areas(regions).clip(1),
        "neighbours": np.split(other, np.searchsorted(own, regions.labels))[1:],
        **{f"band_{number}": each for number, each in enumerate(regions.colours.T[3:], 1)},
    }


def _perimeters(around: np.ndarray, tile: Tile, numbers: np.ndarray, count: int) -> np.ndarray:
    """Along a line through the centres of the border pixels, by the core's `numbers`."""
    flat, pitch = np.pad(around, 1).reshape(-1), around.shape[1] + 2
    border = np.zeros(len(flat), bool)
    for step in (1, pitch):
        differs = flat[step:] != flat[:-step]
        border[step:] |= differs
        border[:-step] |= differs
    y, x = np.nonzero(border.reshape(-1, pitch)[1:-1, 1:-1][tile.inner] & (numbers > 0))
    places = (y + tile.inner[0].start + 1) * pitch + x + tile.inner[1].start + 1
    own = flat[places]
    sides, corners = (
        sum(border[places + step] & (flat[places + step] == own) for step in (a, b, -a, -b))
        for a, b in ((1, pitch), (pitch - 1, pitch + 1))
    )
    return np.bincount(numbers[y, x], _LENGTHS[sides, corners], count)


def _hull_corners(
    labels: np.ndarray, y: np.ndarray, left: np.ndarray, right: np.ndarray
) -> np.ndarray:
    """From runs. A hull holds the midpoints of the sides of a region's pixels."""
    order = np.argsort(labels, kind="stable")[np.count_nonzero(labels == 0) :]
    ends = np.array([[left, y], [right, y]], float).transpose(2, 0, 1)[order]
    steps = [[-0.5, 0], [0, -0.5], [0, 0.5], [0.5, 0], [0, -0.5], [0, 0.5]]  # three from each end
    names, owners = np.unique(labels[order], return_inverse=True)
    hulls = _hulls((ends.repeat(3, axis=1) + steps).reshape(-1, 2), owners.repeat(6))
    points, owners = shapely.get_coordinates(hulls, return_index=True)
    return np.column_stack([names[owners], points])


def _hulls(points: np.ndarray, owners: np.ndarray) -> np.ndarray:
    if not len(points):
        return np.zeros(0, object)
    return shapely.convex_hull(shapely.linestrings(points, indices=owners))


def _convex_areas(regions: Measures) -> np.ndarray:
    """The pixels whose centres lie in each hull."""
    owners = np.searchsorted(regions.labels, regions.corners[:, 0])
    hulls = Edges.of(_hulls(regions.corners[:, 1:], owners))
    edge, _, x = hulls.crossings(0)
    # Hulls run clockwise, so the right side is the one whose y falls.
    is_right = (hulls.ends[:, 1] < hulls.starts[:, 1])[edge]
    parts = np.where(is_right, np.floor(x + 1e-9) + 1, -np.ceil(x - 1e-9))
    return np.bincount(hulls.ring[edge], parts, len(regions.labels))


def _neighbours(labels: np.ndarray) -> np.ndarray:
    """Each pair of labels that share a side, both ways round and in order."""
    parts, owners = parts_of(labels)  # the library's users may have a label in several places
    first, second = owners[region_borders(parts, len(owners)).pairs].astype(np.int64).T
    codes = np.union1d(first << 32 | second, second << 32 | first)
    return np.column_stack(np.divmod(codes, 1 << 32))
