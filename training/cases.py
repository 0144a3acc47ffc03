"""Views of the train images with a network's evidence, kept on disk for the rule and the clicks."""

import io
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fcr_cli.files.safety.writing import write_whole
from fcr_cli.methods.evidence import Embedding, Evidence
from fcr_cli.methods.tree import method
from fcr_cli.models.dinov2 import image_tokens
from training.examples import Example
from training.nets import copies


class Case(NamedTuple):
    """One view. Its arrays stay in `file`, since all of them together would not fit in memory."""

    file: Path
    style: int
    number: int  # of its photo
    is_plain: bool  # it is the photo as users' would be
    is_new: bool  # to the network that gave its evidence
    colour_weight: float

    def read(self) -> tuple[np.ndarray, Evidence, method.Pieces]:
        """Its human maps, its evidence and its pieces."""
        with np.load(self.file) as stored:
            embeddings = [
                Embedding(stored[f"embedding{i}"].astype(np.float32), step or None)
                for i, step in enumerate(stored["steps"].tolist())
            ]
            evidence = Evidence(stored["edges"].astype(np.float32), embeddings)
            pieces = method.split(stored["image"], None, evidence, self.colour_weight)
            return stored["humans"], evidence, pieces


def saved_cases(
    example: Example, settings: Any, network: Path, model: Path | None, folder: Path
) -> list[Case]:
    """The cases of one photo. Those that a run before has saved are not made again."""
    rng, cases = np.random.default_rng([example.style, example.number]), []
    for i, view in enumerate(copies.views(example, settings.usual_size, rng)):
        file = folder / f"{example.style}-{example.number}-{i}.npz"
        about = example.number, i == 0, example.is_held_out, settings.colour_weight
        cases.append(Case(file, view.style, *about))
        if not file.exists():
            tokens = image_tokens(view.image, model) if model else None
            edges, embeddings = method.gather_evidence(view.image, network, tokens)
            arrays = {
                f"embedding{n}": e.vectors.astype(np.float16) for n, e in enumerate(embeddings)
            }
            arrays |= {
                "edges": edges.astype(np.float16),
                "image": view.image,
                "humans": view.humans,
            }
            arrays["steps"] = np.array([each.step or 0 for each in embeddings])
            np.savez(content := io.BytesIO(), allow_pickle=False, **arrays)
            write_whole({file: content.getvalue()})
    return cases
