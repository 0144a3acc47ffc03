"""What our outputs are called, and which files in a folder are worth a look."""

import os
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

# What `--save` offers, and the ending of each file.
ENDINGS = {
    "labels": ".labels.png",
    "overlay": ".overlay.png",
    "mean": ".mean.png",
    "boundaries": ".boundaries.png",
    "npy": ".npy",
    "seg": ".seg",
    "csv": ".regions.csv",
    "stages": ".stages.png",
    "soft": ".soft.png",
    "ucm2": ".mat",
    "html": ".html",
}
TREE_OUTPUTS = ("soft", "ucm2", "html")
WIDE_LABELS_ENDING = ".labels.tif"
BATCH_TABLE = "batch.csv"

PHOTO_SUFFIXES = frozenset({
    ".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".tif", ".tiff", ".webp", ".avif",
    ".gif", ".bmp", ".dib", ".tga", ".qoi", ".pbm", ".pgm", ".ppm", ".pnm", ".pfm", ".jp2", ".j2k",
    ".jpx", ".pcx", ".psd",
    # These mostly cannot be read, and must then be listed as failures.
    ".jxl", ".exr", ".hdr", ".fits", ".dcm", ".czi", ".nd2", ".lif", ".lsm", ".svs", ".ndpi",
})  # fmt: skip
HEIC_SUFFIXES = frozenset({".heic", ".heif", ".hif"})
RAW_SUFFIXES = frozenset({
    ".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".fff", ".gpr", ".iiq", ".kdc",
    ".mef", ".mos", ".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2",
    ".srf", ".srw", ".x3f",
})  # fmt: skip
MAP_SUFFIXES = frozenset({".png", ".tif", ".tiff", ".bmp", ".gif", ".pgm", ".npy", ".seg", ".mat"})
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information")


def endings(kinds: Iterable[str]) -> list[str]:
    """Every ending that outputs of these kinds may have."""
    return [*(ENDINGS[kind] for kind in kinds), WIDE_LABELS_ENDING]


def image_name(path: Path) -> str:
    """The image that a map belongs to: `a` for `a.png` and `a.labels.png`."""
    return unicodedata.normalize("NFC", path.stem.removesuffix(".labels"))


def folded(path: Path | str) -> str:
    """Equal for names that Windows or macOS would take for one file."""
    return unicodedata.normalize("NFC", str(path)).casefold()


def printable(name: object) -> str:
    """A file name that is not valid UTF-8, in a form that can be written as text."""
    return str(name).encode(errors="backslashreplace").decode()


def files_under(folder: Path, seen: set[str] | None = None) -> Iterator[Path]:
    """Every file in name order, without hidden and system ones. A linked folder is entered once."""
    seen = set() if seen is None else seen
    seen.add(os.path.realpath(folder))
    with os.scandir(folder) as entries:
        names = sorted((entry.name, entry.is_dir()) for entry in entries)
    for name, is_folder in names:
        if name.startswith(".") or name in _SYSTEM_FOLDERS:
            continue
        if not is_folder:
            yield folder / name
        elif os.path.realpath(folder / name) not in seen:
            yield from files_under(folder / name, seen)
