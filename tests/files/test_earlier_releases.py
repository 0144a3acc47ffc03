"""Files that releases 0.1.0 and 0.2.0 wrote, in record formats 1 and 2, and their labels."""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from pycocotools import mask as coco
from skimage import data as samples

import fcr_cli
from fcr_cli.files.safety.records import sealed
from tests.helpers import ROOT, contents, fcr, load, refused, rows, same_regions, save

FIRST, SECOND = (ROOT / f"tests/fixtures/format{number}" for number in (1, 2))
FIRST_BATCH = ["batch", "a.png", "-o", "out", "--config", "config.toml", "--save", "csv"]


@pytest.mark.parametrize("name", ["a.labels.png", "a.npy", "a.seg", "a.mat"])
@pytest.mark.parametrize("old", [FIRST, SECOND], ids=["format1", "format2"])
def test_label_maps_and_hierarchies_open_with_their_left_out_pixels(old, name, here):
    labels = load(old / "out/a.labels.png")
    if name != "a.mat":
        found = fcr_cli.read_labels(old / "out" / name)
        assert same_regions(found.data, labels) and np.array_equal(found.mask, labels == 0)
    save(np.where(labels > 0, labels, 1).astype(np.uint8), "truth.png")
    assert fcr_cli.evaluate_folder(old / "out" / name, "truth.png", thresholds=999).overall.voi == 0


def test_outlines_and_masks_of_format_2_open():
    outlined = np.ma.filled(fcr_cli.read_labels(SECOND / "out/a.coco.json"), 0)
    assert (outlined == load(SECOND / "out/a.labels.png")).mean() > 0.95
    mask = SECOND / "cut/a.mask.png"
    assert np.array_equal(fcr_cli.read_labels(mask) > 0, load(mask) > 0)


def test_a_batch_of_format_1_goes_on_and_loses_nothing(here):
    shutil.copytree(FIRST, ".", dirs_exist_ok=True)
    assert "1 done" in fcr(*FIRST_BATCH).stdout
    assert "perimeter" in rows("out/a.regions.csv")[0]
    assert Path("out/batch-0.1.0.csv").read_bytes() == (FIRST / "out/batch.csv").read_bytes()


@pytest.mark.parametrize(
    ("old", "new"),
    [(b"label", b"mine,label"), (b"2,118", b"2,119"), (b"36.49", b"36.5"), (b"5,\r", b"5,sky\r")],
)
def test_an_edited_table_of_format_1_is_kept(here, old, new):
    shutil.copytree(FIRST, ".", dirs_exist_ok=True)
    table = Path("out/a.regions.csv")
    table.write_bytes(edited := table.read_bytes().replace(old, new))
    assert "has been edited" in fcr(*FIRST_BATCH, status=1).stderr
    assert table.read_bytes() == edited


def test_a_table_of_format_1_that_cannot_be_checked_is_kept(here):
    shutil.copytree(FIRST, ".", dirs_exist_ok=True)
    Path("out/a.labels.png").unlink()
    assert "--force" in refused("segment", *FIRST_BATCH[1:])


def test_a_note_in_a_batch_table_of_format_1_is_kept(here):
    shutil.copytree(FIRST, ".", dirs_exist_ok=True)
    table = Path("out/batch.csv")
    table.write_bytes(table.read_bytes().replace(b",,\r", b",,checked by me\r"))
    assert "batch.csv has been edited" in refused(*FIRST_BATCH)


def test_a_batch_of_format_2_goes_on(here):
    shutil.copytree(SECOND, ".", dirs_exist_ok=True)
    assert "2 done" in fcr("batch", "photos", "-o", "out", "--config", "config.toml").stdout
    assert {row["image"] for row in rows("out/batch-regions.csv")} == {"a.png", "sub/b.png"}


def test_a_folder_of_format_2_is_gathered_with_new_images(here, photo):
    shutil.copytree(SECOND, ".", dirs_exist_ok=True)
    ring = np.zeros((32, 40), np.uint8, order="F")
    ring[4:20, 4:20], ring[8:12, 8:12] = 1, 0
    stored = json.loads(Path("out/a.coco.json").read_text())
    lengths = coco.encode(ring)  # as 0.2.0 stored a region with a hole
    stored["annotations"][0]["segmentation"] = lengths | {"counts": lengths["counts"].decode()}
    Path("out/a.coco.json").write_bytes(sealed(json.dumps(stored).encode()))
    before = contents("out", but=["batch.csv", "batch-coco.json", "batch-regions.csv"])
    fcr("batch", save(photo, "c.jpg"), "-o", "out")
    assert before.items() < contents("out").items()
    whole, names = (
        json.loads(Path("out/batch-coco.json").read_text()),
        ["a.png", "c.jpg", "sub/b.png"],
    )
    assert [each["file_name"] for each in whole["images"]] == names
    assert sorted({row["image"] for row in rows("out/batch-regions.csv")}) == names
    outline = whole["annotations"][0]["segmentation"]
    assert np.array_equal(coco.decode(coco.frPyObjects(outline, 32, 40))[..., 0], ring)


@pytest.mark.parametrize(
    ("name", "settings", "digest"),
    [
        ("astronaut", {}, "94946a381ff8958c"),
        ("coins", {}, "c53b9f5c468c0e94"),
        ("chelsea", {}, "2e7dee8ebeda3185"),
        ("chelsea", {"window": 1}, "6432c29943818a38"),
        ("astronaut", {"method": "deza"}, "6da7c20cd5b9cc93"),
        ("coins", {"method": "deza"}, "d00114b7cd7edd24"),
    ],
)
def test_the_untrained_methods_give_the_same_labels(name, settings, digest):
    labels = fcr_cli.segment(getattr(samples, name)(), **settings)
    assert hashlib.sha256(labels.tobytes()).hexdigest().startswith(digest)
