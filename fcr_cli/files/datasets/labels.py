"""Read any tool's label maps, masks, hierarchies and edge maps."""

import zipfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from fcr_cli.core.errors import FcrError, about, describe
from fcr_cli.core.label_arrays import as_label_map, leaving_out
from fcr_cli.core.limits import check_size
from fcr_cli.files.datasets.candidates import candidates_under, without_spares
from fcr_cli.files.datasets.map_values import interpreted
from fcr_cli.files.formats import object_masks
from fcr_cli.files.formats.annotations import read_annotations
from fcr_cli.files.formats.matrix import may_have_headings, read_matrix
from fcr_cli.files.formats.seg import read_seg
from fcr_cli.files.formats.stored import Reading, Stored, chosen_variable
from fcr_cli.files.images.opening import decoding, open_image
from fcr_cli.files.outputs import OUTPUTS
from fcr_cli.files.safety.records import Record, read_record


def read_map(path: Path, labels: bool = False, variable: str | None = None) -> np.ndarray:
    """The one label map of a file. `labels` says that it is one, whatever it looks like."""
    reading = Reading(labels=labels, variables=(variable,) if variable else ())
    stored = read_stored(path, reading)
    if len(stored.maps) != 1:
        held = f"{len(stored.maps)} maps" if stored.maps else "a hierarchy or boundaries"
        raise FcrError(f"{path}: holds {held}, where one label map is needed")
    return stored.maps[0]


def read_stored(path: Path, reading: Reading = Reading()) -> Stored:
    """What a file or a folder of masks holds. Masks are objects, except perhaps in the truth."""
    with about(path):
        if path.is_dir():
            stored = _read_masks(path, reading)
        elif record := read_record(path):
            stored = _read_our_own(path, record, reading)
        else:
            stored = _read(path, reading)
        if stored.masks and not (reading.is_truth or reading.may_be_mask):
            return Stored((object_masks.as_objects(stored.masks),))
        return stored


def _read_masks(folder: Path, reading: Reading) -> Stored:
    masks: list[object_masks.Mask] = []
    as_mask = Reading(labels=True, may_be_mask=True, variables=reading.variables)
    for each in without_spares([c for c in candidates_under(folder) if not c.is_json]):
        stored = read_stored(each.path, as_mask)
        if not stored.masks:
            raise FcrError(
                f"is taken for one image's masks, but {each.path.name} is not 0 and one other "
                "value; if its files are different images, score this folder by itself"
            )
        masks += stored.masks
    if not masks:
        raise FcrError("holds no masks")
    return Stored(masks=tuple(masks))


def _read_our_own(path: Path, record: Record, reading: Reading) -> Stored:
    """Its record says what it is, and which label the left-out pixels have."""
    kind = record.fields.get("kind", "").removeprefix("all-")
    reading = reading._replace(labels=True, invert=False, is_compared=False, boundaries=None)
    if kind in ("mask", "marks"):
        return _read(path, reading._replace(edges=False))
    holds = OUTPUTS[kind].holds if kind in OUTPUTS else None
    if holds == "edges" and reading.edges and not reading.is_truth:
        return _read(path, reading)
    if holds != "labels":
        remedy = "score it with --edges, or " if holds == "edges" and not reading.is_truth else ""
        raise FcrError(f"is fcr's {kind} file, not a label map; {remedy}use the .labels.png")
    stored = _read(path, reading._replace(edges=False, may_be_mask=False))
    if stored.ucm is not None and stored.ucm[1::2, 1::2].any():
        return Stored(ucm=np.ma.MaskedArray(stored.ucm, stored.ucm == 1))
    left_out = int(record.fields["count"]) if path.suffix.lower() == ".seg" else 0
    return stored._replace(maps=tuple(leaving_out(each, left_out) for each in stored.maps))


