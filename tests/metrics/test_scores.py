import tracemalloc
from dataclasses import astuple

import numpy as np
import pytest
from scipy import ndimage
from skimage.segmentation import find_boundaries

from fcr_cli import FcrError, evaluate, evaluate_folder, read_labels
from fcr_cli.metrics.edges.soft_maps import suppressed
from fcr_cli.metrics.table import CLASS_METRICS, METRICS
from tests import reference
from tests.helpers import patches, rows

OF_REGIONS = [each for each in METRICS if each not in CLASS_METRICS]
seeds = pytest.mark.parametrize("seed", range(8))


def maps(seed, count):
    rng = np.random.default_rng(seed)
    return [patches(rng, (20, 26), rng.integers(3, 9)) % 5 for _ in range(count)]


def test_the_papers_toolbox(data):
    expected = rows(data / "reference-scores.csv")
    assert len(expected) == 40
    for row in expected:
        second = read_labels(data / "BSDS300" / row["second"])
        first = (
            second * 0
            if row["first"] == "one-region"
            else read_labels(data / "BSDS300" / row["first"])
        )
        scores = evaluate(first, second, size=row["longest_side"])
        theirs = [float(row[name]) for name in ("RI", "VoI", "GCE")]
        assert [scores.pri, scores.voi, scores.gce] == pytest.approx(theirs, abs=1e-6)
        assert scores.bde == pytest.approx(float(row["BDE"]), abs=1e-3)


@seeds
def test_the_definitions(seed):
    result, *humans = maps(seed, 3)
    definitions = (
        reference.rand_index,
        reference.variation_of_information,
        reference.consistency_error,
        reference.displacement_error,
        reference.covering,
    )
    expected = [np.mean([each(result, human) for human in humans]) for each in definitions]
    assert astuple(evaluate(result, humans))[:5] == pytest.approx(expected)


@pytest.mark.parametrize("labels", [maps(0, 1)[0], np.zeros((9, 9), int), np.ones((1, 1), int)])
def test_identity(labels):
    scores = astuple(evaluate(labels, labels, metrics=METRICS))
    assert scores[:11] + scores[12:] == (1, 0, 0, 0, 1, 1, 1, 1, 1, 0, 1, 1, 1, 1)


@seeds
def test_relabelling(seed):
    first, second = maps(seed, 2)
    values = np.random.default_rng(seed).permutation([0, -1, 4 * 10**9, 2**62 + 1, 2**62])
    expected = evaluate(first, second, metrics=OF_REGIONS)
    assert evaluate(values[first], values[::-1][second], metrics=OF_REGIONS) == expected


@seeds
def test_symmetry_and_the_triangle_inequality(seed):
    a, b, c = maps(seed, 3)
    there, back = evaluate(a, b, metrics=OF_REGIONS), evaluate(b, a, metrics=OF_REGIONS)
    assert astuple(there)[:4] == pytest.approx(astuple(back)[:4])
    assert (there.f, there.precision) == pytest.approx((back.f, back.recall))
    assert evaluate(a, c).voi <= there.voi + evaluate(b, c).voi


def test_ignored_pixels_count_for_nothing():
    result, truth = maps(0, 2)
    truth[:, 15:] = 255
    expected = evaluate(result[:, :15], truth[:, :15], metrics="pri,voi,gce,covering")
    scores = evaluate(result, truth, metrics="pri,voi,gce,covering", ignore_label=255)
    assert astuple(scores) == pytest.approx(astuple(expected))
    other = np.where(truth == 255, 9, result)
    first, second = (
        evaluate(m, truth, metrics=OF_REGIONS, ignore_label=255) for m in (result, other)
    )
    assert astuple(first) == pytest.approx(astuple(second))


def test_sizes_must_be_a_uniform_scaling():
    (truth,) = maps(0, 1)
    assert evaluate(truth.repeat(3, 0).repeat(3, 1), truth).pri == 1
    with pytest.raises(FcrError, match="not a uniform scaling"):
        evaluate(truth.T, truth)


def test_one_label_per_pixel_takes_memory_like_the_image():
    labels = np.arange(400 * 500).reshape(400, 500) * 10**6
    evaluate(labels[:9, :9], labels[:9, :9])  # imports
    tracemalloc.start()
    scores = evaluate(labels, labels[::-1])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert scores.voi == 0
    assert peak < 250 * labels.size


@seeds
def test_the_superpixel_scores_take_the_worst_human(seed):
    rng = np.random.default_rng(seed)
    result, *humans = (patches(rng, (160, 200), count) for count in (40, 4, 7))
    cells = [result == each for each in np.unique(result)]
    found, near = [], ndimage.binary_dilation(find_boundaries(result), np.ones((3, 3)))
    for human in humans:
        inside = np.array([np.bincount(human[cell], minlength=7) for cell in cells])
        outside = inside.sum(1, keepdims=True) - inside
        errors = np.minimum(inside, outside).sum() / result.size
        found.append(
            [inside.max(1).sum() / result.size, -errors, near[find_boundaries(human)].mean()]
        )
    scores = evaluate(result, humans, metrics="asa,ue,br")
    assert [scores.asa, -scores.ue, scores.br] == pytest.approx(np.min(found, axis=0))
    assert scores.regions == len(cells)


def test_suppression_keeps_the_ridge_of_a_ring():
    radius = np.hypot(*(np.indices((80, 80)) - 39.3))
    thin = suppressed(np.exp(-((radius - 25) ** 2) / 18))
    assert (np.abs(radius[thin > 0.3] - 25) < 1).mean() > 0.9 and ndimage.label(thin < 0.3)[1] == 2


@seeds
def test_stored_boundaries_are_matched_as_in_py_edge_eval(seed, tmp_path):
    theirs = pytest.importorskip("pyEdgeEval.common.binary_label").evaluate_boundaries_threshold
    labels = patches(np.random.default_rng(seed), (160, 200))
    truth, edges = find_boundaries(labels), np.roll(find_boundaries(labels), 1, 1) * 0.8
    np.save(tmp_path / "truth.npy", truth)
    np.save(tmp_path / "edges.npy", edges)
    ours = evaluate_folder(
        tmp_path / "edges.npy", tmp_path / "truth.npy", edges=True, nms=False, thresholds=1
    ).overall
    found, drawn, confirmed, claimed = np.ravel(theirs(np.array([0.5]), edges, truth)[:4])
    expected = (found / drawn, confirmed / claimed)
    assert (ours.recall, ours.precision) == pytest.approx(expected, abs=0.01)


def test_suppression_is_that_of_py_edge_eval(photo):
    theirs = pytest.importorskip("pyEdgeEval.preprocess").fast_nms
    edges = ndimage.gaussian_gradient_magnitude(photo.mean(2), 1.5) / 60
    assert (np.abs(suppressed(edges) - theirs(edges)) > 1 / 255).mean() < 0.01
