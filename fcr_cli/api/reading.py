"""The library's readers of images and label maps."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from fcr_cli.core.settings import Settings
from fcr_cli.files.datasets.labels import read_map
from fcr_cli.files.images.opening import read_picture


def read_image(path: Any, *, bands: Any = None, range: Any = None) -> np.ndarray:
    """The pixels that `fcr segment` works on: upright 8-bit sRGB.

    Parameters
    ----------
    path : str, Path, a file opened for reading bytes, or a file's bytes
    bands : numbers from 1, optional
        The bands to take. By default an image of more than three is mixed from all of them.
    range : (low, high), optional
        The stored values that become black and white. By default a very dark picture, or a deep
        one that uses little of its type's range, is stretched.

    Returns
    -------
    (H, W, 3) uint8, or (H, W, 4) with alpha 0 where pixels are transparent or have no data.

    Examples
    --------
    >>> import fcr_cli, skimage.data
    >>> fcr_cli.read_image(f"{skimage.data.data_dir}/astronaut.png").shape
    (512, 512, 3)
    """
    rgb, visible = read_picture(path, Settings(bands=bands, range=range))
    return rgb if visible is None else np.dstack([rgb, visible * np.uint8(255)])


def read_labels(
    path: str | PathLike[str], *, labels: bool = False, variable: str | None = None
) -> np.ndarray:
    """One label map, from any file that `fcr evaluate` reads, or from objects' masks.

    Parameters
    ----------
    path : str or Path
    labels : bool
        Take it as a label map even if it looks like a photo, an edge map or a blurred mask.
    variable : str, optional
        The one to take from a `.mat` or `.npz` file of several.

    Returns
    -------
    (H, W) array of the stored values. It is a masked one if the file leaves pixels out, as
    fcr's own may, and as COCO's crowds and LabelMe's `__ignore__` do.

    Examples
    --------
    >>> import fcr_cli, numpy
    >>> numpy.save("map.npy", [[7, 7, 9]])
    >>> fcr_cli.read_labels("map.npy")
    array([[7, 7, 9]])
    """
    return read_map(Path(path), labels, variable)
