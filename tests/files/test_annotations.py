"""COCO and LabelMe mean what they mean to their own tools."""

import base64
import io
import json
import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco

from fcr_cli import FcrError, evaluate_folder, read_labels
from tests.helpers import ROOT, load, same_regions, save

pytestmark = pytest.mark.usefixtures("here")
SHAPE = (30, 40)


def box(top, left, bottom, right):
    mask = np.zeros(SHAPE, np.uint8)
    mask[top:bottom, left:right] = 1
    return mask


BIG, SMALL, APART = box(2, 4, 20, 24), box(5, 8, 12, 14), box(22, 26, 29, 39)


def written(content, name="a.json"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(json.dumps(content))
    return name


def annotation(mask, image_id=1, **fields):
    runs = coco.encode(np.asfortranarray(mask))
    outline = runs | {"counts": runs["counts"].decode()}
    return {"image_id": image_id, "segmentation": outline} | fields


def data_set(annotations, names=("a.jpg",)):
    size = {"height": SHAPE[0], "width": SHAPE[1]}
    images = [{"id": n, "file_name": name} | size for n, name in enumerate(names, 1)]
    return {"images": images, "annotations": annotations}


def labelme(*shapes):
    return {"imageHeight": SHAPE[0], "imageWidth": SHAPE[1], "shapes": list(shapes)}


def shape(label, points, kind="rectangle", **fields):
    return {"label": label, "points": points, "shape_type": kind} | fields


def pri(results, truth, **options):
    scores = evaluate_folder(results, truth, **options)
    return {name: each.pri for name, each in scores.images.items()}


@pytest.mark.parametrize("share", [0, 0.002, 0.5, 0.998, 1])
def test_run_lengths_are_those_of_pycocotools(share):
    mask = (np.random.default_rng(0).random((300, 170)) < share).astype(np.uint8)
    assert np.array_equal(read_labels(written([annotation(mask)])), mask)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_polygons_are_those_of_pycocotools():
    rings = np.random.default_rng(0).uniform(-5, 45, (2, 10)).tolist()
    content = data_set([{"image_id": 1, "segmentation": [[1, 1, 2, 2], *rings]}])
    expected = coco.decode(coco.merge(coco.frPyObjects(rings, *SHAPE)))
    assert np.array_equal(read_labels(written(content)), expected)


def test_a_hole_that_a_seam_joins_to_its_outline_stays_a_hole():
    outline, hole = [4, 2, 24, 2, 24, 20, 4, 20, 4, 2], [8, 5, 8, 12, 14, 12, 14, 5, 8, 5]
    content = data_set([{"image_id": 1, "segmentation": [outline + hole]}])
    assert np.array_equal(read_labels(written(content)), BIG - SMALL)


def test_the_coco_files_of_format_2_open():
    out = ROOT / "tests/fixtures/format2/out"
    for name in ("a", "sub/b"):
        labels = load(out / f"{name}.labels.png")
        assert (read_labels(out / f"{name}.coco.json").data == labels).mean() > 0.9
        save(labels, f"truth/{Path(name).name}.png")
    assert min(pri(out / "batch-coco.json", "truth").values()) > 0.9
    assert pri(out, "truth") == {"a": 1, "b": 1}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"segmentation": {"size": SHAPE, "counts": [100, 200]}}, "stop short: 300 of 1200"),
        ({"segmentation": {"size": SHAPE, "counts": [1000, 201]}}, "run over"),
        ({"segmentation": {"size": SHAPE, "counts": [1300, -100]}}, "negative"),
        ({"segmentation": {"size": SHAPE, "counts": "55"}}, "stop short"),
        ({"segmentation": {"size": SHAPE, "counts": "5o"}}, "damaged"),
        (
            {"segmentation": {"size": [40, 30], "counts": [1200]}},
            "is 30x40, and its image is 40x30",
        ),
        ({"segmentation": [1, 1, 9, 1, 9, 9]}, "not a list of polygons"),
        ({"segmentation": [[1, 1, 9, 1, 9, 1e9]]}, "far outside"),
        ({"segmentation": [], "bbox": [1, 1, 5, 5]}, "a box but no outline"),
        ({"bbox": [1, 1, 5, 5]}, "lacks the key 'segmentation'"),
        (annotation(BIG, score="high"), "not valid"),
        (annotation(BIG, image_id=9), "image id 9"),
    ],
)
def test_a_bad_annotation_is_named(fields, cause):
    content = data_set([annotation(BIG), {"id": 77, "image_id": 1} | fields])
    with pytest.raises(FcrError, match=rf"a\.json: the annotation with id 77.*{cause}"):
        read_labels(written(content))


