"""`fcr learn`, and `--classes` in `segment` and `batch`."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import fcr_cli
from tests.classes.helpers import BERRIES, SHAPE, mean_iou, scene, scribbled
from tests.helpers import contents, fcr, load, refused, rows, same_regions, save

NEW = scene(10)
LEARN = ["learn", "photos", "--marks", "marks", "--method", "tree"]
BATCH = ["batch", "field", "-o", "out", "--classes", "job.fcr"]
AWKWARD = '+1+1 <b>"é" & $x$'


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    for seed in range(4):
        save(scene(seed).image, folder / f"photos/{seed}.png")
    for seed in range(3):
        save(scribbled(scene(seed).classes + 1).filled(0), folder / f"marks/{seed}.png")
        save(scene(seed).objects, folder / f"berries/{seed}.png")
    save(NEW.image, folder / "field/a.png"), save(scene(11).image, folder / "field/sub/b.png")
    flags = ["--unmarked", "ignore", "--names", f"soil,berry,{AWKWARD}", "-o", "job.fcr"]
    return folder, fcr(*LEARN, *flags, cwd=folder).stdout


@pytest.fixture(autouse=True)
def job(learned, tmp_path, monkeypatch):
    shutil.copytree(learned[0], tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def test_it_reports_each_class(learned):
    lines = learned[1].splitlines()
    assert (
        lines[0]
        == "Learned 3 classes from 3 images, at full size; passed over 1 image without marks."
    )
    assert lines[3].split() == ["berry", "2", "3", "1.00"]
    assert "Mark more" not in learned[1]


def test_it_says_which_class_needs_more_marks():
    marks = load("marks/0.png")
    marks[:3, :40] = 4  # no different from the soil
    save(marks, "marks/0.png")
    said = fcr(*LEARN, "--unmarked", "ignore", "--names", "4=moss", "-o", "new.fcr").stdout
    assert "Mark more of: moss (marked in only one image)." in said


def test_every_output_carries_the_class():
    fcr("segment", "field/a.png", "--classes", "job.fcr", "--save", "all", "-o", "out")
    labels, values = load("out/a.labels.png"), load("out/a.classes.png")
    assert Image.open("out/a.classes.png").mode == "P"
    assert mean_iou(values, NEW.classes + 1) > 0.98
    assert np.array_equal(values, fcr_cli.read_classes("job.fcr").predict(NEW.image))
    all_names = ["soil", "berry", AWKWARD]
    names = [all_names[values[labels == n][0] - 1] for n in range(1, labels.max() + 1)]
    table = rows("out/a.regions.csv")
    assert [row["class"] for row in table] == [n.replace(AWKWARD, f"'{AWKWARD}") for n in names]
    assert all(0.5 < float(row["confidence"]) <= 1 for row in table)
    layer, coco, labelme = (
        json.loads(Path(f"out/a.{each}").read_text()) for each in ("geojson", "coco.json", "json")
    )
    assert [each["properties"]["class"] for each in layer["features"]] == names
    assert [each["label"] for each in labelme["shapes"]] == names
    categories = {each["id"]: each["name"] for each in coco["categories"]}
    assert [categories[each["category_id"]] for each in coco["annotations"]] == names
    yolo = Path("out/a.txt").read_text().splitlines()
    assert [all_names[int(line.split()[0])] for line in yolo] == names
    drawn = [each.get("data-class") for each in ElementTree.parse("out/a.svg").iter()]
    assert sorted(filter(None, drawn)) == sorted(names)
    with closing(sqlite3.connect("out/a.gpkg")) as base:
        assert [name for (name,) in base.execute("SELECT class FROM regions")] == names
    legend = load("out/a.overlay.png")[SHAPE[0] :]
    for colour in np.reshape(Image.open("out/a.classes.png").getpalette(), (-1, 3))[1:4]:
        assert (legend == colour).all(2).any()


@pytest.mark.parametrize("kind", ["coco", "labelme", "yolo", "geojson"])
def test_its_own_shapes_score_as_its_class_map_does(kind):
    flags = ["--classes", "job.fcr", "--tolerance", 0, "--save", kind, "-o", "out"]
    fcr("segment", "field/a.png", *flags)
    Path("truth").mkdir()
    shutil.move("out/a.classes.png", "truth")
    least = 0.9 if kind == "labelme" else 0.99  # LabelMe fills the pixels on an outline too
    assert fcr_cli.evaluate_folder("out", "truth", metrics="miou").overall.miou > least


@pytest.mark.parametrize("edited", ["a.json", "a.coco.json", "a.geojson"])
def test_of_its_own_outputs_the_one_that_was_corrected_is_learned_from(edited):
    fcr("segment", "field/a.png", *BATCH[2:], "--save", "labels,labelme,coco,geojson,yolo")
    file = Path("out", edited)
    file.write_text(file.read_text().replace('"berry"', '"cherry"'))
    flags = ["--marks", "out", "--unmarked", "ignore", *LEARN[4:], "-o", "new.fcr"]
    assert "cherry" in fcr("learn", "field", *flags).stdout


def test_a_class_map_that_was_painted_over_keeps_its_classes():
    fcr(*BATCH, "--save", "labels,coco")
    fcr("segment", "photos/0.png", *BATCH[2:])
    painted = np.array(Image.open("out/a.classes.png").convert("RGB"))
    painted[:48] = painted[NEW.classes == 1][0]
    save(painted, "out/a.classes.png")
    save(np.where(np.indices(SHAPE)[0] < 48, 2, NEW.classes + 1).astype(np.uint8), "truth/a.png")
    assert fcr_cli.evaluate_folder("out", "truth", metrics="miou", subset=True).overall.miou > 0.98


def test_a_label_map_that_is_named_is_scored_by_its_classes():
    fcr("segment", "field/a.png", *BATCH[4:])
    truth = save(NEW.classes + 1, "truth.png")
    assert fcr_cli.evaluate_folder("a.labels.png", truth, metrics="miou").overall.miou > 0.98
    said = fcr("evaluate", "a.classes.png", "--truth", truth, "--metrics", "pq", "--objects", "x")
    assert "the truth has x where the results have" in said.stdout + said.stderr


def test_samples_drawn_as_shapes_do_not_cut_things_up():
    def sample(name, row, column):
        corners = [[column - 2, row - 2], [column + 2, row + 2]]
        return {"label": name, "shape_type": "rectangle", "points": corners}

    centres = ndimage.center_of_mass(NEW.objects, NEW.objects, [3, 4, 5])
    shapes = [sample("berry", *each) for each in centres]
    shapes += [sample("soil", 40, column) for column in (10, 30, 50, 70)]
    Path("a.json").write_text(json.dumps({"shapes": shapes, "imageHeight": 96, "imageWidth": 128}))
    flags = ["--marks", "a.json", "--unmarked", "ignore", *LEARN[4:], "-o", "new.fcr"]
    assert fcr("learn", "field/a.png", *flags).stdout.splitlines()[2].split()[-1] == "-"
    labels, _ = fcr_cli.read_classes("new.fcr").regions(NEW.image)
    for number in (3, 4, 5):
        assert (
            np.bincount(labels[NEW.objects == number]).max() > 0.95 * (NEW.objects == number).sum()
        )


def test_min_size_absorbs_specks():
    speckled = NEW.image.copy()
    speckled[40:45, 40:45] = NEW.image[NEW.classes == 1].mean(0)
    words = ["segment", save(speckled, "b.png"), *BATCH[4:]]
    assert "berry: 5" in fcr(*words).stdout  # of which two touch, and one is the speck
    assert "berry: 4" in fcr(*words, "--min-size", 60).stdout


def test_images_that_no_shape_touches_are_not_taught_as_background():
    fcr("segment", "photos/0.png", *BATCH[4:], "--save", "coco")
    content = json.loads(Path("0.coco.json").read_text())
    content["images"].append(content["images"][0] | {"id": 2, "file_name": "1.png"})
    Path("all.json").write_text(json.dumps(content))
    flags = ["--marks", "all.json", "--unmarked", "background", *LEARN[4:], "-o", "new.fcr"]
    assert "from 1 image," in fcr("learn", "photos", *flags).stdout


def test_marks_may_lie_inside_the_folder_of_images():
    shutil.move("marks", "photos")
    flags = ["--marks", "photos/marks", "--unmarked", "ignore", *LEARN[4:], "-o", "new.fcr"]
    assert "passed over 1 image " in fcr("learn", "photos", *flags).stdout
    save(scene(0).image, "photos/marks/0.jpg", quality=95)
    Path("photos/marks/1.png").unlink(), Path("photos/marks/2.png").unlink()
    assert "from 1 image, at full size.\n" in fcr("learn", "photos/marks", *flags).stdout


def test_a_users_yolo_files_keep_their_content_and_their_names():
    Path("set/labels").mkdir(parents=True)
    Path("set/labels/a.txt").touch()
    words = ["segment", "field/a.png", *BATCH[4:], "--save", "yolo", "-o", "set/labels"]
    assert "a.txt was not made by fcr" in refused(*words)
    Path("set/labels/a.txt").rename("set/labels/other.txt")
    Path("set/data.yaml").write_text("names: [berry, soil]")
    assert "numbered by other classes (berry" in refused(*words)


def test_coco_ids_are_not_taken_for_values_that_differ():
    fcr_cli.learn([NEW.image], [NEW.classes], ["a", "b", "c"], method="tree").save("job.fcr")
    fcr("segment", "field/a.png", *BATCH[4:], "--save", "coco", "--tolerance", 0)
    save(NEW.classes, "truth/a.png")
    with pytest.raises(fcr_cli.FcrError, match="--names"):
        fcr_cli.evaluate_folder("a.coco.json", "truth", metrics="miou")
    found = fcr_cli.evaluate_folder("a.coco.json", "truth", metrics="miou", names="0=a,1=b,2=c")
    assert found.overall.miou > 0.9


def test_a_batch_counts_objects_and_resumes():
    flags = ["--unmarked", "background", "--objects", "berry", "-o", "job.fcr", "--force"]
    assert "Object F1" in fcr("learn", "photos", "--marks", "berries", *LEARN[4:], *flags).stdout
    fcr(*BATCH)
    first, second = rows("out/batch-classes.csv")
    assert (first["image"], second["image"]) == ("a.png", "sub/b.png")
    assert int(first["berry_count"]) == int(second["berry_count"]) == BERRIES
    area = (load("out/a.classes.png") == 1).sum()
    assert int(first["berry_area"]) == area
    assert float(first["berry_share"]) == pytest.approx(area / np.prod(SHAPE), abs=1e-4)
    assert 0.8 < float(first["confidence"]) <= 1
    save(scene(12).image, "field/c.png")
    assert re.search("1 done.*2 skipped", fcr(*BATCH).stdout)
    assert [row["berry_count"] for row in rows("out/batch-classes.csv")] == [str(BERRIES)] * 3


def test_a_batch_is_done_again_for_other_classes_but_not_for_a_moved_file():
    fcr(*BATCH)
    shutil.move("job.fcr", "moved.fcr")
    assert "2 skipped" in fcr(*BATCH[:-1], "moved.fcr").stdout
    fcr(*LEARN, "--unmarked", "ignore", "--names", "a,b,c", "-o", "job.fcr")
    assert "2 done" in fcr(*BATCH).stdout
    assert "c_share" in rows("out/batch-classes.csv")[0]


def test_workers_a_cluster_and_a_config_file_give_the_same_files():
    distributed = pytest.importorskip("distributed")
    fcr(*BATCH, "--jobs", 1)
    wanted = contents("out", but=["batch.csv"])
    Path("settings").mkdir()
    Path("settings/job.toml").write_text('classes = "../job.fcr"')
    fcr("batch", "field", "-o", "second", "--config", "settings/job.toml", "--jobs", 2)
    assert contents("second", but=["batch.csv"]) == wanted
    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=1, **local) as cluster:
        fcr("batch", "field", "-o", "third", *BATCH[4:], "--scheduler", cluster.scheduler_address)
    assert contents("third", but=["batch.csv"]) == wanted


def test_masked_pixels_have_no_class_and_no_share():
    visible = np.indices(SHAPE)[1] < 80
    save(visible, "mask.png")
    fcr("batch", "field/a.png", *BATCH[2:], "--mask", "mask.png")
    assert np.array_equal(load("out/a.classes.png") == 255, ~visible)
    (row,) = rows("out/batch-classes.csv")
    assert float(row["soil_share"]) + float(row["berry_share"]) == pytest.approx(1, abs=1e-3)


def test_an_image_with_other_bands_is_one_failure_of_a_batch():
    save(NEW.image[..., 0], "field/grey.png")
    assert "grey.png: has 1 band of 8 bits, and the classes" in fcr(*BATCH, status=1).stderr
    assert len(rows("out/batch-classes.csv")) == 2


def test_a_map_with_finer_pixels_is_seen_at_the_learned_scale():
    rasterio = pytest.importorskip("rasterio")

    def write(name, pixels, metres):
        place = "EPSG:32633", rasterio.Affine(metres, 0, 500_000, 0, -metres, 5_400_000)
        with rasterio.open(name, "w", "GTiff", *pixels.shape[1::-1], 3, *place, "uint8") as file:
            file.write(np.moveaxis(pixels, 2, 0))
        return place

    for seed in range(3):
        write(f"{seed}.tif", scene(seed).image, 1)
    flags = ["--unmarked", "background", "--objects", "berry", *LEARN[4:], "-o", "maps.fcr"]
    fcr("learn", "0.tif", "1.tif", "2.tif", "--marks", "berries", *flags)
    place = write("fine.tif", NEW.image.repeat(4, 0).repeat(4, 1), 0.25)
    fcr("batch", "fine.tif", "-o", "out", "--classes", "maps.fcr")
    (row,) = rows("out/batch-classes.csv")
    assert int(row["berry_count"]) == BERRIES
    assert float(row["berry_area_m2"]) == pytest.approx((NEW.objects > 0).sum(), rel=0.05)
    fcr("batch", "0.tif", "-o", "out", "--classes", "maps.fcr", "--save", "geojson")
    layer = shutil.move("out/0.geojson", "layer.geojson")
    scores = fcr_cli.evaluate_folder("out", layer, metrics="pq").images
    assert scores["0"].f1 == 1 and scores["fine"].f1 < 1
    with rasterio.open("out/fine.classes.tif") as file:
        assert (file.crs, file.transform, file.nodata) == (*place, 255)
        assert same_regions(file.read(1), load("out/fine.classes.png"))


def test_what_0_means_is_never_guessed():
    assert "--unmarked" in refused(*LEARN, "-o", "new.fcr", status=2)


def test_marks_of_one_class_or_another_size_get_one_line():
    words = [*LEARN, "--unmarked", "ignore", "-o", "new.fcr"]
    for seed in range(3):
        save(np.minimum(load(f"marks/{seed}.png"), 1), f"marks/{seed}.png")
    assert "only one class" in refused(*words)
    save(load("marks/1.png")[:50], "marks/1.png")
    assert "marks/1.png: is 128x50 and photos/1.png is 128x96" in refused(*words)


def test_it_replaces_only_what_was_learned_from_the_same_marks():
    words = ["learn", "photos", "--marks", "berries", "--unmarked", "background", *LEARN[4:]]
    assert "--force" in refused(*words, "-o", "job.fcr")
    assert "input" in refused(*words, "-o", "berries/0.png", "--force")


@pytest.mark.parametrize("flags", [["--method", "fcr"], ["--regions", 5], ["--save", "html"]])
def test_classes_bring_their_own_settings(flags):
    assert "classes" in refused("segment", "field/a.png", "--classes", "job.fcr", *flags, status=2)
