"""`fcr label` without a browser: its guards, its files, and what comes in and goes out."""

import io
import json
import resource
import shutil
import signal
import zipfile
from pathlib import Path

import numpy as np
import psutil
import pytest
from scipy import ndimage

import fcr_cli
from fcr_cli.app.marking import Category, Marking
from fcr_cli.app.pupil import Pupil
from fcr_cli.app.run_maps import RunMap
from fcr_cli.core.pixels import Picture
from fcr_cli.files.classes.finding import marks_under
from fcr_cli.methods.registry import make_settings
from tests.app.helpers import NAMES, overlap, photos, saved, served
from tests.classes.helpers import BERRY, SHAPE, scene
from tests.helpers import HIERARCHIES, ROOT, contents, fcr, load, refused, save, wait_until

pytestmark = pytest.mark.usefixtures("here")
TRUTH = np.array(NAMES)


def test_only_its_own_page_is_answered():
    photos(1)
    with served() as server:
        listening = psutil.Process(server.process.pid).net_connections()
        assert {each.laddr.ip for each in listening} == {"127.0.0.1"}
        for path in (
            "",
            "status",
            "images/0",
            "images/0/pixels?box=0,0,9,9&side=9",
            "exports/coco",
        ):
            for query in ("", "key=", "key=%C3%A9", server.query[:-1]):
                assert server.ask(path, query=query)[0] == 403
            for header in (
                ("Host", "127.0.0.1.example.org"),
                ("Origin", "http://127.0.0.1:1"),
                ("Origin", "null"),
            ):
                assert server.ask(path, headers=[header])[0] == 403
        for path, method in ("classes", "POST"), ("classes", "PUT"), ("images/0/marks", "PUT"):
            body = {"name": "a", "isObject": True}
            assert server.ask(path, body, method, query="")[0] == 403
            assert server.ask(path, body, method, [("Origin", "http://127.0.0.1:1")])[0] == 403
        assert not Path("photos/marks").exists()
        assert server.ask("", headers=[("Origin", server.root.rstrip("/"))])[0] == 200
        for path in ("images/1", "images/-1", "../a.png", "images/..%2F..%2Fa.png", "static/x"):
            assert server.ask(path)[0] == 404
        assert "in use" in refused(
            "label", "photos", "--method", "tree", "--port", listening[0].laddr.port
        )


def test_each_bad_image_is_one_named_failure():
    photos(2)
    Path("photos/0.png").write_text("not a photo")
    Path("photos/2.png").symlink_to(Path("a.png").absolute())
    shutil.copy("photos/1.png", "photos/1.webp")
    with served() as server:
        answers = [server.ask(f"images/{index}")[1].decode() for index in range(4)]
        assert server.ask("images/3/pixels?box=0,0,9,9&side=9")[0] == 422
    assert "0.png: not an image" in answers[0] and '"width"' in answers[1]
    assert "share its marks with 1.png" in answers[2] and "outside the folder" in answers[3]


def test_looking_writes_nothing_and_ctrl_c_ends_it():
    photos(2)
    before = contents(".")
    with served() as server:
        server.json("images/0/tree")
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(30) == 0
    assert contents(".") == before


def test_learn_and_evaluate_read_the_marks():
    scenes = photos(3)
    save(scenes[2].image, "photos/sub/0.png")
    with served() as server:
        server.add_classes()
        for index, each in zip((0, 1, 3), scenes):
            assert server.mark(index, each)[0] == 200
    assert np.array_equal(saved("0", "photos/marks/sub")[0], TRUTH[scenes[2].classes])
    learn = [
        "learn",
        "photos",
        "--marks",
        "photos/marks",
        "--unmarked",
        "ignore",
        "--method",
        "tree",
    ]
    assert "3 classes from 3 images" in fcr(*learn, "-o", "a.fcr").stdout
    fcr("batch", "photos", "--classes", "a.fcr", "-o", "out")
    scores = fcr_cli.evaluate_folder("out", "photos/marks", metrics="miou,pq", subset=True).overall
    assert scores.miou > 0.95 and scores.f1 > 0.9
    regions = fcr_cli.evaluate_folder("out/1.labels.png", "photos/marks/1.marks.json")
    assert regions.overall.pri > 0.95


def test_a_stale_edit_a_bad_one_and_a_full_disk_change_nothing():
    first, second = photos(2)
    with served() as server:
        server.add_classes()
        server.mark(0, first)
        before, opened = contents("."), server.json("images/0")
        blank = {"map": RunMap.blank(SHAPE).json(), "names": [], "revision": opened["revision"]}
        for fault, status in (
            ({"revision": ""}, 409),
            ({"map": {"ends": [5], "values": [0]}}, 422),
            ({"map": opened["map"]}, 422),
            ({"names": ["other"]}, 422),
            ({"map": None}, 422),
        ):
            assert server.ask("images/0/marks", blank | fault, "PUT")[0] == status
        assert server.json("images/0/marks", opened | {"revision": ""}, "PUT")  # a repeat
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (500, 500))
        assert b"too large" in server.mark(0, second)[1]
    assert contents(".") == before


