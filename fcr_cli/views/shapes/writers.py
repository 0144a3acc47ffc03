"""The writers of `fcr_cli.files.outputs` that make COCO and GeoJSON files."""

from functools import partial

import shapely

from fcr_cli.files.formats.coco import coco_bytes, outlined
from fcr_cli.files.formats.geojson import geojson_bytes
from fcr_cli.files.geo.projection import is_on_globe, on_map
from fcr_cli.files.safety.records import Record
from fcr_cli.views.shapes.globe import in_degrees
from fcr_cli.views.shapes.seams import paths
from fcr_cli.views.writers import SegmentedImage


def coco(result: SegmentedImage, record: Record, suffix: str) -> bytes:
    name, polygons = result.source.name, result.polygons
    return coco_bytes([outlined(name, result.labels.shape, polygons, paths(polygons))], record)


def geojson(result: SegmentedImage, record: Record, suffix: str) -> bytes:
    """In longitude and latitude, or else in the map's own units, or else in pixels."""
    place, polygons = result.place, result.polygons
    if place and place.is_read and is_on_globe(place):
        polygons = in_degrees(polygons, place, result.labels.shape)
    elif place and place.is_read:
        polygons = shapely.transform(polygons, partial(on_map, place))
    return geojson_bytes(polygons, record)
