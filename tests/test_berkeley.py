"""The figures that the project promises, on the real data."""

import numpy as np
import pytest

import fcr_cli
from benchmarks.runner import Bench, Run, means
from tests.helpers import fcr, needs_model, rows


def test_the_main_job(data, here):
    fcr("batch", data / "BSDS300/images", "-o", "out")
    printed = fcr("evaluate", "out", "--truth", data / "BSDS300", "-o", "scores.csv").stdout
    *images, overall = rows("scores.csv")
    assert list(overall)[:5] == ["image", "PRI", "VoI", "GCE", "BDE"]
    assert (len(images), overall["image"], overall["size"]) == (300, "overall", "320")
    assert float(overall["PRI"]) >= 0.770 and float(overall["VoI"]) <= 2.45
    assert f"{float(overall['PRI']):.4f}" in printed
    result = fcr("evaluate", "out", "--truth", data / "BSDS300", "--split", "test")
    assert "100 images" in result.stdout and "passed over 200" in result.stderr


@pytest.mark.parametrize(
    ("method", "floors"),
    [
        ("tree", (0.822, 1.5, 0.63, 0.6)),
        pytest.param("deep", (0.861, 1.17, 0.705, 0.704), marks=needs_model),
    ],
)
def test_the_trees_on_the_validation_images(data, tmp_path, method, floors):
    """A little under the figures in docs/benchmarks.md, which a retraining moves."""
    bench, run = Bench(data / "BSDS300", tmp_path), Run.of("ours.segment", method=method)
    pri, voi, _, _, covering = means(bench.tallies([run], bench.names("test"))[run])
    coco = bench.on(data / "coco")
    on_coco = means(coco.tallies([run], coco.names("val"))[run])[-1]
    assert pri >= floors[0] and voi <= floors[1] and covering >= floors[2] and on_coco >= floors[3]


def test_scoring_a_trained_method_on_its_train_images_is_named(data, here):
    for split, name in (("train", "2092"), ("test", "3096")):
        fcr("segment", data / f"BSDS300/images/{split}/{name}.jpg", "--method", "tree")
        truth = next(data.glob(f"BSDS300/human/color/*/{name}.seg"))
        printed = fcr("evaluate", f"{name}.labels.png", "--truth", truth).stdout
        assert ("was trained on 1 of these" in printed) == (split == "train")


def test_the_official_benchmark_of_edge_maps(data):
    sample = data / "bsds500-sample"
    scores = fcr_cli.evaluate_folder(sample / "png", sample, edges=True, thresholds=5)
    ours = [
        value
        for each in (scores.overall, scores.ois)
        for value in (each.recall, each.precision, each.f)
    ]
    assert [*ours, scores.ap] == pytest.approx(
        np.loadtxt(sample / "expected/png/eval_bdry.txt")[1:], abs=0.003
    )


@pytest.mark.parametrize("form", ["segs", "ucm2"])
def test_the_official_benchmark(data, here, form):
    sample = data / "bsds500-sample"
    flags = ["--metrics", "all", "--thresholds", 5, "-o", "s.csv"]
    printed = fcr("evaluate", sample / form, "--truth", sample, *flags).stdout
    *cuts, ods, ois, _ = rows("s.csv")[5:]

    def theirs(name):
        return np.loadtxt(sample / "expected" / form / f"eval_{name}.txt")

    def ours(chosen, *columns):
        return np.array([[float(row[column]) for column in columns] for row in chosen])

    assert (ods["image"], ois["image"]) == ("ODS", "OIS")
    assert ours(cuts, "PRI", "VoI") == pytest.approx(theirs("RI_VOI_thr")[:, 1:], abs=1e-5)
    assert ours(cuts, "Covering") == pytest.approx(theirs("cover_th")[:, 1:], abs=1e-5)
    best = [*theirs("RI_VOI")[[1, 2, 4, 5]], *theirs("cover")[1:3]]
    assert ours([ods, ois], "PRI", "VoI", "Covering").T.ravel() == pytest.approx(best, abs=1e-5)
    boundary = ("Recall", "Precision", "F")
    assert ours(cuts, *boundary) == pytest.approx(theirs("bdry_thr")[:, 1:], abs=0.003)
    assert ours([ods, ois], *boundary).ravel() == pytest.approx(theirs("bdry")[1:7], abs=0.003)
    assert f"all cuts: {theirs('cover')[3]:.6f}" in printed
    area = float(printed.split("precision-recall curve: ")[1].split()[0])
    assert area == pytest.approx(theirs("bdry")[7], abs=0.003)
