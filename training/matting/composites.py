"""Close-ups of an object's edge whose alpha is known, each with a mask that is a little wrong.

Most are a train photo's subject, given drawn fur, hair or leaves and laid on another ground.
"""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from fcr_cli.core.label_arrays import nearest_marked
from training import data
from training.nets import copies

SIDE = 144
_FINE = 3  # outlines are drawn at this many times the size
_REAL_SHARE = 0.2
f32 = np.float32


class CloseUp(NamedTuple):
    image: np.ndarray
    alpha: np.ndarray
    trust: np.ndarray  # in the alpha, from 0 to 1
    mask: np.ndarray
    slip: float


class _Growth(NamedTuple):
    """Strokes that grow out of an outline. Lengths and widths are ranges, in pixels."""

    strokes: tuple[int, int]
    length: tuple[float, float]
    width: tuple[float, float]
    curl: float


_FUR = _Growth((100, 1100), (2, 14), (0.3, 1.4), 0.15)
_HAIR = _Growth((8, 220), (8, 45), (0.3, 1.2), 0.3)
_LEAVES = _Growth((10, 70), (12, 55), (2, 9), 0.12)


def close_up(files: Sequence[tuple[Path, Path]], rng: np.random.Generator) -> CloseUp:
    """Its mask has both sides."""
    while True:
        slip = (
            float(np.exp(rng.uniform(0, np.log(6.5)))) if rng.random() < 0.5 else rng.uniform(3, 6)
        )
        image, outline = _edge_of(*files[int(rng.integers(len(files)))], rng)
        if not 0.08 < outline.mean() < 0.85:
            continue
        alpha, trust = _reduced(outline), np.ones((SIDE, SIDE), f32)
        if rng.random() < _REAL_SHARE:  # people's outlines are good to a pixel or two
            trust = 0.5 * (np.abs(ndimage.uniform_filter(alpha, 5) - 0.5) > 0.45).astype(f32)
        else:
            other = data.read(files[int(rng.integers(len(files)))][0])
            image, alpha = _composite(image, outline, other, slip, rng)
        if 0.03 < (mask := _spoilt(alpha, slip, rng)).mean() < 0.95:
            return CloseUp(_as_photographed(image, rng), alpha, trust, mask, slip)