def test_marks_never_pass_to_another_photo_and_an_emptied_image_has_no_file():
    first, second = photos(2)
    with served() as server:
        server.add_classes()
        for index in (0, 1):
            server.mark(index, first)
        blank = {"map": RunMap.blank(SHAPE).json(), "names": []}
        server.json("images/0/marks", server.json("images/0") | blank, "PUT")
    assert not Path("photos/marks/0.marks.json").exists()
    save(second.image, "photos/1.jpg")
    with served() as server:
        assert b"holds the marks of 1.png" in server.ask("images/1")[1]


def test_an_export_waits_for_all_existing_marks():
    image = photos(1)[0].image
    shape = {"label": "a", "points": [[9, 5], [30, 40]], "shape_type": "rectangle"}
    for number in range(60):
        text = json.dumps({"shapes": [shape], "imageHeight": 96, "imageWidth": 128})
        save(image, f"photos/done/x{number}.png").with_suffix(".json").write_text(text)
    with served("--marks", "photos/done", "--names", "cat") as server:
        content = server.json("exports/coco")
    assert len(content["images"]) == 60
    assert [each["name"] for each in content["categories"]] == ["cat", "a"]
    Path("photos/done/x0.json").write_text(text + " ")
    with served() as server:
        assert server.json("images/0")["names"] == []


def test_a_damaged_file_of_marks_is_named_and_kept():
    photos(1)
    save(np.zeros((4, 4), np.uint8), "photos/marks/x.png").with_name("0.marks.json").write_text("{")
    with served() as server:
        assert b"0.marks.json: not valid" in server.ask("images/0")[1]
    assert Path("photos/marks/0.marks.json").read_text() == "{"


def test_a_class_is_renamed_in_every_file_and_removed_only_if_unused():
    scenes = photos(2)
    with served() as server:
        server.add_classes()
        server.json("classes", {"name": "spare", "isObject": True})
        for index, each in enumerate(scenes):
            server.mark(index, each)

        def change(name, new):
            return server.ask("classes", {"name": name, "newName": new, "isObject": False}, "PUT")

        assert b"already" in change("berry", "tile")[1] and b"has marks" in change("berry", None)[1]
        assert change("spare", None)[0] == change("berry", " Körper ")[0] == 200
        assert [each["name"] for each in server.json("status")["classes"]] == [
            "ground",
            "Körper",
            "tile",
        ]
    assert np.array_equal(saved("1")[0] == "Körper", scenes[1].classes == BERRY)
    assert saved("1")[1].max() == 3  # an area is one mark


@pytest.mark.parametrize("method", HIERARCHIES)
def test_suggestions_are_good_and_are_never_marks(method):
    scenes = photos(4)
    odd = np.random.default_rng(0).integers(0, 255, (6, 8, 3), np.uint8).repeat(16, 0).repeat(16, 1)
    save(odd, "photos/3.png")
    with served(method=method) as server:
        server.add_classes()
        assert server.json("images/1/suggestions") is None
        server.mark(0, scenes[0])
        before = contents(".")
        wait_until(lambda: server.json("images/1/suggestions"))  # before the user gets there
        found = server.json("images/1/suggestions")
        names = np.array(["", *found["names"]])[RunMap.from_json(found["map"], SHAPE, 99).pixels()]
        assert np.mean(names == TRUTH[scenes[1].classes]) > 0.95
        wait_until(lambda: server.json("status")["leastCertain"] == 3)
        assert len(json.loads(server.ask("exports/coco")[1])["images"]) == 1
        assert server.json("status")["marked"] == 1
    assert contents(".") == before


def test_an_object_that_is_marked_a_little_small_leaves_no_rim_to_suggest():
    own = scene(0)
    picture = Picture(own.image, None)
    numbers = np.where(ndimage.binary_erosion(own.objects == 4, iterations=2), 1, 0)
    numbers[40:46], numbers[90:] = 2, 2
    marking = Marking(RunMap.of(numbers * (own.classes < 2)), ["berry", "ground"])
    pupil = Pupil(lambda _: picture, make_settings({"method": "tree"}), 1)
    pupil.learn({0: marking}, [Category("berry", True), Category("ground", False)])
    marks, names = pupil.suggestions(0, picture, marking)
    found = np.array(["", *names])[marks.pixels()]
    assert "berry" not in found[own.objects == 4] and "berry" in found[own.objects == 3]
    assert np.array_equal(found == "", marking.marks.pixels() > 0)
    assert names.count("berry") in (3, 4)  # two of the other four touch


