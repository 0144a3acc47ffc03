"""Fuse label maps from their files to a file."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fcr_cli.core.errors import SettingError
from fcr_cli.core.label_arrays import check_one_size
from fcr_cli.files.datasets.labels import read_map
from fcr_cli.files.formats.label_files import WRITTEN_SUFFIXES, label_bytes, roomy_suffix
from fcr_cli.files.images.opening import read_picture
from fcr_cli.files.names import files_under
from fcr_cli.files.safety.records import Record, sealed
from fcr_cli.files.safety.replacing import check_not_input, check_replaceable
from fcr_cli.files.safety.writing import check_writable, write_whole
from fcr_cli.methods.fcr.fusion import fused, fusion_settings
from fcr_cli.run.remarks import left_out


def fuse_files(
    maps: Sequence[Path],
    output: Path,
    image: Path | None,
    values: dict[str, Any],
    force: bool,
    **reading: Any,
) -> tuple[int, Path, list[str]]:
    """The number of regions, their file, and remarks. `reading` is for `read_map`."""
    if len(maps) < 2:
        raise SettingError("fusion needs at least two maps")
    if output.suffix.lower() not in WRITTEN_SUFFIXES:
        raise SettingError(f"{output}: the name must end in one of {', '.join(WRITTEN_SUFFIXES)}")
    settings = fusion_settings(values, merging=image is not None)
    check_writable(output.parent)
    given = [read_map(path, **reading) for path in maps]
    picture = read_picture(image) if image else None
    shapes = {str(path): each.shape for path, each in zip(maps, given)}
    check_one_size(shapes | ({str(image): picture.rgb.shape} if picture else {}))
    labels = fused(given, picture, settings)
    count = int(labels.max())
    output = output.with_suffix(roomy_suffix(output.suffix, count))
    files = [file for path in maps for file in (files_under(path) if path.is_dir() else [path])]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
    record = Record.of(settings, digest, maps[0])
    record = record.adding(method="fuse", merged=bool(image), kind="labels", count=count)
    check_not_input(output, [*files, image or files[0]])
    check_replaceable(output, record, force)
    write_whole({output: sealed(label_bytes(labels, output.suffix.lower(), record))})
    share = float((labels == 0).mean())
    return count, output, [left_out(share, "missing from an input")] if share else []
