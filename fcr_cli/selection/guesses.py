"""The decoder's answer for one window, and the mask that it stands for."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from fcr_cli.core.label_arrays import box_around
from fcr_cli.core.tiles import Tile, shape_of, widened
from fcr_cli.methods.tree.rule import sigmoid
from fcr_cli.selection.view import TOKEN_STEP
from fcr_cli.selection.windows import Window

_REACH = 3  # pixels of a view, of the kernel that enlarges it


class Guess(NamedTuple):
    window: Window
    odds: np.ndarray  # the log odds that each pixel of the window's view is the object's

    def extent(self) -> np.ndarray:
        """The corners of the mask in the picture; none if it is empty."""
        if self.odds.max() <= 0:
            return np.zeros((0, 2))
        first, last = np.reshape(box_around(self.odds > 0), (2, 2))
        zoom = np.divide(self.window.shape, self.odds.shape)
        return self.window.corner + np.array([first * zoom, (last + 1) * zoom - 1])

    def as_earlier(self, window: Window) -> np.ndarray:
        """For the decoder: from -1 to 1 at each token of a view of `window`, and 0 where unseen."""
        corners = np.reshape(window, (2, 2)) - self.window.corner
        box = (corners * self.odds.shape / self.window.shape)[:, ::-1].ravel()
        sides = Image.fromarray(np.sign(self.odds))
        moved = sides.transform(window.view_shape[::-1], Image.Transform.EXTENT, tuple(box))
        return np.array(moved.reduce(TOKEN_STEP))

    def mask(self, shape: tuple[int, ...]) -> np.ndarray:
        """At the picture's size."""
        mask = np.zeros(shape[:2], bool)
        chances = Image.fromarray(np.rint(255 * sigmoid(self.odds)).astype(np.uint8))
        if self.odds.max() > 0:
            # Only the part that holds the object is enlarged, which may be little of a large photo.
            top, left, bottom, right = box_around(self.odds > 0)
            held = widened(np.s_[top : bottom + 1, left : right + 1], _REACH, self.odds.shape)
            part = Tile(self.odds.shape, held, held).core_at(self.window.shape)
            zoom = np.divide(self.odds.shape, self.window.shape)
            (top, bottom), (left, right) = ((s.start * z, s.stop * z) for s, z in zip(part, zoom))
            box = left, top, min(right, chances.width), min(bottom, chances.height)
            if min(size := shape_of(part)):
                enlarged = chances.resize(size[::-1], Image.Resampling.BICUBIC, box)
                mask[self.window.slices][part] = np.asarray(enlarged) > 127
        return mask
