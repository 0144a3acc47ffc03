"""Read any tool's label maps, masks, hierarchies and edge maps."""

import zipfile
from os import PathLike
from pathlib import Path

import numpy as np

from fcr_cli.core.errors import FcrError, about, describe
from fcr_cli.core.label_arrays import as_label_map, colour_labels, leaving_out
from fcr_cli.core.limits import check_size
from fcr_cli.files import objects
from fcr_cli.files.images import decoding, open_image
from fcr_cli.files.looks import Looks, doubt
from fcr_cli.files.matrix import read_matrix
from fcr_cli.files.names import MAP_SUFFIXES, files_under
from fcr_cli.files.outputs import OUTPUTS
from fcr_cli.files.records import read_record
from fcr_cli.files.seg import read_seg
from fcr_cli.files.stored import Reading, Stored, chosen_variable

_REMEDIES = {
    Looks.LINES: "score it with --edges",
    Looks.SHADED: "save one flat value for each region, or score an edge map with --edges",
    Looks.BLURRED: "resize it by nearest neighbour, or score a soft edge map with --edges",
}


def read_labels(
    path: str | PathLike[str], *, labels: bool = False, variable: str | None = None
) -> np.ndarray:
    """One label map, from any file that `fcr evaluate` reads, or from a folder of masks.

    Parameters
    ----------
    path : str or Path
    labels : bool
        Take it as a label map even if it looks like a photo, an edge map or a blurred mask.
    variable : str, optional
        The one to take from a `.mat` or `.npz` file of several.

    Returns
    -------
    (H, W) array of the stored values; a masked one if fcr wrote the file and left pixels out.

    Examples
    --------
    >>> import fcr_cli, numpy
    >>> numpy.save("map.npy", [[7, 7, 9]])
    >>> fcr_cli.read_labels("map.npy")
    array([[7, 7, 9]])
    """
    reading = Reading(labels=labels, variables=(variable,) if variable else ())
    stored = read_stored(Path(path), reading)
    if len(stored.maps) != 1:
        held = (
            "boundaries alone" if stored.lines else f"{len(stored.maps) or 'a hierarchy of'} maps"
        )
        raise FcrError(f"{path}: holds {held}, where one label map is needed")
    return stored.maps[0]


def read_stored(path: Path, reading: Reading = Reading()) -> Stored:
    with about(path):
        if path.is_dir():
            files = [each for each in files_under(path) if each.suffix.lower() in MAP_SUFFIXES]
            return Stored((objects.from_masks(map(_read_mask, files)),))
        record, suffix = read_record(path), path.suffix.lower()
        if record:
            output = OUTPUTS.get(kind := record.fields.get("kind", "").removeprefix("all-"))
            holds = output.holds if output else "labels" if kind == "mask" else None
            if holds not in ("labels", "edges" if reading.edges else "labels"):
                remedy = "score it with --edges, or " * (holds == "edges")
                raise FcrError(
                    f"is fcr's {kind} file, not a label map; {remedy}use the .labels.png"
                )
            reading = reading._replace(labels=True, edges=holds == "edges")
        left_out = None
        if record and output:  # our own files have one label for the pixels that were left out
            left_out = int(record.fields["count"]) if suffix == ".seg" else 0
        stored = _read(path, suffix, reading)
        if record and stored.ucm is not None and stored.ucm[1::2, 1::2].any():
            return Stored(ucm=np.ma.MaskedArray(stored.ucm, stored.ucm == 1))
        return stored._replace(maps=tuple(leaving_out(each, left_out) for each in stored.maps))


def _read(path: Path, suffix: str, reading: Reading) -> Stored:
    if suffix == ".seg":
        return Stored((read_seg(path),))
    if suffix == ".json":
        return Stored((objects.read_json(path, reading.image),))
    if suffix == ".mat":
        from fcr_cli.files.mat import read_mat  # SciPy is slow to import

        stored = read_mat(path, reading.variables)
        if len(stored.maps) == 1 and not stored.is_berkeleys:
            return _interpreted(stored.maps[0], reading)
        if (
            len(stored.maps) > 1
            and not stored.is_berkeleys
            and all(map(objects.is_mask, stored.maps))
        ):
            return Stored((objects.from_masks(stored.maps),))
        return stored._replace(maps=tuple(map(as_label_map, stored.maps)))
    if suffix in (".csv", ".txt", ".tsv"):
        return _interpreted(read_matrix(path), reading)
    if suffix in (".npy", ".npz"):
        return _from_array(_read_array(path, reading), reading)
    with open_image(path) as decoder:
        if decoder.format in ("JPEG", "MPO") and not reading.edges:
            raise FcrError(
                "a JPEG is a photo, or has blurred its labels; save label maps as PNG, "
                "or score an edge map with --edges"
            )
        if decoder.has_more_frames:
            raise FcrError("has several pages; save one label map to a file")
        with decoding():
            values, palette = decoder.samples()
    if palette is not None and reading.edges:
        values = palette[values[..., 0]]
    return _interpreted(values, reading)._replace(palette=palette)


