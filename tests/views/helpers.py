import json
from pathlib import Path

import numpy as np
import shapely
from scipy import ndimage
from skimage import measure


def noisy(seed):
    """With holes, corners that touch, and left-out pixels."""
    rng = np.random.default_rng(seed)
    values = ndimage.gaussian_filter(rng.normal(size=(40, 50)), seed / 2)
    return measure.label(np.digitize(values / values.std(), [-1.2, 0, 0.8]), connectivity=1)


def painted(polygons, shape):
    y, x = np.indices(shape) + np.array([0.5001, 0.50003])[:, None, None]
    return sum(label * shapely.contains_xy(each, x, y) for label, each in polygons.items())


def features(path):
    """A GeoJSON file's geometries, by label."""
    return {
        each["properties"]["label"]: shapely.geometry.shape(each["geometry"])
        for each in json.loads(Path(path).read_text())["features"]
        if each["geometry"]
    }


def overlap(first, second):
    return (first & second).sum() / (first | second).sum()
