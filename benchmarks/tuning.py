"""Choose settings on the train images."""

import json
from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np

from benchmarks.runner import Bench, Run, configured, means
from benchmarks.tables import CONFIGS
from fcr_cli.files.formats.config import read_toml

GOAL = {"pri": 1.0, "covering": 1.0, "voi": -0.1}  # the weight of each score


def merit(tallies: np.ndarray, goal: Mapping[str, float] = GOAL) -> float:
    return float(np.dot(means(tallies, list(goal)), list(goal.values())))


def tuned(bench: Bench, entry: dict[str, Any], goal: Mapping[str, float] = GOAL) -> Run:
    if "grid" not in entry:
        return configured(entry)
    points = (dict(zip(entry["grid"], values)) for values in product(*entry["grid"].values()))
    runs = [configured(entry, **point) for point in points]
    tallies = bench.tallies(runs, bench.names("train", entry["images"]))
    return max(runs, key=lambda run: merit(tallies[run], goal))


def tune_deza(bench: Bench) -> None:
    """The search that Deza's default weights and threshold come from."""
    search = read_toml(CONFIGS / "studies" / "deza.toml")
    print(json.loads(tuned(bench, search, {"pri": 1}).keywords))
