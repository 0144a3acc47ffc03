"""An OGC GeoPackage of one layer of polygons, which is an SQLite database."""

import sqlite3
import struct
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from fcr_cli.core.errors import FcrError, describe
from fcr_cli.files.safety.records import Record

_LAYER = "regions"
_NO_SYSTEM, _UNLISTED_SYSTEM = -1, 100_000  # ids
_WITH_ENVELOPE = 0b011  # the flags of a little-endian geometry that has its box
_TYPES = {int: "INTEGER", float: "REAL", str: "TEXT"}
_WGS84 = (
    'GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257223563]],'
    'PRIMEM["Greenwich",0],UNIT["degree",0.0174532925199433],AUTHORITY["EPSG","4326"]]'
)
# The first table is on the second page, which is where a record is looked for.
_SCHEMA = """
PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
PRAGMA page_size = 2048; PRAGMA application_id = 0x47504B47; PRAGMA user_version = 10200;
CREATE TABLE gpkg_contents (
    table_name TEXT NOT NULL PRIMARY KEY, data_type TEXT NOT NULL, identifier TEXT UNIQUE,
    description TEXT DEFAULT '',
    last_change DATETIME NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ','now')),
    min_x DOUBLE, min_y DOUBLE, max_x DOUBLE, max_y DOUBLE,
    srs_id INTEGER REFERENCES gpkg_spatial_ref_sys(srs_id));
CREATE TABLE gpkg_spatial_ref_sys (
    srs_name TEXT NOT NULL, srs_id INTEGER NOT NULL PRIMARY KEY, organization TEXT NOT NULL,
    organization_coordsys_id INTEGER NOT NULL, definition TEXT NOT NULL, description TEXT);
CREATE TABLE gpkg_geometry_columns (
    table_name TEXT NOT NULL UNIQUE REFERENCES gpkg_contents(table_name),
    column_name TEXT NOT NULL, geometry_type_name TEXT NOT NULL,
    srs_id INTEGER NOT NULL REFERENCES gpkg_spatial_ref_sys(srs_id),
    z TINYINT NOT NULL, m TINYINT NOT NULL, PRIMARY KEY (table_name, column_name));
"""
_NO_DATE = "1970-01-01T00:00:00.000Z"  # so that reruns write equal files


class Features(NamedTuple):
    """A row for each of shapely's `polygons`, with the columns of `types`."""

    polygons: np.ndarray
    types: Mapping[str, type]
    rows: Sequence[Sequence[object]]


def write_geopackage(
    path: Path, pieces: Iterable[Features], crs: str | None, record: Record
) -> None:
    """From at least one piece. `crs` is WKT."""
    try:
        with closing(sqlite3.connect(path, isolation_level=None)) as base:
            _fill(base, pieces, crs, record)
    except sqlite3.OperationalError as error:  # such as a full disk
        raise FcrError(describe(error)) from error


def _fill(
    base: sqlite3.Connection, pieces: Iterable[Features], crs: str | None, record: Record
) -> None:
    def insert(table: str, rows: Sequence[Sequence[object]]) -> None:
        places = ",".join("?" * len(rows[0]))
        base.executemany(f"INSERT OR REPLACE INTO {table} VALUES ({places})", rows)

    systems = [
        ("Undefined Cartesian SRS", _NO_SYSTEM, "NONE", _NO_SYSTEM, "undefined"),
        ("Undefined geographic SRS", 0, "NONE", 0, "undefined"),
        ("WGS 84", 4326, "EPSG", 4326, _WGS84),
    ]
    own = _system(crs) if crs else systems[0]
    base.executescript(_SCHEMA)
    base.execute("BEGIN")
    corners = []
    for polygons, types, rows in pieces:
        columns = "".join(f', "{name}" {_TYPES[kind]}' for name, kind in types.items())
        base.execute(
            f"CREATE TABLE IF NOT EXISTS {_LAYER} "
            f"(fid INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, geom POLYGON{columns})"
        )
        if rows:
            insert(_LAYER, [(None, _blob(p, own[1]), *row) for p, row in zip(polygons, rows)])
            corners += list(shapely.total_bounds(polygons).reshape(2, 2))
    box = [*np.min(corners, 0).tolist(), *np.max(corners, 0).tolist()] if corners else [None] * 4
    insert("gpkg_contents", [(_LAYER, "features", _LAYER, str(record), _NO_DATE, *box, own[1])])
    insert("gpkg_spatial_ref_sys", [(*each, None) for each in (*systems, own)])
    insert("gpkg_geometry_columns", [(_LAYER, "geom", "POLYGON", own[1], 0, 0)])
    base.execute("COMMIT")


def _system(crs: str) -> tuple[str, int, str, int, str]:
    from rasterio.crs import CRS

    system = CRS.from_wkt(crs)
    name, code = crs.split('"')[1], system.to_epsg(confidence_threshold=100)
    if code is None:
        return name, _UNLISTED_SYSTEM, "NONE", _UNLISTED_SYSTEM, system.to_wkt()
    return name, code, "EPSG", code, system.to_wkt()


def _blob(polygon: shapely.Polygon, system: int) -> bytes:
    left, low, right, high = polygon.bounds
    head = struct.pack("<2sBBi4d", b"GP", 0, _WITH_ENVELOPE, system, left, right, low, high)
    return head + shapely.to_wkb(polygon, byte_order=1)
