import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

import fcr_cli
from tests.helpers import fcr, patches, refused, rows, save

NAMES = ["=1+1", "<b>", "é, x", "plain"]
TRUTHS = {name: patches(np.random.default_rng(i), (96, 120)) for i, name in enumerate(NAMES)}


def shifted(name, by):
    return np.roll(TRUTHS[name], by, 1)


@pytest.fixture(autouse=True)
def folders(here):
    for name, truth in TRUTHS.items():
        save(truth.astype(np.uint8), f"truth/{name}.png")
        save(shifted(name, 2).astype(np.uint16), f"good/deep/{name}.png")
        Path("poor").mkdir(exist_ok=True)
        np.save(f"poor/{name}.npy", -shifted(name, 15))


def overall(*words):
    fcr("evaluate", *words, "-o", "s.csv")
    return rows("s.csv")[-1]


def test_a_plain_folder():
    last = overall("good", "--truth", "truth", "--metrics", "all")
    assert list(last)[:7] == ["image", "PRI", "VoI", "GCE", "BDE", "Covering", "F"]
    assert [row["image"] for row in rows("s.csv")] == ["<b>", "'=1+1", "plain", "é, x", "overall"]
    expected = np.mean([fcr_cli.evaluate(shifted(name, 2), TRUTHS[name]).voi for name in NAMES])
    assert (float(last["VoI"]), last["size"]) == (pytest.approx(expected), "native")


def test_several_truths_for_an_image():
    files = [save(shifted("plain", by).astype(np.uint8), f"many/plain/{by}.png") for by in (0, 5)]
    expected = fcr_cli.evaluate(shifted("plain", 2), [shifted("plain", 0), shifted("plain", 5)]).pri
    for truth in (["many"], files):
        assert float(overall("good/deep/plain.png", "--truth", *truth)["PRI"]) == pytest.approx(
            expected
        )
    assert overall("--truth", "truth/plain.png", "truth/plain.png")["PRI"] == "1.0"


def test_comparing():
    overall("good", "poor", "--truth", "truth")
    good, poor = ({k: float(v) for k, v in row.items() if "PRI" in k} for row in rows("s.csv")[-2:])
    assert good["PRI_low"] < good["PRI"] < good["PRI_high"]
    assert poor["PRI_diff"] == pytest.approx(poor["PRI"] - good["PRI"])
    assert poor["PRI_diff_low"] < poor["PRI_diff"] < poor["PRI_diff_high"] < 0


def test_connected_and_ignore_label():
    stripes = np.arange(30, dtype=np.uint8)[None].repeat(20, 0) // 10
    files = [save(stripes % 2, "classes.png"), "--truth", save(stripes, "regions.png")]
    assert float(overall(*files)["PRI"]) < 0.8
    assert (
        overall(*files, "--connected")["PRI"]
        == overall(*files, "--ignore-label", 2)["PRI"]
        == "1.0"
    )


@pytest.mark.parametrize("result", ["out", "out/a.seg", "out/a.npy", "out/a.mat"])
def test_our_left_out_pixels_are_not_scored(result):
    save(keep := np.indices((96, 120))[1] < 70, "mask.png")
    fcr("segment", "a.png", "-o", "out", "--method", "tree", "--mask", "mask.png", "--save", "all")
    truth = np.where(keep, np.load("out/a.npy"), TRUTHS["plain"])
    save(truth.astype(np.uint8), "mine/a.png")
    assert overall(result, "--truth", "mine")["VoI"] == "0.0"


@pytest.mark.parametrize("given", ["BSR", "BSR/BSDS500", "BSR/BSDS500/data/groundTruth", "."])
def test_any_folder_of_bsds500(given):
    for name, split in zip(NAMES, ["train", "val", "val", "test"]):
        (folder := Path("BSR/BSDS500/data/groundTruth", split)).mkdir(parents=True, exist_ok=True)
        savemat(folder / f"{name}.mat", {"groundTruth": [{"Segmentation": shifted(name, 2)}] * 2})
    assert overall("good", "--truth", given, "--split", "val")["PRI"] == "1.0"
    assert len(rows("s.csv")) == 3


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda: Path("poor/plain.npy").unlink(), "no result for image plain"),
        (lambda: shutil.copy("poor/plain.npy", "poor/x.npy"), "no ground truth for image x"),
        (lambda: shutil.copy("truth/plain.png", "poor"), "two results for image plain"),
        (lambda: np.save("poor/plain.npy", TRUTHS["plain"][9:]), "plain.npy: the result is 120x87"),
        (lambda: shutil.copy("a.png", "truth/plain.png"), "plain.png: looks like a photo"),
        (lambda: Path("poor/plain.npy").write_bytes(b""), "plain.npy: not a .npy"),
    ],
)
def test_a_subset_is_never_averaged(spoil, message):
    spoil()
    assert message in refused("evaluate", "poor", "--truth", "truth", "-o", "s.csv")


def test_an_input_is_not_overwritten():
    assert "is an input" in refused("evaluate", "poor", "--truth", "truth", "-o", "truth/plain.png")


def test_the_report_in_a_browser(page):
    Path("<i>series").mkdir()
    for name in NAMES:
        savemat(f"<i>series/{name}.mat", {"segs": np.dstack([shifted(name, n) for n in (9, 1, 4)])})
    last = overall(
        "good", "<i>series", "--truth", "truth", "--metrics", "all", "--report", "r.html"
    )
    page.goto(Path("r.html").resolve().as_uri())
    text = page.inner_text("body")
    assert all(each in text for each in (*NAMES, "<i>series (ODS)", f"{float(last['F']):.4f}"))
    assert page.locator("b").count() == 0
    assert page.get_by_label("Precision against Recall").locator("circle").count() == 4
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [120] * 16
