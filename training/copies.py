"""Altered copies of the train images: flipped, rescaled, recoloured, grey, or painted flat."""

import numpy as np
from PIL import Image, ImageDraw

from fcr_cli.core.sizes import fitted, resampled
from training.data import Sample, grey
from training.examples import DRAWING, OBJECTS, Example

CROP, SIDES = 160, (248, 420)
TOKEN_CROP, _UNDER_TOKENS = 17, 192  # tokens, and the whole blocks of pixels nearest to them
GREY_SHARE = 0.1
PAINTED_SHARE = 0.03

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


def views(example: Example, rng: np.random.Generator) -> list[Example]:
    """Whole copies near the work size. The first is the photo as users' would be."""

    def view(side: int, mirrored: bool, change: str = "") -> Example:
        height, width = example.image.shape[:2]
        shape = fitted((height, width), side)
        image, humans = _cut_out(example, (0, 0, width, height), shape)
        if mirrored:
            image, humans = image[:, ::-1].copy(), humans[:, :, ::-1].copy()
        if change == "painted":
            image, humans = painted(humans, rng)
            return example._replace(image=image, humans=humans, style=DRAWING)
        image = recoloured(image, rng) if change else image
        return example._replace(image=grey(image) if change == "grey" else image, humans=humans)

    if example.style == OBJECTS:
        return [view(320, False, "grey" * (example.number % 15 == 0))]
    third = view(300, False, "grey") if example.number % 4 < 2 else view(288, False, "colours")
    drawing = [view(320, False, "painted")] if example.number % 6 < 2 else []
    recoloured_views = [view(360, True, "colours"), view(340, False, "colours")]
    return [view(320, False), view(308, True), *recoloured_views, third, *drawing]


def random_crop(example: Example, rng: np.random.Generator) -> Example:
    """At a random scale, for the network without tokens."""
    height, width = example.image.shape[:2]
    side = min(CROP * max(height, width) / np.exp(rng.uniform(*np.log(SIDES))), height, width)
    left, top = rng.uniform(0, [width - side, height - side])
    image, humans = _cut_out(example, (left, top, left + side, top + side), (CROP, CROP))
    image, humans = _turned([image, np.moveaxis(humans, 0, 2)], 0.3, rng)
    humans, kind = np.moveaxis(humans, 2, 0), rng.random()
    if kind < PAINTED_SHARE:
        return Example(*painted(humans, rng), DRAWING)
    image = recoloured(image, rng)
    return Example(
        grey(image) if kind < PAINTED_SHARE + GREY_SHARE else image, humans, example.style
    )


def token_crop(view: Example, rng: np.random.Generator) -> tuple[Example, np.ndarray]:
    """Whole tokens of a view, and the pixels under them."""
    assert view.tokens
    tokens = np.load(view.tokens, mmap_mode="r")
    grid = np.array(tokens.shape[:2])
    top, left = corner = rng.integers(grid - TOKEN_CROP + 1)
    y0, x0, y1, x1 = ([corner, corner + TOKEN_CROP] * np.array(view.image.shape[:2]) / grid).flat
    image, humans = _cut_out(view, (x0, y0, x1, y1), (_UNDER_TOKENS, _UNDER_TOKENS))
    if view.style != DRAWING and (image[..., 0] != image[..., 2]).any():
        image = recoloured(image, rng)
    chosen = tokens[top : top + TOKEN_CROP, left : left + TOKEN_CROP]
    image, humans, chosen = _turned([image, np.moveaxis(humans, 0, 2), chosen], 0.15, rng)
    return Example(image, np.moveaxis(humans, 2, 0), view.style), chosen


def _cut_out(example: Example, box: Box, shape: tuple[int, int]) -> Sample:
    image = Image.fromarray(example.image).resize(shape[::-1], Image.Resampling.LANCZOS, box)
    rows, columns = (
        (low + (np.arange(size) + 0.5) * (high - low) / size).astype(int)
        for low, high, size in zip(box[1::-1], box[:1:-1], shape)
    )
    return Sample(np.array(image), example.humans.take(rows, 1).take(columns, 2))


def _turned(maps: list[np.ndarray], share: float, rng: np.random.Generator) -> list[np.ndarray]:
    step, turns = rng.choice([1, -1]), int(rng.integers(4)) * (rng.random() < share)
    return [np.rot90(each[:, ::step], turns) for each in maps]
