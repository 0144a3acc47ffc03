"""`matte` and `cutout` on pictures whose alpha is known."""

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage import data as samples

import fcr_cli
from tests.helpers import disc, disc_alpha, resized


def laid_on(ground, colours, alpha):
    return np.rint(alpha[..., None] * colours + (1 - alpha[..., None]) * ground).astype(np.uint8)


@pytest.mark.parametrize("width", [200, 900, 3000])
@pytest.mark.parametrize("error", [-0.004, 0.004])
def test_a_hard_edge_is_found_again_smooth_and_sharp(width, error):
    place = (width, width * 3 // 4, (width / 2, width * 0.37))
    truth, image = disc_alpha(*place, 0.3 * width), disc(*place, 0.3 * width)
    alpha = fcr_cli.matte(disc_alpha(*place, (0.3 + error) * width) > 0.5, image)
    assert alpha.dtype == np.float32
    assert np.abs(alpha - truth).sum() < 0.2 * (2 * np.pi * 0.3 * width)  # pixels, along the edge
    assert ((alpha > 0) & (alpha < 1)).sum() < 2.5 * (2 * np.pi * 0.3 * width)


def test_hair_keeps_its_strands_and_loses_the_grounds_colour():
    rng, plan = np.random.default_rng(0), Image.new("L", (2400, 2400))
    pen = ImageDraw.Draw(plan)
    for angle in rng.uniform(0, 2 * np.pi, 400):
        ends = [
            1200 + 1200j + radius * np.exp(1j * (angle + radius / 3000)) for radius in (700, 950)
        ]
        pen.line([(each.real, each.imag) for each in ends], 255, 4)
    body = disc_alpha(600, 600, (300, 300), 205)
    truth = np.maximum(body, np.array(plan.reduce(4)) / 255)
    image = laid_on([20, 200, 40], [110, 70, 40], truth)
    alpha, strands = fcr_cli.matte(body > 0.5, image), (body == 0) & (truth > 0.5)
    assert alpha[strands].mean() > 0.6 * truth[strands].mean() and alpha[truth == 0].mean() < 0.005
    cutout = fcr_cli.cutout(alpha, image)
    assert np.percentile(cutout[cutout[..., 3] > 64, 1], 99) < 95


@pytest.mark.parametrize("ground", [255, 128, 0])
def test_the_inside_is_solid_though_it_has_the_grounds_colour(ground):
    truth = disc_alpha(512, 512, (256, 256), 230)
    alpha = fcr_cli.matte(truth > 0.5, laid_on(ground, samples.astronaut(), truth))
    assert (alpha[disc_alpha(512, 512, (256, 256), 214) > 0] == 1).all()


def test_a_plain_picture_leaves_the_mask_as_it_is():
    mask = disc_alpha(400, 300, (200, 150), 100) > 0.5
    alpha = fcr_cli.matte(mask, np.full((300, 400, 3), 90, np.uint8))
    assert np.array_equal(alpha, mask)


@pytest.mark.parametrize("seed", range(12))
def test_any_mask_of_any_size_gives_an_alpha_that_keeps_to_what_is_visible(seed):
    rng = np.random.default_rng(seed)
    height, width = rng.choice([1, 2, 5, 37, 130], 2) if seed else (2, 3000)
    image = resized(samples.coffee(), width, height)
    mask = ndimage.gaussian_filter(rng.normal(size=(height, width)), seed) > 0
    visible = rng.random((height, width)) > seed % 2 * 0.3
    alpha = fcr_cli.matte(mask, np.ma.masked_where(~np.dstack([visible] * 3), image))
    assert alpha.shape == mask.shape and ((alpha >= 0) & (alpha <= visible)).all()
    for plain in (False, True):
        assert (fcr_cli.matte(np.full_like(mask, plain), image) == plain).all()


def test_floats_are_used_as_they_are_and_other_shapes_are_refused(photo):
    alpha = np.random.default_rng(0).random(photo.shape[:2])
    assert np.abs(fcr_cli.cutout(alpha, photo)[..., 3] - 255 * alpha).max() < 0.51
    for call in (fcr_cli.matte, fcr_cli.cutout):
        for wrong in (alpha[1:], photo, "mask.png"):
            with pytest.raises(fcr_cli.FcrError):
                call(wrong, photo)


def test_far_apart_dots_and_a_hairline_stay_themselves():
    page = np.full((400, 3300, 3), 255, np.uint8)
    page[100] = 0
    page[200:260].reshape(3, 20, 165, 20, 3)[:, 5:15, :, 5:15] = 0
    dots, line = np.zeros((2, 400, 3300), bool)
    line[100] = dots[225:235, 5:15] = dots[225:235, 3285:3295] = True
    for mask in (dots, line):
        assert np.array_equal(fcr_cli.matte(mask, page) > 0.5, mask)


def test_a_faint_alpha_gives_finite_colours():
    alpha = np.exp(-np.arange(200, dtype=np.float32) / 2)[None].repeat(5, 0)
    assert fcr_cli.cutout(alpha, np.full((5, 200), 0.5))[..., :3] == pytest.approx(0.5)