@pytest.mark.parametrize("nothing", [[], [[]], None, [[3, 3, 4, 4]]])
def test_an_empty_annotation_is_passed_over(nothing):
    empty = {"image_id": 1, "segmentation": nothing, "bbox": [0, 0, 0, 0]}
    assert np.array_equal(read_labels(written(data_set([annotation(BIG), empty]))), BIG)


@pytest.mark.parametrize(
    ("score", "expected"), [(0.1, BIG), (0.5, BIG + SMALL), (0.9, BIG + SMALL)]
)
def test_the_higher_score_wins_and_then_the_smaller_mask(score, expected):
    content = [annotation(SMALL, score=score), annotation(BIG, score=0.5)]
    assert same_regions(read_labels(written(content)), expected)


def test_a_crowd_is_left_out_of_the_truth_but_not_of_a_result():
    crowd = written(data_set([annotation(SMALL), annotation(BIG, iscrowd=1)]))
    assert np.array_equal(read_labels(crowd).mask, BIG - SMALL)
    assert pri(save(SMALL, "r.png"), crowd) == {"r": 1}
    assert pri(crowd, save(BIG + SMALL, "t.png")) == {"a": 1}
    assert "100% of the pixels" in evaluate_folder(crowd, "t.png").notes[1]


def test_results_are_paired_through_the_truths_ids():
    found = [annotation(BIG, 1), annotation(APART, "2")]
    truth = written(data_set(found, ["2.jpg", "1.jpg"]), "truth/t.json")
    for given in (truth, "truth"):
        assert pri(written(found), given) == {"1": 1, "2": 1}
    with pytest.raises(FcrError, match="no ground truth for image id 3"):
        pri(written([annotation(BIG, 3)]), truth)
    with pytest.raises(FcrError, match="no ground truth for image id 3"):
        pri("a.json", written(data_set([annotation(BIG)]), "one.json"))


def test_a_file_with_its_own_images_is_paired_by_name():
    truth = written(data_set([annotation(BIG, 1), annotation(APART, 2)], ["shapes.png", "b.jpg"]))
    ours = data_set([annotation(BIG, 2), annotation(APART, 1)], ["b.png", "shapes.png"])
    assert pri(written(ours, "r.json"), truth) == {"b": 1, "shapes": 1}


def test_an_image_without_detections_counts_against_the_detector():
    truth = written(data_set([annotation(BIG, 1), annotation(BIG, 2)], ["a.jpg", "b.jpg"]))
    found = written([{"image_id": 1, "segmentation": [[4, 2, 24, 2, 24, 20, 4, 20]]}], "r.json")
    scores = evaluate_folder(found, truth)
    assert scores.images["a"].pri == 1 and scores.images["b"].pri < 0.6
    assert "no detection in image b" in scores.notes[-1]
    assert pri(found, truth, subset=True) == {"a": 1}


def test_sub_folders_tell_images_of_one_name_apart():
    masks, names = [BIG, APART, SMALL], ["x/day/1.jpg", "x\\night\\1.jpg", "x/day/2.jpg"]
    truth = written(data_set([annotation(m, n) for n, m in enumerate(masks, 1)], names))
    for mask, name in zip(masks, ["day/1", "night/1", "2"]):
        save(mask, f"out/{name}.png")
    assert pri("out", truth) == pri(truth, truth) == {"2": 1, "x/day/1": 1, "x/night/1": 1}
    shutil.move("out/day/1.png", "out")
    with pytest.raises(FcrError, match="could be for image x/day/1 or x/night/1"):
        pri("out", truth)


def test_a_panoptic_file_with_its_pictures():
    colours = np.uint8([[0, 0, 0], [1, 2, 3], [3, 2, 1], [9, 0, 0]])
    save(colours[BIG + SMALL + 3 * APART], "truth/pan/a_ids.png")
    segments = [{"id": 0x030201}, {"id": 0x010203}, {"id": 9, "iscrowd": 1}]
    entry = {"image_id": 1, "file_name": "a_ids.png", "segments_info": segments}
    labels = read_labels(written(data_set([entry]), "truth/pan.json"))
    assert np.array_equal(labels.mask, BIG == 0)
    assert (labels[3, 5], labels[6, 9]) == (0x030201, 0x010203)
    save(SMALL, "out/a.png")
    assert pri("out", "truth") == pri("out", "truth/pan.json") == {"a": 1}
    segments.pop()
    with pytest.raises(FcrError, match="does not list the id 9"):
        read_labels(written(data_set([entry]), "truth/pan.json"))
    with pytest.raises(FcrError, match=r"a_ids\.png is missing"):
        read_labels(written(data_set([entry]), "alone.json"))