def _edge_of(photo: Path, truth: Path, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A square on the subject's border, and the subject in it at `_FINE` times its size."""
    image, mask = data.read(photo), data.subject_mask(truth)
    border = np.argwhere((mask[1:, 1:] != mask[:-1, :-1]) | (not mask.any()))
    side = min(SIDE / np.exp(rng.uniform(-0.2, 1)), *mask.shape)
    centre = border[rng.integers(len(border))] if len(border) else np.zeros(2)
    top, left = (centre - side * rng.uniform(0.3, 0.7, 2)).clip(0, np.subtract(mask.shape, side))
    box = left, top, left + side, top + side
    soft = Image.fromarray(ndimage.gaussian_filter(mask * np.uint8(255), 0.7))
    outline = soft.resize((_FINE * SIDE,) * 2, Image.Resampling.BICUBIC, box)
    part = Image.fromarray(image).resize((SIDE, SIDE), Image.Resampling.LANCZOS, box)
    return np.array(part), np.array(outline) > 127


def _reduced(outline: np.ndarray) -> np.ndarray:
    return np.array(Image.fromarray(outline * np.uint8(255)).reduce(_FINE)) / f32(255)


def _composite(
    image: np.ndarray, outline: np.ndarray, other: np.ndarray, slip: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    body = _reduced(outline)
    core = ndimage.minimum_filter(body, 3) == 1
    colours = _mirrored_out(image, core) if core.any() else image
    is_grown = rng.random() < 0.55
    if is_grown:
        growths = [[_FUR], [_HAIR], [_FUR, _HAIR], [_LEAVES]][rng.integers(4)]
        colours, outline = _grown(colours, outline, body, growths, slip, rng)
    elif rng.random() < 0.15:  # a drawing, or a plain thing
        colours = np.full_like(image, rng.integers(256, size=3))
    blur = rng.uniform(1, 3) if rng.random() < 0.08 else max(rng.uniform(-0.3, 0.9), 0)
    alpha = _reduced(outline) if is_grown or rng.random() < 0.9 else (body > 0.5).astype(f32)
    front = ndimage.gaussian_filter(colours * alpha[..., None], (blur, blur, 0))
    alpha = ndimage.gaussian_filter(alpha, blur)
    ground = _ground(image, body, other, rng)
    return (front + (1 - alpha[..., None]) * ground).clip(0, 255).astype(np.uint8), alpha


def _mirrored_out(image: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The known pixels' texture, carried on beyond them."""
    nearest = nearest_marked(known)
    mirrored = (2 * nearest - np.indices(known.shape)).clip(0, SIDE - 1)
    return image[tuple(nearest)][tuple(mirrored)]


def _grown(
    colours: np.ndarray,
    outline: np.ndarray,
    body: np.ndarray,
    growths: list[_Growth],
    slip: float,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    blurred = ndimage.gaussian_filter(body, 5)
    roots = np.argwhere((blurred > 0.4) & (blurred < 0.95))
    if not len(roots):
        return colours, outline
    down, across = np.gradient(-blurred)
    cover, shades = Image.fromarray(outline * np.uint8(255)), Image.new("L", outline.shape, 128)
    pens = ImageDraw.Draw(cover), ImageDraw.Draw(shades)
    for growth in growths:
        count, sweep = rng.integers(*growth.strokes), rng.normal(0, 0.7)
        y, x = roots[rng.integers(len(roots), size=count)].T
        starts = np.arctan2(down[y, x], across[y, x]) + rng.normal(
            sweep, rng.uniform(0.1, 0.7), count
        )
        angles = starts[:, None] + rng.normal(0, growth.curl, (count, 1)) * np.arange(6)
        steps = (
            rng.uniform(*growth.length) * (slip / 4) ** 0.5 * rng.gamma(3, 1 / 15, (count, 1, 1))
        )
        paths = np.cumsum(steps * np.stack([np.cos(angles), np.sin(angles)], 2), axis=1)
        paths = _FINE * (paths - paths[:, :1] + np.column_stack([x, y])[:, None])
        widths = _FINE * rng.uniform(*growth.width) * rng.uniform(0.6, 1.3, count)
        tones = rng.normal(128, rng.uniform(5, 35), count).clip(40, 255).astype(int)
        for path, width, tone in zip(paths.tolist(), widths, tones.tolist()):
            for part, taper in ((path[:4], 1), (path[3:], 0.6)):
                for pen, ink in zip(pens, (255, tone)):
                    pen.line(list(map(tuple, part)), ink, max(round(width * taper), 1))
    # A strand has about one colour along its length.
    smooth = ndimage.gaussian_filter(colours, (*[rng.uniform(0, 5)] * 2, 0))
    colours = np.where(body[..., None] > 0.5, colours, smooth)
    shaded = colours * (np.array(shades.reduce(_FINE))[..., None] / f32(128))
    return shaded.clip(0, 255), np.array(cover) > 0


def _ground(
    image: np.ndarray, body: np.ndarray, other: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    kind, own = rng.random(), ndimage.maximum_filter(body, 7) == 0
    if kind < 0.3 and own.any():
        ground = _mirrored_out(image, own).astype(f32)
    elif kind < 0.5:
        ground = np.full(image.shape, 255 if rng.random() < 0.5 else rng.uniform(0, 255, 3), f32)
    else:
        side = min(SIDE / rng.uniform(1, 3), *other.shape[:2])
        top, left = rng.uniform(0, np.subtract(other.shape[:2], side))
        part = Image.fromarray(other).resize((SIDE, SIDE), box=(left, top, left + side, top + side))
        ground = np.array(part, f32)
    if rng.random() < 0.35:
        ground = ndimage.gaussian_filter(ground, (*[rng.uniform(0.5, 4)] * 2, 0))
    if rng.random() < 0.2:
        shadow = ndimage.shift(body, rng.normal(0, 6, 2), order=0, mode="nearest")
        shadow = ndimage.gaussian_filter(shadow, rng.uniform(2, 8))
        ground *= 1 - rng.uniform(0.2, 0.8) * shadow[..., None]
    return ground


def _spoilt(alpha: np.ndarray, slip: float, rng: np.random.Generator) -> np.ndarray:
    """As a selection would have it: smooth, a little out, and here and there further."""
    if rng.random() < 0.06:
        return alpha > 0.5
    shifts = np.zeros((2, SIDE, SIDE), f32)
    for cells, size in ((round(SIDE / slip / 5), rng.uniform(0.1, 0.7)), (5, rng.exponential(0.5))):
        for shift in shifts:
            noise = Image.fromarray(rng.laplace(0, size * slip * 0.7, (cells, cells)).astype(f32))
            shift += np.array(noise.resize((SIDE, SIDE), Image.Resampling.BICUBIC))
    blurred = ndimage.gaussian_filter(alpha, slip * rng.uniform(0.3, 1.8))
    moved = ndimage.map_coordinates(
        blurred, np.indices(alpha.shape) + shifts, order=1, mode="nearest"
    )
    return moved > rng.uniform(0.27, 0.6)


def _as_photographed(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    image = copies.recoloured(image, rng)
    image = data.grey(image) if rng.random() < copies.GREY_SHARE else image
    if rng.random() < 0.7:
        grain = rng.normal(0, rng.exponential(1.5), (SIDE, SIDE, rng.choice([1, 3])))
        image = (image + grain).round().clip(0, 255).astype(np.uint8)
    if rng.random() < 0.4:
        Image.fromarray(image).save(file := io.BytesIO(), "jpeg", quality=int(rng.integers(70, 98)))
        image = np.array(Image.open(file))
    return image
