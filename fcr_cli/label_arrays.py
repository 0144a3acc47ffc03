"""What counts as a label map. A masked array's masked pixels are left out."""

from typing import Any

import numpy as np

from fcr_cli.errors import FcrError


def as_label_map(values: Any) -> np.ndarray:
    labels = np.asanyarray(values)
    if labels.ndim == 3 and 1 in (labels.shape[0], labels.shape[2]):
        labels = labels[..., 0] if labels.shape[2] == 1 else labels[0]
    if labels.ndim != 2 or labels.size == 0:
        raise FcrError(f"a label map has the shape (height, width), not {labels.shape}")
    if labels.dtype.kind not in "biuf":
        raise FcrError(f"a label map holds whole numbers, not {labels.dtype}")
    if labels.dtype.kind == "f" and not np.all(np.isfinite(labels) & (labels == np.rint(labels))):
        raise FcrError("holds fractions or NaN, as a photo or a soft map does, not whole labels")
    return labels


def as_label_maps(values: Any) -> list[np.ndarray]:
    """Several maps, or just one."""
    if len(values) == 0:
        raise FcrError("no label maps were given")
    single = np.ndim(values[0]) < 2
    return [as_label_map(each) for each in ([values] if single else values)]


def leaving_out(labels: np.ndarray, label: int | None) -> np.ndarray:
    if label is None or not (chosen := np.ma.getdata(labels) == label).any():
        return labels
    return np.ma.MaskedArray(labels, chosen)


def size_text(shape: tuple[int, ...]) -> str:
    return f"{shape[1]}x{shape[0]}"
