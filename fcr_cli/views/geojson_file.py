"""GeoJSON: in longitude and latitude, or else in the map's own units, or else in pixels."""

import json
from functools import partial

import numpy as np
import shapely

from fcr_cli.files.geo.projection import is_on_globe, on_map
from fcr_cli.files.safety.records import Record
from fcr_cli.views.shapes.globe import in_degrees
from fcr_cli.views.writers import SegmentedImage


def geojson(result: SegmentedImage, record: Record, suffix: str) -> bytes:
    polygons = shapely.orient_polygons(_placed(result))
    geometries = np.where(shapely.is_empty(polygons), "null", shapely.to_geojson(polygons))
    features = ",\n".join(
        f'{{"type":"Feature","properties":{{"label":{label}}},"geometry":{geometry}}}'
        for label, geometry in enumerate(geometries, 1)
    )
    head = f'"type":"FeatureCollection","made_by":{json.dumps(str(record))}'
    return f'{{{head},"features":[\n{features}\n]}}\n'.encode()


def _placed(result: SegmentedImage) -> np.ndarray:
    place = result.place
    if place is None or not place.is_read:
        return result.polygons
    if is_on_globe(place):
        return in_degrees(result.polygons, place, result.labels.shape)
    return shapely.transform(result.polygons, partial(on_map, place))
