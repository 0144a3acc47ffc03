"""The `data.yaml` beside an output folder's YOLO files."""

from collections.abc import Sequence
from pathlib import Path

from fcr_cli.core.errors import FcrError
from fcr_cli.core.words import some
from fcr_cli.files.formats.yolo import data_bytes, is_yolo, names_near, read_names, shape_classes
from fcr_cli.files.names import printable, seen_from
from fcr_cli.files.outputs import YOLO_DATA
from fcr_cli.files.safety.records import Record, sealed
from fcr_cli.files.safety.writing import write_whole
from fcr_cli.run.request import Request


def check_yolo_data(output: Path, request: Request) -> None:
    """The files that are there already go by its numbers, so those must keep their names."""
    path, names = output / YOLO_DATA, _names(request)
    if path.exists():
        listed = read_names(path)
    else:  # as in a user's data set, whose list lies above its labels
        listed = names_near(output, names) if any(map(is_yolo, output.rglob("*.txt"))) else ()
    if (path.exists() or listed) and list(listed) != names and not request.force:
        raise FcrError(
            f"the YOLO files in {output} are numbered by other classes ({some(listed) or 'none'}); "
            "choose another place with -o, since --force would also replace any that you edited"
        )


def write_yolo_data(output: Path, inputs: Sequence[Path], request: Request) -> Path:
    """One that has the same classes is kept, since users set its paths."""
    path = output / YOLO_DATA
    if not path.exists() or list(read_names(path)) != _names(request):
        check_yolo_data(output, request)
        folders = [each if each.is_dir() else each.parent for each in inputs]
        folders = [output.resolve().parent / "images"] if request.frames else folders
        photos = list(dict.fromkeys(printable(seen_from(output, each)) for each in folders))
        write_whole({path: sealed(data_bytes(_names(request), photos, Record.plain(kind="data")))})
    return path


def _names(request: Request) -> list[str]:
    return shape_classes(request.classes.model.legend if request.classes else None)
