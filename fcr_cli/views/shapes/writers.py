"""The writers of `fcr_cli.files.outputs` that make files of shapes, for other programs."""

from functools import partial
from itertools import repeat

import numpy as np

from fcr_cli.files.formats.coco import Outlined, coco_bytes, outlined_image, outlined_region
from fcr_cli.files.formats.labelme import labelme_bytes
from fcr_cli.files.formats.yolo import shape_classes, yolo_bytes
from fcr_cli.files.names import printable, seen_from
from fcr_cli.files.safety.records import Record
from fcr_cli.files.safety.writing import Content
from fcr_cli.views.listing import Listing
from fcr_cli.views.shapes.layers import are_shapes, geojson_file, geopackage_file
from fcr_cli.views.shapes.seams import paths
from fcr_cli.views.writers import SegmentedImage


def _shapes(result: SegmentedImage) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The labels, polygons and class names of the regions that are shapes."""
    labels, named = np.arange(1, len(result.polygons) + 1), result.named
    labels = labels[are_shapes(labels, named)]
    if named is None:
        return labels, result.polygons, _categories(result) * len(labels)
    return labels, result.polygons[labels - 1], named.columns(labels)["class"].tolist()


def _categories(result: SegmentedImage) -> list[str]:
    return shape_classes(result.named and result.named.legend)


def coco(result: SegmentedImage, record: Record, suffix: str) -> bytes:
    labels, polygons, names = _shapes(result)
    annotations = []
    for label, name, polygon, path in zip(labels.tolist(), names, polygons, paths(polygons)):
        score = {"score": result.named.confidence(label)} if result.named else {}
        own = {"iscrowd": 0, "label": label, **score, **outlined_region(polygon, path)}
        annotations.append((name, own))
    image = outlined_image(result.source.name, result.labels.shape)
    values = {each.name: each.own_value for each in result.named.legend} if result.named else {}
    categories = {name: values.get(name) for name in _categories(result)}
    return coco_bytes([Outlined(image, annotations, categories)], record)


def labelme(result: SegmentedImage, record: Record, suffix: str) -> bytes:
    _, polygons, names = _shapes(result)
    photo = printable(seen_from(result.folder, result.source))
    return labelme_bytes(
        zip(names, paths(polygons), repeat(None)), photo, result.labels.shape, record
    )


def yolo(result: SegmentedImage, record: Record, suffix: str) -> bytes:
    _, polygons, names = _shapes(result)
    numbers = map(_categories(result).index, names)
    return yolo_bytes(numbers, paths(polygons), result.labels.shape, record)


def geojson(result: SegmentedImage, record: Record, suffix: str) -> Content:
    return partial(geojson_file, [_listing(result, {})], result.scene, record)


def geopackage(result: SegmentedImage, record: Record, suffix: str) -> Content:
    return partial(geopackage_file, [_listing(result, result.columns)], result.scene, record)


def _listing(result: SegmentedImage, columns: dict) -> Listing:
    return Listing(np.arange(1, len(result.polygons) + 1), result.polygons, columns)
