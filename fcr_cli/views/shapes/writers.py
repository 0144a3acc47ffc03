"""The writers of `fcr_cli.files.outputs` that make files of shapes, for other programs."""

from functools import partial

import numpy as np
import shapely

from fcr_cli.files.formats.coco import Outlined, coco_bytes, outlined_image, outlined_region
from fcr_cli.files.formats.geojson import geojson_bytes
from fcr_cli.files.formats.geopackage import geopackage_bytes
from fcr_cli.files.formats.labelme import labelme_bytes
from fcr_cli.files.formats.yolo import shape_classes, yolo_bytes
from fcr_cli.files.geo.projection import is_on_globe, on_map
from fcr_cli.files.names import printable, seen_from
from fcr_cli.files.safety.records import Record
from fcr_cli.views.shapes.globe import in_degrees
from fcr_cli.views.shapes.seams import paths
from fcr_cli.views.writers import SegmentedImage, table_cells

_CELL_TYPES = {"i": int, "f": float}  # by NumPy's kind; all else is text


def _shapes(result: SegmentedImage) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The labels, polygons and class names of the regions. The background is no shape."""
    labels, named = np.arange(1, len(result.polygons) + 1), result.named
    if named is None:
        return labels, result.polygons, _categories(result) * len(labels)
    labels = labels[[not each.is_background for each in named.classes()]]
    names = [named.legend[place - 1].name for place in named.places[labels]]
    return labels, result.polygons[labels - 1], names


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
    return labelme_bytes(zip(names, paths(polygons)), photo, result.labels.shape, record)


def yolo(result: SegmentedImage, record: Record, suffix: str) -> bytes:
    _, polygons, names = _shapes(result)
    numbers = map(_categories(result).index, names)
    return yolo_bytes(numbers, paths(polygons), result.labels.shape, record)


def geojson(result: SegmentedImage, record: Record, suffix: str) -> bytes:
    """In longitude and latitude, or else in the map's own units, or else in pixels."""
    (labels, polygons, _), place, named = _shapes(result), result.place, result.named
    if place and place.is_read and is_on_globe(place):
        polygons = in_degrees(polygons, place, result.labels.shape) if len(labels) else polygons
    elif place and place.is_read:
        polygons = shapely.transform(polygons, partial(on_map, place))
    properties: list[dict] = [{"label": label} for label in labels.tolist()]
    for own in properties if named else []:
        assert named
        kind = named.legend[named.places[own["label"]] - 1]
        own |= {"class": kind.name, "confidence": named.confidence(own["label"])}
        if place is None:  # in QuPath's terms too
            classification = {"name": kind.name, "color": kind.colour}
            own |= {"objectType": "annotation", "classification": classification}
    return geojson_bytes(polygons, properties, record)


def geopackage(result: SegmentedImage, record: Record, suffix: str) -> bytes:
    """In the image's own reference system, or else in pixels."""
    (labels, polygons, _), place, columns = _shapes(result), result.place, result.columns
    if place:
        polygons = shapely.transform(polygons, partial(on_map, place))
    kinds = {name: getattr(each, "dtype", np.dtype(str)).kind for name, each in columns.items()}
    types = {name: _CELL_TYPES.get(kind, str) for name, kind in kinds.items()}
    table = table_cells(columns)
    rows = [table[label - 1] for label in labels]
    return geopackage_bytes(
        shapely.orient_polygons(polygons), types, rows, place.crs if place else None, record
    )
