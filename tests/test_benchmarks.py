"""The experiments, end to end on a few images."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import fcr_cli
from benchmarks import runner
from benchmarks.runner import Bench, Run
from fcr_cli.methods.tree import method as tree
from fcr_cli.methods.tree.settings import DeepSettings, TreeSettings
from fcr_cli.models.table import DECODERS, MATTING, SHIPPED
from tests.helpers import ROOT, fcr, load, needs_model, rows


def make(data, out, *words, limit=2, **options):
    """With the packages that are installed, so the targets that install are held to be done."""
    done = [f"--old-file={sys.prefix}/has-{extra}" for extra in ("base", "bench", "train", "geo")]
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


def test_make_rasters(data, tmp_path):
    pytest.importorskip("rasterio")
    out = make(data, tmp_path, "rasters", f"CLASSES={data}/classes", "PARTS=seams", limit=1)
    table = rows(out / "rasters-seams.csv")
    assert len(table) == 4 and all(0.6 < float(r["covering of the untiled"]) <= 1 for r in table)


@needs_model
def test_make_labelling(data, tmp_path):
    folders = f"CLASSES={data}/classes", f"OBJECTS={data}/objects"
    out = make(data, tmp_path, "labelling", *folders, limit=1)
    assert all(float(row["ms"]) > 0 for row in rows(out / "labelling-speed.csv"))
    first, second = rows(out / "labelling-actions.csv")
    assert first["actions alone"] == first["with suggestions"] and float(second["s to learn"]) > 0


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
def test_make_train_gives_weights_like_the_shipped_ones_and_resumes(
    data, tmp_path, photo, monkeypatch
):
    pytest.importorskip("torch")
    out = make(data, tmp_path, "train", limit=4)
    for shipped in (TreeSettings.weights_file, DeepSettings.weights_file):
        ours, trial = np.load(shipped), np.load(out / shipped.name)
        assert {n: w.shape for n, w in ours.items()} == {n: w.shape for n, w in trial.items()}
    files = (SHIPPED["tree"], out / "tree.onnx")
    odds = [tree.gather_evidence(photo, each).edges.ravel() for each in files]
    assert np.corrcoef(odds)[0, 1] > 0.2
    for method in DECODERS:
        monkeypatch.setitem(DECODERS, method, out / DECODERS[method].name)
        assert fcr_cli.select(photo, [(40, 60)], method=method).sum() > 20
    monkeypatch.setattr("fcr_cli.selection.matting.alpha.MATTING", out / MATTING.name)
    mask = photo[..., 0] > 128
    assert np.corrcoef(fcr_cli.matte(mask, photo).ravel(), mask.ravel())[0, 1] > 0  # four steps
    # A finished stage is exported again from its checkpoint, and not trained again.
    from training.recipe import network_file

    (exported := out / "training/tree/all.onnx").unlink()
    saved = exported.with_suffix(".pt").stat().st_mtime_ns
    network_file(Bench(data / "BSDS300", out, 4, data / "coco"), "tree", "all")
    assert exported.read_bytes() == (out / "tree.onnx").read_bytes()
    assert exported.with_suffix(".pt").stat().st_mtime_ns == saved
    (out / "training/inputs.txt").write_text("other images")
    make(data, tmp_path, "train", limit=4, status=2)


def test_a_stage_that_was_stopped_goes_on_from_its_checkpoint(tmp_path, photo, monkeypatch):
    torch = pytest.importorskip("torch")
    from training.examples import PARTS, Example
    from training.nets import fitting
    from training.nets.batches import Cropping

    example = Example(photo, 1 + (photo[None, ..., 0] > 128).astype(np.uint8), PARTS)
    plan = fitting.Plan({"all": fitting.Stage(6)}, Cropping(2, (64,), (1.5, 2), {PARTS: 1}), 0.01)
    seen, losses = [], fitting.losses

    def stopping(odds, embeddings, batch):
        seen.append(batch.images)
        if len(seen) == 4:
            raise KeyboardInterrupt
        return losses(odds, embeddings, batch)

    monkeypatch.setattr("training.nets.descent._SAVE_EVERY", 2)
    monkeypatch.setattr(fitting, "losses", stopping)
    with pytest.raises(KeyboardInterrupt):
        fitting.fitted([example], plan, "all", tmp_path, None, 0)
    fitting.fitted([example], plan, "all", tmp_path, None, 0)
    assert len(seen) == 4 + 4 and torch.equal(seen[4], seen[2])  # from the third step again


def test_batches_are_used_again_and_never_hold_an_image_without_a_chance():
    torch = pytest.importorskip("torch")
    from training.examples import SUBJECTS, Example
    from training.nets.batches import Batches, Cropping

    pixels = np.zeros((40, 40, 3), np.uint8)
    examples = [Example(pixels, np.full((1, 40, 40), n, np.uint8), SUBJECTS) for n in (1, 2, 3)]
    cropping = Cropping(2, (16,), (1.5, 2), {SUBJECTS: 1}, uses=2)
    first, resumed = (Batches(examples, np.array([1.0, 0, 1]), cropping, None, [0]) for _ in "ab")
    batches = [first[step] for step in range(256)]
    assert len({id(each) for each in batches}) == 128
    assert set(torch.cat([each.humans[:, 0] for each in batches]).unique().tolist()) == {1, 3}
    assert all(map(torch.equal, resumed[200], batches[200]))


@needs_model
def test_the_studies_of_peers(data, tmp_path):
    out = make(data, tmp_path, "hierarchies", "cutouts", "details", limit=1)
    assert all(
        0.3 < float(row["F ODS"]) <= float(row["F OIS"]) + 0.01
        for row in rows(out / "hierarchies.csv")
    )
    errors = {(r["photos"], r["method"]): r["error of alpha"] for r in rows(out / "cutouts.csv")}
    assert float(errors["mattes", "the true mask"]) < float(errors["mattes", "tree"]) < 0.2
    assert float(rows(out / "details.csv")[0]["tree"]) > 0.95


@needs_model
def test_make_clicks(data, tmp_path):
    pytest.importorskip("transformers")
    photos = tmp_path / "objects/images/grabcut"
    shutil.copytree(data / "objects/images/grabcut", photos)
    shutil.copytree(data / "objects/truth/grabcut", tmp_path / "objects/truth/grabcut")
    out = make(data, tmp_path, "clicks", f"OBJECTS={tmp_path}/objects", limit=1)
    boxed = {row["method"]: float(row["from a box"]) for row in rows(out / "clicks.csv")}
    assert list(boxed) == ["tree", "deep", "SAM 2.1 tiny", "grabCut"]
    assert min(boxed["tree"], boxed["deep"], boxed["SAM 2.1 tiny"]) > 0.9


@needs_model
def test_make_classes(data, tmp_path):
    table = rows(make(data, tmp_path, "classes", limit=1) / "classes.csv")
    scores = {row["method"]: float(row["value"]) for row in table if row["job"] == "streets"}
    assert scores["deep"] > max(scores["tree"], scores["forest"]) > 0


def test_the_rules_target():
    apartness = pytest.importorskip("training.rule").apartness
    # One person's two regions: the sides lie in different ones, in the same one, or in both alike.
    first, second = np.array([[6, 0], [6, 0], [3, 3]]), np.array([[0, 2], [2, 0], [1, 1]])
    assert apartness(first, second, 1) == pytest.approx([1, 0, (0.5 + 0) / 2], abs=1e-6)
    # Two people, of whom one separates them.
    assert apartness(first[:2].reshape(1, 4), second[:2].reshape(1, 4), 2) == pytest.approx([0.5])
