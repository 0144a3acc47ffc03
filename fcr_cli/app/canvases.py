"""The few images that are open, each with what answers a click on it."""

import io
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numpy as np
from PIL import Image

from fcr_cli.app.photos import Photos
from fcr_cli.app.run_maps import RunMap
from fcr_cli.core.errors import FcrError
from fcr_cli.core.palette import LEFT_OUT
from fcr_cli.core.pixels import Picture
from fcr_cli.core.sizes import Shape, fitted
from fcr_cli.files.images.encoding import png_bytes
from fcr_cli.methods import pipeline
from fcr_cli.selection.prompts import Prompts
from fcr_cli.selection.selector import Selector

_KEPT = 3  # the image on screen, the next, and one more for a second tab or a step back
_LONGEST_VIEW = 4096
_LOSSLESS_PIXELS = 1_000_000


class Canvas:
    def __init__(self, picture: Picture, settings: Any, threads: int) -> None:
        self.picture, self._settings, self._threads = picture, settings, threads
        self.shape: Shape = picture.rgb.shape[:2]
        self._image, self._lock = Image.fromarray(picture.rgb), threading.Lock()
        if picture.visible is not None:
            self._image.paste(LEFT_OUT, mask=Image.fromarray(~picture.visible))
        self._ready: tuple[Selector, dict[str, Any]] | None = None

    def prepared(self) -> tuple[Selector, dict[str, Any]]:
        """Its selector, and its tree as the page takes it."""
        with self._lock:
            if self._ready is None:
                found = pipeline.uncut(self.picture, self._settings, self._threads)
                selector = Selector(self.picture, self._settings, self._threads, found)
                selector.look_ahead()
                assert found.tree
                self._ready = (
                    selector,
                    {
                        "pieces": RunMap.of(found.tree.pieces).json(),
                        "count": found.tree.piece_count,
                        "merges": found.tree.merges.ravel().tolist(),
                        "levels": found.tree.levels.tolist(),
                    },
                )
            return self._ready

    def select(self, inside: Any, outside: Any, box: Any, is_hasty: bool) -> tuple[RunMap, bool]:
        """The mask, and whether it is the best to be had. A hasty one needs no new view."""
        selector = self.prepared()[0]
        prompts = Prompts.checked(inside, outside, box, False, self.picture.shown())
        if is_hasty:
            mask, is_final = selector.hasty_mask(prompts)
            return RunMap.of_mask(mask), is_final
        return RunMap.of_mask(selector.mask(prompts)), True

    def view(self, box: tuple[int, ...], side: int) -> tuple[bytes, str]:
        """A file of the part in a left, top, right and bottom, at most `side` long; its type."""
        left, top, right, bottom = box
        if not (0 <= left < right <= self.shape[1] and 0 <= top < bottom <= self.shape[0]):
            raise FcrError("that part is not in the image")
        shape = fitted((bottom - top, right - left), min(max(side, 1), _LONGEST_VIEW))
        part = self._image.resize(shape[::-1], Image.Resampling.BOX, (left, top, right, bottom), 2)
        if shape[0] * shape[1] <= _LOSSLESS_PIXELS:
            return png_bytes(np.asarray(part)), "image/png"
        part.save(file := io.BytesIO(), "jpeg", quality=92, subsampling=0)
        return file.getvalue(), "image/jpeg"


class Canvases:
    def __init__(self, photos: Photos, settings: Any, threads: int) -> None:
        self._photos, self._settings, self._threads = photos, settings, threads
        self._open: dict[int, Future[Canvas]] = {}
        self._lock, self._ahead = threading.Lock(), ThreadPoolExecutor(1)
        self._wanted: int | None = None

    def get(self, index: int) -> Canvas:
        """Whoever asks first reads it, and the others wait. A failure is not kept."""
        with self._lock:
            is_new, future = index not in self._open, self._open.pop(index, Future())
            self._open = dict([*self._open.items(), (index, future)][-_KEPT:])
        if is_new:
            try:
                picture = self._photos.read(index, self._settings)
                future.set_result(Canvas(picture, self._settings, self._threads))
            except Exception as error:
                future.set_exception(error)
                with self._lock:
                    self._open.pop(index, None)
        return future.result()

    def picture(self, index: int) -> Picture:
        """Without closing another image for it."""
        if future := self._open.get(index):
            return future.result().picture
        return self._photos.read(index, self._settings)

    def prepare(self, index: int) -> None:
        """In the background. It replaces an earlier wish that is still waiting."""
        self._wanted = index
        self._ahead.submit(self._prepare, index)

    def _prepare(self, index: int) -> None:
        if index == self._wanted:
            with suppress(FcrError):  # it is named when the user gets there
                self.get(index).prepared()

    def close(self) -> None:
        self._ahead.shutdown(wait=False, cancel_futures=True)
