"""Altered copies of the train images: flipped, rescaled, recoloured, grey, or painted flat."""

import numpy as np
from PIL import Image, ImageDraw

from benchmarks.data import Sample, grey, shrunk
from fcr_cli.sizes import resampled

CROP = 160
SIDES = (248, 280, 320, 360, 420)
HUMANS = 5  # per crop, so that a batch is one array
GREY_SHARE = 0.1
PAINTED_SHARE = 0.03

Example = dict[int, Sample]  # by longest side


def at_all_sides(sample: Sample) -> Example:
    return {side: shrunk(sample, side) for side in SIDES}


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
    return Sample(drawing, np.broadcast_to(resampled(plan, shape), humans.shape))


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


def random_crop(example: Example, rng: np.random.Generator) -> Sample:
    image, humans = example[rng.choice(SIDES)]
    top, left = (rng.integers(extent - CROP + 1) for extent in image.shape[:2])
    image = image[top : top + CROP, left : left + CROP]
    chosen = np.resize(rng.permutation(len(humans)), HUMANS)
    humans = humans[chosen, top : top + CROP, left : left + CROP]
    if rng.random() < 0.5:
        image, humans = image[:, ::-1], humans[:, :, ::-1]
    if rng.random() < 0.5:
        turns = int(rng.integers(4))
        image, humans = np.rot90(image, turns), np.rot90(humans, turns, (1, 2))
    kind = rng.random()
    if kind < PAINTED_SHARE:
        return painted(humans, rng)
    image = recoloured(image, rng)
    return Sample(grey(image) if kind < PAINTED_SHARE + GREY_SHARE else image, humans)
