"""The experiments, end to end on a few images."""

import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks import runner
from benchmarks.runner import Bench, Run
from fcr_cli.methods import edges, tree
from tests.helpers import ROOT, fcr, load, rows


def make(data, out, *words, limit=2, **options):
    """With the packages that are installed, so the targets that install are held to be done."""
    done = [f"--old-file={sys.prefix}/has-{extra}" for extra in ("base", "bench", "train")]
    variables = [f"VENV={sys.prefix}", f"BSDS={data}/BSDS300", f"OUT={out}", f"LIMIT={limit}"]
    fcr(*words, *done, *variables, program=["make"], cwd=ROOT, **options)
    return out / f"trial-{limit}"


def test_make_paper(data, tmp_path):
    out = make(data, tmp_path, "paper")
    sizes = {
        "table1": 14,
        "table2": 12,
        "table3": 8,
        "table4": 3,
        "seeds": 5,
        "deza": 4,
        "figure5": 6,
    }
    assert {name: len(rows(out / f"{name}.csv")) for name in sizes} == sizes
    assert "PRI_difference" not in rows(out / "table1.csv")[0]
    row = rows(out / "table2.csv")[1]
    images = [float(r["PRI"]) for r in rows(out / "per-image/table2.csv") if r["row"] == row["row"]]
    assert float(row["PRI"]) == pytest.approx(np.mean(images), abs=1e-4)
    assert float(row["PRI_difference"]) == pytest.approx(np.mean(images) - 0.7882, abs=1e-4)
    assert all(load(out / f"figure{number}.png").std() > 10 for number in range(2, 7))


def test_stored_scores_are_reused_only_for_the_same_settings_and_code(data, tmp_path, monkeypatch):
    bench, run = Bench(data / "BSDS300", tmp_path, limit=2), Run.of("ours.segment", k2=3)
    expected = bench.tallies([run], names := bench.names())[run]
    (file,) = Path(tmp_path, "cache").iterdir()
    file.write_text(file.read_text()[:-9])  # as an interruption leaves it
    assert np.array_equal(bench.tallies([run], names)[run], expected)
    assert file.read_text().count("\n") == 3
    monkeypatch.setattr(runner, "worker_pool", None)
    assert np.array_equal(bench.tallies([run], names)[run], expected)
    with pytest.raises(TypeError, match="not callable"):
        bench.tallies([Run.of("ours.segment", k2=4)], names)
    monkeypatch.setattr(runner, "_code_digest", lambda module: "edited")
    with pytest.raises(TypeError, match="not callable"):
        bench.tallies([run], names)


def test_make_bench(data, tmp_path):
    out = make(data, tmp_path, "bench", env={"PARTS": "whole stages ceiling scores"})
    found = {row["what"]: row for row in rows(out / "speed.csv")}
    assert found["fcr"]["peer"] == "felzenszwalb" and "fcr: K-means" in found
    assert all(float(row["value"]) > 0 for row in found.values())


def test_make_train_gives_weights_that_the_kernels_take(data, tmp_path, photo):
    pytest.importorskip("torch")
    weights = tree.for_kernels(np.load(make(data, tmp_path, "train") / tree.WEIGHTS_FILE.name))
    shipped = tree.shipped_weights()
    assert {n: w.shape for n, w in weights.items()} == {n: w.shape for n, w in shipped.items()}
    odds = [edges.predict(photo, each).reshape(-1) for each in (weights, shipped)]
    assert np.corrcoef(odds)[0, 1] > 0.2


def test_the_kernels_compute_what_the_trained_network_does(photo):
    torch = pytest.importorskip("torch")
    from benchmarks.training.edge_net import EdgeNet

    torch.manual_seed(0)
    net, weights = EdgeNet(), {}
    inputs = torch.from_numpy(edges.network_input(photo)[None, 1:-1, 1:-1]).permute(0, 3, 1, 2)
    net(inputs)  # moves the normalisations off their start
    for name, layer in net.eval().layers.items():
        weights[f"{name}_taps"], weights[f"{name}_bias"] = layer.folded()
    odds = edges.predict(photo, tree.for_kernels(weights))
    logits = net(inputs)[0][0].detach().numpy()
    assert odds == pytest.approx(logits[:96, :120], abs=1e-4)
