"""The README's picture of `fcr learn`, from scikit-image's samples and the strokes below."""

import io

import numpy as np
from PIL import Image, ImageDraw
from skimage import data as samples

import fcr_cli
from benchmarks.runner import Bench
from fcr_cli.core.palette import class_colour
from fcr_cli.core.pixels import as_picture
from fcr_cli.views import pictures

_STROKE, _HEIGHT = 6, 300  # pixels
# For each class, lines as x, y, x, y.
_COFFEE = {
    "table": [(20, 40, 60, 330), (520, 30, 570, 360), (420, 380, 500, 370)],
    "china": [(110, 220, 180, 340), (400, 130, 460, 200), (200, 60, 280, 35), (230, 240, 290, 250)],
    "coffee": [(235, 140, 340, 150)],
    "spoon": [(345, 295, 360, 260), (405, 95, 412, 80)],
}
_COINS = {"background": [(10, 12, 260, 12), (20, 160, 310, 160), (78, 180, 78, 290)]}
_COINS["coin"] = [
    (35, 55, 55, 55),
    (255, 118, 285, 122),
    (195, 195, 230, 192),
    (100, 265, 128, 265),
]


def classes_example(bench: Bench) -> None:
    tiles = []
    for image, strokes in ((samples.coffee(), _COFFEE), (samples.coins(), _COINS)):
        canvas, first = Image.new("I", image.shape[1::-1], -1), int("background" not in strokes)
        for value, lines in enumerate(strokes.values(), first):
            for line in lines:
                ImageDraw.Draw(canvas).line(line, value, _STROKE)
        marks, rgb = np.ma.masked_less(np.array(canvas), 0), as_picture(image).rgb
        classes = fcr_cli.learn([image], [marks], list(strokes))
        labels, table = classes.regions(image)
        colours = np.array([class_colour(each) for each in range(len(strokes) + first)], np.uint8)
        marked = np.where(np.ma.getmaskarray(marks)[..., None], rgb, colours[marks.data])
        found = pictures.overlay(labels, rgb // 2 + colours[classes.predict(image)] // 2)
        coins = np.count_nonzero(table["class"] == "coin")
        tiles += [("Strokes", marked), (f"{coins} coins" if coins else ", ".join(strokes), found)]
    sheet = pictures.sheet([(title, _at_height(each)) for title, each in tiles], columns=4)
    Image.fromarray(sheet).save(file := io.BytesIO(), "jpeg", quality=85, subsampling=0)
    bench.save("classes.jpg", file.getvalue())


def _at_height(tile: np.ndarray) -> np.ndarray:
    size = round(tile.shape[1] * _HEIGHT / len(tile)), _HEIGHT
    return np.array(Image.fromarray(tile).resize(size, Image.Resampling.LANCZOS))
