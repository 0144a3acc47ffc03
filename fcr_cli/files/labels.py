"""Read any tool's label maps, and write ours."""

import io
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import imagecodecs
import numpy as np
from PIL.PngImagePlugin import putchunk

from fcr_cli.errors import FcrError, about, describe
from fcr_cli.files.images import open_photo
from fcr_cli.files.records import Record, read_record
from fcr_cli.files.seg import format_seg, read_seg
from fcr_cli.label_arrays import as_label_map, leaving_out
from fcr_cli.limits import check_size

MAX_PNG_LABEL = 65535
_PNG_HEADER_SIZE = 33
WRITTEN_SUFFIXES = (".png", ".tif", ".tiff", ".npy", ".seg")
_LABEL_KINDS = ("labels", "npy", "seg", "ucm2")


class Stored(NamedTuple):
    """One map, a series of them, or a hierarchy. In our own files, left-out pixels are masked."""

    maps: list[np.ndarray]
    ucm: np.ndarray | None = None


def read_labels(path: str | PathLike[str]) -> np.ndarray:
    """One label map from a PNG, TIFF, `.npy`, `.seg` or `.mat` file.

    Returns
    -------
    (H, W) array; a masked one if fcr wrote the file and left pixels out.
    """
    maps = read_stored(Path(path)).maps
    if len(maps) != 1:
        raise FcrError(f"{path}: holds {len(maps) or 'a hierarchy of'} maps, where one is needed")
    return maps[0]


def read_stored(path: Path) -> Stored:
    with about(path):
        record, suffix = read_record(path), path.suffix.lower()
        if record and (kind := record.fields.get("kind")) not in _LABEL_KINDS:
            raise FcrError(f"is fcr's {kind} picture, not a label map; use the .labels.png file")
        if suffix == ".mat":
            from fcr_cli.files.mat import read_mat  # SciPy is slow to import

            maps, ucm = read_mat(path)
            # Our ucm2 marks a left-out pixel with a 1 at its own position.
            if record and ucm is not None and ucm[1::2, 1::2].any():
                ucm = np.ma.MaskedArray(ucm, ucm == 1)
            return Stored(maps, ucm)
        if suffix == ".seg":
            left_out = int(record.fields["count"]) if record else None
            return Stored([leaving_out(read_seg(path), left_out)])
        labels = _read_npy(path) if suffix == ".npy" else _read_picture(path, trusted=bool(record))
        return Stored([leaving_out(labels, 0 if record else None)])


def _read_npy(path: Path) -> np.ndarray:
    try:
        values = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError) as error:
        raise FcrError(f"not a .npy array of numbers, or cut short ({describe(error)})") from error
    check_size(values.size, 1)
    is_coloured = values.ndim == 3 and values.shape[2] in (3, 4) and values.dtype == np.uint8
    return _from_colours(np.array(values)) if is_coloured else as_label_map(np.array(values))


def _read_picture(path: Path, trusted: bool) -> np.ndarray:
    with open_photo(path) as photo:
        if photo.format in ("JPEG", "MPO"):
            raise FcrError("a JPEG is a photo, or has blurred its labels; save label maps as PNG")
        if photo.has_more_frames():
            raise FcrError("has several pages; save one label map to a file")
        values = np.atleast_3d(photo.values(as_stored=True))
    return as_label_map(values) if trusted else _from_colours(values)


def _from_colours(values: np.ndarray) -> np.ndarray:
    """One label for each colour; a grey keeps its value, so that --ignore-label can name it."""
    channels = [as_label_map(values[..., i]) for i in range(values.shape[2])]
    if len(channels) in (2, 4) and (channels[-1] == channels[-1][0, 0]).all():
        channels.pop()
    if all(np.array_equal(each, channels[0]) for each in channels[1:]):
        labels = channels[0]
    else:
        labels = np.zeros(values.shape[:2], np.int64)
        for each in channels:
            labels = labels << 8 * values.itemsize | each.astype(np.int64)
    if _looks_like_photo(labels, np.sum(channels, axis=0, dtype=float)):
        raise FcrError(
            "looks like a photo or an overlay, not a label map: its values shade into each other "
            "from pixel to pixel; save one flat value or colour for each region"
        )
    return labels


def _looks_like_photo(labels: np.ndarray, brightness: np.ndarray) -> bool:
    """Many lone pixels, in many values that recur elsewhere, and each near its neighbour's value.

    Noisy class maps fail the last test, and one label for each pixel fails the second.
    """
    inner = labels[1:-1, 1:-1]
    lone = (inner != labels[1:-1, 2:]) & (inner != labels[1:-1, :-2])
    lone &= (inner != labels[2:, 1:-1]) & (inner != labels[:-2, 1:-1])
    least = max(0.01 * labels.size, 100)
    if np.count_nonzero(lone) < least:
        return False
    _, uses = np.unique(inner[lone], return_counts=True)
    if len(uses) < 32 or uses[uses > 1].sum() < least:
        return False
    own, beside = brightness[1:-1, 1:-1][lone], brightness[1:-1, 2:][lone]
    return bool(np.abs(own - beside).mean() < 0.75 * np.abs(own - beside[::-1]).mean())


def label_bytes(labels: np.ndarray, suffix: str, record: Record) -> bytes:
    """The content of a label file with one of `WRITTEN_SUFFIXES`."""
    if suffix == ".png":
        assert labels.max() <= MAX_PNG_LABEL
        return png_bytes(labels.astype(np.uint16), record)
    if suffix == ".seg":  # counts from 0, so left-out pixels come after the last region
        segments = np.where(labels > 0, labels - 1, labels.max())
        return format_seg(segments, str(record)).encode()
    file = io.BytesIO()
    if suffix == ".npy":
        np.save(file, labels)
        file.write(f"\n{record}\n".encode())  # NumPy stops reading at the array's end
    else:
        import tifffile

        tifffile.imwrite(file, labels, description=str(record), metadata=None, compression="zlib")
    return file.getvalue()


def png_bytes(pixels: np.ndarray, record: Record | None = None) -> bytes:
    """Not through Pillow, which takes several times as long to try every filter."""
    quick = {"filter": imagecodecs.PNG.FILTER.UP, "strategy": imagecodecs.PNG.STRATEGY.RLE}
    encoded, text = imagecodecs.png_encode(np.ascontiguousarray(pixels), **quick), io.BytesIO()
    if record:
        putchunk(text, b"tEXt", f"fcr\0{record}".encode())
    return b"".join([encoded[:_PNG_HEADER_SIZE], text.getvalue(), encoded[_PNG_HEADER_SIZE:]])
