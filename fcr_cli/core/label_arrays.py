"""What counts as a label map. A masked array's masked pixels are left out."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fcr_cli.core.errors import FcrError


def as_label_map(values: Any) -> np.ndarray:
    labels = np.asanyarray(values)
    if labels.ndim == 3 and 1 in (labels.shape[0], labels.shape[2]):
        labels = labels[..., 0] if labels.shape[2] == 1 else labels[0]
    if labels.ndim != 2 or labels.size == 0:
        raise FcrError(f"a label map has the shape (height, width), not {labels.shape}")
    if labels.dtype.kind not in "biuf":
        raise FcrError(f"a label map holds whole numbers, not {labels.dtype}")
    if labels.dtype.kind == "f" and not np.all(np.isfinite(labels) & (labels == np.rint(labels))):
        raise FcrError(
            "holds fractions or NaN, as a photo or a soft edge map does, not whole labels; "
            "score an edge map with --edges"
        )
    return labels


def as_label_maps(values: Any) -> list[np.ndarray]:
    """Several maps, or just one."""
    if len(values) == 0:
        raise FcrError("no label maps were given")
    single = np.ndim(values[0]) < 2
    return [as_label_map(each) for each in ([values] if single else values)]


def leaving_out(labels: np.ndarray, values: Any) -> np.ndarray:
    """Mask the pixels with one of `values`, which may be None."""
    if values is None or not (chosen := np.isin(np.ma.getdata(labels), values)).any():
        return labels
    return np.ma.MaskedArray(labels, chosen)


def colour_labels(colours: np.ndarray, bits: int = 8) -> np.ndarray:
    """A label for each RGB colour: 65536 R + 256 G + B, but a grey's label is its value.

    A pure blue, whose number that would be, takes the number that the grey has left free.
    """
    red, green, blue = np.moveaxis(colours.astype(np.int64), -1, 0)
    swapped = (red == green) & ((red == blue) | (red == 0))
    red, green = np.where(swapped, blue - red, [red, green])
    return (red << bits | green) << bits | blue


def check_one_size(shapes: Mapping[str, tuple[int, ...]]) -> None:
    (first, shape), *others = shapes.items()
    for name, other in others:
        if other[:2] != shape[:2]:
            sizes = f"{name} is {size_text(other)} and {first} is {size_text(shape)}"
            raise FcrError(f"{sizes}; all must have one size")


def size_text(shape: tuple[int, ...]) -> str:
    return f"{shape[1]}x{shape[0]}"


def compact(labels: np.ndarray) -> np.ndarray:
    """The same regions, numbered from 0 in raster order whatever values they had."""
    flat = labels.reshape(-1)
    starts, lengths = runs_between(flat[1:] != flat[:-1])
    _, first_seen, numbers = np.unique(flat[starts], return_index=True, return_inverse=True)
    ranks = np.empty(len(first_seen), np.int32)
    ranks[np.argsort(first_seen)] = np.arange(len(first_seen))
    return np.repeat(ranks[numbers], lengths).reshape(labels.shape)


def runs_between(changes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    starts = np.append(0, np.flatnonzero(changes) + 1)
    return starts, np.diff(starts, append=len(changes) + 1)


def block_boundary(labels: np.ndarray) -> np.ndarray:
    around = np.pad(labels, (0, 1), mode="edge")
    return (labels != around[:-1, 1:]) | (labels != around[1:, :-1]) | (labels != around[1:, 1:])


def nearest_marked(marked: np.ndarray) -> np.ndarray:
    """(2, H, W): the row and column of the closest marked pixel."""
    from scipy import ndimage  # slow to import, and `fcr segment` seldom needs it

    return ndimage.distance_transform_edt(~marked, return_distances=False, return_indices=True)


def box_around(mask: np.ndarray) -> tuple[int, int, int, int]:
    """The first row and column that hold some of the mask, and the last."""
    rows, columns = np.flatnonzero(mask.any(1)), np.flatnonzero(mask.any(0))
    return int(rows[0]), int(columns[0]), int(rows[-1]), int(columns[-1])


def row_runs(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The flat start, length and label of each run within a row."""
    begins = np.ones(labels.shape, bool)
    begins[:, 1:] = labels[:, 1:] != labels[:, :-1]
    starts = np.flatnonzero(begins)
    return starts, np.diff(starts, append=labels.size), labels.reshape(-1)[starts]


def frame_of(labels: np.ndarray) -> np.ndarray:
    """The labels along the picture's four sides."""
    return np.append(labels[[0, -1]], labels[:, [0, -1]])


def solid_share(marked: np.ndarray, side: int = 3) -> float:
    """The share of marked pixels that are the centre of a whole marked square."""
    core = marked
    for _ in range(side - 1):
        core = core[1:] & core[:-1]
        core = core[:, 1:] & core[:, :-1]
    return float(np.count_nonzero(core) / (np.count_nonzero(marked) or 1))
