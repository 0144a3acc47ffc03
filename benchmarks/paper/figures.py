"""The paper's Figures 2 to 6, and the README's picture."""

import io
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from skimage import data as samples

import fcr_cli
from benchmarks import ours
from benchmarks.paper.tables import chosen_images
from benchmarks.runner import Bench, Run, means
from benchmarks.tables import CONFIGS, save_figure
from fcr_cli.core.pixels import as_picture
from fcr_cli.files.formats.config import read_toml
from fcr_cli.files.images.encoding import png_bytes
from fcr_cli.methods import pipeline
from fcr_cli.methods.fcr.settings import FcrSettings
from fcr_cli.metrics.table import PAPER_METRICS, TITLES
from fcr_cli.metrics.tally import score
from fcr_cli.views import pictures
from training import data


def figure2(bench: Bench) -> None:
    """The six clusterings and their fusion, on Table I's images."""
    config = read_toml(CONFIGS / "paper" / "table1.toml")
    sheets = []
    for name in chosen_images(bench, config["images"]):
        image = data.load(bench.bsds, name).image
        result = pipeline.run(as_picture(image), FcrSettings(**config["settings"]))
        sheets.append((f"Image {name}", pictures.stage_sheet(result, image)))
    bench.save("figure2.png", png_bytes(pictures.sheet(sheets, columns=1)))


def figure3(bench: Bench) -> None:
    config = _config("figure3")
    image = data.load(bench.bsds, chosen_images(bench, [config["image"]])[0]).image
    tiles = [("Input", image)]
    for title, step in (("Before merging", ours.unmerged), ("After", ours.segment)):
        labels = step(image, **config["settings"])
        tiles.append((f"{title}: {labels.max()} regions", _outlined(labels, image)))
    bench.save("figure3.png", png_bytes(pictures.sheet(tiles)))


def figure4(bench: Bench) -> None:
    run = Run.of("ours.segment", **_config("figure4")["settings"])
    tallies = bench.tallies([run], bench.names())[run]
    figure = Figure((8, 6), layout="constrained")
    for axes, metric in zip(figure.subplots(2, 2).flat, PAPER_METRICS):
        axes.hist(values := score(metric, tallies), 25, edgecolor="white")
        axes.set(xlabel=f"{TITLES[metric]} (mean {values.mean():.4f})", ylabel="Images")
    save_figure(bench, "figure4", figure)


def figure5(bench: Bench) -> None:
    """One map is not fused: it has K2 classes from the start."""
    settings, spaces = (_config("figure5")[key] for key in ("settings", "spaces"))
    counts = range(1, len(spaces) + 1)
    runs = [Run.of("ours.unfused", **settings | {"k1": settings["k2"]}, spaces=spaces[:1])]
    runs += [Run.of("ours.segment", **settings, spaces=spaces[:count]) for count in counts[1:]]
    scores = [means(each, PAPER_METRICS) for each in bench.tallies(runs, bench.names()).values()]
    header = ["maps", *(TITLES[metric] for metric in PAPER_METRICS)]
    bench.save_table("figure5", [header, *([count, *row] for count, row in zip(counts, scores))])
    figure = Figure((8, 6), layout="constrained")
    for axes, title, values in zip(figure.subplots(2, 2).flat, header[1:], zip(*scores)):
        axes.plot(counts, values, "o-")
        axes.set(xlabel="Maps fused", ylabel=title)
    save_figure(bench, "figure5", figure)


def figure6(bench: Bench) -> None:
    config, tiles = _config("figure6"), []
    for name in bench.names(most=config["images"]):
        image = data.load(bench.bsds, name).image
        tiles.append((name, pictures.overlay(ours.segment(image, **config["settings"]), image)))
    tiles.sort(key=lambda tile: len(tile[1]))
    bench.save("figure6.png", png_bytes(pictures.sheet(tiles, columns=6)))


def example(bench: Bench) -> None:
    image, file = samples.astronaut(), io.BytesIO()
    tiles = [("Photo (NASA, public domain)", image)]
    for method in ("fcr", "tree", "deep"):
        labels = fcr_cli.segment(image, method)
        tiles.append((f"--method {method}: {labels.max()} regions", _outlined(labels, image)))
    Image.fromarray(pictures.sheet(tiles, columns=4)).save(file, "jpeg", quality=85, subsampling=0)
    bench.save("example.jpg", file.getvalue())


def _outlined(labels: np.ndarray, image: np.ndarray) -> np.ndarray:
    return pictures.overlay(labels, pictures.mean_picture(labels, image))


def _config(name: str) -> dict[str, Any]:
    return read_toml(CONFIGS / "paper" / "figures.toml")[name]
