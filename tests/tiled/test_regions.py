"""The trees, FCR and the classes, tile by tile."""

from pathlib import Path

import numpy as np
import pytest
import tifffile

import fcr_cli
from fcr_cli.files.classes.class_maps import read_about, read_tiff_about
from fcr_cli.run.tiled import job, labelling, plan, reading
from tests.helpers import HIERARCHIES, assert_valid, drawing, fcr, is_nested, load, save
from tests.tiled.helpers import SIDE, covering, photo, save_map, segmented


@pytest.mark.parametrize("method", HIERARCHIES)
def test_tiles_give_about_the_untiled_regions(monkeypatch, method):
    path = save_map("a.tif", photo())
    whole, tiled = (segmented(monkeypatch, path, side, method=method)[1] for side in (None, 256))
    assert_valid(tiled, whole.shape)
    assert covering(whole, tiled) > {"tree": 0.85, "deep": 0.7}[method]


def test_no_seam_shows(monkeypatch):
    path = save_map("a.tif", photo())
    for scale in (0, 0.1):
        maps = [segmented(monkeypatch, path, side, scale=scale)[1] for side in (None, 64)]
        for axis in (0, 1):
            whole, tiled = (np.moveaxis(np.diff(m, axis=axis), axis, 0)[63::64] != 0 for m in maps)
            assert 0.85 < tiled.sum() / whole.sum() < 1.15


def test_flat_shapes_cross_many_tiles(monkeypatch):
    image, truth = drawing(500, 400)
    labels = segmented(monkeypatch, save_map("a.tif", image), 64)[1]
    assert labels.max() == 5 and covering(truth, labels) > 0.999


def test_cuts_are_nested_and_have_the_number_that_is_asked(monkeypatch):
    path, finer = save_map("a.tif", photo()), None
    for cut in {"scale": 0}, {"regions": 500}, {"regions": 77}, {"regions": 2}, {"scale": 1}:
        labels = segmented(monkeypatch, path, **cut)[1]
        assert_valid(labels, (330, 410))
        assert cut == {"scale": 0} or labels.max() == cut.get("regions", 1)
        assert finer is None or (is_nested(finer, labels) and finer.max() > labels.max())
        finer = labels
    with pytest.raises(fcr_cli.FcrError, match="at most"):
        segmented(monkeypatch, path, regions=50_000)


@pytest.mark.parametrize("cut", [{"scale": 0.1}, {"regions": 30}])
def test_small_regions_are_absorbed(monkeypatch, cut):
    labels = segmented(monkeypatch, save_map("a.tif", photo()), min_size=900, **cut)[1]
    assert np.bincount(labels.ravel())[1:].min() >= 900
    assert labels.max() == 30 if "regions" in cut else labels.max() > 20


@pytest.mark.parametrize("bands", [1, 5])
def test_all_tiles_have_one_scaling(monkeypatch, bands):
    """Stretched by itself, a tile of the dim noise would be full of regions."""
    rng = np.random.default_rng(0)
    values = rng.normal(500, 2, (384, 384, bands))
    values[20:100, 20:300] += rng.uniform(1000, 3000, bands)
    path = save_map("a.tif", values.astype(np.uint16).squeeze(), planarconfig="contig")
    assert segmented(monkeypatch, path)[1].max() == 2


def surveyed_without_work(monkeypatch, values, **options):
    """From a sample so small that it would miss rare things."""
    monkeypatch.setattr(reading, "PATCHES", 64)
    monkeypatch.setattr(job, "labelled", lambda stages, survey, *_: found.append(survey) or 1 / 0)
    found = []
    with pytest.raises(ZeroDivisionError):
        segmented(monkeypatch, save_map("a.tif", values, **options), 512)
    return found[0]


