"""A batch's classes, read by supervision, Datumaro and GDAL's own programs."""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest
import shapely

import fcr_cli
from tests.classes.helpers import BERRIES, SHAPE, scene
from tests.helpers import fcr, load, rows, save
from tests.views.helpers import overlap

# They want other builds of OpenCV than ours, so they have a Python of their own.
READERS = os.environ.get("FCR_TEST_READERS")
READING = """
import json, sys
import datumaro, supervision
from pycocotools import mask as coco

def listed(data):
    return {
        path[-5]: [(data.classes[n], mask.tolist()) for n, mask in zip(own.class_id, own.mask)]
        for path, _, own in data
    }

def drawn(item, names):
    def mask(points):
        return coco.decode(coco.frPyObjects([points], *item.media.size))[..., 0].tolist()

    return [
        (names[each.label].name, mask(each.points))
        for each in item.annotations if each.type == datumaro.AnnotationType.polygon
    ]

sets = supervision.DetectionDataset
found = {
    "supervision yolo": listed(sets.from_yolo("images", "labels", "labels/data.yaml", True)),
    "supervision coco": listed(sets.from_coco("images", "labels/batch-coco.json", True)),
}
data = datumaro.Dataset.import_from("annotations/batch-coco.json", "coco_instances")
names = data.categories()[datumaro.AnnotationType.label]
found["datumaro coco"] = {item.id: drawn(item, names) for item in data}
json.dump(found, sys.stdout)
"""
NAMES = {1: "berry", 2: "tile"}


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("set")
    classes = fcr_cli.learn([scene(0).image], [scene(0).classes], NAMES, method="tree")
    classes.save(folder / "job.fcr")
    save(scene(1).image, folder / "images/a.png"), save(scene(2).image, folder / "images/b.png")
    flags = ["--classes", "job.fcr", "--save", "yolo,coco"]
    fcr("batch", "images", "-o", "labels", *flags, cwd=folder)
    return folder


@pytest.mark.skipif(not READERS, reason="FCR_TEST_READERS does not name a Python")
def test_supervision_and_datumaro_find_each_shape_with_its_class(job):
    shutil.copytree(job / "labels", job / "annotations")
    found = json.loads(fcr("-c", READING, program=[READERS], cwd=job).stdout)
    assert len(found) == 3
    for reader, images in found.items():
        assert sorted(images) == ["a", "b"], reader
        for stem, shapes in images.items():
            classes = load(job / f"labels/{stem}.classes.png")
            assert len(shapes) == BERRIES - 1 + 1, reader  # two berries touch; and the tile
            for value, name in NAMES.items():
                drawn = np.any([mask for own, mask in shapes if own == name], 0)
                assert overlap(drawn, classes == value) > 0.85, reader


@pytest.mark.skipif(not shutil.which("ogr2ogr"), reason="no ogr2ogr on the PATH")
@pytest.mark.parametrize("system", ["EPSG:32633", "+proj=tmerc +lon_0=16.3 +datum=WGS84"])
def test_gdal_reads_the_geopackage_in_the_maps_own_system(job, system, tmp_path, monkeypatch):
    rasterio = pytest.importorskip("rasterio")
    from rasterio.features import rasterize

    monkeypatch.chdir(tmp_path)
    transform = rasterio.Affine(2, 0, 300_000, 0, -2, 5_400_000)
    with rasterio.open("a.tif", "w", "GTiff", *SHAPE[::-1], 3, system, transform, "uint8") as file:
        file.write(np.moveaxis(scene(1).image, 2, 0))
    fcr("segment", "a.tif", "--classes", job / "job.fcr", "--tolerance", 0, "--save", "gpkg,csv")
    said = subprocess.run(["ogr2ogr", "back.geojson", "a.gpkg"], capture_output=True, check=True)
    assert said.stderr == b""
    stated = subprocess.check_output(["gdalsrsinfo", "-o", "wkt1", "a.gpkg"], text=True)
    assert rasterio.CRS.from_wkt(stated.strip()) == rasterio.CRS.from_user_input(system)
    features = json.loads((tmp_path / "back.geojson").read_text())["features"]
    values = {name: value for value, name in NAMES.items()}
    shapes = [(each["geometry"], values[each["properties"]["class"]]) for each in features]
    assert np.array_equal(rasterize(shapes, SHAPE, transform=transform), load("a.classes.png"))
    table = {int(row["label"]): row for row in rows("a.regions.csv")}
    for each in features:
        own, row = each["properties"], table[each["properties"]["label"]]
        assert list(own) == [name for name in row if name != "made_by"]
        assert own["confidence"] == float(row["confidence"])
        assert shapely.geometry.shape(each["geometry"]).area == 4 * own["area"]
