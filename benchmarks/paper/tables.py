"""The paper's tables and our studies of it, each described by a file in configs/."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.runner import Bench, Run, configured, means
from benchmarks.tables import CONFIGS, save_per_image
from fcr_cli.files.formats.config import read_toml
from fcr_cli.metrics.table import PAPER_METRICS, TITLES

_TITLES = [TITLES[metric] for metric in PAPER_METRICS]
_SEEDS = range(5)


def paper_table(bench: Bench, name: str) -> None:
    """Measured scores, each beside the printed one and their difference."""
    config, names = read_toml(CONFIGS / "paper" / f"{name}.toml"), bench.names()
    measured = [row for row in config["row"] if row.get("function") != "none"]
    runs = {row["name"]: configured(row, **config.get("settings", {})) for row in measured}
    tallies = bench.tallies(runs.values(), names)
    rows = []
    for row in config["row"]:
        ours = means(tallies[runs[row["name"]]], PAPER_METRICS) if row in measured else None
        rows.append([row["name"], *_beside(ours, row.get("printed")), row.get("note", "")])
    bench.save_table(name, [["row", *_headings("printed", "difference"), "note"], *rows])
    save_per_image(bench, name, names, {row: tallies[run] for row, run in runs.items()})


def table1(bench: Bench) -> None:
    config = read_toml(CONFIGS / "paper" / "table1.toml")
    names = chosen_images(bench, config["images"])
    runs = [configured(row, **config["settings"]) for row in config["row"]]
    tallies, rows = bench.tallies(runs, names), []
    for i, name in enumerate(names):
        for row, run in zip(config["row"], runs):
            cells = _beside(means(tallies[run][[i]], PAPER_METRICS), row["printed"][i])
            note = "our choice of image; printed values are for the paper's own, unnamed one"
            rows.append([name, row["name"], *(c for n, c in enumerate(cells) if n % 3 < 2), note])
    bench.save_table("table1", [["image", "row", *_headings("printed"), "note"], *rows])


def seeds(bench: Bench) -> None:
    """The spread of Table II's FCR rows."""
    table2 = read_toml(CONFIGS / "paper" / "table2.toml")["row"]
    runs = {
        row["name"]: [configured(row, **({"seed": seed} if seed else {})) for seed in _SEEDS]
        for row in table2
        if "k1" in row.get("settings", {})
    }
    tallies = bench.tallies([run for each in runs.values() for run in each], bench.names())
    rows: list[list[Any]] = [
        ["row", *(f"{t}_{part}" for t in _TITLES for part in ("min", "mean", "max"))]
    ]
    for name, each in runs.items():
        scores = np.array([means(tallies[run], PAPER_METRICS) for run in each]).T
        rows.append([name, *(float(x) for s in scores for x in (s.min(), s.mean(), s.max()))])
    bench.save_table("seeds", rows)


def readings(bench: Bench) -> None:
    config = read_toml(CONFIGS / "studies" / "readings.toml")
    runs: dict[str, list[list[Run]]] = {
        row["name"]: [
            [configured(row, **setting, seed=seed) for seed in config["seeds"]]
            for setting in config["across"]
        ]
        for row in config["row"]
    }
    every = [run for row in runs.values() for setting in row for run in setting]
    tallies = bench.tallies(every, bench.names(config["split"]))
    rows: list[list[Any]] = [
        ["reading", *(f"{t} K2={s['k2']}" for s in config["across"] for t in _TITLES)]
    ]
    for name, row in runs.items():
        pooled = (np.concatenate([tallies[run] for run in setting]) for setting in row)
        rows.append([name, *(value for each in pooled for value in means(each, PAPER_METRICS))])
    bench.save_table("readings", rows)


def chosen_images(bench: Bench, wanted: list[str]) -> list[str]:
    """A cut-down copy of the data may lack the images that a config names."""
    present = Bench(bench.bsds, bench.out).names()
    return wanted if set(wanted) <= set(present) else present[: len(wanted)]


def _headings(*parts: str) -> list[str]:
    return [title + ending for title in _TITLES for ending in ("", *(f"_{part}" for part in parts))]


def _beside(ours: list[float] | None, printed: list[float] | None) -> Iterator[float | None]:
    for i in range(len(_TITLES)):
        yield ours[i] if ours else None
        yield printed[i] if printed else None
        yield ours[i] - printed[i] if ours and printed else None
