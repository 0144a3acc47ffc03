"""One mask per object, as one label map: from arrays, COCO JSON and LabelMe JSON.

Where masks overlap, the smaller one wins. The pixels that none covers are one region, label 0.
"""

import base64
import io
import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from fcr_cli.core.errors import FcrError, about, describe
from fcr_cli.core.label_arrays import check_one_size
from fcr_cli.core.limits import check_size
from fcr_cli.files.names import image_name
from fcr_cli.files.text import read_text

Entry = tuple[dict[str, Any], list[dict[str, Any]]]  # an image of a COCO file, and its annotations


def is_mask(values: np.ndarray) -> bool:
    """Whether it holds 0 and at most one other value."""
    return bool(((values == 0) | (values == values.max())).all())


def from_masks(masks: Iterable[np.ndarray], shape: tuple[int, ...] | None = None) -> np.ndarray:
    """Objects are numbered from 1 in their order. Only one mask is in memory at a time."""
    labels, areas = None if shape is None else np.zeros(shape, np.int32), [math.inf]
    for number, mask in enumerate(masks, 1):
        labels = np.zeros(mask.shape, np.int32) if labels is None else labels
        check_one_size({"the map": labels.shape, f"mask {number}": mask.shape})
        places = np.flatnonzero(mask)
        areas.append(len(places))
        labels.flat[places[np.take(areas, labels.flat[places]) >= len(places)]] = number
    if labels is None:
        raise FcrError("holds no masks, and does not give the image's size")
    return labels


def json_images(path: Path) -> list[str]:
    """The names of the images that a JSON file has objects for; none if it is something else."""
    with about(path), _well_formed():
        content = _parsed(path, path.stat().st_mtime_ns)
        names = [image_name(path)] if "shapes" in content else list(content)
        return [name or image_name(path) for name in names]


def read_json(path: Path, image: str | None) -> np.ndarray:
    """`image` picks among several."""
    with _well_formed():
        content = _parsed(path, path.stat().st_mtime_ns)
        if "shapes" in content:
            return _labelme(content["shapes"][0])
        if not content:
            raise FcrError("is neither COCO's JSON with masks nor LabelMe's")
        key = next(iter(content)) if len(content) == 1 else image or ""
        if (entry := content.get(key) or content.get(key.lstrip("0") or "0")) is None:
            wanted = f"none is {image}" if image else "one is needed"
            raise FcrError(f"holds {len(content)} images, and {wanted}; name the file after one")
        about_image, annotations = entry
        shape = _shape(about_image["height"], about_image["width"]) if about_image else None
        return from_masks((_coco_mask(each["segmentation"], shape) for each in annotations), shape)


@lru_cache(4)
def _parsed(path: Path, modified: int) -> dict[str, Entry]:
    """By image. A LabelMe file is kept whole, under "shapes"."""
    content = json.loads(read_text(path))
    if isinstance(content, dict) and "shapes" in content:
        return {"shapes": (content, [])}
    if isinstance(content, list):  # a detector's results, or Segment Anything's masks
        content = {"annotations": content}
    annotations = content.get("annotations") if isinstance(content, dict) else None
    if not isinstance(annotations, list) or not all(
        isinstance(each, dict) and "segmentation" in each for each in annotations
    ):
        return {}
    if "images" not in content and not (annotations and "image_id" in annotations[0]):
        return {"": (content.get("image", {}), annotations)}
    by_id = defaultdict(list)
    for each in annotations:
        by_id[each["image_id"]].append(each)
    if "images" not in content:
        return {str(number): ({}, own) for number, own in by_id.items()}
    entries: dict[str, Entry] = {}
    for each in content["images"]:
        name = image_name(Path(PureWindowsPath(each.get("file_name", f"{each['id']}.x")).name))
        if name in entries:
            raise FcrError(f"holds two images named {name}; rename one")
        entries[name] = (each, by_id.pop(each["id"], []))
    if by_id:
        raise FcrError(f"has annotations for the image id {next(iter(by_id))!r}, which it lacks")
    return entries


def _shape(height: Any, width: Any) -> tuple[int, int]:
    if min(int(height), int(width)) < 1:
        raise ValueError("the size is not positive")
    check_size(int(width), int(height))
    return int(height), int(width)


def _coco_mask(outline: Any, shape: tuple[int, int] | None) -> np.ndarray:
    from pycocotools import mask as coco

    if isinstance(outline, dict):
        shape = _shape(*outline["size"])
        if isinstance(outline["counts"], list):
            outline = coco.frPyObjects(outline, *shape)
    elif shape is None:
        raise FcrError("has polygons but not the image's size; add its list of images")
    elif not outline:
        raise FcrError("has an object with a box but no outline; export it with masks")
    elif rings := [np.array(ring, float) for ring in outline if len(ring) >= 6]:
        if not all(np.abs(ring).max() <= 10 * max(shape) for ring in rings):
            raise ValueError("a polygon lies far outside the image")
        outline = coco.merge(coco.frPyObjects([ring.tolist() for ring in rings], *shape))
    else:
        return np.zeros(shape, bool)
    return coco.decode(outline)


def _labelme(content: dict[str, Any]) -> np.ndarray:
    """Shapes with one label and group are one object. Points and lines have no area."""
    shape, groups = _shape(content["imageHeight"], content["imageWidth"]), defaultdict(list)
    for number, each in enumerate(content["shapes"]):
        group = each.get("group_id")
        groups[number if group is None else (each.get("label"), group)].append(each)

    def drawn(shapes: list[dict[str, Any]]) -> np.ndarray:
        canvas = Image.new("1", shape[::-1])
        pen = ImageDraw.Draw(canvas)
        for each in shapes:
            points, kind = np.array(each["points"], float), each.get("shape_type") or "polygon"
            if not np.isfinite(points).all():
                raise ValueError("a point is not two numbers")
            if kind in ("polygon", "oriented_rectangle"):
                if len(points) < 3:
                    raise ValueError("a polygon has fewer than three points")
                pen.polygon(points.ravel().tolist(), 1, 1)
            elif kind == "rectangle":
                pen.rectangle([*points.min(0), *points.max(0)], 1)
            elif kind == "circle":
                pen.circle(tuple(points[0]), math.dist(*points), 1)
            elif kind == "mask":
                patch = np.array(Image.open(io.BytesIO(base64.b64decode(each["mask"])))) > 0
                canvas.paste(1, tuple(points.min(0).astype(int).tolist()), Image.fromarray(patch))
            elif kind not in ("point", "points", "line", "linestrip"):
                raise FcrError(f"has a shape of the unknown type {kind!r}; save it as a polygon")
        return np.array(canvas)

    return from_masks(map(drawn, groups.values()), shape)


@contextmanager
def _well_formed() -> Iterator[None]:
    try:
        yield
    except FcrError:
        raise
    except KeyError as error:
        raise FcrError(f"lacks the key {error}; export it again") from error
    except (
        ValueError,
        TypeError,
        IndexError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise FcrError(f"not valid COCO or LabelMe JSON ({describe(error)})") from error