def _read_mask(path: Path) -> np.ndarray:
    values = read_labels(path, labels=True)
    if not objects.is_mask(np.ma.getdata(values)):
        raise FcrError(
            f"{path.name} has more values than an object's mask, which is 0 and one other"
        )
    return np.ma.getdata(values)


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
        return _interpreted(np.array(values), reading)
    if values.ndim == 3 and 1 not in values.shape[::2] and values.dtype.kind in "biuf":
        if not all(map(objects.is_mask, values)):
            raise FcrError(f"its shape {values.shape} is that of masks, but they are not binary")
        return Stored((objects.from_masks(values, values.shape[1:]),))
    if values.ndim == 3 and values.shape[2] != 1:
        values = values[0]
    if values.ndim not in (2, 3) or values.dtype.kind not in "biuf" or not values.size:
        as_label_map(values)  # for its message
    return _interpreted(np.array(values), reading)


def _interpreted(values: np.ndarray, reading: Reading) -> Stored:
    """`values` is (H, W) or (H, W, channels)."""
    channels = list(np.moveaxis(np.atleast_3d(values), 2, 0))
    if len(channels) in (2, 4) and (channels[-1] == channels[-1][0, 0]).all():
        channels.pop()
    if all(np.array_equal(each, channels[0]) for each in channels[1:]):
        channels = channels[:1]
    if reading.edges:
        return Stored(edges=_strengths(channels))
    labels, brightness = _one_label_per_colour(list(map(as_label_map, channels)))
    looks = None if reading.labels else doubt(labels, brightness)
    if looks is Looks.LINES and reading.is_truth:
        if len(np.unique(brightness)) > 2:
            raise FcrError(
                "looks like soft boundaries, where truth has one person's; save each person's "
                "as black and white, or if it is a label map, say so with --labels"
            )
        return Stored(lines=(brightness != np.median(brightness),))
    if looks:
        remedy = _REMEDIES[looks].split(", or score")[0] if reading.is_truth else _REMEDIES[looks]
        raise FcrError(f"{looks.value}; {remedy}. If it is a label map, say so with --labels")
    return Stored((labels,), is_coloured=values.ndim == 3 and values.shape[2] > 2)


def _one_label_per_colour(channels: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The labels, and their brightness."""
    if len(channels) == 1:
        return channels[0], channels[0]
    values, bits = np.dstack(channels), 8 * channels[0].itemsize
    if len(channels) > 4 or values.dtype.kind != "u" or bits > 16:
        labels = np.unique(values.reshape(-1, len(channels)), axis=0, return_inverse=True)[1]
        return labels.reshape(values.shape[:2]), values.sum(2)
    labels = colour_labels(values[..., :3], bits) if len(channels) > 2 else channels[0]
    if len(channels) != 3:  # an opaque pixel keeps its colour's label
        labels = labels | (~channels[-1]).astype(np.int64) << 3 * bits
    return labels, np.einsum(
        "yxc,c->yx", values, np.array([3, 6, 1, 10], np.int32)[: len(channels)]
    )


def _strengths(channels: list[np.ndarray]) -> np.ndarray:
    if len(channels) > 1:
        raise FcrError("has colours or transparency, where an edge map is grey; save it as grey")
    values = channels[0]
    low, top = values.min(), values.max()
    if values.dtype.kind in "iu" and top > 1:
        return _strengths([values / (65535 if top > 255 or values.dtype == np.uint16 else 255)])
    if not (low >= 0 and top <= 1 + 1e-6):
        raise FcrError(f"an edge map runs from 0 to 1, not from {low:g} to {top:g}; scale it")
    return values.astype(float)
