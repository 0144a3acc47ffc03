"""COCO's JSON: data sets, lists of results and panoptic files, and Segment Anything's lists."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np

from fcr_cli.classes.marks import BLANK, Area, Key, Marks
from fcr_cli.core.errors import FcrError, about
from fcr_cli.core.label_arrays import leaving_out, size_text
from fcr_cli.files.formats.json_fields import FARTHEST, class_name, image_shape, well_formed
from fcr_cli.files.formats.object_masks import Mask, painted
from fcr_cli.files.images.opening import decoding, open_image
from fcr_cli.files.names import distinct_names, image_name, printable
from fcr_cli.files.safety.records import Record
from fcr_cli.files.text import read_text

_VOID = 0  # the id of a panoptic picture's unlabelled pixels
_LONGEST_COUNT = 12  # letters; more would not fit in 64 bits


class CocoImage(NamedTuple):
    """One image's part of a file. A list of results gives only the id, or not even that."""

    annotations: list[tuple[int, dict[str, Any]]]  # each with its place in the file, from 1
    id: str | None = None
    place: tuple[str, ...] = ()  # the folders and the name in its `file_name`
    fields: dict[str, Any] | None = None
    categories: Sequence[dict[str, Any]] = ()


def coco_images(content: Any) -> dict[str, CocoImage]:
    """A file's images by name, or else by id. There are none if the file is something else."""
    if isinstance(content, list):
        content = {"annotations": content}
    annotations = content.get("annotations") if isinstance(content, dict) else None
    if not isinstance(annotations, list) or not _has_masks(annotations):
        return {}
    numbered = list(enumerate(annotations, 1))
    if "images" not in content and not any("image_id" in each for each in annotations):
        return {"": CocoImage(numbered, fields=content.get("image"))}
    by_id = defaultdict(list)
    for number, each in numbered:
        with about(_title(number, each)), well_formed():
            by_id[_id_text(each["image_id"])].append((number, each))
    if "images" not in content:
        return {key: CocoImage(own, key) for key, own in by_id.items()}
    ids = [_id_text(each["id"]) for each in content["images"]]
    if twice := [key for key, count in Counter(ids).items() if count > 1]:
        raise FcrError(f"gives two images the id {twice[0]}; export it again")
    if unknown := sorted(by_id.keys() - set(ids)):
        title = _title(*by_id[unknown[0]][0])
        raise FcrError(f"{title} is for the image id {unknown[0]}, which the file lacks")
    images = [
        CocoImage(by_id[key], key, _place(fields), fields, content.get("categories") or ())
        for key, fields in zip(ids, content["images"])
    ]
    names = distinct_names([each.place or (key,) for key, each in zip(ids, images)])
    return dict(zip(names, images))


def _has_masks(annotations: list) -> bool:
    return not annotations or any(
        isinstance(each, dict) and ("segmentation" in each or "segments_info" in each)
        for each in annotations
    )


def _id_text(value: Any) -> str:
    """The same for 7, 7.0 and "7"."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _place(fields: dict[str, Any]) -> tuple[str, ...]:
    if "file_name" not in fields:
        return ()
    path = PurePosixPath(fields["file_name"].replace("\\", "/"))
    return (*path.parent.parts, image_name(Path(path.name)))


def _title(number: int, annotation: Any) -> str:
    has_id = isinstance(annotation, dict) and "id" in annotation
    return f"the annotation with id {annotation['id']}" if has_id else f"annotation {number}"


def read_coco(
    path: Path, image: CocoImage, is_result: bool, truth_shape: tuple[int, ...] | None
) -> np.ndarray:
    """One image's label map. Crowds and void are masked, but a result cannot excuse itself so."""
    if image.annotations and "segments_info" in image.annotations[0][1]:
        labels, unscored = _panoptic(path, image)
    else:
        labels, unscored = _instances(image, truth_shape)
    return labels if is_result else leaving_out(labels, unscored)


