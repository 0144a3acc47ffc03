"""Split a photo into regions, and score any segmenter against human ground truth."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fcr_cli.errors import FcrError
    from fcr_cli.files.images import read_image
    from fcr_cli.files.labels import read_labels
    from fcr_cli.methods.hierarchy import Tree
    from fcr_cli.metrics.scores import Scores, evaluate
    from fcr_cli.pipeline import fuse, segment, segment_tree

__version__ = "0.1.0"
__all__ = [
    "FcrError",
    "Scores",
    "Tree",
    "evaluate",
    "fuse",
    "read_image",
    "read_labels",
    "segment",
    "segment_tree",
]

# Loaded on first use, so that `fcr --help` does not wait for NumPy and Numba.
_MODULES = {
    "FcrError": "errors",
    "Scores": "metrics.scores",
    "Tree": "methods.hierarchy",
    "evaluate": "metrics.scores",
    "fuse": "pipeline",
    "read_image": "files.images",
    "read_labels": "files.labels",
    "segment": "pipeline",
    "segment_tree": "pipeline",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
