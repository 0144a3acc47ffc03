"""LabelMe's JSON, drawn as LabelMe's own exporters draw it."""

import base64
import io
import math
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from fcr_cli.core.errors import FcrError, about
from fcr_cli.core.label_arrays import leaving_out
from fcr_cli.files.formats.json_fields import FARTHEST, image_shape, well_formed

_RESERVED = {"_background_": 0, "__ignore__": -1}
_WITHOUT_AREA = ("point", "points", "line", "linestrip")


def is_labelme(content: Any) -> bool:
    shapes = content.get("shapes") if isinstance(content, dict) else None
    return isinstance(shapes, list) and ("imageHeight" in content or "imagePath" in content)


def read_labelme(content: dict[str, Any]) -> np.ndarray:
    """The label map, in which later shapes cover earlier ones and `__ignore__` is masked."""
    height, width = image_shape(content["imageHeight"], content["imageWidth"])
    canvas, objects = Image.new("I", (width, height)), dict[Any, int]()
    for number, shape in enumerate(content["shapes"], 1):
        with about(f"shape {number}"), well_formed():
            name, group = shape.get("label"), shape.get("group_id")
            identity = number if group is None else (name, group)
            if name in _RESERVED:
                _draw(canvas, shape, _RESERVED[name])
            else:
                _draw(canvas, shape, objects.setdefault(identity, len(objects) + 1))
    return leaving_out(np.array(canvas), _RESERVED["__ignore__"])


def _draw(canvas: Image.Image, shape: dict[str, Any], label: int) -> None:
    kind, pen = shape.get("shape_type") or "polygon", ImageDraw.Draw(canvas)
    if kind in _WITHOUT_AREA:
        return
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
    elif kind == "mask":
        with Image.open(io.BytesIO(base64.b64decode(shape["mask"]))) as patch:
            inside = Image.fromarray(np.array(patch) > 0)
        pen.bitmap(tuple(points.min(0).astype(int).tolist()), inside, label)
    else:
        raise FcrError(f"has the unknown type {kind!r}; save it as a polygon")
