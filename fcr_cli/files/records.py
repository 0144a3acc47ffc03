"""The line of text in every output that says how it was made. docs/files.md has the format."""

import hashlib
import os
import re
from dataclasses import asdict, dataclass
from pathlib import Path

from fcr_cli import __version__
from fcr_cli.settings import Settings

FORMAT = 1
_PATTERN = re.compile(rb"fcr-record ((?:\w+=[\w.+/-]* )+);")
_SEARCHED = 4096  # bytes at each end of a file


@dataclass(frozen=True)
class Record:
    fields: dict[str, str]

    @classmethod
    def of(cls, settings: Settings, digest: str, source: Path, mask: str = "none") -> "Record":
        values = {"format": FORMAT, "version": __version__, "input": digest}
        values["source"] = hashlib.sha256(os.fsencode(source.resolve())).hexdigest()[:16]
        values |= {"mask": mask, "method": settings.method, **asdict(settings)}
        return cls({name: _text(value) for name, value in values.items()})

    def adding(self, **values: object) -> "Record":
        return Record(self.fields | {name: _text(value) for name, value in values.items()})

    def agrees(self, other: "Record", name: str) -> bool:
        return self.fields.get(name) == other.fields.get(name)

    def is_same_job(self, made: "Record") -> bool:
        """Whether `made` came from the same input, settings and version, wherever the input lay."""
        return all(self.agrees(made, name) for name in self.fields if name != "source")

    def __str__(self) -> str:
        return f"fcr-record {' '.join(f'{name}={value}' for name, value in self.fields.items())} ;"


def _text(value: object) -> str:
    if isinstance(value, tuple):
        return "/".join(map(str, value))
    return "none" if value is None else str(value)


def read_record(path: Path) -> Record | None:
    with path.open("rb") as file:
        head = file.read(_SEARCHED)
        file.seek(max(file.seek(0, os.SEEK_END) - _SEARCHED, 0))
        found = _PATTERN.search(head) or _PATTERN.search(file.read())
    return found and Record(dict(each.split("=") for each in found[1].decode().split()))
