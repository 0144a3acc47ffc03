"""What is stitched and streamed from tiles is what the whole map would give."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import shapely
import skimage.measure
import tifffile

import fcr_cli
from fcr_cli.core.settings import Settings
from fcr_cli.files.safety.records import is_unedited
from fcr_cli.files.tiled.scratch import Scratch
from fcr_cli.run.executors.crew import Crew, Hiring
from fcr_cli.run.tiled import listing, outputs
from fcr_cli.run.tiled.stages import Stages
from fcr_cli.run.tiled.stitching import stitched, tile_parts
from fcr_cli.views.listing import Scene
from tests.helpers import load, patches, rows
from tests.tiled.helpers import photo, save_map, segmented


def random_regions(seed):
    """Of a map with specks, holes and blank tiles."""
    rng = np.random.default_rng(seed)
    values = np.where(rng.random((37, 45)) < 0.2, 1, patches(rng, (37, 45), 12) % 4)
    values[:16, 8:24] = 0
    stages = Stages(Crew(Hiring(), Settings(), Path()), Scratch(Path("tiles")), side=8)
    grid = stages.grid(values.shape)
    is_filled = np.reshape([values[each.core].any() for each in grid.tiles()], grid.counts)

    def step(place):
        return tile_parts(values[grid.tile(place).core], grid.tile(place))

    regions = stitched(stages, stages.run("parts", grid, is_filled, step), "all")
    return stages, regions, skimage.measure.label(values, connectivity=1)


@pytest.mark.parametrize("seed", range(6))
def test_stitching_numbers_the_connected_regions_in_raster_order(seed):
    _, regions, expected = random_regions(seed)
    assert np.array_equal(regions.labels.window(np.s_[0:37, 0:45], "labels"), expected)
    assert regions.count == expected.max()


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("tolerance", [0, 2])
def test_polygons_cross_the_seams_and_fit_together(seed, tolerance, monkeypatch):
    monkeypatch.setattr(listing, "_AT_ONCE", 7)
    stages, regions, labels = random_regions(seed)
    lister = listing.Lister(stages, None, regions, Scene(labels.shape, None, None, None), tolerance)
    found = list(lister.listings(with_columns=False, with_polygons=True))
    polygons = np.concatenate([each.polygons for each in found])
    assert np.concatenate([each.labels for each in found]).tolist() == [*range(1, labels.max() + 1)]
    assert {each.geom_type for each in polygons} == {"Polygon"}
    assert shapely.is_valid(polygons).all() and shapely.coverage_is_valid(polygons)
    for label, polygon in enumerate(polygons if tolerance == 0 else [], 1):
        y, x = np.nonzero(labels == label)
        assert polygon.equals(shapely.union_all(shapely.box(x, y, x + 1, y + 1)))


@pytest.fixture
def scene():
    pixels = photo().clip(1)
    pixels[:140, 120:270] = 0
    return pixels


def test_the_table_is_that_of_the_whole_map(monkeypatch, scene):
    pytest.importorskip("rasterio")
    monkeypatch.setattr(listing, "_AT_ONCE", 20)
    _, labels = segmented(
        monkeypatch, save_map("a.tif", scene, 0), save=["labels", "csv"], scale=0.2
    )
    found, expected = rows("out-128/a.regions.csv"), fcr_cli.region_table(labels, scene)
    assert len(found) == labels.max() > 40
    neighbours = [" ".join(map(str, each)) for each in expected.pop("neighbours")]
    assert [row["neighbours"] for row in found] == neighbours
    for name, column in expected.items():
        assert [float(row[name]) for row in found] == pytest.approx(column, rel=1e-5, abs=1e-6)
    # On its central meridian, UTM shrinks lengths by 0.9996.
    on_ground = expected["area"] * 0.25 / 0.9996**2
    assert [float(row["area_m2"]) for row in found] == pytest.approx(on_ground, rel=1e-5)
    assert [bool(row["made_by"]) for row in found] == [True] + [False] * (len(found) - 1)


def test_the_label_maps_and_previews(monkeypatch, scene):
    monkeypatch.setattr(outputs, "PREVIEW_SIDE", 120)
    kinds = ["labels", "overlay", "mean", "npy"]
    outcome, labels = segmented(monkeypatch, save_map("a.tif", scene, 0), save=kinds)
    assert np.array_equal(load("out-128/a.labels.png"), labels)
    assert np.array_equal(np.load("out-128/a.npy"), labels)
    with tifffile.TiffFile("out-128/a.labels.tif") as file:
        assert [each.shape for each in file.pages] == [(330, 410), (165, 205), (83, 103)]
        for depth, page in enumerate(file.pages):
            assert page.is_tiled and page.compression == tifffile.COMPRESSION.ADOBE_DEFLATE
            assert np.array_equal(page.asarray(), labels[:: 2**depth, :: 2**depth])
    overlay = load("out-128/a.overlay.png")
    assert overlay.shape == load("out-128/a.mean.png").shape == (83, 103, 3)
    assert np.median(np.abs(overlay.astype(int) - scene[::4, ::4])[40:]) < 12
    assert all(map(is_unedited, outcome.written))
    assert sorted(Path("out-128").iterdir()) == sorted(outcome.written)


@pytest.mark.skipif(not shutil.which("gdalinfo"), reason="GDAL's programs are not on the PATH")
def test_gdal_reads_them(monkeypatch, scene):
    pytest.importorskip("rasterio")
    monkeypatch.setattr(listing, "_AT_ONCE", 9)
    kinds = ["labels", "gpkg", "geojson"]
    _, labels = segmented(monkeypatch, save_map("a.tif", scene, 0), save=kinds, tolerance=0)

    def run(command):
        done = subprocess.run(command.split(), check=True, capture_output=True, text=True)
        assert done.stderr == ""
        return done.stdout

    ours, source = (
        json.loads(run(f"gdalinfo -json {n}")) for n in ("out-128/a.labels.tif", "a.tif")
    )
    assert ours["geoTransform"] == source["geoTransform"]
    assert len(ours["bands"][0]["overviews"]) == 2 and ours["bands"][0]["noDataValue"] == 0
    for layer in ("gpkg", "geojson"):
        run(f"gdal_translate -q -b 1 -ot Int32 -scale 0 1 0 0 a.tif {layer}.tif")
        run(f"ogr2ogr -t_srs EPSG:32633 {layer}.gpkg out-128/a.{layer}")
        run(f"gdal_rasterize -q -a label {layer}.gpkg {layer}.tif")
        assert np.array_equal(tifffile.imread(f"{layer}.tif"), labels)


def test_a_map_without_any_data(monkeypatch):
    pytest.importorskip("rasterio")
    path = save_map("a.tif", np.zeros((200, 300), np.uint8), nodata=0)
    outcome, labels = segmented(monkeypatch, path, save=["all"])
    assert outcome.regions == 0 and not labels.any()
    assert "left out 100.0% of the pixels" in outcome.remarks[0]
