"""One file for a whole batch, from each image's own. That is why it survives resuming."""

import csv
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fcr_cli.core.errors import FcrError
from fcr_cli.files.records import Record
from fcr_cli.files.tables import table_file
from fcr_cli.files.text import read_text


def coco_bytes(images: list[dict], annotations: list[dict], record: Record) -> bytes:
    content = {"info": {"description": str(record)}, "licenses": [], "images": images}
    content |= {"categories": [{"id": 1, "name": "region"}], "annotations": annotations}
    return json.dumps(content, separators=(",", ":")).encode()


def _coco(parts: Mapping[str, Path], record: Record) -> bytes:
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for number, (name, path) in enumerate(parts.items(), 1):
        try:
            content = json.loads(read_text(path))
            images.append(content["images"][0] | {"id": number, "file_name": name})
            for each in content["annotations"]:
                annotations.append(each | {"id": len(annotations) + 1, "image_id": number})
        except (ValueError, LookupError) as error:
            raise FcrError(f"{path}: is no longer COCO's JSON; move it away") from error
    return coco_bytes(images, annotations, record)


def _regions(parts: Mapping[str, Path], record: Record) -> bytes:
    csv.field_size_limit(2**31 - 1)  # a ground may have very many neighbours
    rows = [
        {"image": name} | {key: _number(value) for key, value in row.items() if key != "made_by"}
        for name, path in parts.items()
        for row in csv.DictReader(read_text(path).splitlines())
        if row.get("label")
    ]
    header = list(dict.fromkeys(["image", *(key for row in rows for key in row)]))
    return table_file([header, *([row.get(key) for key in header] for row in rows)], record)


def _number(text: str) -> float | str:
    """As text, a negative mean would be taken for a formula."""
    return float(text) if text and text.startswith("-") else text


GATHERERS = {"coco": _coco, "csv": _regions}
