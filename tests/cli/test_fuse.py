import numpy as np
import pytest

import fcr_cli
from tests.helpers import fcr, load, patches, refused, save

MAPS = [patches(np.random.default_rng(count), (96, 120), count) for count in (4, 200)]


@pytest.fixture(autouse=True)
def files(here):
    save(MAPS[0].astype(np.uint8), "one.png")
    np.save("two.npy", MAPS[1])


def test_the_command_matches_the_library(photo):
    fcr("fuse", "one.png", "two.npy", "-o", "f.png", "--k2", 9)
    assert np.array_equal(load("f.png"), fcr_cli.fuse(MAPS, k2=9))
    fcr("fuse", "one.png", "two.npy", "-o", "f.npy", "--image", "a.png")
    assert np.array_equal(np.load("f.npy"), fcr_cli.fuse(MAPS, image=photo))


def test_our_left_out_pixels_stay_out():
    save(MAPS[0] > 0, "mask.png")
    fcr("segment", "a.png", "--mask", "mask.png")
    fcr("fuse", "a.labels.png", "two.npy", "-o", "f.png")
    assert np.array_equal(load("f.png") > 0, MAPS[0] > 0)


def test_refusals():
    np.save("small.npy", MAPS[1][9:])
    assert "small.npy is 120x87" in refused("fuse", "one.png", "small.npy", "-o", "f.png")
    assert "is an input" in refused("fuse", "one.png", "two.npy", "-o", "one.png", "--force")
    assert "not made by fcr" in refused("fuse", "one.png", "two.npy", "-o", "a.png")
    assert "at least two" in refused("fuse", "one.png", "-o", "f.png", status=2)


def test_the_closing_line_gives_the_share_left_out(here):
    fcr("segment", "a.png", "--mask", save(np.indices((96, 120))[0] >= 24, "m.png"))
    line = fcr("fuse", "a.labels.png", "a.labels.png", "-o", "f.png").stdout.splitlines()[0]
    assert "left out 25.0% of the pixels" in line
