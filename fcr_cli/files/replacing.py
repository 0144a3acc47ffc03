"""What an output may replace without `--force`: only our own file, as we wrote it."""

from collections.abc import Iterable
from pathlib import Path

from fcr_cli.core.errors import FcrError, about
from fcr_cli.files.records import Record, record_in, sealed

_PNG_END = b"IEND\xaeB`\x82"
# Format 1 has no checksum, so its tables are known by their headings.
_FORMAT_1_HEADINGS = {
    "csv": b"label,area,left,top,right,bottom,centroid_x,centroid_y,red,green,blue,made_by\r\n",
    "batch": b"input,status,regions,seconds,error,note\r\n",
}


def check_not_input(output: Path, inputs: Iterable[Path]) -> None:
    if output.is_dir():
        raise FcrError(f"{output}: is a folder; a file needs that name")
    if output.exists() and any(each.exists() and output.samefile(each) for each in inputs):
        raise FcrError(f"{output}: is an input, which is never overwritten; choose another output")


def check_replaceable(
    path: Path, record: Record, force: bool, same: Iterable[str] = ("input",)
) -> Record | None:
    """Refuse unless the file there agrees with `record` in one of the fields `same`.

    Returns its record if it is whole and unedited.
    """
    check_not_input(path, [])
    if not path.exists():
        return None
    with about(path):
        content = path.read_bytes()
    made = record_in(content)
    if content.removeprefix(b"\xef\xbb\xbf").startswith(_FORMAT_1_HEADINGS["batch"]):
        made = Record({"kind": "batch"})
    # We never leave part of a file, but an interrupted copy of the folder may have.
    cut_short = not content or bool(made and path.suffix == ".png" and _PNG_END not in content)
    intact = bool(made and not cut_short and _is_unedited(content, made))
    if made is None:
        cause = "was not made by fcr" * bool(content)
    elif not (intact or cut_short):
        cause = "has been edited since fcr made it"
    elif not any(record.agrees(made, name) for name in same):
        cause = "was made from another picture" if "input" in same else "is another kind of output"
    else:
        cause = ""
    if cause and not force:
        raise FcrError(f"{path} {cause}; replace it with --force, or choose another place with -o")
    return made if intact else None


def _is_unedited(content: bytes, made: Record) -> bool:
    if "sum" in made.fields:
        return sealed(content) == content
    heading = _FORMAT_1_HEADINGS.get(made.fields.get("kind", ""), b"")
    return content.removeprefix(b"\xef\xbb\xbf").startswith(heading)
