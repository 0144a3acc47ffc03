"""The experiments, end to end on a few images."""

import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks import runner
from benchmarks.runner import Bench, Run
from fcr_cli.methods.tree import method as tree
from fcr_cli.methods.tree.settings import DeepSettings, TreeSettings
from fcr_cli.models import unet
from fcr_cli.models.dinov2 import affinities
from fcr_cli.models.maps import as_floats, opponent_blocks
from tests.helpers import ROOT, fcr, load, needs_model, rows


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


@needs_model
def test_make_bench(data, tmp_path):
    out = make(data, tmp_path, "bench", env={"PARTS": "whole stages ceiling scores"})
    found = {row["what"]: row for row in rows(out / "speed.csv")}
    assert found["fcr"]["peer"] == "felzenszwalb" and "fcr: K-means" in found
    assert all(float(row["value"]) > 0 for row in found.values())


@needs_model
def test_make_train_gives_weights_that_the_kernels_take(data, tmp_path, photo):
    pytest.importorskip("torch")
    out = make(data, tmp_path, "train", limit=4)
    for shipped in (TreeSettings.weights_file, DeepSettings.weights_file):
        shapes = [
            {n: w.shape for n, w in np.load(each).items()} for each in (shipped, out / shipped.name)
        ]
        assert shapes[0] == shapes[1]
    files = (TreeSettings.weights_file, out / TreeSettings.weights_file.name)
    odds = [unet.predict(photo, tree.read_weights(each).filters)[0].ravel() for each in files]
    assert np.corrcoef(odds)[0, 1] > 0.2


@pytest.mark.parametrize("deep", [False, True])
def test_the_kernels_compute_what_the_trained_network_does(photo, deep):
    torch = pytest.importorskip("torch")
    from training.network import Network

    torch.manual_seed(0)
    net, image = Network(deep), photo[:, :96]
    tokens = np.random.default_rng(0).normal(size=(9, 9, 4, 384)).astype(np.float32)
    maps = [
        as_floats(opponent_blocks(image)),
        *[tokens.reshape(9, 9, -1), affinities(tokens)] * deep,
    ]
    inputs = [torch.from_numpy(each[None]).permute(0, 3, 1, 2) for each in maps]
    for _ in range(100):  # settles the normalisations
        net(*inputs)
    expected = [each[0].detach().numpy() for each in net.eval()(*inputs)]
    odds, vectors = unet.predict(image, tree.as_filters(net.arrays()), tokens if deep else None)
    assert np.abs(odds - expected[0]).mean() < 0.02 * expected[0].std()
    assert (
        np.abs(vectors.reshape(24, 24, -1) - expected[1].transpose(1, 2, 0)).mean()
        < 0.02 * expected[1].std()
    )


@needs_model
def test_the_studies_of_peers(data, tmp_path):
    out = make(data, tmp_path, "hierarchies", "clicks", "details", limit=1)
    assert all(
        0.3 < float(row["F ODS"]) <= float(row["F OIS"]) + 0.01
        for row in rows(out / "hierarchies.csv")
    )
    sets = sorted(each.name for each in (data / "objects/images").iterdir())
    measured = [(row["photos"], row["method"]) for row in rows(out / "clicks.csv")]
    assert measured == [(name, method) for name in sets for method in ("tree", "deep", "grabCut")]
    assert float(rows(out / "details.csv")[0]["tree"]) > 0.95


def test_the_rules_target():
    apartness = pytest.importorskip("training.rule").apartness
    # One person's two regions: the sides lie in different ones, in the same one, or in both alike.
    first, second = np.array([[6, 0], [6, 0], [3, 3]]), np.array([[0, 2], [2, 0], [1, 1]])
    assert apartness(first, second, 1) == pytest.approx([1, 0, (0.5 + 0) / 2], abs=1e-6)
    # Two people, of whom one separates them.
    assert apartness(first[:2].reshape(1, 4), second[:2].reshape(1, 4), 2) == pytest.approx([0.5])
