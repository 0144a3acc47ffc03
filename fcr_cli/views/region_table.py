"""The size, place, shape and colour of each region, with the meanings of scikit-image.

Its `regionprops` works on each region's box, which is quadratic for nested or slanted regions.
Here everything comes from the runs and the border pixels.
"""

from typing import Any

import numpy as np
import shapely

from fcr_cli.core.label_arrays import row_runs
from fcr_cli.core.pixels import Raster
from fcr_cli.files.geo.edges import Edges
from fcr_cli.kernels.regions import parts_of, region_borders
from fcr_cli.views.measures import region_means

# A border pixel's length, by how many of its neighbours at the sides and corners are border too.
_LENGTHS = np.zeros((5, 5))
_LENGTHS[2:4, :3], _LENGTHS[[0, 1], [2, 3]], _LENGTHS[1, 1:3] = 1, 2**0.5, (1 + 2**0.5) / 2


def region_columns(labels: np.ndarray, raster: Raster, rgb: np.ndarray) -> dict[str, Any]:
    """For the labels from 1 to the highest, all of which occur. Boxes include their last pixel."""
    count = int(labels.max()) + 1
    starts, lengths, owners = row_runs(labels)
    y, x = np.divmod(starts, labels.shape[1])
    areas = np.bincount(owners, lengths).astype(int)
    first, last = np.full((2, count), labels.size), np.zeros((2, count), int)
    for axis, (low, high) in enumerate([(x, x + lengths - 1), (y, y)]):
        np.minimum.at(first[axis], owners, low)
        np.maximum.at(last[axis], owners, high)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(owners, lengths * values) / areas.clip(1)

    middle = x + (lengths - 1) / 2
    centre = mean(middle), mean(y)
    dx, dy = middle - centre[0][owners], y - centre[1][owners]
    xx, yy, xy = mean(dx * dx + (lengths**2 - 1) / 12), mean(dy * dy), mean(dx * dy)
    gap = np.hypot(xx - yy, 2 * xy)
    own = region_means(labels, raster.bands).T
    colours = np.resize(own, (3, count)) if raster.has_colours else region_means(labels, rgb).T
    columns = {
        "label": np.arange(count),
        "area": areas,
        **dict(zip(("left", "top", "right", "bottom"), (*first, *last))),
        **dict(zip(("centroid_x", "centroid_y"), centre)),
        **dict(zip(("red", "green", "blue"), colours)),
        "perimeter": _perimeters(labels, count),
        "eccentricity": np.sqrt(2 * gap / np.maximum(xx + yy + gap, 1e-300)),
        "solidity": areas / _convex_areas(owners, y, x, x + lengths - 1, count).clip(1),
        "neighbours": _neighbours(labels, count),
    }
    if not raster.has_colours:
        columns |= {f"band_{number}": each for number, each in enumerate(own, 1)}
    return {name: values[1:] for name, values in columns.items()}


def _perimeters(labels: np.ndarray, count: int) -> np.ndarray:
    """Along a line through the centres of the border pixels."""
    flat, pitch = np.pad(labels, 1).reshape(-1), labels.shape[1] + 2
    border = np.zeros(len(flat), bool)
    for step in (1, pitch):
        differs = flat[step:] != flat[:-step]
        border[step:] |= differs
        border[:-step] |= differs
    places = np.flatnonzero(border & (flat > 0))
    own = flat[places]
    sides, corners = (
        sum(border[places + step] & (flat[places + step] == own) for step in (a, b, -a, -b))
        for a, b in ((1, pitch), (pitch - 1, pitch + 1))
    )
    return np.bincount(own, _LENGTHS[sides, corners], count)


def _convex_areas(
    owners: np.ndarray, y: np.ndarray, left: np.ndarray, right: np.ndarray, count: int
) -> np.ndarray:
    """The pixels whose centres lie in the hull of the midpoints of a region's pixels' sides."""
    order = np.argsort(owners, kind="stable")[np.count_nonzero(owners == 0) :]
    if not len(order):
        return np.zeros(count)
    ends = np.array([[left, y], [right, y]], float).transpose(2, 0, 1)[order]
    steps = [[-0.5, 0], [0, -0.5], [0, 0.5], [0.5, 0], [0, -0.5], [0, 0.5]]  # three from each end
    points = ends.repeat(3, axis=1) + steps
    lines = shapely.linestrings(points.reshape(-1, 2), indices=owners[order].repeat(6) - 1)
    hulls = Edges.of(shapely.convex_hull(lines))
    edge, _, x = hulls.crossings(0)
    # Hulls run clockwise, so the right side is the one whose y falls.
    is_right = (hulls.ends[:, 1] < hulls.starts[:, 1])[edge]
    parts = np.where(is_right, np.floor(x + 1e-9) + 1, -np.ceil(x - 1e-9))
    return np.bincount(hulls.ring[edge] + 1, parts, count)


def _neighbours(labels: np.ndarray, count: int) -> list[np.ndarray]:
    """The labels that share a side with each, in order."""
    parts, owners = parts_of(labels)  # the library's users may have a label in several places
    first, second = owners[region_borders(parts, len(owners)).pairs].astype(np.int64).T
    own, other = np.divmod(np.union1d(first * count + second, second * count + first), count)
    return np.split(other, np.searchsorted(own, np.arange(1, count)))
