import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage
from skimage import data as samples

import fcr_cli
from benchmarks.drawings import KINDS, found_share, picture
from fcr_cli.core.pixels import as_picture
from fcr_cli.methods import pipeline
from fcr_cli.methods.details import grafting, things
from fcr_cli.methods.registry import METHODS
from fcr_cli.methods.tree.settings import TreeSettings
from tests.helpers import HIERARCHIES, assert_valid, is_nested, load, resized, same_regions


def noisy(image, noise, seed=0):
    values = image + np.random.default_rng(seed).normal(0, noise, image.shape)
    return values.round().clip(0, 255).astype(np.uint8)


def as_jpeg(image, quality):
    Image.fromarray(image).save(file := io.BytesIO(), "jpeg", quality=quality)
    return np.array(Image.open(file))


def dots(side, contrasts, pitch=20):
    """A lattice of dark dots, whose contrasts take turns."""
    rows, columns = np.ogrid[:side, :side]
    is_dot = np.hypot(rows % pitch - pitch // 2, columns % pitch - pitch // 2) < 4.5
    turns = (rows // pitch * 7 + columns // pitch) % len(contrasts)
    return np.dstack([200 - is_dot * np.take(contrasts, turns)] * 3).astype(np.uint8)


def on_white(photo, shape, margin=60):
    return np.pad(
        np.where(shape[..., None], photo, 255), [(margin,), (margin,), (0,)], constant_values=255
    )


def count(image, method="tree", **settings):
    return fcr_cli.segment(image, method, **settings).max()


def is_left_to_the_tree(image, method="tree"):
    sizes = "auto", METHODS[method].usual_size
    found = [fcr_cli.segment(image, method, work_size=each) for each in sizes]
    return np.array_equal(*found)


@pytest.fixture(scope="module")
def page():
    return picture("lettering")[0][:400, :600]


@pytest.fixture(scope="module")
def product():
    rows, columns = np.ogrid[-150:150, -150:150]
    return on_white(samples.astronaut()[:300, 70:370], np.hypot(rows, columns) < 140, margin=120)


@pytest.mark.parametrize("method", HIERARCHIES)
@pytest.mark.parametrize(("name", "least"), [("spots.jpg", 0.95), ("poster.png", 0.9)])
def test_spots_and_lettering_are_found_by_default(cases, method, name, least):
    image = fcr_cli.read_image(cases / "detail" / name)
    truth = load(cases / "detail" / f"{name[:-4]}.truth.png").astype(int) + 1
    assert found_share(fcr_cli.segment(image, method), truth) >= least
    assert fcr_cli.segment(image, method, work_size=64).max() < 30


@pytest.mark.parametrize("kind", KINDS)
def test_other_such_pictures(kind):
    image, truth = picture(kind, seed=3)
    tree = fcr_cli.segment_tree(image)
    assert_valid(labels := tree.cut(), image.shape)
    assert found_share(labels, truth) > 0.88 and labels.max() < 1.2 * truth.max()
    assert (coarse := tree.cut(regions=7)).max() == 7 and is_nested(labels, coarse)


def test_a_click_on_a_spot_gives_the_spot():
    image, truth = picture("dark spots")
    spot = truth == 40
    assert (
        fcr_cli.segment_tree(image).select([np.argwhere(spot).mean(0)]) != spot
    ).sum() < spot.sum() / 10


@pytest.mark.parametrize("name", ["astronaut", "coffee", "rocket", "camera"])
def test_a_large_photo_gives_tens_of_regions(name):
    assert fcr_cli.segment(resized(getattr(samples, name)(), 2400, 1800), "tree").max() < 100


def test_a_photo_with_a_noiseless_sky_gets_hardly_a_small_thing(data):
    image = fcr_cli.read_image(data / "coco/images/train/000000105455.jpg")
    assert count(image) <= count(image, work_size=320) + 2


@pytest.mark.parametrize("name", ["42044", "106025"])
def test_a_dark_ground_that_leaks_into_an_animal_does_not_swallow_it(data, name):
    image = fcr_cli.read_image(data / f"BSDS300/images/train/{name}.jpg")
    found = [fcr_cli.segment(image, "tree", **each) for each in ({}, {"work_size": 320})]
    assert fcr_cli.evaluate(*found).pri > 0.97


@pytest.mark.parametrize("method", HIERARCHIES)
@pytest.mark.parametrize(
    ("name", "least", "most"),
    [
        ("doc.png", 1003, 1003),
        ("doc-noise2.png", 990, 1015),
        ("dots1700.png", 7226, 7226),
        ("dots1800.png", 8101, 8101),
        ("nuclei.tif", 70, 135),  # nuclei that touch are one region
    ],
)
def test_pages_dots_and_nuclei(data, method, name, least, most):
    assert least <= count(fcr_cli.read_image(data / "faults/small" / name), method) <= most


@pytest.mark.parametrize("method", HIERARCHIES)
def test_real_photos_on_white_are_left_to_the_tree(data, method):
    banana, head = (
        fcr_cli.read_image(data / f"faults/small/{name}-white.jpg")
        for name in ("banana1", "person8")
    )
    assert is_left_to_the_tree(banana, method) and is_left_to_the_tree(head, method)
    mask, truth = fcr_cli.segment_tree(head, method).select([(189, 339)]), head.min(2) < 235
    assert (mask & truth).sum() > 0.9 * (mask | truth).sum()


def test_subjects_on_white_keep_their_regions(data):
    changes = []
    for file in sorted((data / "subjects/images/train").iterdir())[7::160]:
        (truth,) = (data / "subjects/truth/train").glob(f"{file.stem}.*")
        shape = np.array(Image.open(truth).convert("L"))
        image = as_jpeg(
            on_white(np.array(Image.open(file).convert("RGB")), shape > shape.max() / 2), 90
        )
        changes.append(abs(count(image) - count(image, work_size=320)))
    assert len(changes) == 25 and np.count_nonzero(changes) <= 3 and max(changes) <= 5


def test_a_caption_is_found_and_the_object_above_it_keeps_its_regions(product):
    assert is_left_to_the_tree(product)
    labelled = Image.fromarray(product)
    ImageDraw.Draw(labelled).text(
        (90, 480), "F l i g h t   s u i t", "black", ImageFont.load_default(36)
    )
    image = np.array(labelled)
    labels, coarse = (fcr_cli.segment(image, "tree", **each) for each in ({}, {"work_size": 320}))
    letters = ndimage.label((image[470:] < 128).all(2))[0]
    assert found_share(labels[470:], letters) == 1
    assert same_regions(labels[:450], coarse[:450])


def test_more_noise_changes_the_count_gradually(page):
    counts = np.array([count(noisy(page, n)) for n in (0, 0.5, 1, 1.5, 2, 3, 4, 6, 9, 13, 18)])
    assert counts[0] > 150 and np.abs(counts / counts[0] - 1).max() < 0.05


def test_faint_things_fade_into_the_noise_one_by_one():
    image = dots(500, np.geomspace(8, 120, 25).astype(int), pitch=30)
    counts = np.array([count(noisy(image, n)) for n in (0, 1, 2, 3, 4, 6, 8, 12, 16, 24)])
    assert counts[0] > 260 and 60 < counts[-1] < 0.7 * counts[0]
    assert np.abs(np.diff(counts)).max() < 0.2 * counts[0]


@pytest.mark.parametrize("noise", [0, 4])
def test_a_lower_jpeg_quality_changes_the_count_gradually(page, noise):
    counts = np.array([count(as_jpeg(noisy(page, noise), q)) for q in (95, 85, 75, 60, 45, 30)])
    assert np.abs(counts / count(page) - 1).max() < 0.08


def test_a_larger_canvas_changes_nothing(page):
    wider = [
        np.array(Image.fromarray(page).crop((0, 0, 600 + more, 400 + more)))
        for more in (0, 300, 1500)
    ]
    counts = [count(np.where(each.any(2, keepdims=True), each, page[0, 0])) for each in wider]
    assert np.ptp(counts) <= 0.03 * counts[0]
    for side in (400, 900, 1800):
        assert count(dots(side, [150])) == (side // 20) ** 2 + 1


@pytest.mark.parametrize("seed", range(3))
def test_the_blobs_of_a_faint_texture_are_no_things(seed):
    grain = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(600, 800)), 2)
    faint, clear = (np.uint8(120 + contrast * (grain > 2 * grain.std())) for contrast in (7, 30))
    assert count(faint) == 1 and count(clear) > 300


def test_doubtful_things_get_a_hint_that_works():
    faint = as_picture(dots(600, [7], pitch=30))
    result = pipeline.run(faint, TreeSettings())
    assert result.labels.max() == 1
    assert result.hints == ("for 400 doubtful small things, try --scale 0.2",)
    followed = pipeline.run(faint, TreeSettings(scale=0.2))
    assert followed.labels.max() == 401 and not followed.hints
    assert not pipeline.run(as_picture(dots(600, [70], pitch=30)), TreeSettings()).hints


def test_the_quick_look_skips_only_what_has_no_things(monkeypatch, page):
    skipped = []
    monkeypatch.setattr(grafting, "can_hold_things", lambda survey: True)
    for height in range(40, 200, 20):
        image = resized(samples.grass()[..., None].repeat(3, 2), 600, 400)
        image[:height] = page[:height]
        if not things.can_hold_things(grafting.survey(as_picture(image))):
            skipped.append(height)
            assert is_left_to_the_tree(image)
    assert 0 < len(skipped) < 8


def test_hidden_pixels_stay_out_of_things(page):
    visible = np.indices(page.shape[:2]).sum(0) % 300 > 40
    labels = fcr_cli.segment(page, "tree", mask=visible)
    assert_valid(labels, page.shape, visible)
    assert labels.max() > 0.8 * count(page)


def test_clicks_beside_things_go_to_the_ordinary_selector(product):
    image = product.copy()
    image[30:40, 30:40] = 0
    tree, plain = (fcr_cli.segment_tree(image, **each) for each in ({}, {"work_size": 320}))
    spot, face = (35, 35), (240, 270)
    assert tree.select([spot]).sum() == 100
    assert np.array_equal(tree.select([face]), plain.select([face]))
    assert np.array_equal(tree.select([spot, face]), tree.select([spot]) | tree.select([face]))
    assert not tree.select([spot], [(31, 31)])[31, 31]


def test_the_shading_of_a_pale_object_on_white_is_no_things():
    rows, columns = np.ogrid[-130:130, -130:130]
    pale = (samples.astronaut()[20:280, 100:360] * 2.5).clip(0, 255).astype(np.uint8)
    image = as_jpeg(on_white(pale, np.hypot(rows, columns) < 125, margin=120), 90)
    assert abs(count(image) - count(image, work_size=320)) <= 4


def test_spots_are_kept_on_the_plain_half_and_not_on_the_textured_one():
    texture = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(600, 300)), 4)
    image = dots(600, [40], pitch=30).astype(float)
    image[:, 300:] += 4 * texture[..., None] / texture.std()
    labels = fcr_cli.segment(image.round().astype(np.uint8), "tree")
    on_plain, on_texture = (len(np.unique(each)) for each in (labels[:, :240], labels[:, 360:]))
    assert on_plain == 161 and on_texture < 20