def _read(path: Path, reading: Reading) -> Stored:
    suffix = path.suffix.lower()
    if suffix == ".seg":
        return Stored((read_seg(path),))
    if suffix == ".json":
        return Stored((read_annotations(path, reading),))
    if suffix == ".mat":
        return _from_mat(path, reading)
    if suffix in (".csv", ".txt", ".tsv"):
        return _from_matrix(read_matrix(path), reading)
    if suffix in (".npy", ".npz"):
        return _from_array(_read_array(path, reading), reading)
    with open_image(path) as decoder:
        if decoder.format in ("JPEG", "MPO") and (reading.is_truth or not reading.edges):
            raise FcrError(
                "a JPEG is a photo, or has blurred its labels; save label maps as PNG, "
                "or score an edge map with --edges"
            )
        if decoder.has_more_frames:
            raise FcrError("has several pages; save one label map to a file")
        with decoding():
            values, palette = decoder.samples()
    return interpreted(values, reading, palette)


def _from_mat(path: Path, reading: Reading) -> Stored:
    from fcr_cli.files.formats.mat import read_mat  # SciPy is slow to import

    stored = read_mat(path, reading.variables)
    if stored.maps and not stored.is_berkeleys:
        if len(stored.maps) == 1:
            return interpreted(stored.maps[0], reading)
        if all(map(object_masks.is_mask, stored.maps)):
            return _from_stack(stored.maps, reading)
    if reading.is_result and stored.lines and not stored.maps:
        raise FcrError("holds the truth's boundaries, not a result")
    return stored._replace(maps=tuple(map(as_label_map, stored.maps)))


def _from_matrix(values: np.ndarray, reading: Reading) -> Stored:
    is_doubtful = may_have_headings(values)
    if is_doubtful and not (reading.labels or reading.is_result):  # the truth's size judges those
        raise FcrError(
            "its first row or column counts up, as headings do; save it without them, "
            "or if those are labels too, say so with --labels"
        )
    return interpreted(values, reading)._replace(may_have_headings=is_doubtful)


def _read_array(path: Path, reading: Reading) -> np.ndarray:
    try:
        if path.suffix.lower() == ".npy":
            values = np.lib.format.open_memmap(path, mode="r")
        else:
            with np.load(path) as arrays:
                values = arrays[chosen_variable(arrays.files, reading.variables)]
    except FcrError:
        raise
    except (ValueError, EOFError, TypeError, zipfile.BadZipFile) as error:
        raise FcrError(f"not a .npy array of numbers, or cut short ({describe(error)})") from error
    check_size(int(np.prod(sorted(values.shape)[-2:])), 1)
    return values


def _from_array(values: np.ndarray, reading: Reading) -> Stored:
    values = values[:, 0] if values.ndim == 4 and values.shape[1] == 1 else values
    if values.ndim == 3 and values.shape[2] in (3, 4) and values.dtype == np.uint8:
        return interpreted(np.array(values), reading)
    if values.ndim == 3 and 1 not in values.shape[::2] and values.dtype.kind in "biuf":
        if not len(values):
            return Stored((object_masks.as_objects([], values.shape[1:]),))
        if all(map(object_masks.is_mask, values)):
            return _from_stack(values, reading)
        if reading.is_truth and reading.masks != "objects":
            return Stored(tuple(as_label_map(np.array(each)) for each in values))
        raise FcrError(f"its shape {values.shape} is that of masks, but they are not binary")
    if values.ndim == 3 and values.shape[2] != 1:
        values = values[0]
    if values.ndim not in (2, 3) or values.dtype.kind not in "biuf" or not values.size:
        as_label_map(values)  # for its message
    return interpreted(np.array(values), reading)


def _from_stack(masks: Iterable[np.ndarray], reading: Reading) -> Stored:
    if reading.boundaries:
        return Stored(lines=tuple(interpreted(each, reading).lines[0] for each in masks))
    return Stored(masks=tuple(map(object_masks.Mask.of, masks)))
