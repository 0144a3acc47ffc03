"""An image's classes as a map, as a picture with a legend, and as totals."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from fcr_cli.classes.legend import LEFT_OUT_VALUE, Legend
from fcr_cli.classes.model import Named
from fcr_cli.files.classes.class_maps import About
from fcr_cli.views.listing import Scene
from fcr_cli.views.pictures import overlay

_TINT = 0.4  # a class's share of a pixel's colour
_LEAST_TEXT, _TEXT_SHARE, _LEAST_WIDTH = 13, 1 / 45, 200  # pixels; of the width; pixels
_LONGEST_NAME = 40  # letters


def class_values(labels: np.ndarray, named: Named) -> np.ndarray:
    values = np.array([LEFT_OUT_VALUE, *(each.value for each in named.legend)], np.uint8)
    return values[named.places][labels]


def class_overlay(labels: np.ndarray, rgb: np.ndarray, named: Named) -> np.ndarray:
    """The photo, tinted but for its background, with the legend on a strip below it."""
    places = Image.fromarray(named.places.astype(np.uint8)[labels])
    tints = [
        (*each.colour, 0 if each.is_background else round(255 * _TINT)) for each in named.legend
    ]
    places.putpalette(np.array([(0, 0, 0, 0), *tints], np.uint8).tobytes(), "RGBA")
    tinted, paint = Image.fromarray(rgb), places.convert("RGBA")
    tinted.paste(paint, mask=paint)
    picture = overlay(labels, np.asarray(tinted))
    strip = _legend_strip(named.legend, max(rgb.shape[1], _LEAST_WIDTH))
    spare = strip.shape[1] - picture.shape[1]
    return np.vstack([np.pad(picture, ((0, 0), (0, spare), (0, 0)), constant_values=255), strip])


def _legend_strip(legend: Legend, width: int) -> np.ndarray:
    size = max(_LEAST_TEXT, round(width * _TEXT_SHARE))
    font, gap, places = _font(size), size // 2, []
    x = y = gap
    for each in (each for each in legend if not each.is_background):
        name = each.name if len(each.name) <= _LONGEST_NAME else f"{each.name[:_LONGEST_NAME]}…"
        length = size + gap + font.getlength(name)
        if x > gap and x + length > width:
            x, y = gap, y + size + gap
        places.append((x, y, name, each.colour))
        x += round(length) + 2 * gap
    strip = Image.new("RGB", (width, y + size + gap), "white")
    pen = ImageDraw.Draw(strip)
    for x, y, name, colour in places:
        pen.rectangle((x, y, x + size - 1, y + size - 1), colour, "black")
        pen.text((x + size + gap, y + size / 2), name, "black", font, "lm")
    return np.asarray(strip)


def _font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's, without importing that. Pillow's own has few letters but English ones."""
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    return ImageFont.truetype(Path(spec.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf", size)


def about_classes(scene: Scene, pixels: np.ndarray, ground: np.ndarray) -> About:
    """From the areas of the regions from 1."""
    assert scene.named
    areas = {"area": pixels} | scene.in_real_units({"area": pixels}, ground)
    totals = _totals(scene.named, areas)
    if scene.frame:
        totals = {"frame": scene.frame.number, "time": scene.frame.time} | totals
    return About(scene.named.legend, totals)


def _totals(named: Named, areas: dict[str, np.ndarray]) -> dict[str, Any]:
    """The image's row of a batch's table. `areas` are the regions' in each unit, `area` first."""
    pixels, places = areas["area"], named.places[1:]
    whole = int(pixels.sum())
    confidence = round(float(named.confidences[1:] @ pixels / whole), 4) if whole else None
    totals: dict[str, Any] = {"confidence": confidence}
    for place, each in enumerate(named.legend, 1):
        is_own = places == place
        totals[f"{each.name}_count"] = int(is_own.sum())
        for unit, own in areas.items():
            total = own[is_own].sum().item()
            totals[f"{each.name}_{unit}"] = total if unit == "area" else float(f"{total:.6g}")
        totals[f"{each.name}_share"] = round(int(pixels[is_own].sum()) / max(whole, 1), 6)
    return totals
