"""GeoJSON: ours, with a feature for each region; and marks from QGIS or QuPath."""

import json
import re
from collections.abc import Iterable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import shapely

from fcr_cli.classes.legend import BACKGROUND, Colour
from fcr_cli.classes.marks import Area, Key, Marks
from fcr_cli.core.errors import FcrError, about
from fcr_cli.core.words import some
from fcr_cli.files.formats.json_fields import STROKE_WIDTH, class_name, well_formed
from fcr_cli.files.formats.object_masks import object_marks, polygon_mask
from fcr_cli.files.geo.georeference import Georeference
from fcr_cli.files.geo.projection import in_pixels, is_on_globe
from fcr_cli.files.safety.records import Record
from fcr_cli.files.text import read_text

_CLASS_PROPERTIES = ("class", "classification", "class_name", "classname", "category", "label")
_QUPATHS_BACKGROUND = "Ignore*"  # its pixel classifier learns this class, and measures none of it
_KIND = re.compile(rb'"type"\s*:\s*"Feature')
_DEGREES = "OGC:CRS84"  # what a file is in unless it says otherwise


def write_geojson(
    file: BinaryIO, pieces: Iterable[tuple[np.ndarray, Iterable[dict]]], record: Record
) -> None:
    """From some of shapely's polygons at a time, with the properties of each."""
    head = f'"type":"FeatureCollection","made_by":{json.dumps(str(record))}'
    file.write(f'{{{head},"features":[\n'.encode())
    separator = ""
    for polygons, properties in pieces:
        for polygon, own in zip(shapely.orient_polygons(polygons), properties):
            geometry = "null" if polygon.is_empty else shapely.to_geojson(polygon)
            members = f'"properties":{json.dumps(own, separators=(",", ":"))},"geometry":{geometry}'
            file.write(f'{separator}{{"type":"Feature",{members}}}'.encode())
            separator = ",\n"
    file.write(b"\n]}\n")


def is_geojson(path: Path) -> bool:
    if path.suffix.lower() != ".json":
        return path.suffix.lower() == ".geojson"
    with about(path), path.open("rb") as file:
        return bool(_KIND.search(file.read(400)))


def read_geojson(
    path: Path,
    shape: tuple[int, int],
    place: Georeference | None,
    class_by: str | None,
    unnamed: str | None,
) -> Marks:
    """`class_by` is the property that holds the class, and `unnamed` the class if there is none."""
    status = path.stat()
    with well_formed("GeoJSON"):
        geometries, properties, system = _parsed(
            path.absolute(), status.st_mtime_ns, status.st_size
        )
        is_qupaths = any("objectType" in each or "isLocked" in each for each in properties)
        keys, colours = _classes(properties, class_by, unnamed, is_qupaths)
        geometries = _on_image(geometries, None if is_qupaths else place, system)
    is_drawn = shapely.intersects(shapely.envelope(geometries), shapely.box(0, 0, *shape[::-1]))
    masks, areas = [], []
    for geometry, key in zip(geometries[is_drawn], np.array(keys, object)[is_drawn]):
        if key is not None:
            is_object = bool(shapely.get_dimensions(geometry) == 2)
            outline = geometry if is_object else geometry.buffer(STROKE_WIDTH / 2)
            masks.append(polygon_mask(outline, shape))
            areas.append(Area(key, is_object))
    if place is None and any(keys) and not any(each.area for each in masks):
        raise FcrError(
            "none of its shapes covers a pixel; if they lie on a map, the image must be "
            "georeferenced"
        )
    return object_marks(masks, areas, shape)._replace(colours=colours)


@lru_cache(2)  # one layer may cover a whole folder of tiles
def _parsed(path: Path, modified: int, size: int) -> tuple[np.ndarray, list[dict], str | None]:
    content = json.loads(read_text(path))
    content = {"features": content} if isinstance(content, list) else content
    features = [content] if content.get("type") == "Feature" else content["features"]
    geometries = np.empty(len(features), object)
    for index, each in enumerate(features):
        with about(f"feature {index + 1}"), well_formed("GeoJSON"):
            try:
                geometries[index] = each["geometry"] and shapely.geometry.shape(each["geometry"])
            except shapely.errors.ShapelyError as error:
                raise ValueError(error) from error
    if not np.isfinite(shapely.get_coordinates(geometries)).all():
        raise FcrError("has a point that is no number; export it again")
    system = (content.get("crs") or {}).get("properties", {}).get("name")
    return geometries, [each.get("properties") or {} for each in features], system


def _classes(
    properties: list[dict], class_by: str | None, unnamed: str | None, is_qupaths: bool
) -> tuple[list[Key | None], dict[Key, Colour]]:
    """Each feature's key; None for one that QuPath has not classified."""
    offered = list(dict.fromkeys(name for each in properties for name in each))
    spellings = {name.lower(): name for name in offered}
    wanted = [class_by.lower()] if class_by else _CLASS_PROPERTIES
    field = next((spellings[name] for name in wanted if name in spellings), None)
    if properties and field is None and (class_by or not unnamed):
        raise FcrError(
            f"its features have no property {wanted[0]} (they have {some(offered) or 'none'}); "
            "say which holds the class with --class-by NAME, or give all one with --objects NAME"
        )
    keys, colours = list[Key | None](), dict[Key, Colour]()
    for number, each in enumerate(properties, 1):
        value: Any = each.get(field)
        colour = None
        if isinstance(value, dict):
            value, colour = value.get("name") or ": ".join(value["names"]), value.get("color")
        if value in (None, ""):
            if not (unnamed or is_qupaths):
                raise FcrError(f"feature {number} has no {field}; give it one, or delete it")
            keys.append(unnamed)
            continue
        keys.append(key := _key(value))
        if colour:
            red, green, blue = bytes(colour[:3])
            colours[key] = red, green, blue
    return keys, colours


def _key(value: Any) -> Key:
    """A shape of class 0 is marked as background, which the area outside all shapes may not be."""
    if value in (0, _QUPATHS_BACKGROUND):
        return BACKGROUND
    is_label = isinstance(value, int | float) and float(value).is_integer()
    return int(value) if is_label else class_name(value)


def _on_image(geometries: np.ndarray, place: Georeference | None, system: str | None) -> np.ndarray:
    if place is None:
        # QGIS hangs a plain picture below the x axis.
        is_below = np.sign(shapely.get_coordinates(geometries)[:, 1]).sum() < 0
        if system and not is_below and len(geometries):
            raise FcrError(f"is in the system {system}, so the image must be georeferenced")
        return shapely.transform(geometries, lambda xy: xy * [1, -1 if is_below else 1])
    if not place.is_read:
        raise FcrError(f"cannot be placed on its image, since {place.obstacle}")
    return shapely.transform(
        geometries, partial(in_pixels, place, (system or _DEGREES) if is_on_globe(place) else None)
    )
