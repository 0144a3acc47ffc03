"""Small patches from many tiles or frames, on which one scaling is measured for all of them.

They are patches and not single pixels, since the scaling looks at neighbours to tell noise.
"""

from collections.abc import Sequence

import numpy as np

from fcr_cli.core.pixels import Raster

PATCHES, _SIDE = 1024, 32  # a megapixel in all


def patches(raster: Raster, visible: np.ndarray | None, count: int, seed: int) -> Raster:
    """That many, one below the other, around visible pixels. Their alpha is `visible`."""
    shown = np.ones(raster.bands.shape[:2], bool) if visible is None else visible
    centres = np.random.default_rng(seed).choice(np.flatnonzero(shown), count)
    rows, columns = (
        ((own - _SIDE // 2).clip(0, max(extent - _SIDE, 0))[:, None] + np.arange(_SIDE)) % extent
        for own, extent in zip(np.divmod(centres, shown.shape[1]), shown.shape)
    )
    taken = rows.reshape(-1, 1), columns.repeat(_SIDE, axis=0)
    bands = raster.bands[taken]
    colours = bands if raster.colours is raster.bands else raster.colours[taken]
    return raster._replace(bands=bands, colours=colours, alpha=shown[taken])


def stacked(samples: Sequence[Raster]) -> Raster:
    first = samples[0]
    bands, alpha = (
        np.concatenate([getattr(s, name) for s in samples]) for name in ("bands", "alpha")
    )
    is_plain = first.colours is first.bands
    colours = bands if is_plain else np.concatenate([each.colours for each in samples])
    return first._replace(bands=bands, colours=colours, alpha=alpha)
