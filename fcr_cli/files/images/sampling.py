"""Small patches from many tiles or frames, on which one scaling is measured for all of them.

They are patches and not single pixels, since the scaling looks at neighbours to tell noise. Most
lie at random. A few hold the extremes, since a few beads or stars may be all there is to see.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from fcr_cli.core.pixels import Raster

PATCHES, _SIDE = 1024, 32  # a megapixel in all
_EXTREMES, _MANY_BANDS = 4, 8  # patches for each end of a band; only one if there are many bands


def patches(raster: Raster, visible: np.ndarray | None, count: int, seed: int) -> Raster:
    """That many, one below the other, around visible pixels. Their alpha is `visible`."""
    shown = np.ones(raster.bands.shape[:2], bool) if visible is None else visible
    centres = np.random.default_rng(seed).choice(np.flatnonzero(shown), count)
    return _around(raster, shown, centres)


def extremes(
    raster: Raster, visible: np.ndarray | None, bands: Sequence[int] | None
) -> tuple[Raster, np.ndarray]:
    """A patch at the brightest and at the darkest place of each band; and how extreme each is.

    A place is 2x2 pixels, so a stuck pixel is none. Colours count as one band.
    """
    shown = np.ones(raster.bands.shape[:2], bool) if visible is None else visible
    planes = list(np.moveaxis(raster.with_bands(bands).colours, 2, 0))
    ends = [(each, each) for each in planes]
    if len(planes) <= 3:
        ends = [(reduce(np.maximum, planes), reduce(np.minimum, planes))]
    centres, scores = [], []
    for bright, dark in ends:
        for sign, plane in (1, bright), (-1, dark):
            height = np.multiply(plane, sign, dtype=np.float32)
            if visible is not None:
                height[~visible] = -np.inf
            height[1:] = np.minimum(height[1:], height[:-1])
            height[:, 1:] = np.minimum(height[:, 1:], height[:, :-1])
            centres.append(height.argmax())
            scores.append(height.flat[centres[-1]])
    return _around(raster, shown, np.array(centres)), np.array(scores)


class Sample:
    """Gathers patches of one kind of raster."""

    def __init__(self) -> None:
        self.usual: list[Raster] = []
        self._extremes: dict[int, list[tuple[float, Raster]]] = {}

    def add_extremes(self, found: Raster, scores: np.ndarray) -> None:
        """Only the most extreme of all are kept."""
        kept = _EXTREMES if len(scores) <= 2 * _MANY_BANDS else 1
        for end, score in enumerate(scores.tolist()):
            own = _taken(found, np.arange(end * _SIDE, (end + 1) * _SIDE), found.alpha)
            best = [*self._extremes.get(end, []), (score, own)]
            self._extremes[end] = sorted(best, key=lambda each: -each[0])[:kept]

    def raster(self) -> Raster:
        found = self.usual + [patch for each in self._extremes.values() for _, patch in each]
        bands, colours, alpha = (
            np.concatenate([getattr(each, name) for each in found])
            for name in ("bands", "colours", "alpha")
        )
        is_plain = found[0].colours is found[0].bands
        return found[0]._replace(bands=bands, colours=bands if is_plain else colours, alpha=alpha)


def _around(raster: Raster, shown: np.ndarray, centres: np.ndarray) -> Raster:
    rows, columns = (
        ((own - _SIDE // 2).clip(0, max(extent - _SIDE, 0))[:, None] + np.arange(_SIDE)) % extent
        for own, extent in zip(np.divmod(centres, shown.shape[1]), shown.shape)
    )
    return _taken(raster, (rows.reshape(-1, 1), columns.repeat(_SIDE, axis=0)), shown)


def _taken(raster: Raster, places: np.ndarray | tuple, alpha: np.ndarray | None) -> Raster:
    assert alpha is not None
    bands = raster.bands[places]
    colours = bands if raster.colours is raster.bands else raster.colours[places]
    return raster._replace(bands=bands, colours=colours, alpha=alpha[places])
