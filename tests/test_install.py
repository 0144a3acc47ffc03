"""The package as users get it, away from the checkout."""

import shutil
import subprocess
import sys

import numpy as np
import pytest

import fcr_cli
from tests.helpers import METHODS, ROOT, UNPRIVILEGED, fcr, load, resized, save, start


def run(*words, **options):
    subprocess.run(list(map(str, words)), check=True, **options)


def install(source, folder):
    run(sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", folder, source)
    return {"program": (folder / "bin/fcr",), "env": {"PYTHONPATH": str(folder)}}


@pytest.fixture
def source(here):
    clutter = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "fcr_cli", here / "source/fcr_cli", ignore=clutter)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, here / "source")
    return here / "source"


def test_a_wheel_with_two_first_runs_at_once(source, here, photo):
    run(sys.executable, "-m", "build", "--wheel", source)
    installed = install(next(source.glob("dist/*.whl")), here / "site")
    command = ["segment", "a.png", "--method", "tree", "--save", "html", "-o"]
    runs = [start(*command, out, **installed) for out in ("one", "two")]
    messages = [each.communicate(timeout=600)[1] for each in runs]
    assert [each.returncode for each in runs] == [0, 0], messages
    assert "Compiling" in "".join(messages)
    assert fcr(*command, "three", **installed).stderr == ""
    for out in ("one", "two", "three"):
        assert np.array_equal(load(f"{out}/a.labels.png"), fcr_cli.segment(photo, "tree"))


def test_a_git_url_read_only_and_without_a_home(source, here, photo):
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--message", "All"]):
        run(*git, *step)
    installed = install(f"git+{source.as_uri()}", here / "site")
    run("chmod", "-R", "a-w", "site")
    installed["env"] |= dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(here / "site"))
    installed["program"] = UNPRIVILEGED + installed["program"]
    assert "NUMBA_CACHE_DIR" in fcr("segment", "a.png", **installed).stderr
    assert np.array_equal(load("a.labels.png"), fcr_cli.segment(photo))
    run("chmod", "-R", "u+w", "site")


@pytest.mark.parametrize("method", METHODS)
def test_labels_are_the_same_on_a_processor_without_vector_extensions(here, photo, method):
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(here / "cache")}
    save(image := resized(photo, 700, 500), "a.png")
    assert "Compiling" in fcr("segment", "a.png", "--method", method, env=generic).stderr
    assert np.array_equal(load("a.labels.png"), fcr_cli.segment(image, method))
