"""From clicks, a box or nothing at all to a mask: look at the picture, decode, and zoom."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
from PIL import Image

from fcr_cli.core.pixels import Picture
from fcr_cli.core.settings import AUTO
from fcr_cli.methods import pipeline
from fcr_cli.methods.details.survey import survey
from fcr_cli.methods.details.things import can_hold_things
from fcr_cli.methods.result import Segmentation
from fcr_cli.methods.tree.settings import TreeSettings
from fcr_cli.models import runtime
from fcr_cli.models.table import DECODERS
from fcr_cli.selection.cues import decoder_inputs
from fcr_cli.selection.guesses import Guess
from fcr_cli.selection.prompts import Prompts
from fcr_cli.selection.things import boxed, things_in
from fcr_cli.selection.tidying import tidied
from fcr_cli.selection.view import SIDE, View, look
from fcr_cli.selection.windows import Window

_MOST_ZOOMS = 3
_SAME_WINDOW = 0.7  # an overlap above which another window would show nothing new
_MANY_CLICKS = 3  # with so many, or with none, the case is hard and its mirror image is asked too
_SUBJECT_DOUBT = 1.0  # log odds; training favours small objects, which makes masks too generous
_KEPT_VIEWS = 8  # each has about 4 MB

# From a window, and whether it is mirrored. None is a view that is not to be had.
Views = Callable[..., View | None]


class Selector:
    """The mask depends on the prompts alone; views are kept only to save time."""

    def __init__(
        self,
        picture: Picture,
        settings: TreeSettings,
        threads: int = 1,
        found: Segmentation | None = None,
    ) -> None:
        """`settings` have their model's file. `found` is the picture's tree, if it is at hand."""
        self._picture, self._settings, self._threads = picture, settings, threads
        self._views: dict[tuple[Window, bool], View] = {}
        if found is not None:
            self._things = things_in(found)

    def select(
        self, inside: Iterable[Any], outside: Iterable[Any], box: Any, subject: bool = False
    ) -> np.ndarray:
        return self.mask(Prompts.checked(inside, outside, box, subject, self._picture.shown()))

    def look_ahead(self) -> None:
        """Take the view that every selection starts from."""
        self._view(Window(0, 0, *self._picture.rgb.shape[:2]))

    def mask(self, prompts: Prompts) -> np.ndarray:
        return self._mask(prompts, self._view)

    def hasty_mask(self, prompts: Prompts) -> tuple[np.ndarray, bool]:
        """From the views that are at hand; and whether `mask` would have needed no other."""
        views, lacking = self._views, []

        def at_hand(window: Window, is_mirrored: bool = False) -> View | None:
            view = None if is_mirrored else views.get((window, False))  # a mirror doubles the time
            lacking.append(view is None)
            return view

        return self._mask(prompts, at_hand), not any(lacking)

    def _mask(self, prompts: Prompts, views: Views) -> np.ndarray:
        """A click on one of the picture's small things means that thing, and so does a box."""
        if prompts.wants_subject or self._things is None:
            return self._decoded(prompts, views)
        if prompts.box is not None:
            return self._decoded(prompts, views) | boxed(self._things, self._picture.rgb, prompts)
        picked, dropped = (self._things[tuple(each.T)] for each in prompts[:2])
        is_whole = (picked > 0) & ~np.isin(picked, dropped)
        mask = np.isin(self._things, picked[is_whole])
        if not is_whole.all():
            mask |= self._decoded(prompts._replace(inside=prompts.inside[~is_whole]), views)
        return mask

    def _decoded(self, prompts: Prompts, views: Views) -> np.ndarray:
        shape, visible = self._picture.rgb.shape, self._picture.visible
        whole = window = Window(0, 0, *shape[:2])
        if prompts.box is not None:
            window = Window.around(np.vstack([prompts.box, prompts.inside]), shape)
        guess = self._guess(window, prompts, views) or self._guess(whole, prompts, self._view)
        assert guess
        for turn in range(_MOST_ZOOMS):
            if not len(held := np.vstack([guess.extent(), prompts.inside])):
                break
            if (closer := Window.around(held, shape)).overlap(window) < _SAME_WINDOW:
                window = closer
            elif turn:  # even without a zoom, the first guess gains from a second thought
                break
            if not (better := self._guess(window, prompts, views, guess)):
                break
            guess = better
        mask = guess.mask(shape)
        prompts.enforce(mask, radius=max(guess.window.shape) / SIDE)
        return mask if visible is None else mask & visible

    def _guess(
        self, window: Window, prompts: Prompts, views: Views, before: Guess | None = None
    ) -> Guess | None:
        if (view := views(window)) is None:
            return None
        moved = prompts.moved(window.to_view)
        earlier = before.as_earlier(window) if before else np.zeros(view.grid, np.float32)
        odds = self._odds(view, moved, earlier)
        is_hard = (
            prompts.wants_subject or len(prompts.inside) + len(prompts.outside) >= _MANY_CLICKS
        )
        if is_hard and (mirror := views(window, is_mirrored=True)):
            last = view.rgb.shape[1] - 1
            moved_too = moved.moved(lambda points: points * [1, -1] + [0, last])
            odds = (odds + self._odds(mirror, moved_too, earlier[:, ::-1])[:, ::-1]) / 2
        odds -= _SUBJECT_DOUBT if prompts.wants_subject else 0
        return Guess(window, tidied(odds, view, moved))

    def _odds(self, view: View, prompts: Prompts, earlier: np.ndarray) -> np.ndarray:
        inputs = decoder_inputs(view, prompts, earlier)
        batch = {name: np.ascontiguousarray(each[None]) for name, each in inputs.items()}
        return runtime.run(DECODERS[self._settings.method], batch, self._threads)[0][0]

    def _view(self, window: Window, is_mirrored: bool = False) -> View:
        if (view := self._views.get(key := (window, is_mirrored))) is None:
            rgb = window.pixels(self._image)
            view = look(rgb[:, ::-1].copy() if is_mirrored else rgb, self._settings, self._threads)
        others = [each for each in self._views.items() if each[0] != key]
        self._views = dict([*others, (key, view)][-_KEPT_VIEWS:])
        return view

    @cached_property
    def _image(self) -> Image.Image:
        """What is left out becomes a plain ground, on which the rest stands out."""
        rgb, visible = self._picture
        image = Image.fromarray(rgb)
        if visible is not None:
            is_pale = 2 * np.count_nonzero(visible & (rgb[..., 1] > 200)) > visible.sum()
            image.paste("black" if is_pale else "white", mask=Image.fromarray(~visible))
        return image

    @cached_property
    def _things(self) -> np.ndarray | None:
        if self._settings.work_size != AUTO or not can_hold_things(survey(self._picture)):
            return None  # without the cost of a tree
        return things_in(pipeline.uncut(self._picture, self._settings, self._threads))
