"""GeoJSON, with a feature for each region."""

import json

import numpy as np
import shapely

from fcr_cli.files.safety.records import Record


def geojson_bytes(polygons: np.ndarray, record: Record) -> bytes:
    """`polygons` are shapely's, for the labels from 1."""
    polygons = shapely.orient_polygons(polygons)
    geometries = np.where(shapely.is_empty(polygons), "null", shapely.to_geojson(polygons))
    features = ",\n".join(
        f'{{"type":"Feature","properties":{{"label":{label}}},"geometry":{geometry}}}'
        for label, geometry in enumerate(geometries, 1)
    )
    head = f'"type":"FeatureCollection","made_by":{json.dumps(str(record))}'
    return f'{{{head},"features":[\n{features}\n]}}\n'.encode()
