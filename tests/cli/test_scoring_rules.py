"""What decides how masks, boundaries and edge maps are read, and which files are paired."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from scipy.io import savemat

from fcr_cli import FcrError, evaluate, evaluate_folder
from fcr_cli.files.formats.seg import format_seg
from fcr_cli.run.scoring import evaluate as jobs
from tests.helpers import fcr, refused, rows, save

pytestmark = pytest.mark.usefixtures("here")
ROW, COLUMN = np.indices((60, 80))
CELL, NUCLEUS = (np.hypot(ROW - 30, COLUMN - 28) < radius for radius in (24, 19))
APART = COLUMN > 65
LINE = COLUMN == 40


def white(mask):
    return mask * np.uint8(255)


def masks_in(folder, *masks):
    return [save(white(mask), f"{folder}/{n}.png") for n, mask in enumerate(masks)]


def overall(*paths, **options):
    return evaluate_folder(*paths, **options).overall


def test_masks_that_do_not_overlap_are_objects():
    for folder in ("out/1", "truth/1"):
        masks_in(folder, CELL, APART, CELL & APART)
    assert overall("out", "truth").pri == 1
    assert overall("out", "truth", masks="people").pri < 0.9


@pytest.mark.parametrize("truth", ["truth", "stack.npy", "stack.mat"])
def test_overlapping_masks_are_asked_about(truth):
    masks_in("truth/img", CELL, NUCLEUS)
    masks_in("out/img", CELL, NUCLEUS)
    np.save("stack.npy", [CELL, NUCLEUS])
    savemat("stack.mat", {"masks": np.dstack([CELL, NUCLEUS])})
    result = "out" if truth == "truth" else "out/img"
    with pytest.raises(FcrError, match="--masks objects or --masks people"):
        overall(result, truth)
    assert overall(result, truth, masks="objects").pri == 1
    expected = evaluate(CELL * 1 + NUCLEUS, [CELL, NUCLEUS]).pri
    assert overall(result, truth, masks="people").pri == expected


def test_files_named_one_by_one_are_people_unless_the_flag_says_otherwise():
    command = ["evaluate", save(CELL + np.uint8(2) * APART, "r.png"), "-o", "s.csv", "--truth"]
    files = masks_in("truth", CELL, APART)
    assert "2 truth maps" in fcr(*command, *files).stdout
    fcr(*command, *files, "--masks", "objects")
    assert [(row["image"], row["PRI"]) for row in rows("s.csv")] == [
        ("r", "1.0"),
        ("overall", "1.0"),
    ]


def test_label_maps_are_people_even_with_two_regions_if_their_format_says_so():
    Path("truth/img").mkdir(parents=True)
    for number, mask in enumerate([CELL, APART]):
        Path(f"truth/img/{number}.seg").write_text(format_seg(mask * 1, ""))
    result = save(white(CELL), "img.png")
    assert overall(result, "truth").pri == evaluate(CELL, [CELL, APART]).pri
    with pytest.raises(FcrError, match=r"0\.seg is a full label map"):
        overall(result, "truth", masks="objects")
    masks_in("truth/img", NUCLEUS)
    with pytest.raises(FcrError, match=r"mixes masks and full label maps.*--masks"):
        overall(result, "truth")


def test_hidden_parts_and_transparent_grounds_are_outside_an_object():
    front = COLUMN < 30
    save(np.where(front, 128, 255).astype(np.uint8) * CELL, "truth/img/behind.png")
    save(np.uint8(128) * (front & NUCLEUS), "truth/img/all-hidden.png")
    save(np.dstack([white(front & False)] * 3 + [white(front)]), "truth/img/black.png")
    result = save(np.where(front, 2, CELL).astype(np.uint8), "img.png")
    assert overall(result, "truth", masks="objects").pri == 1


def test_stray_files_are_passed_over():
    for folder in ("out", "truth"):
        save(white(CELL), f"{folder}/img.png")
        masks_in(f"{folder}/two", CELL, APART)
        for name in ("features", "img", "two/scores"):
            np.savez(f"{folder}/{name}.npz", first=np.ones((3, 3)), second=np.ones(3))
    assert overall("out", "truth").pri == 1
    Path("out/img.png").unlink()
    np.savez("out/img.npz", labels=CELL)
    assert overall("out", "truth").pri == 1


def test_each_truth_is_read_once(monkeypatch):
    masks_in("truth", CELL, APART)
    read, paths = jobs.read_truth, []
    monkeypatch.setattr(
        jobs, "read_truth", lambda own, *rest: paths.extend(own) or read(own, *rest)
    )
    overall("truth", "truth")
    assert [each.name for each in paths] == ["0.png", "1.png"]


@pytest.mark.parametrize("width", [1, 2, 4])
def test_boundaries_as_truth_are_used_as_stored(width):
    band = ndimage.maximum_filter(LINE, (1, width))
    savemat("both.mat", {"groundTruth": [{"Segmentation": COLUMN > 40, "Boundaries": band}]})
    for truth in (save(white(band), "truth.png"), "both.mat"):
        scores = overall(save(white(LINE), "edges.png"), truth, edges=True)
        assert (scores.precision, scores.recall) == pytest.approx((1, 1 / width))


def test_dark_or_thick_lines_in_the_truth_need_the_flag():
    result = save(white(COLUMN > 40), "r.png")
    indexed = Image.fromarray(LINE.astype(np.uint8))
    indexed.putpalette([255, 255, 255, 0, 0, 0])
    indexed.save("indexed.png")
    for truth in (save(white(~LINE), "dark.png"), "indexed.png"):
        with pytest.raises(FcrError, match="--boundaries dark"):
            overall(result, truth)
        assert overall(result, truth, boundaries="dark").f == 1
    thick = save(white(abs(COLUMN - 40) < 2), "thick.png")
    with pytest.raises(FcrError, match=r"--boundaries.*--labels"):
        overall(result, thick)
    assert overall(result, thick, boundaries="bright").recall == pytest.approx(1 / 3)
    assert overall(thick, thick, labels=True).pri == 1


def test_inverted_edge_maps_score_as_their_originals():
    edges, truth = (LINE * ROW * 3 + (ROW == 9) * 51).astype(np.uint8), save(LINE, "t.png")
    expected = evaluate_folder(save(edges, "bright/img.png"), truth, edges=True)
    dark = save(~edges, "dark/img.png")
    assert evaluate_folder(dark, truth, edges=True, invert=True) == expected
    for result, invert in ((dark, False), ("bright/img.png", True)):
        with pytest.raises(FcrError, match="--invert"):
            overall(result, truth, edges=True, invert=invert)
    with pytest.raises(FcrError, match="add --edges"):
        overall(dark, truth, invert=True)


def test_a_label_map_among_edge_maps_is_named():
    truth, edges = save(white(COLUMN > 40), "truth.png"), save(white(LINE), "edges.png")
    command = ["evaluate", edges, truth, "--truth", truth, "--edges", "--metrics", "f,pri"]
    assert "--label-maps" in refused(*command, "--nms")
    fcr(*command, "--label-maps", truth, "-o", "s.csv", "--report", "r.html")
    assert [(row["PRI"], row["F"]) for row in rows("s.csv")[-2:]] == [("", "1.0"), ("1.0", "1.0")]


@pytest.mark.parametrize(
    "given", [".", "BIPED", "BIPED/edges/edge_maps", "BIPED/edges/edge_maps/test"]
)
def test_any_folder_of_biped(given):
    for name in ("test/rgbr/b", "test/rgbr/c", "train/rgbr/real/d", "train/rgbr/aug/p1/d"):
        save(white(LINE), f"BIPED/edges/edge_maps/{name}.png")
    for name in "bc":
        save(white(LINE), f"out/{name}.png")
    scores = evaluate_folder("out", given, split="test", edges=True)
    assert {name: each.f for name, each in scores.images.items()} == {"b": 1, "c": 1}
    assert overall(save(white(LINE), "d.png"), "BIPED", split="train", edges=True).f == 1
