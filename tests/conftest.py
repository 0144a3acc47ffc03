import os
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


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    pytest.importorskip("selenium")
    from tests.browsers import launched

    with launched(request.param, tmp_path_factory.mktemp("downloads")) as page:
        yield page


@pytest.fixture
def page(browser):
    """A page that fails the test if a script raises, or asks another host for anything."""
    with browser.in_new_tab():
        yield browser
