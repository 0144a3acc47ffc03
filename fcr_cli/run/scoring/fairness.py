"""What would make a score or a comparison mislead."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from fcr_cli.core.errors import FcrError
from fcr_cli.core.settings import Settings
from fcr_cli.files.datasets.layouts import Dataset
from fcr_cli.files.safety.records import Record, read_record
from fcr_cli.methods.registry import METHODS
from fcr_cli.metrics.scoring import Scored

DIGEST_START = 12  # hex digits


def trained_on(method: type[Settings]) -> Path:
    """The file beside a method's weights that has the start of each train photo's digest."""
    assert method.weights_file
    return method.weights_file.with_name(f"{method.method}_trained_on.npy")


def _records(paths: Sequence[Path]) -> dict[Path, Record]:
    found = {path: read_record(path) for path in paths if path.is_file()}
    return {path: record for path, record in found.items() if record}


def check_one_setting(paths: Sequence[Path]) -> None:
    records = list(_records(paths).items())
    for path, record in records[1:]:
        first_path, first = records[0]
        for name in first.settings | record.settings:
            ours, theirs = (each.fields.get(name, "none") for each in (first, record))
            if ours != theirs:
                raise FcrError(
                    f"{first_path} has {name} {ours} and {path} has {name} {theirs}; results of "
                    "different methods or settings are not averaged, so run one batch over them all"
                )


def check_same_pixels(paths: Sequence[Path], scored: Sequence[Scored]) -> None:
    for path, each in zip(paths, scored):
        if each.pixels_digest != scored[0].pixels_digest:
            raise FcrError(
                f"{paths[0]} and {path} leave out different pixels ({scored[0].share:.1%} and "
                f"{each.share:.1%} are scored), so they cannot be compared; use one mask for both"
            )


def training_note(results: Path, files: Mapping[str, Path], dataset: Dataset) -> str:
    records, seen = _records(list(files.values())), 0
    method = METHODS.get(next((each.fields.get("method", "") for each in records.values()), ""))
    if method is None or method.weights_file is None:
        return ""
    digests = set(np.load(trained_on(method)).tolist())
    for name, path in files.items():
        known = path in records and int(records[path].fields["input"][:DIGEST_START], 16) in digests
        seen += known or (dataset.is_berkeleys and dataset.splits.get(name) == "train")
    if not seen:
        return ""
    return (
        f"{results}: method {method.method} was trained on {seen} of these {len(files)} images, "
        "which flatters it; score other images, as --split test does."
    )
