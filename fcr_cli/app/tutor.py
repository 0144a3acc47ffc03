"""The thread that learns from the marks as they are saved, and suggests more."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from fcr_cli.app.canvases import Canvases
from fcr_cli.app.marking import Marking
from fcr_cli.app.pupil import Pupil
from fcr_cli.app.store import Store
from fcr_cli.classes.lessons import most_varied
from fcr_cli.core.errors import FcrError, describe

_LATEST_IMAGES, _TAUGHT_IMAGES = 48, 12  # of those marked last, the most varied are learned from
_CANDIDATES = 16  # unmarked images, of which the least certain is offered
_PAUSE = 0.7  # seconds without an edit, before it learns again


class Tutor:
    def __init__(
        self, store: Store, canvases: Canvases, count: int, settings: Any, threads: int
    ) -> None:
        self._store, self._canvases, self._count = store, canvases, count
        self._pupil = Pupil(canvases.picture, settings, threads)
        self._order = np.random.default_rng(0).permutation(count).tolist()
        self._wake, self._is_stale, self._is_closed = threading.Event(), True, False
        self._focus, self._round, self._activity = 0, 0, ""
        self._markings: dict[int, tuple[str, Marking]] = {}  # with their revisions
        self._marked: set[int] = set()
        # With the round of learning that each is from. None stands for a failure.
        self._suggestions: dict[int, tuple[int, Marking | None]] = {}
        self._confidences: dict[int, tuple[int, float | None]] = {}
        self._thread = threading.Thread(target=self._work, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._is_closed = True
        self._wake.set()

    def marks_changed(self) -> None:
        self._is_stale = True
        self._wake.set()

    def look_at(self, index: int) -> None:
        if index != self._focus:
            self._focus = index
            self._wake.set()

    def suggestions(self, index: int) -> Marking | None:
        return self._suggestions.get(index, (0, None))[1]

    def status(self, index: int) -> dict[str, Any]:
        known = {at: own for at, (_, own) in self._confidences.items() if own is not None}
        others = known.keys() - self._marked - {index}
        own_round = self._suggestions.get(index, (0, None))[0]
        return {
            "activity": self._activity,
            "hasLearned": self._pupil.model is not None,
            "round": own_round,
            "isCurrent": own_round == self._round and not (self._is_stale or self._activity),
            "leastCertain": min(others, key=known.__getitem__, default=None),
            "marked": len(self._marked),
        }

    def _work(self) -> None:
        while not self._is_closed:
            self._wake.clear()
            if step := self._next_step():
                try:
                    step()
                except Exception as error:  # marking must go on without suggestions
                    logging.getLogger("fcr_cli").debug("learning failed", exc_info=True)
                    self._activity = f"Learning failed: {describe(error)}"
                    self._pupil.model = None
            else:
                self._wake.wait()

    def _next_step(self) -> Callable[[], None] | None:
        """The most urgent. Suggestions for the image on screen come even before newer marks."""
        has_model, near = self._pupil.model is not None, self._near()
        due = [at for at in near if self._suggestions.get(at, (0,))[0] < self._round]
        if self._is_stale and not (has_model and self._focus in due):
            return self._learn
        if has_model and due:
            return partial(self._suggest, due[0])
        unmarked = (at for at in self._order if at not in self._marked)
        for _, index in zip(range(_CANDIDATES), unmarked if has_model else ()):
            if self._confidences.get(index, (0,))[0] < self._round:
                return partial(self._judge, index)
        return None

    def _near(self) -> list[int]:
        return [at for at in (self._focus, self._focus + 1) if at < self._count]

    def _learn(self) -> None:
        while self._wake.wait(_PAUSE) and not self._is_closed:
            self._wake.clear()
        self._activity, self._is_stale = "Learning…", False
        marked = self._latest_marks()
        classes, chosen = self._store.classes(), list(marked)
        has = np.array([[c.name in each.names for c in classes] for each in marked.values()], float)
        if has.size and has.any(0).sum() > 1:
            taught = {chosen[at]: marked[chosen[at]] for at in most_varied(has, _TAUGHT_IMAGES)}
            self._pupil.learn(taught, classes)
        else:
            self._pupil.model = None
        self._round, self._activity = self._round + 1, ""
        if self._pupil.model is None:
            self._suggestions, self._confidences = {}, {}

    def _latest_marks(self) -> dict[int, Marking]:
        store, filed = self._store, self._store.marked()
        latest = sorted(filed, key=lambda at: store.path(at).stat().st_mtime_ns)[-_LATEST_IMAGES:]
        kept = {}
        for index in sorted(latest):
            with suppress(FcrError):  # it is named when the user gets there
                known = self._markings.get(index)
                is_same = known and known[0] == store.revision(index)
                marking, revision = (known[1], known[0]) if known and is_same else store.read(index)
                kept[index] = revision, marking
        self._markings = kept
        self._marked = set(filed) - {at for at, (_, each) in kept.items() if not each.names}
        return {index: each for index, (_, each) in kept.items() if each.names}

    def _suggest(self, index: int) -> None:
        found = None
        with suppress(FcrError):
            own = self._markings[index][1] if index in self._markings else None
            found = self._pupil.suggestions(index, self._canvases.picture(index), own)
        near = {at: each for at, each in self._suggestions.items() if at in self._near()}
        self._suggestions = near | {index: (self._round, found)}

    def _judge(self, index: int) -> None:
        confidence = None
        with suppress(FcrError):
            confidence = self._pupil.confidence(index)
        self._confidences = self._confidences | {index: (self._round, confidence)}
