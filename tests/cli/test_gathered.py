"""A batch's gathered files describe all that the output folder holds."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from pycocotools.coco import COCO

from tests.helpers import fcr, rows, said, save

TREE = ["-o", "out", "--method", "tree", "--jobs", 1, "--regions"]
BOTH = ["--save", "coco,csv"]


@pytest.fixture(autouse=True)
def first_run(here, photo):
    for i, name in enumerate(["one/a.png", "one/sub/=b.JPG", "two/c.bmp"]):
        save(np.roll(photo, 9 * i, 1), name)
    fcr("batch", "one", *TREE, 4, *BOTH, "--tolerance", 0)


def regions():
    """The number of each image's, on which the two files must agree."""
    coco = COCO("out/batch-coco.json")
    counts = {each["file_name"]: len(coco.imgToAnns[n]) for n, each in coco.imgs.items()}
    assert counts == Counter(row["image"] for row in rows("out/batch-regions.csv"))
    return counts


def test_a_mistyped_input_changes_nothing():
    fcr("batch", "oen", *TREE, 4, *BOTH, status=1)
    assert regions() == {"a.png": 4, "sub/=b.JPG": 4}


@pytest.mark.parametrize("flags", [BOTH, []])
def test_a_second_folder_joins_the_first(flags):
    fcr("batch", "two", *TREE, 3, *flags)
    assert regions() == {"a.png": 4, "sub/=b.JPG": 4, "c.bmp": 3}


def test_new_settings_reach_files_that_were_not_asked_for():
    fcr("batch", "one", *TREE, 6)
    assert regions() == {"a.png": 6, "sub/=b.JPG": 6}
    assert "tolerance=0" in Path("out/a.coco.json").read_text()
    assert "2 skipped" in fcr("batch", "one", *TREE, 6).stdout


def test_removed_results_go_and_removed_gathered_files_come_back():
    for path in [*Path("out").glob("a.*"), *Path("out").glob("batch*")]:
        path.unlink()
    Path("out/theirs.coco.json").write_text("{}")
    assert said(fcr("batch", "two", *TREE, 3, *BOTH)) == []
    assert regions() == {"sub/=b.JPG": 4, "c.bmp": 3}


def test_outdated_files_are_left_out_and_named():
    fcr("segment", "one/a.png", "-o", "out")
    assert "lacks 1 image" in (told := fcr("batch", "two", *TREE, 3).stderr) and "a.png" in told
    assert regions() == {"sub/=b.JPG": 4, "c.bmp": 3}


def test_edits_are_gathered_and_a_broken_file_stops_nothing():
    edited = json.loads(Path("out/a.coco.json").read_text())
    edited["categories"].append({"id": 7, "name": "sky"})
    edited["annotations"][0]["category_id"] = 7
    Path("out/a.coco.json").write_text(json.dumps(edited))
    broken = Path("out/sub/=b.coco.json")
    broken.write_bytes(broken.read_bytes()[:-9])
    assert "sub/=b.JPG" in fcr("batch", "two", *TREE, 3).stderr
    coco = COCO("out/batch-coco.json")
    names = Counter(coco.cats[each["category_id"]]["name"] for each in coco.anns.values())
    assert names == {"sky": 1, "region": 6}


def test_an_edit_that_removes_the_record_is_gathered_too():
    heading, _, *rest = Path("out/a.regions.csv").read_text().splitlines()
    Path("out/a.regions.csv").write_text("\n".join([heading, *rest]))
    assert "lacks" not in fcr("batch", "two", *TREE, 3).stderr
    assert Counter(row["image"] for row in rows("out/batch-regions.csv"))["a.png"] == 3


def test_files_that_new_settings_leave_behind_are_named():
    assert "other settings" not in fcr("batch", "one", *TREE, 4, "--save", "svg").stderr
    assert "left from other settings: a.svg" in fcr("batch", "one", *TREE, 6).stderr
