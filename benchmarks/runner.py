"""Score segmenters on BSDS300 on all cores, keeping each image's scores as they come."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

import fcr_cli
from fcr_cli.metrics.scoring import Protocol, Result, score_result
from fcr_cli.metrics.table import PAPER_METRICS, PAPER_SIZE
from fcr_cli.metrics.tally import score
from training import data
from training.workspace import Workspace, worker_pool

SCORES = (*PAPER_METRICS, "covering")
# Where each kind of run is, and the libraries that its results depend on.
_MODULES = {
    "ours": ("ours", "numba", "onnxruntime"),
    "readings": ("paper.readings", "numba"),
    "peers": ("peers.segmenters", "scikit-image", "scikit-learn", "opencv-contrib-python-headless"),
    "sam": ("peers.sam", "transformers"),
}


class Scoring(NamedTuple):
    metrics: tuple[str, ...] = SCORES
    size: int | None = PAPER_SIZE  # that images are shrunk to first
    thresholds: int = 99


class Run(NamedTuple):
    """A function in one of `_MODULES`, and its keywords."""

    function: str
    keywords: str  # as JSON, so that a run can be a key

    @classmethod
    def of(cls, function: str, **keywords: Any) -> "Run":
        return cls(function, json.dumps(keywords, sort_keys=True))

    def labels(self, image: np.ndarray) -> Any:
        module, name = self.function.split(".")
        return getattr(import_module(f"benchmarks.{_MODULES[module][0]}"), name)(
            image, **json.loads(self.keywords)
        )


HUMANS = Run.of("humans")


@dataclass(frozen=True)
class Bench(Workspace):
    """A workspace that also scores segmenters, and keeps their scores."""

    objects: Path = Path("data/objects")
    classes: Path = Path("data/classes")
    mattes: Path = Path("data/mattes")

    def on(self, folder: Path) -> "Bench":
        """The same, with another data set in the place of Berkeley's."""
        return replace(self, bsds=folder)

    def names(self, split: str = "all", most: int | None = None) -> list[str]:
        count = min(filter(None, (most, self.limit)), default=None)
        return data.spread(data.dataset(self.bsds).names(split), count)

    def tallies(
        self, runs: Iterable[Run], names: Sequence[str], scoring: Scoring = Scoring()
    ) -> dict[Run, np.ndarray]:
        """(images, sums) for each run. Only what is not stored yet is computed."""
        files = {run: self.out / "cache" / f"{_key(run, scoring)}.jsonl" for run in runs}
        stored = {run: _read(file) for run, file in files.items()}
        keys = {name: data.digest(self.bsds, name) for name in names}
        tasks = [
            (self.bsds, name, missing, scoring)
            for name in names
            if (missing := [run for run in files if keys[name] not in stored[run]])
        ]
        if tasks:
            (self.out / "cache").mkdir(parents=True, exist_ok=True)
            with worker_pool() as pool:
                ending = pool.imap_unordered(_score_image, tasks)
                for name, found in tqdm(ending, total=len(tasks), unit="image", disable=None):
                    for run, tally in found.items():
                        stored[run][keys[name]] = tally
                        with files[run].open("a") as file:
                            file.write("\n" + json.dumps([keys[name], tally]))
        return {run: np.array([stored[run][keys[name]] for name in names]) for run in files}


def means(tallies: np.ndarray, metrics: Sequence[str] = SCORES) -> list[float]:
    return [float(score(metric, tallies.sum(0))) for metric in metrics]


def _score_image(task: tuple[Path, str, list[Run], Scoring]) -> tuple[str, dict[Run, list[float]]]:
    folder, name, runs, scoring = task
    image, humans = data.load(folder, name, scoring.size)
    protocol = Protocol(dict.fromkeys(scoring.metrics), scoring.thresholds)

    def tally(found: np.ndarray | fcr_cli.Tree, others: np.ndarray) -> np.ndarray:
        result = Result(ucm=found.ucm2()) if isinstance(found, fcr_cli.Tree) else Result([found])
        cuts = score_result(result, list(others), protocol).tallies[scoring.metrics[0]]
        return cuts if len(cuts) > 1 else cuts[0]

    found = {run: tally(run.labels(image), humans) for run in runs if run != HUMANS}
    if HUMANS in runs:
        found[HUMANS] = np.mean(
            [tally(h, np.delete(humans, i, 0)) for i, h in enumerate(humans)], 0
        )
    return name, {run: tally.tolist() for run, tally in found.items()}


def _read(file: Path) -> dict[str, list[float]]:
    """A line that an interruption cut short is passed over."""
    lines = file.read_text().splitlines() if file.exists() else []
    return dict(json.loads(line) for line in lines if line and line.count("[") == line.count("]"))


def _key(run: Run, scoring: Scoring) -> str:
    text = f"{run} {scoring} {_code_digest(run.function.split('.')[0])}"
    return hashlib.sha256(text.encode()).hexdigest()[:24]


@cache
def _code_digest(module: str) -> str:
    """Of everything that a score depends on. A peer's does not depend on our segmenters."""
    source, *needed = _MODULES.get(module, ("runner",))
    package, here = Path(fcr_cli.__file__).parent, Path(__file__).parent
    patterns = [
        "metrics/**/*.py",
        "files/formats/seg.py",
        "methods/hierarchy/pyramid.py",
        "core/*.py",
    ]
    patterns += ["**/*.py", "**/*.npz", "**/*.onnx"] if module in ("ours", "readings") else []
    files = sorted({path for pattern in patterns for path in package.glob(pattern)})
    files += [here / "runner.py", Path(data.__file__), here / f"{source.replace('.', '/')}.py"]
    libraries = ["numpy", "scipy", "pillow", *needed]
    versions = " ".join(map(version, libraries)).encode()
    return hashlib.sha256(versions + b"".join(path.read_bytes() for path in files)).hexdigest()


def configured(entry: Mapping[str, Any], **shared: Any) -> Run:
    """The run that an entry of a file in configs/ describes."""
    function = entry.get("function", "ours.segment")
    return (
        HUMANS if function == "humans" else Run.of(function, **shared | entry.get("settings", {}))
    )