def coco_marks(path: Path, image: CocoImage, size: Callable[[], tuple[int, int]]) -> Marks:
    """A category's key is its name, or its id in a list of results, which has no names."""
    listed = {_id_text(each["id"]): each for each in image.categories}

    def area(annotation: dict[str, Any]) -> Area:
        number, is_crowd = _id_text(annotation["category_id"]), _is_crowd(annotation)
        if listed and number not in listed:
            raise FcrError(f"has the category id {number}, which the file lacks")
        key: Key = class_name(listed[number]["name"]) if listed else int(number)
        is_thing = bool(listed.get(number, {}).get("isthing", 1))
        return Area(key, is_thing and not is_crowd, is_crowd)

    if image.annotations and "segments_info" in (first := image.annotations[0][1]):
        by_id: dict[Any, Area] = {int(each["id"]): area(each) for each in first["segments_info"]}
        marks = Marks.of(_panoptic(path, image)[0])
        marks = marks._replace(areas=[by_id.get(a.key, Area(None)) for a in marks.areas])
    else:
        areas = [Area(BLANK)]
        for number, each in image.annotations:
            with about(_title(number, each)), well_formed():
                areas.append(area(each))
        marks = Marks(_instances(image, _stated_shape(image) or size())[0], areas, are_shapes=True)
    names = {int(key): class_name(each["name"]) for key, each in listed.items() if key.isdigit()}
    stated = [names[key] for key in sorted(names)]
    if any(each.get("value", each["id"]) != each["id"] for each in listed.values()):
        names = {}  # ours, where a plain map might hold either
    meaning = stated[0] if len(stated) == 1 and marks.are_shapes else names
    return marks._replace(stated=stated, meaning=meaning or None)


def _is_crowd(annotation: dict[str, Any]) -> bool:
    return bool(int(annotation.get("iscrowd") or 0))


def _instances(
    image: CocoImage, truth_shape: tuple[int, ...] | None
) -> tuple[np.ndarray, list[int]]:
    """The label map, and the labels of the crowds."""
    shape = _stated_shape(image) or truth_shape
    if shape is None:
        raise FcrError("does not give the image's size; add its list of images")
    masks, ranks, crowds = [], [], []
    for label, (number, each) in enumerate(image.annotations, 1):
        with about(_title(number, each)), well_formed():
            mask = _mask(each, shape)
            score = math.inf if each.get("score") is None else float(each["score"])
            if math.isnan(score):
                raise FcrError("its score is not a number")
            masks.append(mask)
            ranks.append((not _is_crowd(each), score, -mask.area))
            if _is_crowd(each):
                crowds.append(label)
    return np.ascontiguousarray(painted(masks, ranks, shape[::-1]).T), crowds


def _stated_shape(image: CocoImage) -> tuple[int, int] | None:
    if image.fields and "height" in image.fields:
        return image_shape(image.fields["height"], image.fields["width"])
    for number, each in image.annotations:
        if isinstance(each.get("segmentation"), dict):
            with about(_title(number, each)), well_formed():
                return image_shape(*each["segmentation"]["size"])
    return None


def _mask(annotation: dict[str, Any], shape: tuple[int, ...]) -> Mask:
    """Its mask in the transposed image, since COCO's runs go down the columns."""
    outline = annotation["segmentation"]
    if not outline and min((annotation.get("bbox") or [0] * 4)[2:]) > 0:
        raise FcrError("has a box but no outline; export it with masks")
    if not isinstance(outline, dict):
        outline = _rasterised(outline or [], shape)
    own_shape = image_shape(*outline["size"])
    if own_shape != shape:
        raise FcrError(f"is {size_text(own_shape)}, and its image is {size_text(shape)}")
    counts = outline["counts"]
    lengths = _unpacked(counts) if isinstance(counts, str) else np.array(counts, np.int64)
    total, pixels = sum(lengths.tolist()), math.prod(shape)
    if (lengths < 0).any():
        raise FcrError("has a negative run length; export it again")
    if total != pixels:
        fault = "stop short" if total < pixels else "run over"
        raise FcrError(f"its run lengths {fault}: {total} of {pixels} pixels; export it again")
    starts, inside = (np.cumsum(lengths) - lengths)[1::2], lengths[1::2]
    return Mask(shape[::-1], starts, inside, np.ones(len(inside), bool))


def _rasterised(polygons: list, shape: tuple[int, ...]) -> dict[str, Any]:
    """The run lengths of their union. A polygon of fewer than three points has no area."""
    from pycocotools import mask as coco

    rings = [np.array(each, float) for each in polygons]
    if any(each.ndim != 1 or len(each) % 2 for each in rings):
        raise FcrError("its outline is not a list of polygons, each of them x, y, x, y and so on")
    if not all((np.abs(each) <= FARTHEST * max(shape)).all() for each in rings):
        raise FcrError("has a point that is no number, or far outside the image")
    areas = [each.tolist() for each in rings if len(each) >= 6]
    if not areas:
        return {"size": shape, "counts": [math.prod(shape)]}
    return {"size": shape, "counts": coco.merge(coco.frPyObjects(areas, *shape))["counts"].decode()}


