"""The page of `fcr label`, in each browser, against the real server."""

import json
import resource
import signal
from pathlib import Path

import numpy as np
import pytest
import skimage.data

import fcr_cli
from tests.app.helpers import NAMES, overlap, photos, saved, served
from tests.classes.helpers import TILE
from tests.helpers import contents, needs_model, resized, save, wait_until

point_in = pytest.importorskip("tests.browsers").point_in
pytestmark = pytest.mark.usefixtures("here")
ENTER = "\ue007"  # as WebDriver has it
HOSTILE = "<img src=x onerror=faults.push(1)>"


def opened(page, server):
    page.goto(server.address)
    page.wait_for("#saving", "Saved")


@pytest.fixture
def scenes(page):
    scenes = photos()
    with served() as server:
        server.add_classes()
        opened(page, server)
        page.server = server
        yield scenes


def settled(page, stem="0"):
    wait_until(lambda: page.text("#hint") != "Selecting…" and page.text("#saving") == "Saved")
    return saved(stem)


def test_from_nothing_to_a_first_mark(page):
    (first,) = photos(1)
    Path("photos/0.png").rename(f"photos/{HOSTILE}.png")
    before = contents("photos")
    with served() as server:
        opened(page, server)
        assert page.text("h1") == f"{HOSTILE}.png" and "name your classes" in page.text("#hint")
        page.screenshot("first")
        page["#newName"].send_keys(HOSTILE + ENTER)
        page.wait_for("#classes", HOSTILE)
        page["#newName"].send_keys(HOSTILE + ENTER)
        page.wait_for("#alert", "already")
        page.click(point_in(first.classes == TILE))
        assert page.warns_on_leaving()
        page.press("1")  # perhaps before the best selection has come
        wait_until(lambda: saved(HOSTILE)[1].any())
        assert (settled(page, HOSTILE)[0][first.classes == TILE] == HOSTILE).mean() > 0.9
        assert not page.warns_on_leaving() and not page.all("img")
    assert before.items() < contents("photos").items()


def test_a_user_who_is_quicker_than_the_server_gets_each_object(page, scenes):
    points = [point_in(scenes[0].objects == number) for number in (3, 5)]
    page.server.process.send_signal(signal.SIGSTOP)
    for point, key in zip(points, "23"):
        page.click(point)
        page.press(key)
    page.press("b", "1")
    page.click((3, 3))
    page.press("2")
    page.click((124, 3))
    page.press("Ctrl+z")
    page.server.process.send_signal(signal.SIGCONT)
    wait_until(lambda: "ground" in saved()[0])
    first, second = (fcr_cli.select(scenes[0].image, [p[::-1]], method="tree") for p in points)
    expected = np.where(second, "tile", np.where(first, "berry", ""))
    names = settled(page)[0]
    assert np.array_equal(names[8:], expected[8:])
    assert [names[3, 3], names[3, 124]] == ["ground", expected[3, 124]]


def test_a_box_clicks_regions_and_the_brush_make_one_selection(page, scenes):
    tile, berry = scenes[0].classes == TILE, scenes[0].objects == 5
    top = np.flatnonzero(tile.any(1))[0]
    page.drag((89, top - 1), (100, top + 9), (120, top + 36))
    settled(page)
    page.click((105.5, top + 30.5))  # on the selection, so it takes away
    settled(page)
    page.press("r")
    page.fill("#scale", "0.5")
    page.click(point_in(berry))
    page.press("b")
    page.drag((40, 45), (60, 45))
    page.screenshot("selection")
    page.press("n")
    page.wait_for("#alert", "no class yet")
    assert not saved()[1].any()
    page.press("3")
    names, numbers = settled(page)
    assert numbers.max() == 1 and (names[45, 41:59] == "tile").all()
    assert numbers[top + 5, 100] and not numbers[top + 30, 105] and numbers[berry].mean() > 0.8


