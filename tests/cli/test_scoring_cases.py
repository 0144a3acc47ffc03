"""The test data's cases/README.md and faults/README.md say what is right for each."""

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from scipy.io import savemat

import fcr_cli
from fcr_cli.core.label_arrays import block_boundary
from tests.helpers import fcr, patches, refused, rows, save

pytestmark = pytest.mark.usefixtures("here")


@pytest.mark.parametrize(
    ("result", "truth", "options"),
    [
        *(("labels.png", name, {}) for name in ("sbd.mat", "seism.mat", "context.mat")),
        *((name, "labels.png", {}) for name in ("labels.csv", "stack.npy")),
        *(
            ("void/out", "void/truth", {"ignore_label": each})
            for each in (255, "#ffffff", (255,) * 3, 2**24 - 1)
        ),
        ("instances/out/img.png", "instances/truth", {}),
        ("box.png", "box.json", {}),
        ("masks/out", "masks/truth", {}),
        ("masks/out/img", "masks/truth/img.png", {}),
        *((f"../labels/{name}.png",) * 2 + ({},) for name in ("ragged", "many-regions")),
    ],
)
def test_perfect_results(cases, result, truth, options):
    scores = fcr_cli.evaluate_folder(
        cases / "scoring" / result, cases / "scoring" / truth, **options
    )
    assert (scores.overall.pri, scores.overall.voi) == (1, 0)


@pytest.mark.parametrize(
    ("result", "truth", "flags", "f"),
    [
        ("soft.png", "labels.png", ["--edges"], 1),
        ("labels.png", "lines.png", [], 0.898113208),
        ("labels.png", "lines.mat", ["--metrics", "all"], 0.898113208),
        ("tolerance/result.png", "tolerance/truth.png", ["--metrics", "f"], 0),
        (
            "tolerance/result.png",
            "tolerance/truth.png",
            ["--metrics", "f", "--tolerance", 0.011],
            1,
        ),
    ],
)
def test_boundaries(cases, result, truth, flags, f):
    """The stored lines are wider at their steps than the result's thinned ones."""
    fcr(
        "evaluate",
        cases / "scoring" / result,
        "--truth",
        cases / "scoring" / truth,
        *flags,
        "-o",
        "s.csv",
    )
    assert (rows("s.csv")[-1]["PRI"], float(rows("s.csv")[-1]["F"])) == ("", f)


@pytest.mark.parametrize(
    ("result", "truth", "options"),
    [
        ("emptymask/out", "emptymask/truth", {}),
        ("nested/out", "nested/truth", {"masks": "objects"}),
        ("parts/res", "parts/truth", {"masks": "objects"}),
        ("beside/out", "beside/truth", {}),
        ("ignore/a.png", "ignore/a.json", {}),
        ("coco/ids_dt.json", "coco/ids_gt.json", {}),
        ("coco/results2.json", "coco/t2.json", {}),
        ("crowd/det.json", "crowd/truth.json", {}),
        ("crowd/out", "crowd/truth.json", {}),
        ("coco/a.png", "coco/empty.json", {}),
    ],
)
def test_perfect_results_among_the_faults(data, monkeypatch, result, truth, options):
    monkeypatch.chdir(data / "faults/scoring")
    assert fcr_cli.evaluate_folder(result, truth, **options).overall.pri == 1


@pytest.mark.parametrize(
    ("result", "truth", "cause"),
    [
        ("nested/out", "nested/truth", "--masks objects or --masks people"),
        ("parts/res", "parts/truth", "--masks objects or --masks people"),
        ("raters/result.png", "coco/short.json", "id 1: its run lengths stop short"),
        ("thick/res", "thick/truth", "thick lines.*--edges"),
    ],
)
def test_refusals_among_the_faults(data, monkeypatch, result, truth, cause):
    monkeypatch.chdir(data / "faults/scoring")
    with pytest.raises(fcr_cli.FcrError, match=cause):
        fcr_cli.evaluate_folder(result, truth)


@pytest.mark.parametrize(
    ("words", "column", "value"),
    [
        ("raters/result.png --truth raters/a.png raters/b.png", "PRI", 0.9066),
        ("edge/res --truth edge/truth --edges --thresholds 1", "Recall", 321 / 480),
        ("edge/dark --truth edge/truth --edges --invert", "Recall", 321 / 480),
        ("edge/bres --truth edge/BIPED --split test --edges", "Precision", 1),
        # The result is the truth, but thinning takes its four corners.
        ("edge/bres --truth edge/BIPED --split test --edges", "Recall", 748 / 752),
    ],
)
def test_figures_among_the_faults(data, here, words, column, value):
    fcr("evaluate", *words.split(), "-o", here / "s.csv", cwd=data / "faults/scoring")
    assert float(rows("s.csv")[-1][column]) == pytest.approx(value, abs=5e-5)


def test_refusals(cases):
    soft, labels, nearest, smooth = (
        cases / f"scoring/{n}.png" for n in ("soft", "labels", "nearest", "smooth")
    )
    assert "--edges" in refused("evaluate", soft, "--truth", labels)
    assert "interpolation" in refused("evaluate", nearest, "--truth", smooth)
    assert "--metrics f" in refused(
        "evaluate", soft, "--truth", labels, "--edges", "--metrics", "pri"
    )


def test_edge_maps_of_any_depth_and_those_that_cannot_be_scored():
    truth = save(patches(np.random.default_rng(0), (200, 300)).astype(np.uint8), "truth.png")
    lines = block_boundary(fcr_cli.read_labels(truth)) * 0.8
    np.save("a.npy", lines.astype(np.float32))
    savemat("a.mat", {"E": lines})
    for path in (
        "a.npy",
        "a.mat",
        save(np.uint16(lines * 65535), "16.png"),
        save(np.uint8(lines * 255), "8.png"),
    ):
        assert fcr_cli.evaluate_folder(path, truth, edges=True).overall.f == 1
    flags = ["--truth", truth, "--edges"]
    assert "dark edges on white" in refused(
        "evaluate", save(~np.uint8(lines * 255), "dark.png"), *flags
    )
    np.save("thick.npy", ndimage.gaussian_filter(lines, 2))
    assert "--nms" in refused("evaluate", "thick.npy", *flags)
    assert fcr_cli.evaluate_folder("thick.npy", truth, edges=True, nms=True).overall.f > 0.95


def test_a_colour_is_ignored_in_a_palette_file():
    labels = patches(np.random.default_rng(0)).astype(np.uint8)
    image = Image.fromarray(labels)
    image.putpalette([0, 0, 0, 224, 224, 192, *range(12)])
    image.save("truth.png")
    result = save(np.where(labels == 1, 0, labels), "result.png")
    assert fcr_cli.evaluate_folder(result, "truth.png", ignore_label="224,224,192").overall.voi == 0
