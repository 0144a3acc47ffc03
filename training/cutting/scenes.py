"""The pictures that the decoder learns from: windows on photos, collages and drawings."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from scipy import ndimage

from fcr_cli.core.label_arrays import box_around
from fcr_cli.selection.view import SIDE
from training import data
from training.nets import copies
from training.workspace import Workspace

_HELD_OUT_OF = 20  # one train photo in so many is left out, for choosing settings
_LEAST_PART = 0.1  # of a subject's largest part; a smaller one is no object of its own
_MOST_STRETCH = 1.8


class Scene(NamedTuple):
    image: np.ndarray
    objects: np.ndarray  # each has its own number, and 0 is the rest
    subject: np.ndarray | None = None  # None where nobody has said what it is
    is_coarse: bool = False  # COCO's polygons are


class Scenes:
    """Each scene depends on the seed and its number alone."""

    def __init__(self, work: Workspace, seed: int) -> None:
        self._seed = seed
        self._subjects = train_files(work.subjects, work.limit)
        self._coco = train_files(work.coco, work.limit)

    def __getitem__(self, number: int) -> Scene:
        rng = np.random.default_rng([self._seed, number])
        kinds: dict[Callable[[int, np.random.Generator], Scene], int] = {
            self._whole_subject: 24,
            self._close_subject: 24,
            self._cut_subject: 7,
            self._product: 5,
            self._crowded: 8,
            self._small_thing: 4,
            self._whole_coco: 10,
            self._close_coco: 13,
            self._drawing: 3,
            self._ground: 2,
        }
        shares = np.array(list(kinds.values()))
        scene = list(kinds)[rng.choice(len(kinds), p=shares / shares.sum())](number, rng)
        image = copies.recoloured(scene.image, rng) if rng.random() < 0.4 else scene.image
        return scene._replace(image=data.grey(image) if rng.random() < copies.GREY_SHARE else image)

    def _subject_photo(self, number: int) -> Scene:
        return subject_scene(*self._subjects[number % len(self._subjects)])

    def _coco_photo(self, number: int) -> Scene:
        return coco_scene(*self._coco[number % len(self._coco)])

    def _whole_subject(self, number: int, rng: np.random.Generator) -> Scene:
        return _nearly_whole(self._subject_photo(number), rng)

    def _close_subject(self, number: int, rng: np.random.Generator) -> Scene:
        scene = self._subject_photo(number)
        return _around(scene, scene.objects > 0, rng.uniform(0.03, 0.4, (2, 2)), rng)

    def _cut_subject(self, number: int, rng: np.random.Generator) -> Scene:
        scene = self._subject_photo(number)
        margins = rng.uniform(-0.3, 0.25, (2, 2))
        margins[1, 0] = rng.uniform(-0.5, 0)  # portraits lose their feet
        return _around(scene, scene.objects > 0, margins, rng)

    def _product(self, number: int, rng: np.random.Generator) -> Scene:
        ground = Scene(_plain_ground(rng), np.zeros((SIDE, SIDE), np.uint8))
        scene = _with_pasted(ground, self._subject_photo(number), rng.uniform(0.4, 0.95), rng)
        return scene._replace(subject=scene.objects > 0)

    def _crowded(self, number: int, rng: np.random.Generator) -> Scene:
        scene = self._close_subject(number, rng)
        return _with_pasted(scene, self._subject_photo(number * 7 + 1), rng.uniform(0.3, 0.8), rng)

    def _small_thing(self, number: int, rng: np.random.Generator) -> Scene:
        scene = self._whole_coco(number, rng)
        scene = Scene(scene.image, np.zeros_like(scene.objects))
        for other in rng.integers(len(self._subjects), size=3):
            scene = _with_pasted(scene, self._subject_photo(other), rng.uniform(0.04, 0.3), rng)
        return scene

    def _whole_coco(self, number: int, rng: np.random.Generator) -> Scene:
        return _nearly_whole(self._coco_photo(number), rng)

    def _close_coco(self, number: int, rng: np.random.Generator) -> Scene:
        scene = self._coco_photo(number)
        if not scene.objects.any():
            return _nearly_whole(scene, rng)
        areas = np.bincount(scene.objects.ravel())[1:]
        chosen = scene.objects == 1 + rng.choice(len(areas), p=areas / areas.sum())
        return _around(scene, chosen, rng.uniform(0.05, 0.45, (2, 2)), rng)

    def _drawing(self, number: int, rng: np.random.Generator) -> Scene:
        if rng.random() < 0.4:
            image, (plan,) = copies.painted(self._whole_coco(number, rng).objects[None], rng)
            return Scene(image, plan - 1)
        return _emblem(rng)

    def _ground(self, number: int, rng: np.random.Generator) -> Scene:
        """A picture that has no subject."""
        nothing, photo = np.zeros((SIDE, SIDE), np.uint8), self._subject_photo(number)
        room = ndimage.distance_transform_cdt(np.pad(photo.objects == 0, 1))[1:-1, 1:-1]
        if rng.random() < 0.2 or room.max() < 30:
            return Scene(_plain_ground(rng), nothing, nothing > 0)
        centre, reach = np.array(np.unravel_index(room.argmax(), room.shape)), room.max() - 2
        return _window(photo, np.array([centre - reach, centre + reach]))


def train_files(folder: Path, limit: int | None) -> list[tuple[Path, Path]]:
    """Each photo that is not held out, and its truth."""
    found = data.dataset(folder)
    names = [name for i, name in enumerate(found.names("train"), 1) if i % _HELD_OUT_OF]
    return [(found.photos[name], found.truths[name][0]) for name in data.spread(names, limit)]


def subject_scene(photo: Path, truth: Path) -> Scene:
    subject = data.subject_mask(truth)
    parts = ndimage.label(subject, np.ones((3, 3)))[0]
    areas = np.bincount(parts.ravel(), subject.ravel())
    is_object = (areas > 0) & (areas >= _LEAST_PART * areas.max())
    if not is_object.any():
        return Scene(data.read(photo), subject.astype(np.uint8), subject)
    # A scrap, such as a foot behind a branch, belongs to the nearest object.
    nearest = ndimage.distance_transform_cdt(
        ~is_object[parts], return_distances=False, return_indices=True
    )
    objects = is_object.cumsum()[parts[tuple(nearest)]] * subject
    return Scene(data.read(photo), objects.astype(np.uint8), subject)


def coco_scene(photo: Path, truth: Path) -> Scene:
    with Image.open(truth) as file:
        segments = np.array(file)
    is_object = [n > 0 and _is_object(segments == n) for n in range(segments.max() + 1)]
    objects = (np.cumsum(is_object) * is_object)[segments]
    return Scene(data.read(photo), objects.astype(np.uint8), is_coarse=True)


def _is_object(mask: np.ndarray) -> bool:
    """Not grass or sky, which run along the frame or lie in many places."""
    on_frame = mask[0].mean() + mask[-1].mean() / 2 + mask[:, 0].mean() + mask[:, -1].mean()
    if not 0.002 < mask.mean() < 0.6 or on_frame > 0.4:
        return False
    return np.bincount(ndimage.label(mask)[0][mask]).max() > 0.8 * mask.sum()


def _nearly_whole(scene: Scene, rng: np.random.Generator) -> Scene:
    size, trims = np.array(scene.objects.shape), rng.uniform(-0.06, 0.08, (2, 2)).clip(0)
    return _window(scene, np.array([trims[0], 1 - trims[1]]) * size)


def _around(scene: Scene, mask: np.ndarray, margins: np.ndarray, rng: np.random.Generator) -> Scene:
    """`margins` are shares of the mask's box: before it and after it, along each axis."""
    if not mask.any():
        return _nearly_whole(scene, rng)
    first, last = np.reshape(box_around(mask), (2, 2))
    size = last + 1 - first
    corners = np.array([first - margins[0] * size, last + 1 + margins[1] * size])
    size = corners[1] - corners[0]
    lack = (max(size.max() / _MOST_STRETCH, SIDE / 3) - size).clip(0) / 2
    return _window(scene, (corners + np.array([-lack, lack])).clip(0, mask.shape))


