"""Small tiles, so that a small picture takes the path of a large one."""

import sys
from pathlib import Path

import numpy as np
import skimage.data
import tifffile

from fcr_cli.run.request import make_request
from fcr_cli.run.segment import segment_file
from fcr_cli.run.tiled import plan

SIDE = 128
_PATCH = f"from fcr_cli.run.tiled import plan; plan.SIDE, plan.WHOLE_WORK = {SIDE}, 10_000"
IN_SMALL_TILES = (sys.executable, "-c", f"{_PATCH}; import fcr_cli.__main__")
# UTM zone 33 north, with pixels of half a metre.
PLACE = (
    (33550, "d", 3, (0.5, 0.5, 0)),
    (33922, "d", 6, (0, 0, 0, 500_000, 5_000_000, 0)),
    (34735, "H", 16, (1, 1, 0, 3, 1024, 0, 1, 1, 1025, 0, 1, 1, 3072, 0, 1, 32633)),
)


def photo():
    return skimage.data.astronaut()[:330, :410]


def save_map(name, pixels, nodata=None, **options):
    tags = [*PLACE, *([] if nodata is None else [("GDAL_NODATA", "s", 0, str(nodata))])]
    tifffile.imwrite(name, pixels, extratags=tags, metadata=None, **{"tile": (64, 64)} | options)
    return Path(name)


def segmented(monkeypatch, path, side=SIDE, save=("labels",), **settings):
    """The outcome and the labels. A side of None works the image whole."""
    monkeypatch.setattr(plan, "SIDE", side)
    monkeypatch.setattr(plan, "WHOLE_WORK", 10_000 if side else 10**9)
    values = settings if "classes" in settings else {"method": "tree"} | settings
    request, folder = make_request(values, None, save, (), force=True), Path(f"out-{side}")
    outcome = segment_file(Path(path), folder, request)
    (labels,) = (each for each in outcome.written if each.name.endswith(".labels.tif"))
    return outcome, tifffile.imread(labels)


def covering(truth, found):
    """The mean over the truth's pixels of their region's best overlap."""
    pairs, shared = np.unique(np.stack([truth.ravel(), found.ravel()]), axis=1, return_counts=True)
    own, other = np.bincount(truth.ravel()), np.bincount(found.ravel())
    best = np.zeros(len(own))
    np.maximum.at(best, pairs[0], shared / (own[pairs[0]] + other[pairs[1]] - shared))
    return best @ own / truth.size
