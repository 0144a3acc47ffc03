"""Outlines keep their regions' shapes and fit together."""

import numpy as np
import pytest
import shapely
from PIL import Image, ImageDraw, ImageFont
from pycocotools import mask as coco
from skimage import data as samples
from skimage import measure

import fcr_cli
from fcr_cli.views.shapes.seams import paths
from tests.views.helpers import noisy, overlap, painted


def lettering():
    """Small letters, specks and a slanted line, beside one large disc."""
    page = Image.new("1", (400, 300))
    pen = ImageDraw.Draw(page)
    pen.text((4, 4), "Illegible, tiny; quaint 08.", 1, ImageFont.load_default(11))
    pen.line([(5, 40), (60, 290)], 1, 2)
    pen.point([(20, 30), (30, 30), (31, 30)], 1)
    pen.ellipse((120, 40, 370, 290), 1)
    return measure.label(np.array(page) + 1, connectivity=1)


def decoded(path, shape):
    return coco.decode(coco.frPyObjects([path], *shape))[..., 0] > 0


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("tolerance", [0, 3, None])
def test_polygons_are_valid_and_fit_together(seed, tolerance):
    labels = noisy(seed)
    found = fcr_cli.polygons(labels, tolerance)
    assert list(found) == list(range(1, labels.max() + 1))
    assert shapely.is_valid([*found.values()]).all()
    assert shapely.coverage_is_valid([*found.values()])
    assert (painted(found, labels.shape) == labels).mean() >= {0: 1, 3: 0.2, None: 0.98}[tolerance]
    whole = list(fcr_cli.polygons(labels + 1, tolerance).values())
    assert shapely.area(whole).sum() == pytest.approx(labels.size) == shapely.union_all(whole).area


# FCR follows the fur so closely that the pixels need a little over a fifth of the vertices.
@pytest.mark.parametrize(("method", "saving"), [("fcr", 4.5), ("tree", 5)])
def test_the_default_keeps_the_pixels_with_few_vertices(method, saving):
    labels = fcr_cli.segment(samples.chelsea(), method)
    simple, exact = (fcr_cli.polygons(labels, each) for each in (None, 0))
    assert (painted(simple, labels.shape) == labels).mean() >= 0.985
    counts = [shapely.get_num_coordinates([*each.values()]).sum() for each in (simple, exact)]
    assert saving * counts[0] <= counts[1]


def test_small_regions_keep_their_shape_and_large_ones_are_simplified():
    labels = lettering()
    simple, exact = (np.array([*fcr_cli.polygons(labels, each).values()]) for each in (None, 0))
    assert shapely.coverage_is_valid(simple) and shapely.area(simple).sum() == labels.size
    shared, either = shapely.intersection(simple, exact), shapely.union(simple, exact)
    assert (shapely.area(shared) / shapely.area(either)).min() >= 0.75
    for label, path in enumerate(paths(simple), 1):
        assert overlap(decoded(path, labels.shape), labels == label) >= 0.75
    disc = labels[165, 245] - 1
    assert 5 * len(simple[disc].exterior.coords) < len(exact[disc].exterior.coords)


def test_no_tolerance_makes_a_region_vanish():
    labels = lettering()
    for label, path in enumerate(paths(np.array([*fcr_cli.polygons(labels, 9).values()])), 1):
        assert decoded(path, labels.shape)[labels == label].any()


@pytest.mark.parametrize("seed", range(4))
def test_seams_stay_inside_and_leave_the_holes_open(seed):
    specks = np.random.default_rng(seed).random((40, 50)) < 0.1 * (seed + 1)
    labels = measure.label(specks + 1, connectivity=1)
    polygons = np.array([*fcr_cli.polygons(labels, 0).values()])
    assert shapely.get_num_interior_rings(polygons).max() > 10
    for label, (polygon, path) in enumerate(zip(polygons, paths(polygons)), 1):
        assert np.array_equal(decoded(path, labels.shape), labels == label)
        line = shapely.LinearRing(np.reshape(path, (-1, 2)))
        assert polygon.covers(line) and shapely.Polygon(line).area == polygon.area