def _window(scene: Scene, corners: np.ndarray) -> Scene:
    box = tuple(corners[:, ::-1].ravel())
    image, (objects,) = copies.cut_out(scene.image, scene.objects[None], box, (SIDE, SIDE))
    return Scene(image, objects, None if scene.subject is None else objects > 0, scene.is_coarse)


def _plain_ground(rng: np.random.Generator) -> np.ndarray:
    """White, as in a shop, or a colour that changes slowly."""
    if rng.random() < 0.45:
        return np.full((SIDE, SIDE, 3), rng.choice([255, 255, 245]), np.uint8)
    corners = rng.uniform(0, 255, rng.choice([1, 3])) + rng.normal(0, rng.uniform(0, 25), (2, 2, 1))
    corners = np.broadcast_to(corners, (2, 2, 3)).clip(0, 255).astype(np.uint8)
    ground = np.asarray(Image.fromarray(corners).resize((SIDE, SIDE), Image.Resampling.BICUBIC))
    return (ground + rng.normal(0, rng.uniform(0, 3), ground.shape)).clip(0, 255).astype(np.uint8)


def _with_pasted(scene: Scene, donor: Scene, share: float, rng: np.random.Generator) -> Scene:
    """With the donor's subject on it, `share` of a side long, and sometimes with its shadow."""
    if not donor.objects.any():
        return scene
    opacity = Image.fromarray((donor.objects > 0) * np.uint8(255))
    box = opacity.getbbox()
    assert box
    size = np.subtract(box[2:], box[:2]) * rng.uniform(0.8, 1.2, 2)
    size = (size * share * SIDE / size.max()).astype(int).clip(2)
    # The outermost pixels hold some of the old ground.
    opacity = opacity.filter(ImageFilter.BoxBlur(1)).point(lambda level: 2 * level - 255)
    colours, opacity = (
        each.resize(tuple(size), Image.Resampling.LANCZOS, box)
        for each in (Image.fromarray(donor.image), opacity)
    )
    place, image = rng.integers(SIDE - size + 1), Image.fromarray(scene.image)
    if rng.random() < 0.4:
        shadow, darkness = Image.new("L", image.size), rng.uniform(0.2, 0.7)
        shadow.paste(opacity, tuple(place + (size * rng.uniform([-0.06, 0], 0.06)).astype(int)))
        shadow = shadow.filter(ImageFilter.GaussianBlur(rng.uniform(0.01, 0.05) * int(size.max())))
        image.paste("black", mask=shadow.point(lambda level: level * darkness))
    image.paste(colours, tuple(place), opacity)
    objects = Image.fromarray(scene.objects)
    solid = opacity.point(lambda level: 255 * (level > 100))
    objects.paste(int(scene.objects.max()) + 1, tuple(place), solid)
    return Scene(np.array(image), np.array(objects))


