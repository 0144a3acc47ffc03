"""Altered copies of the train images: flipped, rescaled, recoloured, grey, or painted flat."""

import numpy as np
from PIL import Image, ImageDraw

from fcr_cli.core.sizes import fitted, resampled
from training.data import Sample, grey
from training.examples import DRAWING, OBJECTS, SUBJECTS, Example

GREY_SHARE = 0.1
PAINTED_SHARE = 0.03
_TURNED_SHARE = 0.3

Box = tuple[float, float, float, float]  # left, top, right, bottom


def painted(humans: np.ndarray, rng: np.random.Generator) -> Sample:
    """A flat drawing of one human's map or of random shapes, which is its own truth."""
    zoom, shape = int(rng.choice([1, 3, 3])), humans.shape[1:]
    large = (zoom * shape[0], zoom * shape[1])
    plan = resampled(rng.choice(humans), large) if rng.random() < 0.4 else _shapes(large, rng)
    spread = rng.uniform(0.3, 1)
    colours = rng.uniform(0, 255, (256, rng.choice([1, 3, 3]))) * spread
    colours = (colours + rng.uniform(0, 255 * (1 - spread), 3)).astype(np.uint8)
    kernel = (Image.Resampling.LANCZOS, Image.Resampling.BOX)[int(rng.random() < 0.3)]
    drawing = np.array(Image.fromarray(colours[plan]).resize(shape[::-1], kernel))
    if rng.random() < 0.3:
        noisy = drawing + rng.normal(0, rng.uniform(0.3, 6), drawing.shape)
        drawing = noisy.round().clip(0, 255).astype(np.uint8)
    return Sample(drawing, resampled(plan, shape)[None] + 1)


def _shapes(shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    plan = Image.new("L", shape[::-1])
    pen = ImageDraw.Draw(plan)
    for label in range(1, rng.integers(4, 14)):
        centre, reach = rng.uniform(0, plan.size), rng.uniform(0.03, 0.25, 2) * max(shape)
        if (kind := rng.integers(3)) == 2:
            pen.polygon((centre + reach * rng.uniform(-1.5, 1.5, (3, 2))).ravel().tolist(), label)
        else:
            (pen.ellipse, pen.rectangle)[kind]([*centre - reach, *centre + reach], label)
    return np.array(plan)


def recoloured(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    mean = np.full((3, 3), 1 / 3)
    mix = mean + (np.eye(3) - mean) * rng.uniform(0.6, 1.4)
    if rng.random() < 0.25:
        mix = mix[:, rng.permutation(3)]
    mix = mix * rng.uniform(0.92, 1.08, 3) * rng.uniform(0.7, 1.2)
    mixed = (image.astype(np.float32) @ mix.astype(np.float32) + rng.uniform(-10, 25)).clip(0, 255)
    curve = 255 * np.linspace(0, 1, 256) ** np.exp(rng.uniform(-0.3, 0.3))
    return curve.round().astype(np.uint8).take(mixed.astype(np.uint8))


def views(example: Example, work_size: int, rng: np.random.Generator) -> list[Example]:
    """Whole copies near the work size. The first is the photo as users' would be."""

    def view(share: float, mirrored: bool = False, change: str = "") -> Example:
        height, width = example.image.shape[:2]
        shape = fitted((height, width), round(share * work_size))
        image, humans = cut_out(example.image, example.humans, (0, 0, width, height), shape)
        if mirrored:
            image, humans = image[:, ::-1].copy(), humans[:, :, ::-1].copy()
        if change == "painted":
            image, humans = painted(humans, rng)
            return example._replace(image=image, humans=humans, style=DRAWING)
        image = recoloured(image, rng) if change else image
        return example._replace(image=grey(image) if change == "grey" else image, humans=humans)

    if example.style == OBJECTS:
        return [view(1, change="grey" if example.number % 15 == 0 else "")]
    found = [view(1), view(0.96, mirrored=True), view(1.12, True, "colours")]
    found.append(
        view(0.9, change="grey") if example.number % 4 < 2 else view(0.7, change="colours")
    )
    if example.number % 6 < 2:
        found.append(view(1 if example.number % 12 < 6 else 0.6, change="painted"))
    return found


def random_crop(
    example: Example, crop: int, spans: tuple[float, float], rng: np.random.Generator
) -> Example:
    """A square of `crop` pixels, from a copy whose longest side is within `spans` times that."""
    height, width = example.image.shape[:2]
    side = min(max(height, width) / np.exp(rng.uniform(*np.log(spans))), height, width)
    left, top = rng.uniform(0, [width - side, height - side])
    box = (left, top, left + side, top + side)
    image, humans = cut_out(example.image, example.humans, box, (crop, crop))
    step = rng.choice([1, -1])
    turns = int(rng.integers(4)) if rng.random() < _TURNED_SHARE else 0
    image, humans = np.rot90(image[:, ::step], turns), np.rot90(humans[..., ::step], turns, (1, 2))
    kind = rng.random()
    if kind < PAINTED_SHARE and example.style != SUBJECTS:
        return Example(*painted(humans, rng), DRAWING)
    image = recoloured(image, rng)
    return Example(grey(image) if kind > 1 - GREY_SHARE else image, humans, example.style)


def pasted(crop: Example, other: Example, rng: np.random.Generator) -> Example:
    """With a slanted rectangle of another crop on it, whose borders are exactly straight."""
    side, angle = len(crop.image), rng.uniform(0, np.pi)
    places = np.moveaxis(np.indices((side, side), np.float32), 0, 2) - rng.uniform(0, side, 2)
    along = places @ [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
    depth = (rng.uniform(0.04, 0.5, 2) * side - np.abs(along)).min(axis=2)
    cover = (depth / rng.uniform(1, 2.5) + 0.5).clip(0, 1)[..., None]
    image = np.rint(crop.image * (1 - cover) + other.image * cover).astype(np.uint8)
    theirs = other.humans[np.arange(len(crop.humans)) % len(other.humans)]
    theirs = np.where(theirs > 0, 255 - theirs, 0)  # apart from the crop's own labels
    return crop._replace(image=image, humans=np.where(depth > 0, theirs, crop.humans))


def cut_out(image: np.ndarray, humans: np.ndarray, box: Box, shape: tuple[int, int]) -> Sample:
    part = Image.fromarray(image).resize(shape[::-1], Image.Resampling.LANCZOS, box)
    rows, columns = (
        (low + (np.arange(size) + 0.5) * (high - low) / size).astype(int)
        for low, high, size in zip(box[1::-1], box[:1:-1], shape)
    )
    return Sample(np.array(part), humans.take(rows, 1).take(columns, 2))
