"""Which files in a folder are worth a look, and which image each belongs to."""

import os
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path

from fcr_cli.core.errors import FcrError, describe

PHOTO_SUFFIXES = frozenset({
    ".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".tif", ".tiff", ".webp", ".avif",
    ".gif", ".bmp", ".dib", ".tga", ".qoi", ".pbm", ".pgm", ".ppm", ".pnm", ".pam", ".pfm",
    ".jp2", ".j2k", ".jpx", ".pcx", ".psd",
    # These mostly cannot be read, and must then be listed as failures.
    ".jxl", ".exr", ".hdr", ".fits", ".dcm", ".czi", ".nd2", ".lif", ".lsm", ".svs", ".ndpi",
})  # fmt: skip
HEIC_SUFFIXES = frozenset({".heic", ".heif", ".hif"})
RAW_SUFFIXES = frozenset({
    ".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".fff", ".gpr", ".iiq", ".kdc",
    ".mef", ".mos", ".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2",
    ".srf", ".srw", ".x3f",
})  # fmt: skip
MAP_SUFFIXES = frozenset({
    ".png", ".tif", ".tiff", ".bmp", ".gif", ".pgm", ".npy", ".npz", ".seg", ".mat",
})  # fmt: skip
# Notes and tables have these too, so they count only in a folder without other maps.
TEXT_MAP_SUFFIXES = frozenset({".csv", ".tsv", ".txt", ".json"})
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information")


def image_name(path: Path) -> str:
    """The image that a map belongs to: `a` for `a.png` and `a.labels.png`."""
    return unicodedata.normalize("NFC", path.stem.removesuffix(".labels").removesuffix(".coco"))


def folded(path: Path | str) -> str:
    """Equal for names that Windows or macOS would take for one file."""
    return unicodedata.normalize("NFC", str(path)).casefold()


def printable(name: object) -> str:
    """A file name that is not valid UTF-8, in a form that can be written as text."""
    return str(name).encode(errors="backslashreplace").decode()


def files_under(
    folder: Path, unreadable: Callable[[Path], None] | None = None, seen: set[str] | None = None
) -> Iterator[Path]:
    """Every file in name order, without hidden and system ones. A linked folder is entered once.

    A sub-folder that cannot be listed is an error, unless `unreadable` takes it.
    """
    is_top, seen = seen is None, set() if seen is None else seen
    seen.add(os.path.realpath(folder))
    try:
        with os.scandir(folder) as entries:
            names = sorted((entry.name, os.path.isdir(entry)) for entry in entries)  # noqa: PTH112
    except OSError as error:
        if is_top or unreadable is None:
            raise FcrError(f"{folder}: {describe(error)}") from error
        unreadable(folder)
        return
    for name, is_folder in names:
        if name.startswith(".") or name in _SYSTEM_FOLDERS:
            continue
        if not is_folder:
            yield folder / name
        elif os.path.realpath(folder / name) not in seen:
            yield from files_under(folder / name, unreadable, seen)
