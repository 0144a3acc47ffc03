"""Read the human maps of one image."""

from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fcr_cli.core.errors import FcrError
from fcr_cli.core.label_arrays import colour_labels, leaving_out
from fcr_cli.core.settings import Ignored
from fcr_cli.files import objects
from fcr_cli.files.labels import read_stored
from fcr_cli.files.stored import Reading, Stored


class Truth(NamedTuple):
    humans: list[np.ndarray]  # label maps, masked where ignored; or else boundaries
    is_lines: bool = False
    has_ignored: bool = False


def read_truth(paths: list[Path], reading: Reading, ignored: Ignored | None = None) -> Truth:
    files = [read_stored(path, reading._replace(edges=False, is_truth=True)) for path in paths]
    for path, stored in zip(paths, files):
        if stored.ucm is not None:
            raise FcrError(f"{path}: a ucm2 is a result, not ground truth; check --truth")
    if any(each.lines for each in files):
        if any(each.maps for each in files):
            raise FcrError(
                f"{paths[0].parent}: mixes boundaries and label maps; keep one kind, "
                "or if all are label maps, say so with --labels"
            )
        return Truth([lines for each in files for lines in each.lines], is_lines=True)
    if len(files) > 1 and _are_objects([m for each in files for m in each.maps], paths[0].parent):
        files = [Stored((objects.from_masks(m for each in files for m in each.maps),))]
    values = [(labels, _ignored_values(each, ignored)) for each in files for labels in each.maps]
    humans = [leaving_out(*each) for each in values]
    return Truth(humans, has_ignored=any(h is not given for h, (given, _) in zip(humans, values)))


def _are_objects(maps: list[np.ndarray], folder: Path) -> bool:
    """Masks that mostly overlap are several people's drawings of one object."""
    if len({each.shape for each in maps}) > 1 or not all(map(objects.is_mask, maps)):
        return False
    masks = [np.packbits(np.ma.getdata(each) != 0) for each in maps if each.any()]
    alike = [
        2 * np.bitwise_count(a & b).sum() > np.bitwise_count(a | b).sum()
        for a, b in combinations(masks, 2)
    ]
    if 0.25 < np.mean(alike or [0]) < 1:
        raise FcrError(
            f"{folder}: some of its masks overlap as several people's would, and others lie apart "
            "as several objects' would; save one label map for each person"
        )
    return not all(alike)


def _ignored_values(stored: Stored, ignored: Ignored | None) -> np.ndarray | int | None:
    if isinstance(ignored, tuple):
        if stored.palette is not None:
            return np.flatnonzero((stored.palette == ignored).all(axis=1))
        is_grey = len(set(ignored)) == 1
        return colour_labels(np.array(ignored)) if stored.is_coloured or is_grey else None
    if ignored is not None and stored.is_coloured and 65535 < ignored < 2**24:
        return colour_labels(np.array(list(ignored.to_bytes(3))))
    return ignored
