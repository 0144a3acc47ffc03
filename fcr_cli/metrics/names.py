"""The metrics' names, apart from their code so that `--help` stays quick."""

from collections.abc import Collection

PAPER_METRICS = ("pri", "voi", "gce", "bde")
PAPER_SIZE = 320  # the longest side that the paper scores BSDS300 at
METRICS = (*PAPER_METRICS, "covering", "f")
TITLES = {
    "pri": "PRI",
    "voi": "VoI",
    "gce": "GCE",
    "bde": "BDE",
    "covering": "Covering",
    "f": "F",
    "precision": "Precision",
    "recall": "Recall",
}


def with_parts(metrics: Collection[str]) -> list[str]:
    """`metrics` in the usual order, with precision and recall after F."""
    parts = ("precision", "recall") if "f" in metrics else ()
    return [name for name in TITLES if name in metrics or name in parts]