def test_many_masks_take_the_memory_of_few():
    squares = [[x, y, x + 5, y, x + 5, y + 5, x, y + 5] for x, y in np.ndindex(40, 25)]
    found = [{"segmentation": [[10 * each for each in square]]} for square in squares]
    name = written({"image": {"height": 1000, "width": 1000}, "annotations": found})
    tracemalloc.start()
    labels = read_labels(name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(np.unique(labels)) == 1001 and peak < 5 * labels.nbytes


def test_labelmes_points_are_x_then_y():
    corners, patch = [[4, 2], [23, 2], [23, 19], [4, 19]], io.BytesIO()
    Image.new("L", (20, 18), 1).save(patch, "PNG")
    for each in (
        shape("x", corners, "polygon"),
        shape("x", corners[2::-2]),
        shape("x", corners[::2], "mask", mask=base64.b64encode(patch.getvalue()).decode()),
    ):
        assert np.array_equal(read_labels(written(labelme(each))), BIG)
    disc = read_labels(written(labelme(shape("x", [[30, 10], [33, 14]], "circle"))))
    assert np.argwhere(disc).mean(0).tolist() == [10, 30] and disc[10].sum() == 11


def test_labelmes_order_groups_and_reserved_names():
    big, small, apart = [[4, 2], [23, 19]], [[8, 5], [13, 11]], [[26, 22], [38, 28]]

    def read(*shapes):
        return read_labels(written(labelme(*shapes)))

    assert same_regions(read(shape("x", big), shape("x", small)), BIG + SMALL)
    assert same_regions(read(shape("x", small), shape("x", big)), BIG)
    assert np.array_equal(read(shape("x", big), shape("_background_", small)), BIG - SMALL)
    assert np.array_equal(read(shape("x", big), shape("__ignore__", small)).mask, SMALL)
    grouped = read(shape("x", big, group_id=0), shape("x", apart, group_id=0))
    assert np.array_equal(grouped, BIG + APART)
    with pytest.raises(FcrError, match=r"a\.json: shape 2: .*three points"):
        read(shape("x", big), shape("x", big, "polygon"))


def test_the_truths_file_is_no_result_where_it_lies_among_them():
    save(APART, "work/a.png")
    truth = written(data_set([annotation(BIG)]), "work/truth.json")
    assert pri("work", truth)["a"] < 0.6


def test_annotations_win_over_the_pictures_beside_them():
    written(labelme(shape("x", [[4, 2], [23, 19]])), "truth/shot.json")
    for name in ("shot", "unannotated"):
        save(APART, f"truth/{name}.png")
    save(BIG, "out/shot.png")
    Path("out/log.json").write_text('{"loss": 1}\n{"loss": 0}')
    assert pri("out", "truth") == pri("truth", "out") == {"shot": 1}
    Path("truth/shot.json").write_text('{"shapes": [')
    with pytest.raises(FcrError, match=r"shot\.json: not valid"):
        pri("out", "truth")


def test_an_empty_list_of_results_found_nothing():
    truth = written(data_set([annotation(BIG, 1), annotation(BIG, 2)], ["a.jpg", "b.jpg"]))
    scores = evaluate_folder(written([], "none.json"), truth, metrics="covering")
    assert list(scores.images) == ["a", "b"] and scores.overall.covering < 0.7


def test_images_of_one_name_are_told_apart_by_their_folders():
    for folder, (top, left) in {"day": (2, 4), "night": (9, 17)}.items():
        shape = {"shape_type": "rectangle", "points": [[left, top], [left + 9, top + 9]]}
        written(labelme(shape), f"truth/{folder}/1.json")
        save(box(top, left, top + 10, left + 10), f"ours/{folder}/1.png")
    Path("ours/log.json").write_text('{"task": "segmentation"}\n{"epoch": 2}\n')
    scores = evaluate_folder("ours", "truth")
    assert list(scores.images) == ["day/1", "night/1"] and scores.overall.pri == 1
    scores = evaluate_folder("ours/night", "truth", subset=True)
    assert list(scores.images) == ["night/1"] and scores.overall.pri == 1
