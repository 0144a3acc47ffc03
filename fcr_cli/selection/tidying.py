"""Make the decoder's log odds obey the prompts, and rid them of ragged patches and specks."""

import numpy as np

from fcr_cli.kernels.regions import parts_of
from fcr_cli.selection.prompts import Prompts
from fcr_cli.selection.view import View

_VOTE, _VOTING_SCALE = 2.0, 0.1  # the log odds that a region of this cut lends its pixels
_SURE = 3.0  # the log odds that a click gives its own pixel, and a box what lies beyond it
_CLICK_REACH, _CLICK_COLOURS = 12, 30  # how far a click counts: in the view's pixels, and in levels
_ISLAND, _PINHOLE = 0.03, 0.002  # of the largest part; smaller ones are seldom meant


def tidied(odds: np.ndarray, view: View, prompts: Prompts) -> np.ndarray:
    """`prompts` are in the view's pixels."""
    regions = view.regions(_VOTING_SCALE)[view.pieces].ravel()
    votes = np.bincount(regions, np.tanh(odds / 2).ravel()) / np.bincount(regions).clip(1)
    odds = odds + _VOTE * votes.astype(np.float32)[regions].reshape(odds.shape)
    inside, outside = prompts.clicks_within(odds.shape)
    for points, side in ((outside, -1), (inside, 1)):
        for point in points:
            if (lack := _SURE - side * odds[tuple(point)]) > 0:
                odds += side * lack * _pull(view.rgb, point)
    prompts.keep_to_box(odds, -_SURE)
    parts, sides = parts_of((odds > 0).view(np.uint8) + 1)
    areas, is_object = np.bincount(parts.reshape(-1)), sides == 2
    is_stray = areas < np.where(is_object, _ISLAND, _PINHOLE) * areas[is_object].max(initial=0)
    is_stray[parts[tuple(np.vstack([inside, outside]).T)]] = False
    return np.where(is_stray[parts], np.where(odds > 0, -_SURE, _SURE), odds).astype(np.float32)


def _pull(rgb: np.ndarray, point: np.ndarray) -> np.ndarray:
    """1 at the click, and less for pixels that are further off or of another colour."""
    down, across = (
        np.exp(-np.square((np.arange(extent) - at) / _CLICK_REACH))
        for extent, at in zip(rgb.shape, point)
    )
    gaps = (rgb - rgb[tuple(point)].astype(np.float32)) / _CLICK_COLOURS
    return np.outer(down, across) / (1 + np.einsum("yxc,yxc->yx", gaps, gaps))