def test_things_leave_no_crumbs_of_the_trees_pieces():
    pieces = fcr_cli.segment_tree(as_jpeg(noisy(picture("dark spots")[0], 2), 85)).pieces
    assert np.mean(np.bincount(pieces.ravel())[1:] < 3) < 0.01


def test_what_shows_of_a_burnt_out_object_on_white_is_no_things():
    rows, columns = np.ogrid[-130:130, -130:130]
    burnt = (resized(samples.rocket(), 260, 260) * 4.0).clip(0, 255).astype(np.uint8)
    image = as_jpeg(on_white(burnt, np.hypot(rows, columns) < 125, margin=120), 90)
    assert count(image) <= count(image, work_size=320) + 1


def test_spots_that_touch_a_photographed_object_are_left_to_the_tree():
    rows, columns = np.ogrid[-130:130, -130:130]
    dark = resized(samples.astronaut(), 260, 260) // 2
    image = on_white(dark, np.hypot(rows, columns) < 125, margin=120)
    rows, columns = np.ogrid[-250:250, -250:250]
    for angle in np.arange(8) * np.pi / 4:
        image[np.hypot(rows - 128 * np.sin(angle), columns - 128 * np.cos(angle)) < 6] = (0, 200, 0)
    assert is_left_to_the_tree(image)
