"""mIoU against scikit-learn, and PQ against the rules of COCO's panoptic task."""

import json
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import jaccard_score

import fcr_cli
from tests.helpers import fcr, patches, refused, rows, save

pytestmark = pytest.mark.usefixtures("here")
CATEGORIES = [
    {"id": 1, "name": "sky", "isthing": 0},
    {"id": 2, "name": "cow", "isthing": 1},
    {"id": 3, "name": "car", "isthing": 1},
]


def scored(*words):
    fcr("evaluate", *words, "-o", "scores.csv", "--force")
    return {next(iter(row.values())): row for row in rows("scores.csv")}


@pytest.mark.parametrize("ignored", [None, 0, 3])
def test_miou_is_scikit_learns_over_all_pixels(ignored):
    rng, truths, results = np.random.default_rng(0), [], []
    for name, shape in enumerate([(30, 40), (50, 20), (700, 400)]):
        truth = (patches(rng, shape, 12) % 5).astype(np.uint8)
        result = np.where(patches(rng, shape) < 2, np.roll(truth, 5) % 4 + 2, truth)
        save(truth, f"truth/{name}.png"), save(result, f"out/{name}.png")
        truths += list(truth[truth != ignored])
        results += list(result[truth != ignored])
    found = fcr_cli.evaluate_folder("out", "truth", metrics="miou", ignore_label=ignored)
    assert found.overall.miou == pytest.approx(jaccard_score(truths, results, average="macro"))


def write_panoptic(name, images):
    """Each image is a map of ids, and {id: (category, is a crowd)}."""
    listed, annotations = [], []
    for number, (ids, segments) in enumerate(images):
        save(np.dstack([ids, 0 * ids, 0 * ids]).astype(np.uint8), f"{name}/{number}.png")
        size = {"height": ids.shape[0], "width": ids.shape[1]}
        listed.append({"id": number, "file_name": f"{number}.jpg", **size})
        info = [{"id": n, "category_id": c, "iscrowd": crowd} for n, (c, crowd) in segments.items()]
        annotations.append(
            {"image_id": number, "file_name": f"{number}.png", "segments_info": info}
        )
    content = {"images": listed, "annotations": annotations, "categories": CATEGORIES}
    Path(f"{name}.json").write_text(json.dumps(content))


def random_pair(rng):
    """Id 0 is void, 1 the sky, and 2 a crowd in the truth."""
    truth = patches(rng, (40, 50), 12)
    result = np.roll(np.where(patches(rng, (40, 50), 9) == 0, 12, truth), rng.integers(6), 1)
    kinds = {n: 1 if n == 1 else int(rng.integers(2, 4)) for n in range(1, 14)}
    guesses = {n: 5 - kind if n > 1 and rng.random() < 0.2 else kind for n, kind in kinds.items()}
    result[result == 0] = rng.choice([0, 13])
    return (
        (result, {n: (c, 0) for n, c in guesses.items() if n in result}),
        (truth, {n: (c, int(n == 2)) for n, c in kinds.items() if n in truth}),
    )


def slow_panoptic(pairs):
    """{category: (PQ, F1)}, as Kirillov and others define them."""
    sums = defaultdict(Counter)
    for (result, offered), (truth, wanted) in pairs:
        matched = set()
        for theirs, (category, is_crowd) in wanted.items():
            if is_crowd:
                continue
            sums[category]["missed"] += 1
            for ours in [n for n, (own, _) in offered.items() if own == category]:
                first, second = (result == ours) & (truth != 0), truth == theirs
                if (overlap := (first & second).sum() / (first | second).sum()) > 0.5:
                    sums[category].update(matched=1, missed=-1, overlap=overlap)
                    matched.add(ours)
        for ours in offered.keys() - matched:
            category = offered[ours][0]
            excusing = [0, *(n for n, own in wanted.items() if own == (category, 1))]
            sums[category]["extra"] += np.isin(truth[result == ours], excusing).mean() <= 0.5
    return {
        category: np.divide(
            [s["overlap"], s["matched"]], s["matched"] + (s["extra"] + s["missed"]) / 2
        )
        for category, s in sums.items()
    }


