"""Chromium and Firefox, through WebDriver, with a mouse, fingers and keys."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from scipy.ndimage import distance_transform_edt
from selenium import webdriver
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.remote.command import Command

from tests.helpers import wait_until

_NAMED_KEYS = {
    **{name.title().replace("_", ""): key for name, key in vars(Keys).items() if name.isupper()},
    "Ctrl": Keys.CONTROL,
}
_WATCH = """window.faults = [];
addEventListener("error", event => faults.push(event.message));
addEventListener("unhandledrejection", event => faults.push(`${event.reason}`));"""
_FAULTS = """return [...window.faults ?? [], ...performance.getEntriesByType("resource")
  .map(each => each.name)
  .filter(name => /^http/.test(name) && !name.startsWith(location.origin))]"""


def _program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(
        f"no {names[0]} on the PATH"
    )


@contextmanager
def launched(name, downloads):
    """Neither may reach any host but this machine."""
    if name == "chromium":
        options = webdriver.ChromeOptions()
        options.binary_location = _program("chromium", "google-chrome")
        rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        for each in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", rules):
            options.add_argument(each)
        options.add_argument("--no-proxy-server")
        many = {"profile.default_content_setting_values.automatic_downloads": 1}
        options.add_experimental_option(
            "prefs", {"download.default_directory": str(downloads)} | many
        )
        driver = webdriver.Chrome(options, webdriver.ChromeService(_program("chromedriver")))
    else:
        options = webdriver.FirefoxOptions()
        options.binary_location = _program("firefox-esr", "firefox")
        options.add_argument("-headless")
        for key, value in {
            "browser.download.folderList": 2,
            "browser.download.dir": str(downloads),
            "browser.download.alwaysOpenPanel": False,
            "network.dns.disabled": True,
            "network.proxy.type": 0,
        }.items():
            options.set_preference(key, value)
        driver = webdriver.Firefox(options, webdriver.FirefoxService(_program("geckodriver")))
    try:
        yield Page(driver, name, downloads)
    finally:
        driver.quit()


class Page:
    """Points are (x, y) in the viewer's picture."""

    def __init__(self, driver, name, downloads):
        self.driver, self.name, self._downloads, self.run = (
            driver,
            name,
            downloads,
            driver.execute_script,
        )

    @contextmanager
    def in_new_tab(self):
        first = self.driver.current_window_handle
        self.driver.switch_to.new_window("tab")
        self.resize(1280, 860)
        try:
            yield
            assert self.run(_FAULTS) == []
        finally:
            self.driver.get("about:blank")
            self.driver.close()
            self.driver.switch_to.window(first)

    def resize(self, width, height):
        self.driver.set_window_size(width, height)

    def goto(self, address):
        self.driver.get(address)
        self.run(_WATCH)

    def reload(self):
        self.driver.refresh()
        self.run(_WATCH)

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def __getitem__(self, selector):
        return self.driver.find_element("css selector", selector)

    def text(self, selector):
        """Empty if it is hidden."""
        script = """const e = document.querySelector(arguments[0]);
        return e.checkVisibility() ? e.textContent : "";"""
        return self.run(script, selector)

    def wait_for(self, selector, words):
        try:
            wait_until(lambda: words in self.text(selector), 60)
        except AssertionError:
            pytest.fail(f"{selector} says {self.text(selector)!r}; {self.run(_FAULTS)}")

    def fill(self, selector, value):
        script = """const e = document.querySelector(arguments[0]); e.value = arguments[1];
        for (const kind of ["input", "change"]) e.dispatchEvent(new Event(kind));"""
        self.run(script, selector, value)

    def warns_on_leaving(self):
        return self.run("return !dispatchEvent(new Event('beforeunload', {cancelable: true}))")

    def downloaded(self, selector):
        for each in self._downloads.iterdir():
            each.unlink()
        self[selector].click()

        def finished():
            files = list(self._downloads.iterdir())
            is_whole = len(files) == 1 and files[0].suffix not in (".crdownload", ".part")
            return (
                is_whole
                and not files[0].name.startswith(".")
                and files[0].stat().st_size
                and files[0]
            )

        wait_until(finished, 240)
        return finished()

    def screenshot(self, state):
        """Into the folder that FCR_TEST_SCREENSHOTS names, for a person to look at."""
        if folder := os.environ.get("FCR_TEST_SCREENSHOTS"):
            self.driver.execute_async_script(
                "requestAnimationFrame(() => setTimeout(arguments[0], 300))"
            )
            self.driver.save_screenshot(Path(folder, f"{state}-{self.name}.png"))

    def view(self):
        """The picture's x and y at the canvas's corner, and the zoom."""
        return [float(each) for each in self["#view"].get_attribute("data-view").split()]

    def colour_at(self, point):
        script = """const [x, y, done] = arguments, view = document.getElementById("view");
        const pen = view.getContext("2d");
        requestAnimationFrame(() => done([...pen.getImageData(x, y, 1, 1).data]));"""
        *corner, zoom = self.view()
        return self.driver.execute_async_script(script, *((np.subtract(point, corner)) * zoom))[:3]

    def _move(self, point):
        (*corner, zoom), box = self.view(), self["#view"].rect
        x, y = (
            np.rint(np.subtract(point, corner) * zoom + [box["x"], box["y"]]).astype(int).tolist()
        )
        return {"type": "pointerMove", "x": x, "y": y, "duration": 0}

    def _perform(self, *sources):
        self.driver.execute(Command.W3C_ACTIONS, {"actions": list(sources)})
        self.driver.execute(Command.W3C_CLEAR_ACTIONS)

    def _pointer(self, name, kind, points, button=0):
        first, *rest = map(self._move, points)
        down, up = ({"type": each, "button": button} for each in ("pointerDown", "pointerUp"))
        actions = [first, down, *rest, up]
        return {
            "type": "pointer",
            "id": name,
            "parameters": {"pointerType": kind},
            "actions": actions,
        }

    def drag(self, *points, button=0):
        """Of one point, it is a click."""
        self._perform(self._pointer("mouse", "mouse", points, button))

    click = drag

    def touch(self, *fingers):
        """Each is a list of points."""
        self._perform(*(self._pointer(f"finger{n}", "touch", e) for n, e in enumerate(fingers)))

    def wheel(self, point, pixels):
        scroll = self._move(point) | {"type": "scroll", "deltaX": 0, "deltaY": pixels}
        before = self.view()
        self._perform({"type": "wheel", "id": "wheel", "actions": [scroll]})
        wait_until(lambda: self.view() != before, 10)

    def press(self, *chords):
        """Such as "a" or "Ctrl+z"."""
        actions = []
        for chord in chords:
            keys = [
                _NAMED_KEYS.get(k, k) if k[1:] else k
                for k in (chord.split("+") if chord[1:] else chord)
            ]
            actions += [{"type": "keyDown", "value": key} for key in keys]
            actions += [{"type": "keyUp", "value": key} for key in reversed(keys)]
        self._perform({"type": "key", "id": "keys", "actions": actions})


def point_in(region):
    """Its deepest."""
    depths = distance_transform_edt(np.pad(region, 1))[1:-1, 1:-1]
    return np.add(np.unravel_index(depths.argmax(), region.shape)[::-1], 0.5)
