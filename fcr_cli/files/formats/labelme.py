"""LabelMe's JSON, drawn as LabelMe's own exporters draw it."""

import base64
import io
import itertools
import json
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from fcr_cli.classes.marks import BLANK, Area, Marks
from fcr_cli.core.errors import FcrError, about
from fcr_cli.core.label_arrays import leaving_out
from fcr_cli.files.formats.json_fields import (
    FARTHEST,
    STROKE_WIDTH,
    class_name,
    image_shape,
    well_formed,
)
from fcr_cli.files.safety.records import Record

_RESERVED = {"_background_": 0, "__ignore__": -1}
_VERSION = "5.0.1"  # of LabelMe, which warns of another first number
_WITHOUT_AREA = ("point", "points", "line", "linestrip")


def is_labelme(content: Any) -> bool:
    shapes = content.get("shapes") if isinstance(content, dict) else None
    return isinstance(shapes, list) and ("imageHeight" in content or "imagePath" in content)


def read_labelme(content: dict[str, Any]) -> np.ndarray:
    """The label map, in which later shapes cover earlier ones and `__ignore__` is masked."""
    shapes = [each for each in _numbered(content) if _kind(each[1]) not in _WITHOUT_AREA]
    numbers, objects = _drawn(content, shapes)
    counting = itertools.count(1)
    labels = [_RESERVED[name] if name in _RESERVED else next(counting) for name, _ in objects]
    return leaving_out(np.array([0, *labels], np.int32)[numbers], _RESERVED["__ignore__"])


def labelme_marks(content: dict[str, Any]) -> Marks:
    """Lines and points are scribbles."""
    numbers, objects = _drawn(content, _numbered(content))
    areas = [
        Area(None) if name == "__ignore__" else Area(class_name(name or ""), has_area)
        for name, has_area in objects
    ]
    return Marks(numbers, [Area(BLANK), *areas], are_shapes=True)


def labelme_bytes(
    shapes: Iterable[tuple[str, list[float], int | None]],
    photo: str,
    size: tuple[int, ...],
    record: Record,
) -> bytes:
    """Each shape is a name, a path x, y, x, y, and the group of an object that has several.

    `photo` is as seen from the file's folder.
    """
    polygon: dict[str, Any] = {"shape_type": "polygon", "flags": {}}
    content: dict[str, Any] = {
        "made_by": str(record),
        "version": _VERSION,
        "flags": {},
        "shapes": [
            {"label": name, "points": list(zip(path[::2], path[1::2])), "group_id": group} | polygon
            for name, path, group in shapes
        ],
        "imagePath": photo,
        "imageData": None,
        "imageHeight": size[0],
        "imageWidth": size[1],
    }
    return json.dumps(content, separators=(",", ":")).encode()


def _numbered(content: dict[str, Any]) -> list[tuple[int, Any]]:
    return list(enumerate(content["shapes"], 1))


def _kind(shape: Any) -> str:
    return (shape.get("shape_type") if isinstance(shape, dict) else None) or "polygon"


def _drawn(
    content: dict[str, Any], shapes: list[tuple[int, Any]]
) -> tuple[np.ndarray, list[tuple[Any, bool]]]:
    """The objects numbered from 1; and each one's name, and whether it has an area."""
    height, width = image_shape(content["imageHeight"], content["imageWidth"])
    canvas, numbers, objects = Image.new("I", (width, height)), dict[Any, int](), []
    for number, shape in shapes:
        with about(f"shape {number}"), well_formed():
            name, group = shape.get("label"), shape.get("group_id")
            identity = number if group is None else (name, group)
            if identity not in numbers:
                objects.append((name, _kind(shape) not in _WITHOUT_AREA))
            _draw(canvas, shape, numbers.setdefault(identity, len(objects)))
    return np.array(canvas), objects


def _draw(canvas: Image.Image, shape: dict[str, Any], label: int) -> None:
    kind, pen = _kind(shape), ImageDraw.Draw(canvas)
    points = np.array(shape["points"], float)
    if points.shape[1:] != (2,) or not (np.abs(points) <= FARTHEST * max(canvas.size)).all():
        raise FcrError("its points are not pairs of numbers near the image; draw it again")
    if kind in ("polygon", "oriented_rectangle"):
        if len(points) < 3:
            raise FcrError("is a polygon of fewer than three points; delete it")
        pen.polygon(points.ravel().tolist(), label)
    elif kind == "rectangle":
        pen.rectangle([*points.min(0), *points.max(0)], label)
    elif kind == "circle":
        pen.circle(tuple(points[0]), math.dist(*points), label)
    elif kind in ("line", "linestrip"):
        pen.line(points.ravel().tolist(), label, STROKE_WIDTH)
    elif kind in _WITHOUT_AREA:
        for point in points:
            pen.circle(tuple(point), STROKE_WIDTH / 2, label)
    elif kind == "mask":
        with Image.open(io.BytesIO(base64.b64decode(shape["mask"]))) as patch:
            inside = Image.fromarray(np.array(patch) > 0)
        pen.bitmap(tuple(points.min(0).astype(int).tolist()), inside, label)
    else:
        raise FcrError(f"has the unknown type {kind!r}; save it as a polygon")