def _emblem(rng: np.random.Generator) -> Scene:
    """Flat shapes on a plain ground, with outlines, holes and lettering."""
    large, ground = 3 * SIDE, _plain_ground(rng)
    colours, opacity = Image.new("RGB", (large, large)), Image.new("L", (large, large))
    pens = ImageDraw.Draw(colours), ImageDraw.Draw(opacity)
    middle = rng.uniform(0.4, 0.6, 2) * large
    for _ in range(rng.integers(1, 4)):
        centre, reach = middle + rng.normal(0, 0.06 * large, 2), rng.uniform(0.12, 0.36, 2) * large
        box, kind = [*centre - reach, *centre + reach], rng.choice(["ellipse", "rectangle"])
        fill, line = (tuple(rng.integers(256, size=3)) for _ in range(2))
        is_ring = rng.random() < 0.3
        width = int(reach.min() * rng.uniform(*((0.15, 0.6) if is_ring else (-0.1, 0.1))))
        for pen, inks in zip(pens, ((fill, line), (255, 255))):
            getattr(pen, kind)(box, None if is_ring else inks[0], inks[1], max(width, 0))
    if rng.random() < 0.6:
        letters = "".join(map(chr, rng.integers(ord("A"), ord("Z") + 1, rng.integers(1, 6))))
        ink = tuple(ground[0, 0] if rng.random() < 0.5 else rng.integers(256, size=3))
        size = rng.uniform(0.05, 0.16) * large
        pens[0].text(tuple(middle), letters, ink, anchor="mm", font_size=size, stroke_width=3)
    image = Image.fromarray(ground).resize(colours.size)
    image.paste(colours, mask=opacity)
    subject = np.array(opacity.reduce(3)) > 127
    return Scene(np.array(image.reduce(3)), subject.astype(np.uint8), subject)
