import re
import shutil
import subprocess
from html import unescape
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt
from scipy import sparse
from scipy.io import savemat
from skimage import measure

import fcr_cli
from fcr_cli.core.label_arrays import block_boundary
from fcr_cli.files.formats.seg import format_seg
from tests.helpers import fcr, load, patches, refused, rows, save

NAMES = ["=1+1", "<b>", "é, x", "plain", *map(str, range(6))]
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
    assert [row["image"] for row in rows("s.csv")][6:] == [
        "<b>",
        "'=1+1",
        "plain",
        "é, x",
        "overall",
    ]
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
    for number in range(6):
        Path(f"good/deep/{number}.png").unlink()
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
    text = page["body"].text
    assert all(each in text for each in (*NAMES, "<i>series (ODS)", f"{float(last['F']):.4f}"))
    assert not page.all("b") and len(page.all("[alt='Precision against Recall']")) == 1
    assert "PRI: <i>series is better than good by" in text and "is significant" in text
    assert all(page.run("return [...document.querySelectorAll('[src]')].map(e => e.naturalWidth)"))
    assert len(page.all("section:first-child img")) == 3  # both results, and the truth
    page.fill("#ranking", "VoI of good")
    page.fill("#order", "best first")
    ranked = sorted(rows("s.csv")[: len(NAMES)], key=lambda row: float(row["VoI"]))
    assert [each.text for each in page.all("h3")] == [row["image"].lstrip("'") for row in ranked]


def test_the_report_names_methods_explains_scores_and_enlarges_maps(page, photo):
    for name in ("one", "two"):
        save(photo if "one" in name else photo[::-1], f"mine/photos/{name}.png")
    fcr("batch", "mine/photos", "-o", "mine/fine", "--method", "tree", "--regions", 9)
    fcr("batch", "mine/photos", "-o", "mine/own", "--k2", 4)
    words = ["evaluate", "mine/fine", "--truth", "mine/own", "--report", "r.html", "--photos"]
    assert "has no photo" in refused(*words, "mine/own")
    fcr(*words, "mine/photos")
    page.goto(Path("r.html").resolve().as_uri())
    text = page["body"].text
    assert "method tree" in text and "regions 9" in text and "Variation of information" in text
    assert len({each.get_attribute("src") for each in page.all("figure:first-child img")}) == 2
    page.screenshot("report")
    page["figure:first-child button"].click()
    assert page.text("#large").count("Photo") == 1
    page.press("ArrowRight")
    assert "mine/fine" in page.text("#large")
    assert page["#large img"].rect["width"] > 3 * page["figure img"].rect["width"]
    page.screenshot("report-enlarged")


def test_few_images_give_no_intervals():
    result = fcr(
        "evaluate", "good/deep/plain.png", "poor/plain.npy", "--truth", "truth", "-o", "s.csv"
    )
    assert "[" not in result.stdout and "too few images" in result.stdout
    assert rows("s.csv")[-1]["PRI_low"] == "" and float(rows("s.csv")[-1]["PRI_diff"]) < 0


def test_a_subset_says_so_in_every_output():
    Path("poor/plain.npy").unlink()
    command = ["evaluate", "good", "poor", "--truth", "truth", "--subset", "--metrics", "f"]
    for table, plot in (("t.csv", "p.svg"), ("t.tex", "p.pdf"), ("t.md", "p.png")):
        assert (
            "9 of 10 images"
            in fcr(*command, "-o", table, "--plot", plot, "--report", "r.html").stdout
        )
    assert all(
        "9 of 10 images" in Path(n).read_text()
        for n in ("t.csv", "t.tex", "t.md", "p.svg", "r.html")
    )
    assert Path("p.pdf").read_bytes().startswith(b"%PDF") and load("p.png").std() > 10


def test_only_our_own_unedited_outputs_are_replaced():
    command = ["evaluate", "good", "--truth", "truth"]
    Path("notes.csv").write_text("image,PRI\nmine,1\n")
    for flags in (["-o", "notes.csv"], ["--report", "a.png"], ["--plot", "a.png"]):
        assert "not made by fcr" in refused(*command, *flags)
    for _ in range(2):
        fcr(*command, "-o", "s.csv", "--report", "r.html", "--plot", "p.pdf")
    assert "another kind" in refused(*command, "--report", "s.csv")
    Path("s.csv").write_text(Path("s.csv").read_text().replace("plain", "plane"))
    assert "has been edited" in refused(*command, "-o", "s.csv")
    fcr(*command, "-o", "s.csv", "--force")
    assert "must end in" in refused(*command, "-o", "s.xlsx", status=2)


