import numpy as np
import pytest

import fcr_cli
from tests.helpers import HIERARCHIES, drawing, fcr, load, refused, save

pytestmark = pytest.mark.usefixtures("here")


@pytest.mark.parametrize("method", HIERARCHIES)
def test_the_command_takes_x_first_and_matches_the_library(photo, method):
    fcr("cut", "a.png", "--at", "40,70", "--at", "52,25", "--not", "110,5", "--method", method)
    mask, cutout = load("a.mask.png"), load("a.cutout.png")
    expected = fcr_cli.segment_tree(photo, method).select([(70, 40), (25, 52)], [(5, 110)])
    assert np.array_equal(mask, 255 * expected) and np.array_equal(cutout[..., 3] > 127, expected)
    assert np.array_equal(cutout[expected, :3], photo[expected]) and not cutout[~expected].any()
    assert 0.02 < (cutout[expected, 3] < 255).mean() < 0.6
    assert np.array_equal(cutout, fcr_cli.cutout(expected, photo))


@pytest.mark.parametrize("prompt", [["--at", "480,450"], ["--box", "150,140,810,790"]])
def test_a_shape_comes_out_at_full_size(prompt):
    image, truth = drawing(2000, 1500)
    fcr("cut", save(image, "d.png"), *prompt, "-o", "out")
    assert ((load("out/d.mask.png") > 0) != (truth == 1)).sum() < 0.02 * (truth == 1).sum()


def test_refusals(photo):
    assert "outside the picture, which is 120x96" in refused("cut", "a.png", "--at", "10,96")
    assert "both inside and outside" in refused("cut", "a.png", "--at", "9,9", "--not", "9,9")
    assert "X,Y" in refused("cut", "a.png", "--at", "10", status=2)
    assert "--at" in refused("cut", "a.png", status=2)
    save(photo, "a.mask.png")
    assert "not made by fcr" in refused("cut", "a.png", "--at", "9,9")
