"""The line of text in every output that says how it was made. docs/files.md has the format."""

import hashlib
import io
import os
import re
import zlib
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import BinaryIO

from fcr_cli import __version__
from fcr_cli.core.settings import Settings

FORMAT = 2
_PATTERN = re.compile(rb"fcr-record ((?:\w+=[\w.+/-]* )+);")
_WITH_SUM = re.compile(rb"fcr-record (?:\w+=[\w.+/-]* )+sum=\w{16} ;")
_SEARCHED = 4096  # bytes at each end of a file
_CHUNK = 1 << 22  # bytes of a file in memory at a time
_BLANK_SUM = "0" * 16
_PNG_MARK, _PNG_KEY, _PNG_CRC_SIZE = b"\x89PNG", b"tEXtfcr\0", 4
# What differs between the files of one run, or does not change the labels.
_OF_THE_FILE = (
    "format", "version", "input", "source", "suffix", "place", "mask", "kind", "count", "tolerance",
    "sum", "share", "files", "clicks", "alone", "at", "not", "box", "crop", "background",
    "frame",
)  # fmt: skip


@dataclass(frozen=True)
class Record:
    fields: dict[str, str]

    @classmethod
    def plain(cls, **values: object) -> "Record":
        return cls({}).adding(format=FORMAT, version=__version__, **values)

    @classmethod
    def of(cls, settings: Settings, digest: str, source: Path, mask: str = "none") -> "Record":
        values = {name: value for name, value in asdict(settings).items() if name != "model"}
        if settings.weights_file:
            values["weights"] = weights_digest(settings.weights_file)
        suffix = source.suffix if re.fullmatch(r"\.\w+", source.suffix, re.ASCII) else ""
        record = cls.plain(input=digest, source=path_digest(source), suffix=suffix, mask=mask)
        return record.adding(method=settings.method, **values)

    @property
    def settings(self) -> dict[str, str]:
        return {name: value for name, value in self.fields.items() if name not in _OF_THE_FILE}

    def adding(self, **values: object) -> "Record":
        return Record(self.fields | {name: _text(value) for name, value in values.items()})

    def agrees(self, other: "Record", name: str) -> bool:
        return self.fields.get(name) == other.fields.get(name)

    def is_same_job(self, made: "Record | None") -> bool:
        """Whether `made` came from the same input, settings and version, wherever the input lay."""
        return made is not None and all(
            self.agrees(made, name) for name in {*self.fields, "classes"} - {"source"}
        )

    def has_same_input(self, made: "Record") -> bool:
        """Whether `made` came from the same image, and from the same place if both say where."""
        has_place = "place" in self.fields and "place" in made.fields
        return self.agrees(made, "input") and (self.agrees(made, "place") or not has_place)

    def has_same_regions(self, other: "Record") -> bool:
        """Whether two outputs show the same regions of the same image."""
        names = (self.fields.keys() | other.fields.keys()) - {"source", "kind", "tolerance", "sum"}
        return all(self.agrees(other, name) for name in names)

    def __str__(self) -> str:
        """The record's line, with a blank checksum, which `sealed` fills in."""
        fields = self.fields | {"sum": _BLANK_SUM}
        return f"fcr-record {' '.join(f'{name}={value}' for name, value in fields.items())} ;"


def _text(value: object) -> str:
    if isinstance(value, tuple):
        return "/".join(map(str, value))
    return "none" if value is None else str(value)


def record_beside(path: Path) -> Path | None:
    """The hidden file that holds the record of a YOLO file, which has no room for one."""
    return path.with_name(f".{path.name}.fcr-record") if path.suffix == ".txt" else None


def as_files(path: Path, content: bytes) -> dict[Path, bytes]:
    """Where a record lies beside its file, it is the first line of `content`."""
    if beside := record_beside(path):
        line, end, rest = content.partition(b"\n")
        return {beside: line + end, path: rest}
    return {path: content}


def open_recorded(path: Path) -> BinaryIO:
    """A file with its record, wherever that lies."""
    if (beside := record_beside(path)) and beside.is_file():
        return io.BytesIO(beside.read_bytes() + path.read_bytes())
    return path.open("rb")


def read_record(path: Path) -> Record | None:
    if (beside := record_beside(path)) and beside.is_file() and path.exists():
        path = beside
    with path.open("rb") as file:
        head = file.read(_SEARCHED)
        file.seek(max(file.seek(0, os.SEEK_END) - _SEARCHED, 0))
        return record_in(head) or record_in(file.read())


def record_in(content: bytes) -> Record | None:
    found = _PATTERN.search(content)
    return found and Record(dict(each.split("=") for each in found[1].decode().split()))


def without_record(content: bytes) -> bytes:
    return _PATTERN.sub(b"", content, count=1)


def find_record(
    file: BinaryIO, pattern: re.Pattern = _PATTERN
) -> tuple[re.Match[bytes], int] | None:
    """The first record anywhere in a file, and where it ends."""
    for start in range(0, file.seek(0, os.SEEK_END), _CHUNK):
        file.seek(start)
        if found := pattern.search(file.read(_CHUNK + _SEARCHED)):
            return found, start + found.end()
    return None


def _seal_of(file: BinaryIO) -> tuple[int, bytes] | None:
    """Where the record's checksum lies, and the bytes that belong there."""
    if not (located := find_record(file, _WITH_SUM)):
        return None
    line, end = located[0][0], located[1]
    at, digest = end - len(" ;") - len(_BLANK_SUM), hashlib.sha256()
    file.seek(0)
    is_png = file.read(len(_PNG_MARK)) == _PNG_MARK
    file.seek(0)
    for start in range(0, at, _CHUNK):
        digest.update(file.read(min(_CHUNK, at - start)))
    file.seek(end + (_PNG_CRC_SIZE if is_png else 0))
    while chunk := file.read(_CHUNK):
        digest.update(chunk)
    seal = digest.hexdigest()[: len(_BLANK_SUM)].encode() + b" ;"
    if is_png:  # it has its own checksum of the record
        seal += zlib.crc32(_PNG_KEY + line[: -len(seal)] + seal).to_bytes(_PNG_CRC_SIZE)
    return at, seal


def seal(file: BinaryIO) -> None:
    """Put the checksum of all else into the file's record, so that any later edit shows."""
    found = _seal_of(file)
    assert found
    file.seek(found[0])
    file.write(found[1])


def sealing(write: Callable[[Path], None]) -> Callable[[Path], None]:
    """A writer of the same file, sealed."""

    def write_sealed(path: Path) -> None:
        write(path)
        with path.open("r+b") as file:
            seal(file)

    return write_sealed


def sealed(content: bytes) -> bytes:
    seal(file := io.BytesIO(content))
    return file.getvalue()


def is_sealed(file: BinaryIO) -> bool:
    """Whether it has a record, and has not changed since that was written."""
    if not (found := _seal_of(file)):
        return False
    file.seek(found[0])
    return file.read(len(found[1])) == found[1]


def is_unedited(path: Path) -> bool:
    with open_recorded(path) as file:
        return is_sealed(file)


def path_digest(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:16]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def current_digest(path: Path) -> str:
    """As `file_digest`, for a file that many frames or images ask about."""
    status = path.stat()
    return _kept_digest(path.absolute(), status.st_ctime_ns, status.st_mtime_ns, status.st_size)


@lru_cache(4096)
def _kept_digest(path: Path, *stamps: int) -> str:
    return file_digest(path)


@cache
def weights_digest(path: Path) -> str:
    return file_digest(path)[:16]
