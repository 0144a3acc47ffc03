"""Outlines in longitude and latitude, at the places where those break down."""

import numpy as np
import pytest
import shapely

from fcr_cli import FcrError
from fcr_cli.files.geo.georeference import Georeference
from fcr_cli.views.shapes.globe import in_degrees
from fcr_cli.views.shapes.outlines import outlines
from tests.views.helpers import noisy

rasterio = pytest.importorskip("rasterio")
warp = pytest.importorskip("rasterio.warp")

# For 50 by 40 pixels: the system, a pixel's width and height, and the top left corner.
PLACES = {
    "across the antimeridian": ("EPSG:32760", 300, -300, 813e3, 8145e3),
    "the south pole on a corner": ("EPSG:3031", 2e4, -2e4, -5e5, 4e5),
    "the north pole in a pixel": ("EPSG:3413", 2e4, -2e4, -5.13e5, 4.07e5),
    "the north pole on a side": ("EPSG:6931", 2e4, -2e4, -5e5, 4.1e5),
    "the pole on the frame": ("EPSG:3031", 2e4, -2e4, -5e5, 0),
    "a pole, mirrored": ("EPSG:3413", 2e4, 2e4, -5e5, -4e5),
    "a pole, and past the equator": ("EPSG:3413", 7e5, -7e5, -1.76e7, 1.41e7),
    "past 180": ("EPSG:4326", 0.1, -0.1, 200, 40),
    "0 to 360": ("EPSG:4326", 7.2, -4.5, 0, 90),
    "-180 to 180": ("EPSG:4326", 7.2, -4.5, -180, 90),
    "centres on the poles": ("EPSG:4326", 7.2, -180 / 39, -183.6, 90 + 90 / 39),
    "a continent": ("EPSG:5070", 1e5, -1e5, -2.5e6, 3.5e6),
    "the web's map": ("EPSG:3857", 801500.33, -1e6, -20037508.34, 2e7),
}


def maps():
    y, x = np.indices((40, 50))
    yield np.ones((40, 50), int)
    yield 1 + (x >= 25) + 2 * (y >= 20)  # borders through the middle
    yield np.digitize(np.hypot(x - 25, y - 20), [0, 6, 12])  # rings around it
    yield noisy(4)


def placed(system, width, height, left, top):
    wkt = rasterio.CRS.from_user_input(system).to_wkt()
    return Georeference(crs=wkt, transform=(width, 0, left, 0, height, top))


@pytest.mark.parametrize("name", PLACES)
def test_polygons_are_valid_and_hold_their_own_pixels(name):
    system, width, height, left, top = PLACES[name]
    y, x = np.indices((40, 50)).reshape(2, -1) + np.array([[0.9], [0.1]])  # near the borders
    east, north = np.array(warp.transform(system, "EPSG:4326", left + width * x, top + height * y))
    is_real = np.abs(north) < 90
    points = shapely.points((east + 180) % 360 - 180, north)[is_real]
    for labels in maps():
        found = in_degrees(outlines(labels, 0), placed(*PLACES[name]), labels.shape)
        assert shapely.is_valid(found).all()
        assert set(shapely.get_type_id(found)) <= {3, 6}  # polygons, single or not
        assert (np.abs(shapely.total_bounds(found)) <= [180, 90, 180, 90]).all()
        held = np.zeros(len(points), int)
        point, polygon = shapely.STRtree(found).query(points, "intersects")
        np.add.at(held, point, polygon + 1)
        assert np.array_equal(held, labels.ravel()[is_real])
        assert shapely.area(found).sum() == pytest.approx(shapely.union_all(found).area)


def test_neighbours_get_the_same_points_on_a_curved_border():
    labels = list(maps())[1]
    found = in_degrees(outlines(labels), placed(*PLACES["a continent"]), labels.shape)
    assert shapely.coverage_is_valid(found)
    assert shapely.union_all(found).interiors[:] == []


def test_what_lies_off_the_globe_is_cut_away():
    labels = np.ones((40, 50), int)
    labels[:2, :2] = 2
    place = placed("+proj=geos +h=35785831 +lon_0=140", 2.3e5, -2.9e5, -5.75e6, 5.8e6)
    disc, corner = in_degrees(outlines(labels), place, labels.shape)
    assert corner.is_empty and disc.is_valid
    assert shapely.contains_xy(disc, [140, -160, 0, 140], [0, 0, 0, 70]).tolist() == [1, 1, 0, 1]


def test_another_planet_is_refused():
    labels = np.ones((40, 50), int)
    with pytest.raises(FcrError, match="on Earth"):
        in_degrees(outlines(labels), placed("ESRI:104905", 1, -1, 0, 0), labels.shape)