def _unpacked(text: str) -> np.ndarray:
    """The run lengths in COCO's string, which pycocotools would decode without any check.

    A letter holds five bits of a signed number, and a sixth says that more follow.
    """
    codes = np.frombuffer(text.encode(), np.uint8).astype(np.int64) - ord("0")
    ends = np.flatnonzero(codes < 32)
    sizes = np.diff(ends, prepend=-1)
    is_whole = len(ends) and ends[-1] == len(codes) - 1 and sizes.max() <= _LONGEST_COUNT
    if not is_whole or codes.min() < 0 or codes.max() > 63:
        raise FcrError("its run lengths are damaged or stop short; export it again")
    starts = ends - sizes + 1
    shifts = 5 * (np.arange(len(codes)) - np.repeat(starts, sizes))
    lengths = np.add.reduceat((codes & 31) << shifts, starts)
    lengths -= np.where(codes[ends] & 16, 1 << 5 * sizes, 0)
    # From the fourth on, each is stored as its difference from the one two before.
    lengths[1::2], lengths[2::2] = np.cumsum(lengths[1::2]), np.cumsum(lengths[2::2])
    return lengths


def _panoptic(path: Path, image: CocoImage) -> tuple[np.ndarray, list[int]]:
    """The ids in an image's PNG file, and those of void and the crowds."""
    (number, annotation), *others = image.annotations
    with about(_title(number, annotation)), well_formed():
        if others:
            raise FcrError("is one of several panoptic annotations of its image; keep one")
        name, segments = annotation["file_name"], annotation["segments_info"]
        folder = path.with_suffix("")
        picture = folder / name if folder.is_dir() else path.parent / name
        if not picture.is_file():
            raise FcrError(f"its picture {name} is missing; put the PNG files in {folder}")
        with open_image(picture) as decoder, decoding():
            colours, palette = decoder.samples()
        colours = colours if palette is None else palette[colours[..., 0]]
        if colours.shape[2] < 3 or colours.dtype != np.uint8:
            raise FcrError(f"its picture {name} is not 8-bit RGB, as a panoptic one is")
        ids = colours[..., :3] @ np.array([1, 256, 65536], np.int32)
        listed = [_VOID, *(int(each["id"]) for each in segments)]
        if not (is_listed := np.isin(ids, listed)).all():
            raise FcrError(f"does not list the id {ids[~is_listed][0]}, which {name} holds")
        return ids, [_VOID, *(int(each["id"]) for each in segments if _is_crowd(each))]


class Outlined(NamedTuple):
    """One image's part of a file that we write. Each annotation comes with its category's name."""

    image: dict[str, Any]
    annotations: list[tuple[str, dict[str, Any]]]
    categories: Mapping[str, int | None]  # by name: its value in a class map, if it has one


def outlined_image(name: str, shape: tuple[int, ...]) -> dict[str, Any]:
    return {"file_name": printable(name), "width": shape[1], "height": shape[0]}


def outlined_region(polygon: Any, path: list[float]) -> dict[str, Any]:
    """One of shapely's polygons, and the `path` that COCO has for it.

    Many readers take run lengths for crowds alone, so we write none.
    """
    left, top, right, bottom = polygon.bounds
    box = [left, top, right - left, bottom - top]
    return {"area": polygon.area, "bbox": box, "segmentation": [path]}


def read_outlined(path: Path, as_paths: Callable[[np.ndarray], list]) -> Outlined:
    """One of our own files, with any categories that a user has set.

    `as_paths` outlines the run lengths that 0.2.0 stored for a region with a hole.
    """
    content = json.loads(read_text(path))
    names = {each["id"]: str(each["name"]) for each in content["categories"]}
    for each in content["annotations"]:
        runs = each["segmentation"]
        if isinstance(runs, dict) and not each["iscrowd"]:
            each["segmentation"] = as_paths(_mask(each, image_shape(*runs["size"])).pixels().T)
    annotations = [(names[each["category_id"]], each) for each in content["annotations"]]
    values = {names[each["id"]]: each.get("value") for each in content["categories"]}
    return Outlined(content["images"][0], annotations, values)


def coco_bytes(parts: Iterable[Outlined], record: Record) -> bytes:
    """A file of these images, with everything numbered afresh."""
    images, annotations, categories = [], list[dict](), dict[str, dict]()
    for image_id, (image, own, names) in enumerate(parts, 1):
        for name, value in names.items():
            stated = {} if value is None else {"value": value}
            categories.setdefault(name, {"id": len(categories) + 1, "name": name, **stated})
        images.append(image | {"id": image_id})
        for category, each in own:
            category_id = categories[category]["id"]
            ids = {"id": len(annotations) + 1, "image_id": image_id, "category_id": category_id}
            annotations.append(ids | each | ids)  # first, for a person who reads the file
    content = {
        "info": {"description": str(record)},
        "licenses": [],
        "images": images,
        "categories": list(categories.values()),
        "annotations": annotations,
    }
    return json.dumps(content, separators=(",", ":")).encode()
