"""A simulated user's work on one scene: a first prompt, and then a click on each worst error."""

import numpy as np
from scipy import ndimage

from fcr_cli.core.label_arrays import box_around
from fcr_cli.selection.cues import decoder_inputs
from fcr_cli.selection.prompts import Prompts
from fcr_cli.selection.view import TOKEN_STEP, View
from training.cutting.scenes import Scene
from training.user import next_click, overlap

_SUBJECT_SHARE, _BOX_SHARE, _GROUND_SHARE, _ODD_SHARE = 0.33, 0.4, 0.05, 0.09
_GOOD_ENOUGH = 0.96


class Episode:
    def __init__(self, scene: Scene, view: View, rng: np.random.Generator) -> None:
        if rng.random() < 0.5:
            scene, view = _mirrored(scene, view)
        self._view, self._rng, self.is_coarse = view, rng, bool(scene.is_coarse)
        self._earlier = np.zeros(view.grid, np.float32)
        nothing = np.zeros((0, 2), int)
        self._prompts = Prompts(nothing, nothing)
        has_objects = scene.objects.any()
        if scene.subject is not None and (rng.random() < _SUBJECT_SHARE or not has_objects):
            self.truth, self._prompts = scene.subject, self._prompts._replace(wants_subject=True)
            return
        is_ground = not has_objects or (rng.random() < _GROUND_SHARE and not scene.objects.all())
        if is_ground:  # people also pick what nobody has outlined; the tree stands in for them
            self.truth = _some_region(view, scene.objects == 0, (0.35, 0.6), rng) & (
                scene.objects == 0
            )
        else:
            self.truth = _some_object(scene, rng)
        if not is_ground and rng.random() < _ODD_SHARE:
            self._want_an_odd_shape()
        elif rng.random() < _BOX_SHARE:
            self.truth = self.truth if is_ground else _boxed_with(self.truth, scene, rng)
            self._prompts = self._prompts._replace(box=_loose_box(self.truth, rng))
        else:
            self._click(np.zeros_like(self.truth))

    def inputs(self) -> dict[str, np.ndarray]:
        return decoder_inputs(self._view, self._prompts, self._earlier)

    def clicks(self) -> np.ndarray:
        return np.vstack(self._prompts[:2])

    def goes_on(self, odds: np.ndarray) -> bool:
        """Take the decoder's answer, and say whether the user has more to correct."""
        rng, mask, count = self._rng, odds > 0, len(self.clicks())
        if not self.truth.any() or overlap(mask, self.truth, np.True_) > _GOOD_ENOUGH:
            return False
        if rng.random() < (0.6 if count == 0 else 0.3):
            return False
        # A zoom starts from a guess that had the same prompts; a first look starts from none.
        is_zoom = not self._earlier.any() and rng.random() < 0.3
        rows, columns = self._view.grid
        guess = mask.reshape(rows, TOKEN_STEP, columns, TOKEN_STEP).mean((1, 3), np.float32)
        self._earlier = (2 * guess - 1) * (is_zoom or rng.random() < 0.6)
        for _ in range(0 if is_zoom else rng.integers(1, 2 + count // 2)):
            mask = self._click(mask)
        return True

    def _click(self, mask: np.ndarray) -> np.ndarray:
        """Add a click, and give the mask as if that had mended the error around it."""
        small, truth = mask[::2, ::2], self.truth[::2, ::2]
        if (small == truth).all():
            return mask
        rng = self._rng if self._rng.random() < 0.5 else None
        point, is_inside = next_click(small, truth, np.True_, rng)
        y, x = np.multiply(point, 2)
        inside, outside, box, wants_subject = self._prompts
        if is_inside:
            inside = np.vstack([inside, [y, x]])
        else:
            outside = np.vstack([outside, [y, x]])
        self._prompts = Prompts(inside, outside, box, wants_subject)
        near, mended = np.s_[max(y - 20, 0) : y + 20, max(x - 20, 0) : x + 20], mask.copy()
        mended[near] = self.truth[near]
        return mended

    def _want_an_odd_shape(self) -> None:
        """A part of the object, or the object with a region more or less. Clicks must win."""
        usual, rng = self.truth, self._rng
        region = _some_region(self._view, usual | (rng.random() < 0.3), (0.1, 0.4), rng)
        wanted = [usual & region, usual & ~region, usual | region][rng.integers(3)]
        self.truth = wanted if wanted[::2, ::2].sum() > 20 else usual
        self._click(np.zeros_like(usual))
        for _ in range(rng.integers(1, 4)):
            usual = self._click(usual)


def _some_object(scene: Scene, rng: np.random.Generator) -> np.ndarray:
    chances = np.bincount(scene.objects.ravel())[1:] ** 0.7
    return scene.objects == 1 + rng.choice(len(chances), p=chances / chances.sum())


def _boxed_with(mask: np.ndarray, scene: Scene, rng: np.random.Generator) -> np.ndarray:
    """A box may hold a whole subject, or two things that touch, as a plant and its pot do."""
    if scene.subject is not None:
        return scene.subject if rng.random() < 0.8 else mask
    beside = scene.objects[ndimage.binary_dilation(mask, iterations=2) & ~mask]
    if beside.any() and rng.random() < 0.35:
        return mask | (scene.objects == rng.choice(beside[beside > 0]))
    return mask


def _some_region(
    view: View, touched: np.ndarray, scales: tuple[float, float], rng: np.random.Generator
) -> np.ndarray:
    regions = view.regions(rng.uniform(*scales))[view.pieces]
    return regions == rng.choice(regions[touched])


def _loose_box(mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    box = np.reshape(box_around(mask), (2, 2))
    slack = rng.uniform(0, rng.choice([0, 0, 0.05, 0.15]), (2, 2)) * (box[1] - box[0]) * [[-1], [1]]
    return (box + slack).round().clip(0, np.subtract(mask.shape, 1)).astype(int)


def _mirrored(scene: Scene, view: View) -> tuple[Scene, View]:
    subject = None if scene.subject is None else scene.subject[:, ::-1]
    maps = {name: each[:, ::-1] for name, each in view._asdict().items() if each.ndim > 1}
    maps["merges"] = view.merges
    return scene._replace(objects=scene.objects[:, ::-1], subject=subject), view._replace(**maps)
