"""The figures that the project promises, on the real data."""

import numpy as np
import pytest

from benchmarks.runner import Bench, Run, means
from tests.helpers import fcr, rows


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


def test_the_tree_on_the_test_images(data, tmp_path):
    bench = Bench(data / "BSDS300", tmp_path)
    runs = [Run.of(f"ours.{name}", method="tree") for name in ("segment", "segment_grey")]
    colour, grey = map(means, bench.tallies(runs, bench.names("test")).values())
    pri, voi, gce, bde, covering = colour
    assert pri >= 0.820 and voi <= 1.55 and gce <= 0.18 and bde <= 8.0 and covering >= 0.62
    assert grey[0] > pri - 0.03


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
