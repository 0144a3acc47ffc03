"""Outlines and the region table, read back by other people's code."""

import json
from pathlib import Path

import numpy as np
import pytest
import shapely
from pycocotools.coco import COCO
from scipy import ndimage
from skimage import data as samples
from skimage import graph, measure

import fcr_cli
from tests.helpers import drawing, fcr, load, save


def noisy(seed):
    """With holes, corners that touch, and left-out pixels."""
    rng = np.random.default_rng(seed)
    values = ndimage.gaussian_filter(rng.normal(size=(40, 50)), seed / 2)
    return measure.label(np.digitize(values / values.std(), [-1.2, 0, 0.8]), connectivity=1)


def painted(polygons, shape):
    y, x = np.indices(shape) + np.array([0.5001, 0.50003])[:, None, None]
    return sum(label * shapely.contains_xy(each, x, y) for label, each in polygons.items())


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("tolerance", [0, 3, None])
def test_polygons_are_valid_and_fit_together(seed, tolerance):
    labels = noisy(seed)
    found = fcr_cli.polygons(labels, tolerance)
    assert list(found) == list(range(1, labels.max() + 1))
    assert shapely.is_valid(list(found.values())).all() and shapely.coverage_is_valid(
        list(found.values())
    )
    assert (painted(found, labels.shape) == labels).mean() >= {0: 1, 3: 0.2, None: 0.98}[tolerance]
    whole = list(fcr_cli.polygons(labels + 1, tolerance).values())
    assert shapely.area(whole).sum() == pytest.approx(labels.size) == shapely.union_all(whole).area


# FCR follows the fur so closely that the pixels need a little over a fifth of the vertices.
@pytest.mark.parametrize(("method", "saving"), [("fcr", 4.5), ("tree", 5)])
def test_the_default_keeps_the_pixels_with_few_vertices(method, saving):
    labels = fcr_cli.segment(samples.chelsea(), method)
    simple, exact = (fcr_cli.polygons(labels, each) for each in (None, 0))
    assert (painted(simple, labels.shape) == labels).mean() >= 0.985
    assert (
        saving * shapely.get_num_coordinates([*simple.values()]).sum()
        <= shapely.get_num_coordinates([*exact.values()]).sum()
    )


@pytest.mark.parametrize("seed", range(5))
def test_the_table_has_scikit_images_meanings(seed):
    labels = noisy(seed)
    names = ("area", "perimeter", "eccentricity", "solidity")
    ours, theirs = (
        fcr_cli.region_table(labels, labels),
        measure.regionprops_table(labels, None, names),
    )
    assert all(ours[name] == pytest.approx(theirs[name], abs=1e-6) for name in names)
    touching = graph.RAG(labels, connectivity=1)
    assert [list(each) for each in ours["neighbours"]] == [
        sorted(set(touching[n]) - {0}) for n in ours["label"]
    ]


def test_geojson_and_coco_are_read_back_exactly(here):
    image, _ = drawing(200, 150)
    fcr(
        "segment",
        save(image, "d.png"),
        "--method",
        "tree",
        "--save",
        "geojson,coco",
        "--tolerance",
        0,
    )
    labels, features = load("d.labels.png"), json.loads(Path("d.geojson").read_text())["features"]
    shapes = {
        each["properties"]["label"]: shapely.geometry.shape(each["geometry"]) for each in features
    }
    assert np.array_equal(painted(shapes, labels.shape), labels)
    coco = COCO("d.coco.json")
    assert [type(each["segmentation"]) for each in coco.anns.values()] == [dict, *[list] * 4]
    for label, each in coco.anns.items():
        assert (
            np.array_equal(coco.annToMask(each), labels == label)
            and each["area"] == (labels == label).sum()
        )
    assert np.array_equal(fcr_cli.read_labels("d.coco.json"), labels)


def test_the_svg_has_no_seams_in_a_browser(here, page, photo):
    fcr(
        "segment",
        save(photo // 3 + np.uint8(30), "dark.png"),
        "--method",
        "tree",
        "--regions",
        60,
        "--save",
        "svg,mean",
    )
    Path("view.html").write_text(
        f'<body style="margin:0">{Path("dark.svg").read_text()}<style>svg{{zoom:7}}'
    )
    page.goto((here / "view.html").as_uri())
    page.locator("svg").screenshot(path="shot.png")
    shot, mean = load("shot.png")[..., :3], load("dark.mean.png")
    assert shot.max() <= mean.max() + 2  # the white page shows nowhere
    assert (shot[3::7, 3::7] == mean).all(2).mean() > 0.8


def test_a_geotiffs_results_land_in_the_right_place(here):
    rasterio = pytest.importorskip("rasterio")
    from rasterio import features, warp

    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(30, 2, 500000, 1, -30, 5400000)}
    with rasterio.open(
        "map.tif", "w", width=200, height=150, count=3, dtype="uint16", **place
    ) as file:
        file.write(np.moveaxis(drawing(200, 150)[0], 2, 0) * np.uint16(16))
    command = [
        "batch",
        "map.tif",
        "-o",
        "out",
        "--method",
        "tree",
        "--save",
        "geojson",
        "--tolerance",
        0,
    ]
    fcr(*command)
    with rasterio.open("out/map.labels.tif") as file:
        assert (file.crs, file.transform, file.nodata) == (*place.values(), 0)
        labels = file.read(1)
    found = json.loads(Path("out/map.geojson").read_text())["features"]
    assert shapely.geometry.shape(found[0]["geometry"]).bounds == pytest.approx(
        [15, 48.71, 15.09, 48.75], abs=0.01
    )
    back = [
        (warp.transform_geom("EPSG:4326", place["crs"], f["geometry"]), f["properties"]["label"])
        for f in found
    ]
    assert np.array_equal(
        features.rasterize(back, labels.shape, transform=place["transform"]), labels
    )
    assert "1 skipped" in fcr(*command).stdout
