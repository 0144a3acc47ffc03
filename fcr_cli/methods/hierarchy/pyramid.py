"""Take a picture down to the work size, and its labels back up along the picture's own edges."""

import numpy as np
from PIL import Image

from fcr_cli.core.label_arrays import nearest_marked
from fcr_cli.core.pixels import Picture
from fcr_cli.core.sizes import fitted
from fcr_cli.kernels.regions import parts_of, region_borders, relabelled, renumber
from fcr_cli.methods.hierarchy.resampling import doubled, halved, snap_borders

_SLIVER = 4  # pixels at the work size


class Pyramid:
    """A picture, its halvings, and `work`: the picture at the work size."""

    def __init__(self, picture: Picture, work_size: int | None) -> None:
        self._shape = picture.rgb.shape[:2]
        self.levels = [picture]
        shape = fitted(self._shape, work_size)
        self.is_shrunk = shape != self._shape
        while max(self.levels[-1].rgb.shape[:2]) >= 2 * max(shape):
            self.levels.append(Picture(*halved(*self.levels[-1])))
        depth = max(len(self.levels) - 2, 0)
        rgb, visible = self.levels[depth]
        rgb = filled(rgb, visible)
        if self.is_shrunk:
            box = (0, 0, self._shape[1] / 2**depth, self._shape[0] / 2**depth)
            rgb = np.array(Image.fromarray(rgb).resize(shape[::-1], Image.Resampling.LANCZOS, box))
            if visible is not None:
                shares = Image.fromarray(visible.astype(np.float32))
                visible = np.asarray(shares.resize(shape[::-1], Image.Resampling.BILINEAR, box)) > 0
        self.work = Picture(rgb, visible)
        self.keeps_regions = visible is None  # hidden pixels may split them, or part them

    def enlarged(self, labels: np.ndarray) -> np.ndarray:
        """The same regions with the same numbers at full size. Hidden pixels may split some."""
        work_shape, step = labels.shape, 2 ** (len(self.levels) - 1)
        labels = filled(labels, self.work.visible)
        for axis, extent in enumerate(self.levels[-1].rgb.shape[:2]):
            places = np.arange(extent)
            under = (2 * places + 1) * step * work_shape[axis] // (2 * self._shape[axis])
            # Rounded sizes must not make this skip a line, which could cut a region in two.
            labels = labels.take(np.minimum(under, places.clip(max=work_shape[axis] - 1)), axis)
        labels = sharpened(labels, self.levels)
        if self.keeps_regions:
            return labels
        return without_slivers(labels, labels.size / np.prod(work_shape))

    def regions(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Connected `labels` at full size, numbered afresh; and each new number's old one."""
        large = self.enlarged(labels)
        if self.keeps_regions:
            return large, renumber(large, int(labels.max()))
        return parts_of(large)


def sharpened(labels: np.ndarray, levels: list[Picture]) -> np.ndarray:
    """From the size of a picture's last halving to its own, with borders that follow its edges."""
    for depth, (rgb, visible) in reversed(list(enumerate(levels))):
        if depth < len(levels) - 1:
            labels = doubled(labels, rgb.shape)
        if visible is not None:
            labels *= visible
        snap_borders(labels, rgb, sweeps=1 if depth == 0 and len(levels) > 2 else 2)
    return labels


def filled(values: np.ndarray, visible: np.ndarray | None) -> np.ndarray:
    """Each hidden pixel takes the value of the nearest visible one."""
    if visible is None:
        return values
    return values[tuple(nearest_marked(visible))]


def without_slivers(labels: np.ndarray, work_pixel_area: float) -> np.ndarray:
    """Give the scraps that a mask's edge cut off a region to a neighbour."""
    parts, owners = parts_of(labels)
    pairs = region_borders(parts, len(owners) - 1).pairs
    areas = np.bincount(parts.reshape(-1))
    main_areas = np.zeros(owners.max() + 1, areas.dtype)
    np.maximum.at(main_areas, owners, areas)
    scrap = areas < np.minimum(main_areas[owners], _SLIVER * work_pixel_area)
    for first, second in (pairs.T, pairs.T[::-1]):
        moved = scrap[first] & ~scrap[second]
        owners[first[moved]] = owners[second[moved]]
    return relabelled(parts, owners)
