"""Learning and predicting, through the library."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import data as samples
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier

import fcr_cli
from fcr_cli.classes import learning, lessons, model
from fcr_cli.classes.marks import Marks
from fcr_cli.run.teaching import MarkedImage, Teaching
from tests.classes.helpers import BERRIES, SHAPE, mean_iou, scene, scribbled
from tests.helpers import HIERARCHIES, assert_valid, needs_model, patches

SCENES, NEW = [scene(seed) for seed in range(3)], scene(10)
IMAGES, CLASSES, OBJECTS = zip(*SCENES)


def learned(images=IMAGES, marks=CLASSES, *names, **options):
    return fcr_cli.learn(images, marks, *names, **{"method": "tree"} | options)


@pytest.fixture(scope="module")
def classes():
    return learned(IMAGES, CLASSES, ["berry", "tile"])


def test_it_finds_the_classes_in_a_new_image(classes):
    assert classes.names == {0: "background", 1: "berry", 2: "tile"}
    assert mean_iou(classes.predict(NEW.image), NEW.classes) > 0.99
    assert min(classes.scores.values()) > 0.98


def test_the_regions_have_their_pixels_class(classes):
    labels, table = classes.regions(NEW.image)
    assert_valid(labels, SHAPE)
    names = np.array(list(classes.names.values()))
    assert np.array_equal(table["class"][labels - 1], names[classes.predict(NEW.image)])
    assert ((table["confidence"] > 0.8) & (table["confidence"] <= 1)).all()


@pytest.mark.parametrize("method", HIERARCHIES)
def test_scribbles_on_an_easy_image_do_as_well_as_a_forest(method):
    marks = scribbled(CLASSES[0])
    first, second = (multiscale_basic_features(e, channel_axis=2) for e in (IMAGES[0], NEW.image))
    forest = RandomForestClassifier(30, random_state=0).fit(first[~marks.mask], marks.compressed())
    theirs = forest.predict(second.reshape(-1, second.shape[2])).reshape(SHAPE)
    ours = learned(IMAGES[:1], [marks], method=method).predict(NEW.image)
    assert mean_iou(ours, NEW.classes) >= max(mean_iou(theirs, NEW.classes), 0.97)


@needs_model
def test_deep_tells_a_cat_from_a_ground_of_like_colours():
    cat, wall = samples.chelsea()[40:280, 100:340], samples.coffee()[:240, -240:]
    marks = np.repeat([1, 2], 240)[None].repeat(240, 0)
    found = learned([np.hstack([cat, wall])], [scribbled(marks)], method="deep")
    assert mean_iou(found.predict(np.hstack([wall, cat])[:, ::-1]), marks) > 0.93


def test_objects_that_touch_come_out_apart():
    found = learned(IMAGES, OBJECTS, objects="berry")
    for each in (NEW, scene(11)):
        labels, table = found.regions(each.image)
        berries = table["label"][table["class"] == "berry"]
        assert len(berries) == BERRIES
        for own in (each.objects == number + 1 for number in range(BERRIES)):
            assert (
                max((own & (labels == n)).sum() / (own | (labels == n)).sum() for n in berries)
                > 0.8
            )


@pytest.mark.parametrize("values", [(7, 255, 3), (-1, 70_000, 0)])
def test_it_answers_in_the_marks_own_values(values):
    found = learned(IMAGES[:1], [np.take(values, CLASSES[0])])
    assert mean_iou(found.predict(NEW.image), np.take(values, NEW.classes)) > 0.98


@pytest.mark.parametrize(("count", "kind"), [(5, np.uint16), (5, np.float32), (40, np.int16)])
def test_a_class_that_shows_only_in_the_last_band_is_found(count, kind):
    def bands(classes, seed):
        values = np.random.default_rng(seed).normal(20_000, 2000, (*SHAPE, 1)).repeat(count, 2)
        values[..., -1] = 100 + 20 * classes + np.random.default_rng(seed).normal(0, 2, SHAPE)
        return values.astype(kind)

    found = learned([bands(each, i) for i, each in enumerate(CLASSES)])
    assert mean_iou(found.predict(bands(NEW.classes, 9)), NEW.classes) > 0.97


def test_an_image_is_not_stretched_by_itself():
    grey = [
        (1000 + 40 * s.classes.astype(int) + s.image[..., 0] % 8).astype(np.uint16) for s in SCENES
    ]
    found = learned(grey)
    for value in range(3):
        flat = 1000 + 40 * value + np.random.default_rng(0).integers(8, size=SHAPE, dtype=np.uint16)
        assert (found.predict(flat) == value).mean() > 0.99


def test_left_out_pixels_stay_out_and_teach_nothing(classes):
    visible = np.indices(SHAPE)[1] < 100
    found = classes.predict(NEW.image, mask=visible)
    assert np.array_equal(found.mask, ~visible)
    assert mean_iou(found.compressed(), NEW.classes[visible]) > 0.99
    clear = [np.dstack([each, 255 * visible]).astype(np.uint8) for each in IMAGES]
    wrong = [np.where(visible, each, 1) for each in CLASSES]
    assert mean_iou(learned(clear, wrong).predict(NEW.image), NEW.classes) > 0.98


def test_windows_leave_no_seam(monkeypatch):
    def job(seed):
        """Two classes that differ only in the spread of their noise."""
        marks = patches(np.random.default_rng(seed), (200, 200), 9) % 2
        return np.random.default_rng(seed).normal(0, 1 + marks), marks

    found, image = learned(*zip(job(0), job(1))), job(2)[0]
    whole = found.predict(image)
    assert mean_iou(whole, job(2)[1]) > 0.85
    monkeypatch.setattr(model, "_WINDOW_SIDE", 50)
    differing = (found.predict(image) != whole).mean()
    monkeypatch.setattr(model, "MARGIN", 0)
    assert differing < 0.3 * (found.predict(image) != whole).mean()


def test_spots_are_found_at_other_contrasts_than_those_marked():
    def job(seed, gain):
        rng = np.random.default_rng(seed)
        marks = ndimage.gaussian_filter(rng.normal(size=SHAPE), 2) > 0.15
        shading = ndimage.gaussian_filter(rng.normal(0, 30, SHAPE), 12)
        return 5 * seed + gain * (marks + shading + rng.normal(0, 0.3, SHAPE)), marks

    found = learned(*zip(*(job(seed, 2) for seed in range(4))))
    for gain in (2, 4):
        image, marks = job(2, gain)
        assert mean_iou(found.predict(image), marks) > 0.88


def test_one_marked_pixel_for_each_class_is_enough_to_run():
    marks = np.ma.masked_all(SHAPE, int)
    for value in range(3):
        places = np.argwhere(ndimage.binary_erosion(CLASSES[0] == value, iterations=4))
        marks[tuple(places[0])] = value
    assert (learned(IMAGES[:1], [marks]).predict(NEW.image) == NEW.classes).mean() > 0.8


@pytest.mark.parametrize("shape", [(1, 1), (2, 300), (17, 3)])
def test_any_size_is_predicted(classes, shape):
    assert (classes.predict(np.full((*shape, 3), (50, 80, 190), np.uint8)) == 2).all()


def test_the_same_marks_give_the_same_file_with_any_threads(classes, tmp_path):
    classes.save(tmp_path / "first.fcr")
    learned(IMAGES, CLASSES, ["berry", "tile"], threads=2).save(tmp_path / "second.fcr")
    assert (tmp_path / "first.fcr").read_bytes() == (tmp_path / "second.fcr").read_bytes()


def test_held_out_scores_do_not_flatter_marks_that_mean_nothing():
    rng = np.random.default_rng(0)
    marks = [rng.integers(2, size=(12, 16)).repeat(8, 0).repeat(8, 1) for _ in IMAGES]
    assert max(learned(IMAGES, marks).scores.values()) < 0.5


def test_of_many_images_a_few_are_taken_and_those_have_every_class():
    def marked(number):
        return MarkedImage(
            str(number), None, lambda: Marks.of(np.array([[1, 2, 2 + (number == 321)]]))
        )

    teaching = Teaching.of(map(marked, range(500)), None, True, True)
    assert (teaching.marked, len(teaching.chosen)) == (500, learning.MOST_IMAGES)
    assert "321" in [each.name for each in teaching.chosen]


def test_of_a_large_image_a_few_windows_are_taken_and_those_have_every_class():
    marks = np.ones((6000, 6000), np.uint8)
    marks[5000, 5000] = 2
    chosen = lessons._best_windows(lessons.Truth(marks, marks), marks.shape, 1e6)
    assert sum(np.prod(each.shape) for each in chosen) < 1.2e6
    assert any((marks[each.core] == 2).any() for each in chosen)
    (only,) = lessons._best_windows(lessons.Truth(marks[:800, :800], marks), (800, 800), 2e5)
    assert np.prod(only.shape) < 2.1e5


@pytest.mark.parametrize(
    ("images", "marks", "message"),
    [
        (IMAGES[:1], [np.ones(SHAPE, int)], "only one class"),
        (IMAGES[:1], [np.ma.masked_all(SHAPE, int)], "hold nothing"),
        (IMAGES[:1], [CLASSES[0].T], "marks 1: is 96x128 and its image is 128x96"),
        (IMAGES[:1], [CLASSES[0] / 3], "whole"),
        (IMAGES[0], CLASSES[0], "a list of"),
        (IMAGES, CLASSES[:2], "as many"),
        ([IMAGES[0], IMAGES[1][..., 0]], CLASSES[:2], "image 2: has 1 band of 8 bits"),
    ],
)
def test_what_cannot_be_learned_is_refused(images, marks, message):
    with pytest.raises(fcr_cli.FcrError, match=message):
        learned(images, marks)


@pytest.mark.parametrize("image", [NEW.image[..., 0], NEW.image.astype(np.uint16)])
def test_other_bands_or_another_depth_are_refused(classes, image):
    with pytest.raises(fcr_cli.FcrError, match="learned from 3 bands of 8 bits"):
        classes.predict(image)