def test_a_mark_is_picked_again_changed_deleted_and_brought_back(page, scenes):
    page.press("b", "2")
    page.drag((20, 20), (60, 20))
    page.drag((20, 60), (60, 60))
    page.drag((60, 60), (60, 80))  # from a mark, so it joins that
    states = [settled(page)]
    assert states[0][1].max() == 2
    page.press("p")
    page.click((30, 20))
    page.wait_for("#hint", "Picked: berry")
    page.screenshot("picked")
    page.press("e")
    page.drag((40, 10), (40, 70))
    states.append(settled(page))
    assert not states[1][1][20, 40] and states[1][1][60, 40]
    page.press("3")
    states.append(settled(page))
    assert states[2][0][20, 30] == "tile" and states[2][0][60, 30] == "berry"
    page.press("p")
    page.click((30, 60))
    page.press("Delete", "1", "g")
    assert set(settled(page)[0].ravel()) == {"tile", "ground"}
    page.press(*["Ctrl+z"] * 4)
    assert np.array_equal(settled(page)[0], states[1][0])
    page.press("Ctrl+Shift+z")
    assert np.array_equal(settled(page)[0], states[2][0])
    colour = page.colour_at((30, 20))
    page.reload()
    page.wait_for("#saving", "Saved")
    assert page.colour_at((30, 20)) == colour


def test_suggestions_count_only_once_accepted(page, scenes):
    page.server.mark(0, scenes[0])
    page.wait_for("#learning", "none left")  # the page has noticed the change
    page.press("n")
    page.wait_for("#learning", "Accept them")
    page.press("r")
    page.click((2, 2))  # a selection, which must not be taken for the mark that is picked next
    page.press("p")
    page.click(point_in(scenes[1].objects == 4))
    page.wait_for("#hint", "Picked: berry")
    page.screenshot("suggestions")
    names = settled(page, "1")[0]
    assert overlap(names != "", scenes[1].objects == 4) > 0.8 and set(names.ravel()) == {
        "",
        "berry",
    }
    page.press("a")
    assert np.mean(settled(page, "1")[0] == np.array(NAMES)[scenes[1].classes]) > 0.95
    page.press("Ctrl+z")  # what was learned from that is not offered again
    assert not page["#accept"].is_enabled()
    page.wait_for("#learning", "Accept them")
    wait_until(page["#uncertain"].is_enabled)
    page.press("u")
    wait_until(lambda: page.text("h1") in ("2.png", "3.png"))
    page.wait_for("#learning", "Accept them")
    assert len(json.loads(page.downloaded("#export").read_text())["images"]) == 2


@needs_model
def test_the_example_in_the_docs(page):
    coins = skimage.data.coins()
    for number, picture in enumerate([coins, coins[::-1], coins.T]):
        save(picture, f"photos/{number}.png")
    with served("--names", "coin,background", method="deep") as server:
        opened(page, server)
        for left, top, right, bottom in (21, 32, 67, 76), (244, 95, 296, 145), (143, 235, 202, 289):
            page.drag((left, top), (right, bottom))
            settled(page)
            page.press("1")
        page.press("b", "2")
        for stroke in ((10, 12), (290, 12)), ((10, 156), (290, 156)), ((10, 226), (130, 226)):
            page.drag(*stroke)
        settled(page)
        wait_until(lambda: server.json("status")["isCurrent"])
        page.reload()  # so that it does not have earlier ones
        page.wait_for("#learning", "Accept them")
        page.screenshot("example")
        page.press("a")
        names, numbers = settled(page)
    assert 22 <= len(np.unique(numbers[names == "coin"])) <= 26  # there are 24


def test_by_keys_alone(page, scenes):
    page.press("b", "3", "Shift+ArrowLeft", "d", *["Shift+ArrowRight"] * 3, "d")
    names = settled(page)[0]
    assert (names[48, 60:75] == "tile").all() and not names[40].any()
    views = [page.view()]
    for key in ("+", "+", "Ctrl+ArrowLeft", "Ctrl+ArrowUp", "-", "f"):
        page.press(key)
        views.append(page.view())
        assert views[-1] != views[-2]
    assert views[-1] == views[0]
    page.press("h", "?")
    page.screenshot("keys")
    page.press("Escape", "n")
    page.wait_for("h1", "1.png")
    assert np.array_equal(saved()[0], names)


