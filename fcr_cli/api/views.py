"""What `--save` and `fcr cut` give, for the library's users."""

from typing import Any

import numpy as np

from fcr_cli.core.errors import FcrError
from fcr_cli.core.label_arrays import as_label_map, check_one_size, compact
from fcr_cli.core.pixels import as_picture, as_raster
from fcr_cli.core.settings import OUTLINE_TOLERANCE
from fcr_cli.views import pictures
from fcr_cli.views.cutout import cutout as cutout_pixels


def overlay(labels: Any, image: Any) -> np.ndarray:
    """The regions' borders drawn on the image, as (H, W, 3) uint8.

    Parameters
    ----------
    labels : (H, W) array of whole numbers
        0 is left out, and shown grey.
    image : array or Pillow image of the same size

    Examples
    --------
    >>> import fcr_cli
    >>> fcr_cli.overlay([[1, 2]], [[0.0, 1.0]]).tolist()
    [[[255, 230, 0], [255, 255, 255]]]
    """
    rgb = as_picture(image).rgb
    return pictures.overlay(_numbered(labels, rgb)[0], rgb)


def mean_colours(labels: Any, image: Any) -> np.ndarray:
    """Each region in its mean colour, as (H, W, 3) uint8.

    Parameters
    ----------
    labels, image
        As for `overlay`.

    Examples
    --------
    >>> import fcr_cli
    >>> fcr_cli.mean_colours([[1, 1]], [[0.0, 0.8]])[..., 0].tolist()
    [[102, 102]]
    """
    rgb = as_picture(image).rgb
    return pictures.mean_picture(_numbered(labels, rgb)[0], rgb)


def region_table(labels: Any, image: Any) -> dict[str, Any]:
    """The columns of the regions CSV, by name; `pandas.DataFrame` takes them as they are.

    Parameters
    ----------
    labels, image
        As for `overlay`. Means are in the image's own units.

    Examples
    --------
    >>> import fcr_cli
    >>> table = fcr_cli.region_table([[1, 1, 5]], [[0.1, 0.3, 0.9]])
    >>> table["area"], table["neighbours"]
    (array([2, 1]), [array([5]), array([1])])
    """
    from fcr_cli.views.region_table import region_columns

    raster = as_raster(image)
    numbers, values = _numbered(labels, raster.bands)
    columns = region_columns(numbers, raster, raster.converted().picture.rgb)
    return columns | {"label": values[1:], "neighbours": [values[n] for n in columns["neighbours"]]}


def polygons(labels: Any, tolerance: float | None = None) -> dict[int, Any]:
    """A shapely polygon for each label, with its holes. Neighbours have no gap and no overlap.

    Points are (x, y) from the top left corner of the first pixel. A label that lies in several
    places gets a MultiPolygon.

    Parameters
    ----------
    labels : (H, W) array of whole numbers
        0 is left out.
    tolerance : float, optional
        Roughly the pixels by which corners may be cut; 0 is exact. By default it is chosen so
        that 98.5% of the pixels keep their region.

    Examples
    --------
    >>> import fcr_cli
    >>> fcr_cli.polygons([[1, 1, 2]], tolerance=0)[2].bounds
    (2.0, 0.0, 3.0, 1.0)
    """
    import shapely

    from fcr_cli.kernels.regions import parts_of
    from fcr_cli.views.shapes.outlines import outlines

    tolerance = None if tolerance is None else OUTLINE_TOLERANCE.check("tolerance", tolerance)
    numbers, values = _numbered(labels)
    parts, owners = parts_of(numbers)
    found: dict[int, list] = {value: [] for value in values[1:].tolist()}
    for value, polygon in zip(values[owners[1:]].tolist(), outlines(parts, tolerance)):
        found[value].append(polygon)
    return {
        n: each[0] if len(each) == 1 else shapely.MultiPolygon(each) for n, each in found.items()
    }


def matte(mask: Any, image: Any) -> np.ndarray:
    """How much of each pixel the object covers, as (H, W) float32 from 0 to 1.

    Near the mask's border the image's colours decide, so hair keeps its strands, and a hard edge
    is smooth and sharp. Elsewhere it is the mask.

    Parameters
    ----------
    mask : (H, W) array
        Such as `Tree.select` gives; the object is where it is not 0.
    image : array or Pillow image of the same size

    Examples
    --------
    >>> import fcr_cli
    >>> grey = [[0.0] * 5 + [0.5] + [1.0] * 5] * 9
    >>> fcr_cli.matte([[0] * 6 + [1] * 5] * 9, grey)[4, 4:7].round(1)
    array([0. , 0.5, 1. ], dtype=float32)
    """
    from fcr_cli.selection.matting import alpha  # SciPy is slow to import

    picture = as_picture(image)
    return alpha.matte(_shares(mask, picture.rgb) != 0, picture)


def cutout(mask: Any, image: Any) -> np.ndarray:
    """The object on a transparent ground, as (H, W, 4), with the ground's colour out of its rim.

    It has the image's own values and type. Its alpha runs to 1 in floats, and otherwise to the
    type's highest value.

    Parameters
    ----------
    mask : (H, W) array
        Floats are an alpha from 0 to 1, which is used as it is. Booleans and integers are a mask,
        which goes through `matte` first.
    image : array or Pillow image of the same size

    Examples
    --------
    >>> import fcr_cli
    >>> fcr_cli.cutout([[0, 0.5, 1]], [[0, 0.4, 0.8]])[0, 1].round(2).tolist()
    [0.8, 0.8, 0.8, 0.5]
    """
    raster = as_raster(image).in_srgb()  # an array cannot carry a Pillow image's profile
    shares = _shares(mask, raster.bands)
    alpha = shares.clip(0, 1) if shares.dtype.kind == "f" else matte(shares, image)
    return cutout_pixels(raster, alpha.astype(np.float32, copy=False))


def _shares(mask: Any, image: np.ndarray) -> np.ndarray:
    """A mask or an alpha of the image's size, in which what is masked or NaN is 0."""
    values = np.ma.filled(np.asanyarray(mask), 0)
    if values.ndim != 2 or values.dtype.kind not in "biuf":
        raise FcrError("a mask or an alpha is an array of numbers with the shape (height, width)")
    check_one_size({"the mask": values.shape, "the image": image.shape})
    return np.nan_to_num(values)


def _numbered(labels: Any, image: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Labels from 1 without gaps, in the order of their values; and each one's value."""
    given = np.ma.filled(as_label_map(labels), 0).astype(np.int64)
    if image is not None:
        check_one_size({"the label map": given.shape, "the image": image.shape})
    if given.min() < 0:
        raise FcrError("labels are 0 for left out, and otherwise positive")
    numbers = compact(given)
    seen = np.zeros(numbers.max() + 1, np.int64)
    seen[numbers] = given
    values = np.union1d(seen, [0])
    return np.searchsorted(values, seen).astype(np.int32)[numbers], values
