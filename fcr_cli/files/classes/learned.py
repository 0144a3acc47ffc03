"""A `.fcr` file: a ZIP of JSON and NumPy arrays. docs/classes.md has the format."""

import hashlib
import io
import json
import math
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fcr_cli.classes.bands import Bands
from fcr_cli.classes.experts import Experts, Linear, Mix, Perceptron
from fcr_cli.classes.legend import legend_from
from fcr_cli.classes.model import Model, Scale
from fcr_cli.classes.objects import Sizes, Splitting
from fcr_cli.core.errors import FcrError, about
from fcr_cli.files.safety.records import Record, is_sealed, sealed, weights_digest
from fcr_cli.methods.registry import make_settings
from fcr_cli.models.table import DOWNLOADS

FORMAT = 1
_DESCRIPTION = "classes.json"
_MOST_BYTES = 50_000_000  # unpacked; 254 classes need under a tenth of it
_NOT_OURS = (zipfile.BadZipFile, LookupError, ValueError, TypeError, AttributeError, EOFError)


@dataclass(frozen=True)
class LearnedClasses:
    model: Model
    settings: Any  # of the tree that it builds on
    weights: dict[str, str]  # the digests of the networks that it was learned with

    @classmethod
    def of(cls, model: Model, settings: Any) -> "LearnedClasses":
        return cls(model, settings, _weights(model, settings))

    @property
    def digest(self) -> str:
        return hashlib.sha256(self._archive(b"")).hexdigest()[:16]

    @property
    def remarks(self) -> list[str]:
        """Our own network only votes, so its successor does not make the classes wrong."""
        if self.weights == _weights(self.model, self.settings):
            return []
        return [
            f"the classes were learned with other weights of method {self.settings.method}, "
            "so some borders may differ; learn them again to be rid of this remark"
        ]

    def content(self, record: Record) -> bytes:
        return sealed(self._archive(str(record).encode()))

    def _archive(self, comment: bytes) -> bytes:
        model, settings = self.model, self.settings
        valley = model.splitting.valley
        description = {
            "format": FORMAT,
            "settings": {
                "method": settings.method,
                "bands": settings.bands,
                "range": settings.range,
            },
            "weights": self.weights,
            "classes": [each._asdict() for each in model.legend],
            "learned": model.learned,
            "bands": {"depth": model.bands.depth, "is_colour": model.bands.is_colour},
            "scale": model.scale._asdict(),
            "mix": model.mix._asdict(),
            "splitting": model.splitting._asdict()
            | {"valley": None if math.isinf(valley) else valley},
            "sizes": model.sizes._asdict(),
        }
        arrays = {"mixing": model.bands.mixing, "colouring": model.bands.colouring}
        for owner, experts in (("classes", model.experts), ("cores", model.core_experts)):
            for expert in [each for each in experts or () if each]:
                arrays |= {f"{owner}_{name}": each for name, each in zip(expert._fields, expert)}
        np.savez(file := io.BytesIO(), allow_pickle=False, **arrays)
        with zipfile.ZipFile(file, "a") as archive:
            # With no date, so that the same marks give the same file.
            archive.writestr(zipfile.ZipInfo(_DESCRIPTION), json.dumps(description, indent=1))
            archive.comment = comment
        return file.getvalue()


def _weights(model: Model, settings: Any) -> dict[str, str]:
    weights = {settings.backbone: DOWNLOADS[settings.backbone].digest} if settings.backbone else {}
    if model.mix.pixel < 1:
        weights[settings.method] = weights_digest(settings.weights_file)
    return weights


def read_learned(path: Path) -> LearnedClasses:
    with about(path):
        try:
            with zipfile.ZipFile(path) as archive:
                sizes = path.stat().st_size, sum(each.file_size for each in archive.infolist())
                if max(sizes) > _MOST_BYTES:
                    raise ValueError("too large")
                description = json.loads(archive.read(_DESCRIPTION))
            _check_usable(description)
            if not is_sealed(io.BytesIO(content := path.read_bytes())):
                raise FcrError("is damaged or was edited; copy it again, or learn it again")
            with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
                model = _model(description, arrays)
            return LearnedClasses(
                model, make_settings(description["settings"]), description["weights"]
            )
        except FcrError:
            raise
        except _NOT_OURS as error:
            raise FcrError(
                "not a whole file of learned classes; make one with `fcr learn`"
            ) from error


def _check_usable(description: dict[str, Any]) -> None:
    if description["format"] != FORMAT:
        raise FcrError(f"has format {description['format']}, which needs a newer fcr; upgrade it")
    for name, download in DOWNLOADS.items():
        if description["weights"].get(name, download.digest) != download.digest:
            raise FcrError(
                f"needs other weights of {download.repository} than this fcr has; learn it again"
            )


def _model(description: dict[str, Any], arrays: Any) -> Model:
    mix = Mix(**description["mix"])

    def experts(owner: str) -> Experts:
        linear = Linear(*(arrays[f"{owner}_{name}"] for name in Linear._fields))
        if not mix.perceptron:
            return Experts(linear, None)
        return Experts(linear, Perceptron(*(arrays[f"{owner}_{n}"] for n in Perceptron._fields)))

    splitting, sizes = Splitting(**description["splitting"]), description["sizes"]
    return Model(
        legend_from(description["classes"]),
        tuple(description["learned"]),
        Bands(**description["bands"], mixing=arrays["mixing"], colouring=arrays["colouring"]),
        Scale(**description["scale"]),
        experts("classes"),
        mix,
        experts("cores") if splitting.cores else None,
        splitting._replace(valley=splitting.valley or math.inf),
        Sizes(sizes["radius"], tuple(sizes["least"])),
    )