@pytest.mark.parametrize("seed", range(3))
def test_pq_and_f1_follow_the_panoptic_rules_with_void_and_crowds(seed):
    rng = np.random.default_rng(seed)
    pairs = [random_pair(rng) for _ in range(8)]
    for name, images in zip(("result", "truth"), zip(*pairs)):
        write_panoptic(name, images)
    wanted = slow_panoptic(pairs)
    overall = fcr_cli.evaluate_folder("result.json", "truth.json", metrics="pq").overall
    assert [overall.pq, overall.f1] == pytest.approx(np.mean(list(wanted.values()), 0))
    assert 0.2 < overall.pq < 0.8


def test_the_command_has_a_row_for_each_class():
    truth = np.repeat(np.uint8([1, 1, 2, 2]), 10)[None].repeat(8, 0)
    (
        save(truth, "truth/a.png"),
        save(np.roll(truth, 4) * (np.arange(40) > 3).astype("B"), "out/a.png"),
    )
    found = scored("out", "--truth", "truth", "--metrics", "miou,pq", "--names", "soil,crop")
    assert float(found["class soil"]["mIoU"]) == pytest.approx(16 / 24, abs=1e-4)
    assert float(found["class crop"]["mIoU"]) == pytest.approx(16 / 20, abs=1e-4)
    assert float(found["class crop"]["PQ"]) == pytest.approx(16 / 20, abs=1e-4)
    assert float(found["class background"]["mIoU"]) == 0


def test_objects_match_whatever_their_numbers_but_only_above_a_half():
    truth, result = np.zeros((2, 10, 40), np.uint8)
    truth[:, :10], truth[:, 10:20], truth[:, 30:] = 1, 2, 3
    result[:, :10], result[:, 10:15], result[:, 34:] = 9, 4, 1  # 1, exactly a half, and 0.6
    save(truth, "truth/a.png"), save(result, "out/a.png")
    overall = fcr_cli.evaluate_folder("out", "truth", metrics="pq", objects="cell").overall
    assert (overall.pq, overall.f1) == pytest.approx((1.6 / 3, 2 / 3))


@pytest.mark.parametrize("first", [0, 1])
def test_a_category_may_have_the_id_0(first):
    def shape(number, left):
        outline = [left, 2, left + 5, 2, left + 5, 7, left, 7]
        return {"image_id": 1, "category_id": first + number, "segmentation": [outline]}

    truth = {
        "images": [{"id": 1, "file_name": "a.jpg", "height": 10, "width": 20}],
        "categories": [{"id": first, "name": "cat"}, {"id": first + 1, "name": "dog"}],
        "annotations": [shape(0, 2), shape(1, 10)],
    }
    Path("truth.json").write_text(json.dumps(truth))
    without_cat = truth | {"annotations": [shape(1, 10)]}
    for result, wanted in (
        (truth["annotations"], (1, 1)),
        (without_cat, ((1 + 150 / 175) / 3, 0.5)),
    ):
        Path("result.json").write_text(json.dumps(result))
        overall = fcr_cli.evaluate_folder("result.json", "truth.json", metrics="miou,pq").overall
        assert (overall.miou, overall.pq) == pytest.approx(wanted)


def test_a_list_of_names_that_leaves_a_label_over_is_refused():
    for folder in ("truth", "out"):
        save(np.uint8([[1, 2]]).repeat(20, 0).repeat(10, 1), f"{folder}/a.png")
    flags = ["--metrics", "miou", "--names", "background,berry"]
    assert "has label 2, and --names has 0 to 1" in refused(
        "evaluate", "out", "--truth", "truth", *flags
    )


def test_names_on_one_side_only_are_not_guessed():
    shape = {"label": "cow", "points": [[2, 2], [9, 9]], "shape_type": "rectangle"}
    content = {"shapes": [shape], "imageHeight": 12, "imageWidth": 12, "imagePath": "a.png"}
    Path("a.json").write_text(json.dumps(content))
    save(np.pad(np.full((8, 8), 2, np.uint8), 2), "out/a.png")
    words = ["evaluate", "out", "--truth", "a.json", "--metrics", "miou,pq"]
    assert "--names" in refused(*words)
    assert float(scored(*words[1:], "--names", "horse,cow")["class cow"]["PQ"]) == 1
