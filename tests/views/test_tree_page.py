import shlex
import shutil

import numpy as np
import pytest

import fcr_cli
from fcr_cli.files.safety.records import is_unedited
from tests.helpers import fcr, load, resized, save

point_in = pytest.importorskip("tests.browsers").point_in
NAME = "<img src=x onerror=alert(1)>{{photo}} 'a'"


def opened(page, here, image, *flags, name=NAME):
    fcr("segment", save(image, f"{name}.png"), "--method", "tree", "--save", "html", *flags)
    page.goto((here / f"{name}.html").as_uri())
    page.wait_for("#picked", "0 pixels picked")


def saved(page, button):
    return load(page.downloaded(button))


@pytest.mark.parametrize("size", [(120, 96), (1700, 1300)])
def test_picks_are_pixels_at_any_scale(page, here, photo, size):
    opened(page, here, image := resized(photo, *size))
    tree = fcr_cli.segment_tree(image)
    assert page.text("#status") == f"{tree.cut().max()} regions at scale 0.500"
    assert page.text("h1") == NAME and not page["#save"].is_enabled()
    coarse, fine = tree.cut(), tree.cut(scale=0.2)
    first = coarse == np.bincount(coarse.ravel()).argmax()
    added, removed = (fine == np.bincount(fine[side]).argmax() for side in (~first, first))
    page.click(point_in(first))
    page.fill("#scale", "0.2")
    for region in (added, removed):
        page.click(point_in(region))
    page.screenshot("tree-page")
    assert np.array_equal(saved(page, "#save"), 255 * ((first | added) & ~removed))
    page.press("Ctrl+z")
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
        own = shutil.copy(page.downloaded("#labels"), here / f"{NAME}.labels.png")
        assert is_unedited(own)
        labels = load(own)
        fcr(*shlex.split(page.text("#command"))[1:])  # in place of the page's file
        assert np.array_equal(labels, load(own))
        assert page.text("#status").startswith(f"{labels.max()} regions")


def test_dragging_and_the_keyboard(page, here, photo):
    opened(page, here, photo)
    labels = load(f"{NAME}.labels.png")
    page.drag((0.5, 40.5), (119.5, 40.5))
    assert np.array_equal(saved(page, "#save") > 0, np.isin(labels, labels[40]))
    page["#clear"].click()
    page.click((30.5, 30.5))
    page.press("Delete", "Shift+ArrowRight", "Shift+ArrowDown", "Space", "[")
    at = int(30.5 + 40 / page.view()[2])
    assert np.array_equal(saved(page, "#save") > 0, labels == labels[at, at])
    assert page.text("#status").endswith("0.480")


def test_a_click_on_a_picked_part_removes_at_a_coarser_scale(page, here, photo):
    opened(page, here, photo, "--scale", 0.1)
    page.click((60, 20))
    page.fill("#scale", "0.9")
    page.click((60, 20))
    assert page.text("#picked") == "0 pixels picked"


def test_fingers_move_the_picture_and_only_a_tap_picks(page, here, photo):
    opened(page, here, photo)
    fitted = page.view()
    page.touch([(55, 48), (50, 48), (40, 48)], [(65, 48), (70, 48), (80, 48)])
    assert page.view()[2] == pytest.approx(4 * fitted[2], rel=0.1)
    zoomed = page.view()
    page.touch([(60, 48), (58, 46), (55, 44)])
    assert page.view()[1] > zoomed[1] and page.text("#picked") == "0 pixels picked"
    page.touch([(60, 48)])
    assert page.text("#picked") != "0 pixels picked"


def test_picks_outlast_a_reload_and_leaving_warns(page, here, photo):
    opened(page, here, photo)
    assert not page.warns_on_leaving()
    page.click((60, 20))
    picked = page.text("#picked")
    assert page.warns_on_leaving()
    page.reload()
    page.wait_for("#picked", picked)
    page.downloaded("#save")
    assert not page.warns_on_leaving()


def test_one_pixel_of_a_large_photo_can_be_brushed(page, here, photo):
    opened(page, here, resized(photo, 4000, 3000))
    for _ in range(8):
        page.wheel((3000.5, 700.5), -300)
    page.press("b")
    page.fill("#brush", "1")
    page.click((3000.5, 700.5))
    assert np.argwhere(saved(page, "#save")).tolist() == [[700, 3000]]


def test_a_cutout_keeps_partial_alpha(page, here, photo):
    alpha = np.tile(np.linspace(30, 255, 120).astype(np.uint8), (96, 1))
    opened(page, here, image := np.dstack([photo, alpha]), "--regions", 1)
    page.click((60, 20))
    assert np.array_equal(saved(page, "#cutout"), image)