def test_mixed_settings_are_not_averaged(photo):
    for name, k2 in (("plain", 3), ("0", 4)):
        fcr("segment", save(photo, f"{name}.png"), "-o", "ours", "--k2", k2)
    assert "has k2 4 and" in refused("evaluate", "ours", "--truth", "truth", "--subset")


def test_results_on_different_pixels_are_not_compared(photo):
    save(np.indices((96, 120)).max(0) < 20, "mask.png")
    fcr("segment", save(photo, "plain.png"), "-o", "corner", "--mask", "mask.png")
    command = ["corner/plain.labels.png", "--truth", "truth"]
    assert "1 truth map for each image; 3.5% of the pixels" in fcr("evaluate", *command).stdout
    last = overall(*command)
    assert (float(last["truth_maps"]), float(last["scored_share"])) == (
        1,
        pytest.approx(400 / 96 / 120),
    )
    assert "different pixels" in refused("evaluate", "poor/plain.npy", *command)


def test_an_unused_ignore_label_is_named():
    assert (
        "No truth file holds 255"
        in fcr("evaluate", "good", "--truth", "truth", "--ignore-label", 255).stdout
    )


@pytest.mark.parametrize("layout", ["t/{}.png", "t/{}/1.png", "t/human/color/1/{}.seg"])
def test_decomposed_accents(layout, photo):
    name, labels = "e\u0301", TRUTHS["plain"].astype(np.uint8)
    path = Path(layout.format(name))
    path.parent.mkdir(parents=True)
    path.write_text(format_seg(labels, "")) if path.suffix == ".seg" else save(labels, path)
    save(photo, f"{'t/' * (path.suffix == '.seg')}images/{name}.webp")
    save(labels, "r/\u00e9.png")
    assert overall("r", "--truth", "t", "--report", "r.html")["PRI"] == "1.0"
    assert "<figcaption>Photo" in Path("r.html").read_text()


def test_the_library_scores_a_folder_as_the_command_does():
    last, scores = (
        overall("poor", "--truth", "truth", "--metrics", "all"),
        fcr_cli.evaluate_folder("poor", "truth", metrics="all"),
    )
    assert [float(last[name]) for name in ("VoI", "F", "UE")] == pytest.approx(
        [scores.overall.voi, scores.overall.f, scores.overall.ue]
    )
    assert scores.images["plain"].pri == fcr_cli.evaluate(shifted("plain", 15), TRUTHS["plain"]).pri
    with pytest.raises(fcr_cli.FcrError, match="unknown option 'metric'"):
        fcr_cli.evaluate_folder("poor", "truth", metric="f")


def test_a_table_for_a_paper_mixes_all_forms():
    edges = r"a_b & 50% #1 {x} \y ~^$ [é] 日本 | *z* <u>"
    Path("ucm").mkdir()
    for name in NAMES:
        save(block_boundary(shifted(name, 1)) * np.uint8(200), f"{edges}/{name}.png")
        pieces = measure.label(shifted(name, 30) + 1, connectivity=1)
        savemat(
            f"ucm/{name}.mat", {"ucm2": sparse.csc_array(fcr_cli.Tree(pieces, [], []).ucm2() * 0.5)}
        )
    command = [
        "evaluate",
        "poor",
        "ucm",
        edges,
        "--truth",
        "truth",
        "--edges",
        "--thresholds",
        9,
        "-o",
    ]
    fcr(*command, "t.md")
    html = MarkdownIt().enable("table").render(Path("t.md").read_text())
    cells = [
        [each.strip() for each in re.findall("<t[hd][^>]*>(.*)</t[hd]>", row)]
        for row in html.split("<tr>")[1:]
    ]
    assert cells[0][-4:] == ["ODS", "OIS", "AP", "R50"]
    assert (unescape(cells[3][0]), "<strong>" in cells[3][1], "<strong>" in cells[1][1]) == (
        edges,
        True,
        False,
    )
    assert cells[1][3] == "–"
    fcr(*command, "t.tex", "--metrics", "f,pri")
    if not shutil.which("pdflatex"):
        pytest.skip("no pdflatex on the PATH")
    Path("main.tex").write_text(r"\documentclass{article}\begin{document}\input{t}\end{document}")
    subprocess.run(["pdflatex", "-halt-on-error", "main"], check=True, stdin=subprocess.DEVNULL)


def test_a_papers_table_makes_the_lowest_error_and_the_highest_agreement_bold():
    fcr("evaluate", "poor", "good", "--truth", "truth", "--metrics", "pri,voi", "-o", "t.md")
    html = MarkdownIt().enable("table").render(Path("t.md").read_text())
    _, poor, good = html.split("<tr>")[1:]
    assert (poor.count("<strong>"), good.count("<strong>")) == (0, 2)
