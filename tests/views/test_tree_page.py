import shlex

import numpy as np
import pytest
from scipy.ndimage import distance_transform_edt

import fcr_cli
from tests.helpers import fcr, load, resized, save

NAME = "<img src=x onerror=alert(1)>{{photo}} 'a'"


def opened(page, here, image, *flags):
    fcr("segment", save(image, f"{NAME}.png"), "--method", "tree", "--save", "html", *flags)
    page.goto((here / f"{NAME}.html").as_uri())
    page.get_by_text("0 pixels picked").wait_for()


def saved(page, button):
    with page.expect_download() as saving:
        page.press(button, "Enter")
    return load(saving.value.path())


def point_in(page, region):
    box, depths = (
        page.locator("#view").bounding_box(),
        distance_transform_edt(np.pad(region, 1))[1:-1, 1:-1],
    )
    y, x = (
        np.add(np.unravel_index(depths.argmax(), region.shape), 0.5)
        * box["width"]
        / region.shape[1]
    )
    return box["x"] + x, box["y"] + y


@pytest.mark.parametrize("size", [(120, 96), (1700, 1300)])
def test_picks_are_pixels_at_any_scale(page, here, photo, size):
    opened(page, here, image := resized(photo, *size))
    tree = fcr_cli.segment_tree(image)
    assert page.inner_text("#status") == f"{tree.cut().max()} regions at scale 0.500"
    assert page.inner_text("h1") == NAME and page.is_disabled("#save")
    coarse, fine = tree.cut(), tree.cut(scale=0.2)
    first = coarse == np.bincount(coarse.ravel()).argmax()
    added, removed = (fine == np.bincount(fine[side]).argmax() for side in (~first, first))
    page.mouse.click(*point_in(page, first))
    page.fill("#scale", "0.2")
    for region in (added, removed):
        page.mouse.click(*point_in(page, region))
    assert np.array_equal(saved(page, "#save")[..., 0] > 0, (first | added) & ~removed)
    page.keyboard.press("Control+z")
    cutout = saved(page, "#cutout")
    assert np.array_equal(cutout[..., 3], 255 * (first | added))
    assert np.abs(cutout[first, :3].astype(int) - image[first]).mean() < 1.5
    assert np.array_equal(saved(page, "#labels"), fine)


@pytest.mark.parametrize(
    "flags",
    [
        ["--scale", 0.5243, "--work-size", 64],
        ["--regions", 1000],
        ["--min-size", 150, "--bands", "2"],
    ],
)
def test_the_command_on_screen_makes_the_cut_on_screen(page, here, photo, flags):
    opened(page, here, photo, *flags)
    assert np.array_equal(saved(page, "#labels"), load(f"{NAME}.labels.png"))
    for field, value in (("#scale", "0.31"), ("#count", "7"), ("#count", "900")):
        page.fill(field, value)
        page.press(field, "Tab")
        fcr(*shlex.split(page.inner_text("#command"))[1:], "-o", "again")
        assert np.array_equal(saved(page, "#labels"), labels := load(f"again/{NAME}.labels.png"))
        assert page.inner_text("#status").startswith(f"{labels.max()} regions")


def test_dragging_and_the_keyboard(page, here, photo):
    opened(page, here, photo)
    labels, box = load(f"{NAME}.labels.png"), page.locator("#view").bounding_box()
    page.mouse.move(box["x"] + 1, y := box["y"] + 40.5 * box["height"] / 96)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] - 1, y)
    page.mouse.up()
    assert np.array_equal(saved(page, "#save")[..., 0] > 0, np.isin(labels, labels[40]))
    page.press("#clear", "Enter")
    for key in ("Shift+ArrowLeft", "Shift+ArrowUp", "Space", "["):
        page.press("#view", key)
    assert np.array_equal(saved(page, "#save")[..., 0] > 0, labels == labels[43, 55])
    assert page.inner_text("#status").endswith("0.480")
