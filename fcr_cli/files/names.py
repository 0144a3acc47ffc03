"""Which files in a folder are worth a look, and which image each belongs to."""

import os
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from fcr_cli.core.errors import FcrError, describe

PHOTO_SUFFIXES = frozenset({
    ".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".tif", ".tiff", ".webp", ".avif",
    ".gif", ".bmp", ".dib", ".tga", ".qoi", ".pbm", ".pgm", ".ppm", ".pnm", ".pam", ".pfm",
    ".jp2", ".j2k", ".jpx", ".pcx", ".psd", ".btf", ".tf8", ".svs", ".ndpi", ".scn",
    ".bif", ".qptiff",
    # These mostly cannot be read, and must then be listed as failures.
    ".jxl", ".exr", ".hdr", ".fits", ".dcm", ".czi", ".nd2", ".lif", ".lsm",
})  # fmt: skip
# Those that a batch looks for. GDAL is also tried on any other file that is named.
GDAL_SUFFIXES = frozenset({
    ".vrt", ".img", ".ntf", ".nitf", ".bil", ".bip", ".bsq", ".hgt", ".dt0", ".dt1", ".dt2",
})  # fmt: skip
VIDEO_SUFFIXES = frozenset({
    ".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".m2ts", ".wmv",
    ".flv", ".ogv", ".3gp", ".ts",
})  # fmt: skip
IS_VIDEO = "is a video; segment and batch take its frames with --frames"
HEIC_SUFFIXES = frozenset({".heic", ".heif", ".hif"})
RAW_SUFFIXES = frozenset({
    ".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".fff", ".gpr", ".iiq", ".kdc",
    ".mef", ".mos", ".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2",
    ".srf", ".srw", ".x3f",
})  # fmt: skip
MAP_SUFFIXES = frozenset({
    ".png", ".tif", ".tiff", ".bmp", ".gif", ".pgm", ".npy", ".seg", ".mat",
})  # fmt: skip
# Notes, tables and other programs' arrays have these too.
SPARE_SUFFIXES = frozenset({".npz", ".csv", ".tsv", ".txt"})
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information")


def image_name(path: Path) -> str:
    """The image that a map belongs to: `a` for `a.png` and `a.labels.png`."""
    return normalised(
        path.stem.removesuffix(".labels").removesuffix(".classes").removesuffix(".coco")
    )


def folder_name(folder: Path) -> str:
    """The image that a folder of maps belongs to."""
    return normalised(folder.name)


def distinct_names(places: Sequence[Sequence[str]]) -> list[str]:
    """Name images by the last parts of their paths, or by the whole path where two share that."""
    uses = Counter(place[-1] for place in places)
    names = [normalised("/".join(each)) if uses[each[-1]] > 1 else each[-1] for each in places]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise FcrError(f"holds two images named {twice[0]}; rename one")
    return names


def normalised(name: str) -> str:
    """The same text, whichever way a system stores its accents."""
    return unicodedata.normalize("NFC", name)


def folded(path: Path | str) -> str:
    """Equal for names that Windows or macOS would take for one file."""
    return normalised(str(path)).casefold()


def printable(name: object) -> str:
    """A file name that is not valid UTF-8, in a form that can be written as text."""
    return str(name).encode(errors="backslashreplace").decode()


def files_under(
    folder: Path,
    unreadable: Callable[[Path], None] | None = None,
    passed_over: Iterable[Path] = (),
) -> Iterator[Path]:
    """Every file in name order, without hidden and system ones. A linked folder is entered once.

    A sub-folder that cannot be listed is an error, unless `unreadable` takes it.
    """
    return _files_under(folder, unreadable, set(map(os.path.realpath, passed_over)), is_top=True)


def _files_under(
    folder: Path, unreadable: Callable[[Path], None] | None, seen: set[str], is_top: bool
) -> Iterator[Path]:
    seen.add(os.path.realpath(folder))
    try:
        with os.scandir(folder) as entries:
            names = sorted((entry.name, _is_folder(entry)) for entry in entries)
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
            yield from _files_under(folder / name, unreadable, seen, is_top=False)


def _is_folder(entry: os.DirEntry) -> bool:
    """Only a link needs a look at the disk, and it may lead nowhere."""
    return os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()  # noqa: PTH112


def seen_from(folder: Path, path: Path) -> str:
    """The way from a folder to a path, with / between its parts."""
    try:
        return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
    except ValueError:  # Windows has no relative path to another drive
        return path.resolve().as_posix()