def exported(server, kind):
    status, content = server.ask(f"exports/{kind}")
    assert status == 200, content
    if kind in ("coco", "fcr"):
        (path := Path(f"exported.{'json' if kind == 'coco' else kind}")).write_bytes(content)
        return path
    zipfile.ZipFile(io.BytesIO(content)).extractall(kind)
    return Path(kind)


def test_every_export_can_be_opened_again():
    scenes = photos(2)
    with served() as server:
        assert b"no marks" in server.ask("exports/coco")[1]
        server.add_classes()
        for index, each in enumerate(scenes):
            server.mark(index, each)
        files = {
            kind: exported(server, kind) for kind in ("coco", "yolo", "labelme", "classes", "fcr")
        }
    classes = fcr_cli.read_classes(files.pop("fcr"))
    assert np.mean(classes.predict(scenes[0].image) - 1 == scenes[0].classes) > 0.95
    assert np.array_equal(load("classes/1.classes.png") - 1, scenes[1].classes)
    for kind, path in files.items():
        with served("--marks", path, "-o", f"from-{kind}"):
            wait_until(Path(f"from-{kind}/1.marks.json").exists)  # though nobody has opened it
        names, numbers = saved("1", f"from-{kind}")
        assert np.mean(names == TRUTH[scenes[1].classes]) > 0.96
        assert len(np.unique(numbers[names == "berry"])) == (1 if kind == "classes" else 5)


def test_label_images_in_the_folder_of_marks_are_taken_and_then_yield_to_ours():
    scenes = photos(2)
    for number, each in enumerate(scenes):
        save(each.classes, f"marks/{number}.png")
    theirs = contents("marks")
    with served("-o", "marks", "--names", "berry,tile", "--unmarked", "background") as server:
        assert sorted(server.json("images/0")["names"]) == ["background", "berry", "tile"]
        wait_until(Path("marks/1.marks.json").exists)
    assert theirs.items() < contents("marks").items()
    learn = ["learn", "photos", "--marks", "marks", "--method", "tree", "-o", "a.fcr"]
    assert "berry" in fcr(*learn).stdout


def test_shapes_beside_the_photos_are_taken_but_not_fcrs_own_guesses():
    scenes = photos(2)
    fcr("segment", "photos/1.png", "-o", "photos", "--save", "labelme")
    shape = {"label": "<b>", "points": [[90, 5], [119, 40]], "shape_type": "rectangle"}
    content = {"shapes": [shape], "imageHeight": 96, "imageWidth": 128}
    Path("photos/0.json").write_text(json.dumps(content))
    with served() as server:
        assert server.json("status")["count"] == len(scenes)
        assert [server.json(f"images/{n}")["names"] for n in (0, 1)] == [["<b>"], []]
    assert (saved()[0] == "<b>").sum() == 30 * 36


def test_a_file_that_changes_after_it_was_taken_is_not_passed_over():
    photos(1)
    shapes = [
        {"label": name, "points": [[left, 5], [left + 20, 40]], "shape_type": "rectangle"}
        for name, left in (("a", 9), ("b", 70))
    ]
    Path("marks").mkdir()
    text = json.dumps({"shapes": shapes, "imageHeight": 96, "imageWidth": 128})
    Path("marks/0.json").write_text(text)
    with served("-o", "marks") as server:
        server.json("images/0")
    assert [each.path.name for each in marks_under(Path("marks"))] == ["0.marks.json"]
    Path("marks/0.json").write_text(text.replace('"a"', '"c"'))
    with pytest.raises(fcr_cli.FcrError, match="both for image 0"):
        marks_under(Path("marks"))


def test_stored_marks_of_format_1_open():
    shutil.copytree(ROOT / "tests/fixtures/marks1", "photos/marks")
    (first,) = photos(1)
    with served() as server:
        opened = server.json("images/0")
    assert [(each["name"], each["isObject"]) for each in opened["classes"]] == [
        (name, name != "ground") for name in NAMES
    ]
    numbers = RunMap.from_json(opened["map"], SHAPE, 7).pixels()
    assert overlap(numbers == 3, first.objects == 1) == 1


def test_what_cannot_start_says_why():
    assert "no such file" in refused("label", "photos", "--method", "tree")
    assert "name the folder" in refused("label", "a.png", "--method", "tree")
    photos(1)
    assert "is a file" in refused("label", "photos", "-o", "a.png", "--method", "tree")
    save(np.zeros((4, 4), np.uint8), "marks/other.png")
    assert "has marks for other" in refused(
        "label", "photos", "--marks", "marks", "--method", "tree"
    )
