"""GeoJSON and GeoPackage, from listings of regions that need not all be in memory at once."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import shapely

from fcr_cli.files.formats.geojson import write_geojson
from fcr_cli.files.formats.geopackage import Features, write_geopackage
from fcr_cli.files.geo.projection import is_on_globe, on_map
from fcr_cli.files.safety.records import Record
from fcr_cli.views.listing import Listing, Scene, table_cells
from fcr_cli.views.shapes.globe import in_degrees

if TYPE_CHECKING:
    from fcr_cli.classes.model import Named

_CELL_TYPES = {"i": int, "f": float}  # by NumPy's kind; all else is text


def are_shapes(labels: np.ndarray, named: "Named | None") -> np.ndarray:
    """The background is no shape."""
    if named is None:
        return np.ones(len(labels), bool)
    return np.array([not each.is_background for each in named.legend])[named.places[labels] - 1]


def geojson_file(listings: Iterable[Listing], scene: Scene, record: Record, path: Path) -> None:
    """In longitude and latitude, or else in the map's own units, or else in pixels."""
    with path.open("xb") as file:
        write_geojson(file, (_geojson_features(each, scene) for each in listings), record)


def _geojson_features(listing: Listing, scene: Scene) -> tuple[np.ndarray, list[dict]]:
    kept, place, named = are_shapes(listing.labels, scene.named), scene.place, scene.named
    polygons = listing.polygons[kept]
    if place and place.is_read and is_on_globe(place):
        polygons = in_degrees(polygons, place, scene.shape)
    elif place and place.is_read:
        polygons = shapely.transform(polygons, partial(on_map, place))
    properties: list[dict] = [{"label": label} for label in listing.labels[kept].tolist()]
    for own in properties if named else []:
        assert named
        kind = named.legend[named.places[own["label"]] - 1]
        own |= {"class": kind.name, "confidence": named.confidence(own["label"])}
        if place is None:  # in QuPath's terms too
            classification = {"name": kind.name, "color": kind.colour}
            own |= {"objectType": "annotation", "classification": classification}
    return polygons, properties


def geopackage_file(listings: Iterable[Listing], scene: Scene, record: Record, path: Path) -> None:
    """In the image's own reference system, or else in pixels."""
    pieces = (_package_features(each, scene) for each in listings)
    write_geopackage(path, pieces, scene.place.crs if scene.place else None, record)


def _package_features(listing: Listing, scene: Scene) -> Features:
    kept, columns = are_shapes(listing.labels, scene.named), listing.columns
    polygons = listing.polygons[kept]
    if scene.place:
        polygons = shapely.transform(polygons, partial(on_map, scene.place))
    kinds = {name: getattr(each, "dtype", np.dtype(str)).kind for name, each in columns.items()}
    types = {name: _CELL_TYPES.get(kind, str) for name, kind in kinds.items()}
    rows = [row for row, is_kept in zip(table_cells(columns), kept) if is_kept]
    return Features(shapely.orient_polygons(polygons), types, rows)
