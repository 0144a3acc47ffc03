"""Read the human maps of one image."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from fcr_cli.classes.marks import Marks
from fcr_cli.core.errors import FcrError, about
from fcr_cli.core.label_arrays import colour_labels, leaving_out
from fcr_cli.core.settings import Ignored
from fcr_cli.files.datasets.labels import read_stored
from fcr_cli.files.formats import object_masks
from fcr_cli.files.formats.stored import Reading, Stored


class Truth(NamedTuple):
    humans: list[np.ndarray]  # label maps, masked where ignored; or else boundaries
    is_lines: bool = False
    has_ignored: bool = False
    boundaries: tuple[np.ndarray, ...] = ()  # stored with the label maps, one for each
    may_have_headings: bool = False
    marks: Marks | None = None  # of the one map, if its classes were read


def read_truth(paths: list[Path], reading: Reading, ignored: Ignored | None = None) -> Truth:
    is_one_of_several = len(paths) > 1
    reading = reading._replace(is_truth=True, may_be_mask=is_one_of_several)
    if is_one_of_several and reading.masks == "objects":
        reading = reading._replace(labels=True)  # an object may be as thin as a line
    files = {path: read_stored(path, reading) for path in paths}
    home = paths[0].parent if is_one_of_several else paths[0]
    for path, stored in files.items():
        if stored.ucm is not None:
            raise FcrError(f"{path}: a ucm2 is a result, not ground truth; check --truth")
    may_have_headings = any(each.may_have_headings for each in files.values())
    if any(each.lines and not each.maps for each in files.values()):
        if not all(each.lines for each in files.values()):
            raise FcrError(
                f"{home}: mixes boundaries and label maps or masks; keep one kind, "
                "or say what all are with --labels or --boundaries"
            )
        lines = [lines for each in files.values() for lines in each.lines]
        return Truth(lines, is_lines=True, may_have_headings=may_have_headings)
    with about(home):
        people = _people(files, reading.masks)
    given = [(labels, _ignored_values(each, ignored)) for each in people for labels in each.maps]
    humans = [leaving_out(labels, values) for labels, values in given]
    has_ignored = any(human is not labels for human, (labels, _) in zip(humans, given))
    boundaries = tuple(lines for each in people for lines in each.lines)
    boundaries = boundaries if len(boundaries) == len(humans) else ()
    return Truth(humans, False, has_ignored, boundaries, may_have_headings)


def _people(files: dict[Path, Stored], meaning: str | None) -> list[Stored]:
    """The files with their masks as label maps: one for each mask, or one for them all."""
    masks = [mask for each in files.values() for mask in each.masks]
    full = [path for path, each in files.items() if each.maps]
    if meaning == "objects" and full and len(files) > 1:
        raise FcrError(f"{full[0].name} is a full label map, not a mask; check --masks objects")
    if not masks:
        return list(files.values())
    if meaning is None and (full or object_masks.overlap(masks)):
        cause = "it mixes masks and full label maps" if full else "its masks overlap"
        raise FcrError(
            f"{cause}, so they may be several objects or several people's drawings; "
            "say which with --masks objects or --masks people. If they are different "
            "images, give this folder as --truth"
        )
    if meaning != "people":
        return [Stored((object_masks.as_objects(masks),))]
    people = []
    for each in files.values():
        if len(each.masks) > 1 and len(files) > 1:  # a file for each person, of their objects
            people.append(Stored((object_masks.as_objects(each.masks),)))
        else:
            people.append(each._replace(maps=each.maps or tuple(m.pixels() for m in each.masks)))
    return people


def _ignored_values(stored: Stored, ignored: Ignored | None) -> np.ndarray | int | None:
    if isinstance(ignored, tuple):
        if stored.palette is not None:
            return np.flatnonzero((stored.palette == ignored).all(axis=1))
        is_grey = len(set(ignored)) == 1
        return colour_labels(np.array(ignored)) if stored.is_coloured or is_grey else None
    if ignored is not None and stored.is_coloured and 2**16 <= ignored < 2**24:
        return colour_labels(np.array(list(ignored.to_bytes(3))))
    return ignored
