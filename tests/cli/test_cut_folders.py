"""`fcr cut` on folders: resuming, and what it may replace."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import fcr_cli
from tests.helpers import ROOT, contents, cut, disc, load, rows, save


@pytest.fixture(autouse=True)
def photos(here):
    Path("in/more").mkdir(parents=True)
    save(disc(200, 150, (60, 70), 40), "in/one.png")
    save(disc(200, 150, (130, 70), 50), "in/more/two.png")


def run(*flags, status=0):
    return cut("in", "-o", "out", "--jobs", 1, *flags, status=status)


def test_each_photo_gets_what_it_would_alone_and_failures_are_named():
    save(np.full((90, 120, 3), 255, np.uint8), "in/blank.png")
    Path("in/broken.jpg").write_text("not a photo")
    result = run(status=1)
    assert "2 done, 0 skipped as up to date, 2 failed" in result.stdout
    assert "blank.png: found no main subject" in result.stderr and "broken.jpg" in result.stderr
    assert not list(Path("out").glob("b[lr]*"))
    cut("in/more/two.png")
    assert Path("two.cutout.png").read_bytes() == Path("out/more/two.cutout.png").read_bytes()
    shares = {Path(row["input"]).name: row["share"] for row in rows("out/batch-cut.csv")}
    assert float(shares["two.png"]) == pytest.approx(np.pi * 50**2 / 30_000, abs=0.01)


def test_a_rerun_does_only_what_has_changed():
    run()
    assert "0 done, 2 skipped" in run().stdout
    Path("out/one.mask.png").unlink()
    assert "1 done, 1 skipped" in run().stdout
    save(disc(200, 150, (150, 70), 30), "in/one.png")
    assert "1 done (1 redone" in run().stdout and load("out/one.mask.png")[70, 150]
    for flags in (["--crop"], ["--background", "red"], ["--background", "blue"], ["--not", "1,1"]):
        assert "2 done" in run(*flags).stdout


def test_its_own_results_are_not_taken_for_photos():
    for outcome in ("2 done", "0 done, 2 skipped"):
        assert outcome in cut("in", "-o", "in", "--jobs", 1).stdout


def test_an_edited_result_is_kept():
    run()
    save(load("out/one.cutout.png")[::-1], "out/one.cutout.png")
    before = Path("out/one.cutout.png").read_bytes()
    assert "--force" in run("--crop", status=1).stderr
    assert Path("out/one.cutout.png").read_bytes() == before


def test_a_correction_by_clicks_outlasts_the_folders_next_run():
    run()
    cut("in/one.png", "-o", "out", "--box", "20,30,70,110")
    corrected = load("out/one.mask.png")
    assert "kept the object that clicks chose" in run().stderr
    assert "2 done" in run("--background", "blue").stdout
    assert np.array_equal(load("out/one.mask.png"), corrected)
    assert load("out/one.cutout.png")[70, 85].tolist() == [0, 0, 255]
    Path("out/one.mask.png").unlink()
    assert "holds what clicks chose" in run(status=1).stderr
    run("--force")
    assert load("out/one.mask.png")[70, 85]


def test_a_cutout_of_0_2_0_counts_as_chosen_by_clicks():
    old = ROOT / "tests/fixtures/format2"
    shutil.copytree(old / "cut", "out")
    shutil.copy(next((old / "photos").glob("a.*")), "in")
    run()
    assert np.array_equal(load("out/a.mask.png"), load(old / "cut/a.mask.png"))


def test_a_clash_of_names_is_refused_before_any_work():
    save(disc(200, 150, (60, 70), 40), "in/one.jpg")
    before = contents(Path())
    assert "would both be written" in run(status=1).stderr and contents(Path()) == before


def test_a_correction_outlasts_a_run_with_a_box_and_is_still_obeyed():
    run("--box", "10,10,190,140")
    assert "2 done" in run("--box", "12,10,190,140").stdout
    cut("in/one.png", "-o", "out", "--box", "20,30,90,110", "--not", "60,32")
    corrected = load("out/one.cutout.png")
    run("--box", "12,10,190,140", "--background", "blue")
    assert "2 done" in run("--box", "12,10,190,140").stdout
    assert np.array_equal(load("out/one.cutout.png"), corrected) and not corrected[:, 91:].any()


def test_its_masks_can_be_scored_together():
    run()
    for name, path in (("one", "out/one.mask.png"), ("two", "out/more/two.mask.png")):
        for folder in ("masks", "truth"):
            Path(folder).mkdir(exist_ok=True)
            shutil.copy(path, f"{folder}/{name}.png")
    assert fcr_cli.evaluate_folder("masks", "truth").overall.pri == 1


def test_a_correction_outlasts_a_change_of_style_alone_and_of_the_photo():
    cut("in/one.png", "-o", "out", "--box", "20,30,70,110")
    assert "kept the object" in cut("in/one.png", "-o", "out", "--background", "blue").stderr
    assert load("out/one.cutout.png")[70, 85].tolist() == [0, 0, 255]
    photo = load("in/one.png")
    save(photo + 5, "in/one.png")
    assert "holds what clicks chose" in run(status=1).stderr
    save(photo, "in/one.png")
    cut("in/one.png", "-o", "out", "--subject", "--background", "transparent")
    assert load("out/one.cutout.png")[70, 85, 3] == 255


def test_a_box_for_the_whole_folder_does_not_stick():
    run("--box", "20,30,90,110", "--at", "85,70")
    assert "2 done" in run().stdout and load("out/more/two.mask.png")[70, 150]
