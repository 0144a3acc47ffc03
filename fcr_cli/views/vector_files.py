"""The writers of `fcr_cli.files.outputs` that make SVG, GeoJSON and COCO files."""

import json
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from fcr_cli.core.errors import FcrError, describe
from fcr_cli.files.gathered import coco_bytes
from fcr_cli.files.names import printable
from fcr_cli.files.records import Record
from fcr_cli.views.files import Result
from fcr_cli.views.measures import region_means
from fcr_cli.views.outlines import rings_of, run_lengths


def svg(result: Result, record: Record, suffix: str) -> bytes:
    height, width = result.labels.shape
    colours = np.rint(region_means(result.labels, result.rgb)[1:]).astype(np.uint8)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" fill-rule="evenodd" stroke-linejoin="round">',
        f"<!-- {record} -->",
    ]
    for label, (rings, colour) in enumerate(zip(rings_of(result.polygons), colours), 1):
        path = "".join(f"M{' '.join(map(str, ring[:-1].ravel().tolist()))}Z" for ring in rings)
        ink = f"#{colour.tobytes().hex()}"
        # Two smoothed edges do not add up to an opaque one; a thin stroke covers that seam.
        lines.append(
            f'<path id="region-{label}" fill="{ink}" stroke="{ink}" stroke-width="1.5" '
            f'vector-effect="non-scaling-stroke" d="{path}"/>'
        )
    return "\n".join([*lines, "</svg>\n"]).encode()


def geojson(result: Result, record: Record, suffix: str) -> bytes:
    polygons = _on_earth(result.polygons, result.source) if result.geotags else result.polygons
    features = ",\n".join(
        f'{{"type":"Feature","properties":{{"label":{label}}},"geometry":{geometry}}}'
        for label, geometry in enumerate(shapely.to_geojson(shapely.orient_polygons(polygons)), 1)
    )
    head = f'"type":"FeatureCollection","made_by":{json.dumps(str(record))}'
    return f'{{{head},"features":[\n{features}\n]}}\n'.encode()


def _on_earth(polygons: np.ndarray, source: Path) -> np.ndarray:
    """In longitude and latitude."""
    if not find_spec("rasterio"):
        raise FcrError(
            'its GeoJSON needs the extra "geo"; in fcr\'s folder run `pip install ".[geo]"`'
        )
    import rasterio
    from rasterio import transform, warp

    with rasterio.open(source.absolute()) as file:
        placement, system = file.gcps if file.gcps[0] else (file.transform, file.crs)
    if system is None:  # a microscope's TIFF may give the size of a pixel, and no place
        return polygons

    def moved(points: np.ndarray) -> np.ndarray:
        places = transform.xy(placement, points[:, 1], points[:, 0], offset="ul")
        return np.transpose(warp.transform(system, "EPSG:4326", *places))

    try:
        return shapely.transform(polygons, moved) if len(polygons) else polygons
    except Exception as error:  # GDAL's kinds are private
        raise FcrError(f"has no longitude and latitude ({describe(error)})") from error


def coco(result: Result, record: Record, suffix: str) -> bytes:
    height, width = result.labels.shape
    boxes, areas = shapely.bounds(result.polygons), shapely.area(result.polygons)
    annotations = []
    for label, (rings, box, area) in enumerate(zip(rings_of(result.polygons), boxes, areas), 1):
        outline: Any = [rings[0][:-1].ravel().tolist()]
        if len(rings) > 1:  # COCO's polygons have no holes
            outline = run_lengths(rings, result.labels.shape)
            outline["counts"] = outline["counts"].decode()
        about = {"id": label, "image_id": 1, "category_id": 1, "iscrowd": 0, "label": label}
        place = {"area": float(area), "bbox": [*box[:2], *(box[2:] - box[:2])]}
        annotations.append(about | place | {"segmentation": outline})
    image = {"id": 1, "file_name": printable(result.source.name), "width": width, "height": height}
    return coco_bytes([image], annotations, record)
