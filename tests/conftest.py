import os
import shutil
import signal
from pathlib import Path

import pytest
from PIL import Image
from skimage import data as samples

from tests import helpers


def pytest_configure():
    # A shell's background job ignores Ctrl-C, and the commands we start would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def data():
    if not (folder := os.environ.get("FCR_TEST_DATA")):
        pytest.skip("FCR_TEST_DATA does not name the test data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def cases(data):
    return data / "cases"


@pytest.fixture(scope="session")
def photo():
    """A real photo, small enough to be segmented at its own size."""
    return helpers.resized(samples.astronaut(), 120, 96)


@pytest.fixture
def here(tmp_path, monkeypatch, photo):
    """An empty current folder, but for a.png."""
    monkeypatch.chdir(tmp_path)
    Image.fromarray(photo).save("a.png")
    return tmp_path


@pytest.fixture(scope="session")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("no chromium on the PATH")
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server"]
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=offline)


@pytest.fixture
def page(browser):
    """A page that fails the test if a script raises, opens a dialog or asks for another file."""
    page, faults = browser.new_page(viewport={"width": 1200, "height": 1200}), []
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on("request", lambda r: r.is_navigation_request() or faults.append(r.url))
    yield page
    page.close()
    assert [each for each in faults if not str(each).startswith(("data:", "blob:"))] == []
