"""Which of an output folder's files go into one of a batch's gathered files, and by what names."""

import csv
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from fcr_cli.core.errors import FcrError
from fcr_cli.files.inputs import Item
from fcr_cli.files.names import files_under, printable
from fcr_cli.files.outputs import GATHERED, LABELS_ENDINGS, OUTPUTS, endings
from fcr_cli.files.safety.records import Record, read_record
from fcr_cli.files.text import read_text


class Part(NamedTuple):
    """One image of the output folder."""

    name: str  # its path as the folder mirrors it, such as "sub/a.png"
    path: Path | None  # of its own file; None if that is missing, or is of other regions


def parts_in(output: Path, kind: str, items: Iterable[Item]) -> list[Part]:
    """Every image that has results under `output`, whichever run made them, in name order."""
    usual, earlier_suffixes = OUTPUTS[kind].ending, cache(partial(_earlier_suffixes, output))
    own_endings = list(endings([kind]))
    bases = set(_bases(output, (usual, *LABELS_ENDINGS)))
    # An input that was named may be hidden, and so may its results.
    bases |= {item.base for item in items}
    parts = []
    for base in sorted(bases):
        ending = next((each for each in own_endings if Path(f"{base}{each}").exists()), usual)
        own = _record(base, ending, kind)
        label_maps = (_record(base, each, "labels") for each in LABELS_ENDINGS)
        if made := next(filter(None, label_maps), own):
            stem = base.relative_to(output).as_posix()
            stem = stem.rpartition(".")[0] if "frame" in made.fields else stem
            if (suffix := made.fields.get("suffix")) is None:
                suffix = earlier_suffixes().get(printable(stem).lstrip("'"), "")
            path = Path(f"{base}{ending}")
            # An edit may take the record with it, and no batch then replaces the file.
            is_current = own.has_same_regions(made) if own else path.exists()
            parts.append(Part(stem + suffix, path if is_current else None))
    return parts


def tolerance_in(output: Path) -> float | None:
    """The tolerance of the folder's COCO outlines, going by the first file."""
    ending = OUTPUTS["coco"].ending
    records = (_record(base, ending, "coco") for base in _bases(output, (ending,)))
    first = next(filter(None, records), Record({}))
    text = first.fields.get("tolerance", "none")
    return None if text == "none" else float(text)


def table_rows(path: Path) -> csv.DictReader:
    csv.field_size_limit(2**31 - 1)  # a ground may have very many neighbours
    return csv.DictReader(read_text(path).splitlines(keepends=True))


def _bases(output: Path, wanted: Iterable[str]) -> Iterator[Path]:
    """The paths of the files with those endings, without them."""
    for path in files_under(output, unreadable=lambda folder: None):
        for ending in filter(path.name.endswith, wanted):
            yield path.with_name(path.name.removesuffix(ending))


def _record(base: Path, ending: str, kind: str) -> Record | None:
    try:
        made = read_record(Path(f"{base}{ending}"))
    except OSError:
        return None
    return made if made and made.fields.get("kind") == kind else None


def _earlier_suffixes(output: Path) -> dict[str, str]:
    """Each image's suffix in the gathered files, by the rest of its name. Old records lack it."""
    names = []
    with suppress(FcrError, OSError, LookupError):
        names += [row["image"] for row in table_rows(output / GATHERED["csv"])]
    with suppress(FcrError, OSError, LookupError, ValueError, TypeError):
        images = json.loads(read_text(output / GATHERED["coco"]))["images"]
        names += [each["file_name"] for each in images]
    suffixes = {name: PurePosixPath(name).suffix for name in filter(None, names)}
    return {name.removesuffix(suffix).lstrip("'"): suffix for name, suffix in suffixes.items()}
