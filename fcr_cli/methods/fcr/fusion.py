"""The paper's fusion, for label maps from anywhere."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fcr_cli.core.errors import SettingError
from fcr_cli.core.label_arrays import compact
from fcr_cli.core.limits import memory_for
from fcr_cli.core.pixels import Picture
from fcr_cli.kernels.regions import connected_regions
from fcr_cli.methods.fcr import method as fcr
from fcr_cli.methods.fcr.settings import FUSION_SETTINGS, MERGING_SETTINGS, FcrSettings
from fcr_cli.methods.hierarchy.pyramid import filled


def fused(given: Sequence[np.ndarray], picture: Picture | None, chosen: FcrSettings) -> np.ndarray:
    """Fuse maps of one size. With a picture, the merging step runs too."""
    shown = ~np.logical_or.reduce([np.ma.getmaskarray(each) for each in given])
    if picture:
        shown &= picture.shown()
    if not shown.any():
        return np.zeros(shown.shape, np.int32)
    visible = None if shown.all() else shown
    needed = shown.size * (fcr.bytes_per_pixel(chosen, 1) + 16 * len(given))
    with memory_for(needed, "shrink the maps first"):
        maps = [compact(filled(np.asarray(each), visible)) for each in given]
        classes = fcr.fuse(maps, visible, chosen)
        if picture is None:
            return connected_regions(classes)[0]
        return fcr.merge(classes, fcr.merging_codes(filled(picture.rgb, visible), chosen), chosen)


def fusion_settings(values: dict[str, Any], merging: bool) -> FcrSettings:
    for name in values:
        if name in MERGING_SETTINGS and not merging:
            raise SettingError(f"{name} is a setting of the merging step, which needs the image")
        if name not in (known := FUSION_SETTINGS + MERGING_SETTINGS):
            raise SettingError(f"unknown setting {name!r}; fusion has {', '.join(known)}")
    return FcrSettings(**values)
