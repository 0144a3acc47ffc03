"""Classes that are learned in a second or two, for suggestions.

It is `fcr learn`'s linear expert and the tree's vote, at one size and with nothing chosen by
cross-validation. What the networks see in an image is kept, since only its marks change.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from fcr_cli.app.marking import Category, Marking, legend_for
from fcr_cli.app.run_maps import RunMap
from fcr_cli.classes.bands import Bands, Scan
from fcr_cli.classes.choosing import BY_OUTLINE, USUAL_MIXES
from fcr_cli.classes.learning import sizes_of
from fcr_cli.classes.lessons import whole_lesson
from fcr_cli.classes.marks import Truth
from fcr_cli.classes.model import Maps, Model, Scale
from fcr_cli.classes.trial import Trial
from fcr_cli.classes.windows import Sight, sight
from fcr_cli.core.errors import FcrError
from fcr_cli.core.pixels import Picture
from fcr_cli.core.sizes import fitted, resampled
from fcr_cli.core.tiles import whole_tile
from fcr_cli.methods.hierarchy.pyramid import Pyramid, filled

_WORK_SIDE = 640
_TAUGHT = 9000  # pixels in all
_SPECK, _RIM = 20, 7  # pixels at the work size, of an area and a width: too little for an object
_KEPT_SIGHTS = 36  # of about 12 MB each
_MIX = USUAL_MIXES[True]
_AS_THEY_ARE = np.eye(4, 3, dtype=np.float32)
_COLOURS = Bands("8 bits", True, _AS_THEY_ARE, _AS_THEY_ARE)


class Glimpse(NamedTuple):
    seen: Sight
    visible: np.ndarray  # at the work size


class Pupil:
    """For one thread. Images are known by their numbers."""

    def __init__(self, read: Callable[[int], Picture], settings: Any, threads: int) -> None:
        self._read, self._settings, self._threads = read, settings, threads
        self._glimpses: dict[int, Glimpse] = {}
        self.model: Model | None = None

    def learn(self, marked: dict[int, Marking], classes: Sequence[Category]) -> None:
        """There is no model unless two classes have marks that are large enough to be seen."""
        lessons, rng = [], np.random.default_rng(0)
        for index, marking in marked.items():
            seen, visible = self._glimpse(index)
            truth = _truth(marking, classes, visible)
            if truth.classes.any():
                lessons.append(whole_lesson(index, seen, truth, _TAUGHT / len(marked), rng))
        learned = np.unique([n for each in lessons for n in np.unique(each.points.classes)])
        if len(learned) < 2:
            self.model = None
            return
        legend = legend_for(classes)
        is_object = np.array([False, *(each.is_object for each in classes)])
        experts = Trial(lessons, learned, marks_meet=True).of_classes().experts(_MIX)
        sizes, places = sizes_of(lessons, is_object), tuple(learned.tolist())
        self.model = Model(
            legend, places, _COLOURS, Scale(1, None), experts, _MIX, None, BY_OUTLINE, sizes
        )

    def confidence(self, index: int) -> float:
        """The mean probability of each pixel's likeliest class."""
        maps = self._maps(index)
        return float(maps.chances[maps.places > 0].mean())

    def suggestions(self, index: int, picture: Picture, own: Marking | None = None) -> Marking:
        """At the picture's size, with borders on its edges, and only where `own` has no marks."""
        assert self.model
        maps, marks = self._maps(index), own.marks if own else RunMap.blank(picture.rgb.shape[:2])
        is_marked = marks.pixels(maps.places.shape) > 0
        places = _without_rims(maps.places, is_marked, self.model.is_object)
        labels, places, _ = self.model.work_regions(maps._replace(places=places), least=0)
        is_speck = self.model.is_object[places] & (np.bincount(labels.reshape(-1)) < _SPECK)
        is_kept = ~is_speck[labels] & (labels > 0)
        if not is_kept.any():
            return Marking.blank(marks.shape)
        labels, pyramid = filled(labels, is_kept), Pyramid(picture, max(labels.shape))
        labels = pyramid.enlarged(labels) if pyramid.is_shrunk else labels * picture.shown()
        labels = labels * (marks.pixels() == 0) if own else labels
        names = [self.model.legend[each - 1].name for each in places[1:]]
        return Marking(RunMap.of(labels), names).tidied()

    def _maps(self, index: int) -> Maps:
        assert self.model
        seen, visible = self._glimpse(index)
        maps = self.model.window_maps(seen, self._settings, self._threads)
        return maps._replace(places=maps.places * visible)

    def _glimpse(self, index: int) -> Glimpse:
        glimpse = self._glimpses.pop(index, None) or self._looked_at(self._read(index))
        self._glimpses = dict([*self._glimpses.items(), (index, glimpse)][-_KEPT_SIGHTS:])
        return glimpse

    def _looked_at(self, picture: Picture) -> Glimpse:
        """It goes by the picture that the user sees, so photos of any kind can be mixed."""
        scan = Scan(*picture)
        shape = fitted(scan.values.shape, _WORK_SIDE)
        seen = sight(scan, whole_tile(shape), _COLOURS)
        if seen is None:
            raise FcrError("all of its pixels are transparent or have no data")
        seen = seen.with_tokens([_MIX.zoom], self._settings, self._threads)
        seen = seen.with_tree(self._settings, self._threads)
        halved = {zoom: each.astype(np.float16) for zoom, each in seen.tokens.items()}
        return Glimpse(seen._replace(tokens=halved), resampled(picture.shown(), shape))


def _without_rims(places: np.ndarray, is_marked: np.ndarray, is_object: np.ndarray) -> np.ndarray:
    """0 on the marks, and on the thin edge by which an object that is marked is seen larger."""
    in_object = is_object[places] & ~is_marked
    is_thin = in_object & ~ndimage.binary_opening(in_object, np.ones((_RIM, _RIM)))
    return places * ~(is_marked | (is_thin & ndimage.maximum_filter(is_marked, 2 * _RIM + 1)))


def _truth(marking: Marking, classes: Sequence[Category], visible: np.ndarray) -> Truth:
    places = {each.name: place for place, each in enumerate(classes, 1)}
    own = np.array([0, *(places[name] for name in marking.names)], np.uint8)
    is_object = np.array([False, *(each.is_object for each in classes)])[own]
    numbers = marking.marks.pixels((len(visible), visible.shape[1])) * visible
    return Truth(own[numbers], numbers * is_object[numbers])
