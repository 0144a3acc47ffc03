"""Windows, and what zooming is for."""

import numpy as np
import pytest
from PIL import Image, ImageDraw
from skimage import data as samples

import fcr_cli
from fcr_cli.core.label_arrays import box_around
from fcr_cli.selection.guesses import Guess
from fcr_cli.selection.windows import Window
from tests.helpers import HIERARCHIES, disc_alpha, resized
from training.user import overlap


@pytest.mark.parametrize("seed", range(3))
def test_a_zoom_holds_its_points_and_so_does_its_view(seed):
    rng = np.random.default_rng(seed)
    for _ in range(300):
        shape = tuple(np.exp(rng.uniform(0, 9, 2)).astype(int))
        points = (rng.integers(shape) + rng.normal(0, rng.exponential(99), (3, 2))).astype(int)
        points = points.clip(0, np.subtract(shape, 1))
        window = Window.around(points, shape)
        assert min(window) >= 0 and window.bottom <= shape[0] and window.right <= shape[1]
        places = window.to_view(points)
        assert (places >= 0).all() and (places < window.view_shape).all()


def test_an_earlier_guess_is_moved_into_the_new_window():
    odds = np.full((24, 24), -5, np.float32)
    odds[12:, 6:] = 5  # from row 200 and column 100 of the picture
    expected = np.full((20, 20), -1)
    expected[5:, 10:], expected[15:] = 1, 0
    earlier = Guess(Window(100, 0, 300, 400), odds).as_earlier(Window(150, 0, 350, 200))
    assert np.array_equal(earlier, expected)


@pytest.fixture(scope="module")
def lawn():
    """A ball of 50 pixels in 12 megapixels of grass."""
    alpha = disc_alpha(4000, 3000, (2700, 2100), 25)[..., None].astype(np.float32)
    image = resized(samples.grass(), 4000, 3000)[..., None] * np.float32([0.5, 0.8, 0.3])
    image[2000:2200] += (alpha * ([230, 240, 60] - image))[2000:2200]
    return image.astype(np.uint8), alpha[..., 0] > 0.5


@pytest.mark.parametrize("method", HIERARCHIES)
@pytest.mark.parametrize("prompt", [{"inside": [(2100, 2700)]}, {"box": (2072, 2670, 2128, 2729)}])
def test_a_small_detail_of_a_large_photo_is_picked(lawn, method, prompt):
    image, ball = lawn
    assert overlap(fcr_cli.select(image, method=method, **prompt), ball, True) > 0.9


def test_a_mask_does_not_depend_on_what_was_asked_before():
    image = samples.coffee()
    tree, prompts = fcr_cli.segment_tree(image), ([(150, 290)], [(330, 120)])
    for column in range(20, 600, 70):
        tree.select([(200, column)])
    assert np.array_equal(tree.select(*prompts), fcr_cli.select(image, *prompts, method="tree"))


@pytest.mark.parametrize("method", HIERARCHIES)
def test_a_box_takes_a_logos_letters_with_its_emblem(method):
    logo = Image.new("RGB", (1200, 600), "white")
    pen = ImageDraw.Draw(logo)
    pen.ellipse((70, 150, 370, 450), "navy")
    pen.text((420, 250), "North Wind Co", "black", font_size=90)
    ink = np.array(logo)[..., 0] < 128
    mask = fcr_cli.select(logo, box=box_around(ink), method=method)
    assert mask[:, 400:][ink[:, 400:]].mean() > 0.97
    assert overlap(fcr_cli.matte(mask, logo) > 0.5, ink, True) > 0.95
