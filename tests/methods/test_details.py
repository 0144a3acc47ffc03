import numpy as np
import pytest
from skimage import data as samples

import fcr_cli
from benchmarks.drawings import KINDS, found_share, picture
from tests.helpers import HIERARCHIES, assert_valid, is_nested, load, resized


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


def test_a_photo_with_a_noiseless_sky_gets_no_small_things(data):
    image = fcr_cli.read_image(data / "coco/images/train/000000105455.jpg")
    found = [fcr_cli.segment(image, "tree", **each) for each in ({}, {"work_size": 320})]
    assert np.array_equal(*found)