@pytest.mark.parametrize("seed", range(3))
def test_a_few_beads_set_the_scaling(monkeypatch, seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(500, 5, (2000, 2000)).astype(np.uint16)
    for y, x in rng.integers(0, 1990, (3, 2)):
        values[y : y + 8, x : x + 8] += 3000
    values[5, 5] = 60_000  # a stuck pixel
    low, high = surveyed_without_work(monkeypatch, values).conversion.stretch
    assert 450 < low < 500 and 3000 < high < 3600


def test_a_fourth_band_with_one_odd_pixel_is_no_padding(monkeypatch):
    values = np.full((1500, 1500, 4), 200, np.uint8)
    values[700, 900, 3] = 0
    survey = surveyed_without_work(monkeypatch, values, extrasamples=["unspecified"])
    assert survey.sample.bands.shape[2] == 4


@pytest.mark.parametrize("settings", [{}, {"work_size": 200}, {"method": "fcr"}])
def test_hidden_pixels_are_left_out_and_have_no_say(monkeypatch, settings):
    monkeypatch.setattr(plan, "WHOLE_IMAGE", 0)
    monkeypatch.setattr(labelling, "WHOLE_SIDE", 100)
    y, x = np.indices((330, 410))
    kept = (np.hypot(y - 150, x - 150) < 140) | (x > 400)
    mask = save(kept, "mask.png")
    found = []
    for hidden in (0, 255):
        path = save_map("a.tif", np.where(kept[..., None], photo(), hidden).astype(np.uint8))
        outcome, labels = segmented(monkeypatch, path, mask=mask, **settings)
        assert_valid(labels, kept.shape, kept)
        assert f"left out {1 - kept.mean():.1%} of the pixels" in outcome.remarks[0]
        found.append(labels)
    assert np.array_equal(*found)


@pytest.mark.parametrize("settings", [{"work_size": 150}, {"work_size": 60}])
def test_borders_return_to_the_edges_from_a_smaller_work_size(monkeypatch, settings):
    monkeypatch.setattr(plan, "WHOLE_IMAGE", 0)
    monkeypatch.setattr(labelling, "WHOLE_SIDE", 100)
    image, truth = drawing(610, 430)
    labels = segmented(monkeypatch, save_map("a.tif", image), regions=5, **settings)[1]
    assert_valid(labels, truth.shape)
    assert labels.max() == 5 and covering(truth, labels) > 0.99


def test_a_map_is_worked_at_its_own_size_and_a_photo_is_not():
    tifffile.imwrite("photo.tif", photo())
    tifffile.imwrite(
        "cells.tif", photo(), ome=True, metadata={"PhysicalSizeX": 1, "PhysicalSizeY": 1}
    )
    save_map("map.tif", photo())
    fcr("batch", ".", "-o", "out", "--method", "tree")
    native = fcr_cli.segment(photo(), "tree", work_size="native")
    assert np.array_equal(load("out/map.labels.png"), native)
    assert np.array_equal(load("out/cells.labels.png"), native)
    assert np.array_equal(load("out/photo.labels.png"), fcr_cli.segment(photo(), "tree"))
    fcr("segment", "map.tif", "--method", "tree", "--work-size", 100)
    assert np.array_equal(load("map.labels.png"), fcr_cli.segment(photo(), "tree", work_size=100))
    assert "shrunk 1.28 times, to 320x258" in fcr("segment", "map.tif").stdout
    assert "shrunk" not in fcr("segment", "photo.tif").stdout


def discs(seed, shape):
    """Red ones on a noisy ground, in pairs that touch."""
    rng, (y, x) = np.random.default_rng(seed), np.indices(shape)
    objects = np.zeros(shape, np.int32)
    for row in range(25, shape[0] - 20, 51):
        for column in range(25, shape[1] - 45, 77):
            middle = np.add([row, column], rng.integers(-4, 5, 2))
            distances = [np.hypot(y - middle[0], x - middle[1] - step) for step in (0, 25)]
            is_inside = np.min(distances, 0) < 14
            objects[is_inside] = (objects.max() + 1 + np.argmin(distances, 0))[is_inside]
    image = np.where(objects[..., None] > 0, [200, 50, 50], [120, 130, 90])
    return (image + rng.normal(0, 8, image.shape)).clip(0, 255).astype(np.uint8), objects


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    image, objects = discs(0, (210, 250))
    path = tmp_path_factory.mktemp("classes") / "discs.fcr"
    fcr_cli.learn([image], [objects], objects="Körper & <b>", method="tree").save(path)
    return path


@pytest.mark.parametrize("settings", [{}, {"work_size": 400}])
def test_objects_on_seams_are_counted_once(monkeypatch, learned, settings):
    image, objects = discs(1, (400, 500))
    path, kinds = save_map("a.tif", image), ["labels", "csv", "overlay"]
    whole, tiled = (
        segmented(monkeypatch, path, side, kinds, classes=learned, **settings)
        for side in (None, SIDE)
    )
    assert tiled[0].counts == whole[0].counts == {"Körper & <b>": objects.max()}
    assert_valid(tiled[1], objects.shape)
    assert covering(whole[1], tiled[1]) > 0.98
    values = load("out-128/a.classes.png")
    assert np.array_equal(values, tifffile.imread("out-128/a.classes.tif"))
    assert np.mean((values == 1) == (objects > 0)) > 0.99
    about = read_about(Path("out-128/a.classes.png"))
    assert about == read_tiff_about(Path("out-128/a.classes.tif"))
    assert about.totals == pytest.approx(
        read_about(Path("out-None/a.classes.png")).totals, rel=0.02
    )
    assert Path("out-128/a.regions.csv").read_text().startswith("\ufefflabel,class,")


def test_classes_beside_tiles_without_data(monkeypatch, learned):
    image = discs(1, (400, 500))[0].clip(1)
    image[:270, 120:270] = 0
    path = save_map("a.tif", image, nodata=0)
    whole, tiled = (segmented(monkeypatch, path, side, classes=learned) for side in (None, SIDE))
    assert_valid(tiled[1], image.shape, image.any(2))
    assert tiled[0].counts == whole[0].counts


def test_the_buildings_in_small_tiles(monkeypatch, data):
    path = data / "classes/buildings/val/images/town-val.tif"
    whole, tiled = (segmented(monkeypatch, path, side)[1] for side in (None, 512))
    assert covering(whole, tiled) > 0.85