def test_on_a_tablet_a_pinch_never_paints(page, scenes):
    page.resize(768, 1024)
    page["[data-tool=brush]"].click()
    wait_until(lambda: page.view()[2] < 6.01)
    zoom = page.view()[2]
    page.touch([(55, 48), (50, 48), (45, 48)], [(65, 48), (70, 48), (75, 48)])
    assert page.view()[2] > 2 * zoom and not settled(page)[1].any()
    page.touch([(55, 48), (60, 48), (65, 48)])
    assert settled(page)[0][48, 60] == "ground"
    page.screenshot("tablet")
    assert page.run("return document.documentElement.scrollWidth <= innerWidth")


def test_one_pixel_of_fifty_megapixels(page, photo):
    image = resized(photo, 8660, 5774)
    image[4000, 7000] = 255, 0, 255
    save(image, "photos/0.tif")
    with served("--names", "dot") as server:
        opened(page, server)
        for _ in range(9):
            page.wheel((7000.5, 4000.5), -300)
        wait_until(lambda: page.colour_at((7000.5, 4000.5)) == [255, 0, 255])
        page.press("b")
        page.fill("#brush", "1")
        page.click((7000.5, 4000.5))
        page.screenshot("pixel")
        wait_until(Path("photos/marks/0.marks.json").exists)
    (mark,) = json.loads(Path("photos/marks/0.marks.json").read_text())["annotations"]
    assert mark["bbox"] == [7000, 4000, 1, 1]


def test_a_second_tab_follows_and_a_clash_is_for_the_user_to_settle(page, scenes):
    page.press("b")
    with page.in_new_tab():
        opened(page, page.server)
        page.press("b", "2")
        page.click((20, 20))
        settled(page)
    wait_until(lambda: page.colour_at((20, 20)) != pytest.approx(scenes[0].image[20, 20], abs=1))
    page.run("Object.defineProperty(document, 'hidden', {value: true})")  # so it stops asking
    page.driver.execute_async_script("setTimeout(arguments[0], 1500)")
    page.server.mark(0, scenes[0])
    theirs = saved()[0]
    page.click((60, 60))
    page.wait_for("#alert", "another tab")
    page.screenshot("clash")
    assert np.array_equal(saved()[0], theirs) and page.warns_on_leaving()
    page.all("#alert button")[1].click()
    names = settled(page)[0]
    assert [names[20, 20], names[60, 60], names[90, 120]] == ["berry", "ground", ""]


def test_a_full_disk_and_a_killed_server_are_said(page, scenes):
    server, unlimited = page.server.process, resource.RLIM_INFINITY
    resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (10, unlimited))
    page.press("b")
    page.click((20, 20))
    page.wait_for("#alert", "Not saved")
    page.screenshot("full-disk")
    page.click((60, 60))
    page.press("n")
    assert not saved()[1].any()
    resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    assert settled(page)[0][20, 20] == "ground" and page.text("#alert") == ""
    assert page.driver.current_url.endswith("#1") and not saved()[1][60, 60]
    server.kill()
    page.wait_for("#alert", "All your marks are saved")
    page.click((60, 60))
    page.wait_for("#alert", "repeat your last edit")
    page.screenshot("stopped")
    assert page.warns_on_leaving()


def test_a_class_is_renamed(page, scenes):
    page.press("b")
    page.click((20, 20))
    settled(page)
    page["[aria-label='Change ground']"].click()
    page.screenshot("class")
    page["#className"].clear()
    page["#className"].send_keys("soil" + ENTER)
    page.wait_for("#classes", "soil")
    assert settled(page)[0][20, 20] == "soil"


def test_an_empty_folder_and_an_unreadable_image(page):
    Path("photos").mkdir()
    with served() as server:
        page.goto(server.address)
        page.wait_for("#curtain", "no images in photos")
        page.screenshot("empty")
    photos(2)
    Path("photos/0.png").write_text("not a photo")
    with served() as server:
        page.goto(server.address)
        page.wait_for("#curtain", "0.png: not an image")
        page.screenshot("unreadable")
        page.click((0.5, 0.5))
        page.press("n")
        page.wait_for("#saving", "Saved")
