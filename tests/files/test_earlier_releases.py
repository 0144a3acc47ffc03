"""Files that release 0.1.0 wrote, with record format 1, and the labels that it gave."""

import hashlib
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from skimage import data as samples

import fcr_cli
from tests.helpers import ROOT, fcr, load, same_regions, save

OLD = ROOT / "tests/fixtures/format1"


@pytest.mark.parametrize("name", ["a.labels.png", "a.npy", "a.seg", "a.mat"])
def test_label_maps_and_hierarchies_open_with_their_left_out_pixels(name, here):
    labels = load(OLD / "out/a.labels.png")
    if name != "a.mat":
        found = fcr_cli.read_labels(OLD / "out" / name)
        assert same_regions(found.data, labels) and np.array_equal(found.mask, labels == 0)
    save(np.where(labels > 0, labels, 1).astype(np.uint8), "truth.png")
    assert fcr_cli.evaluate_folder(OLD / "out" / name, "truth.png", thresholds=999).overall.voi == 0


def test_a_pickled_tree_opens():
    tree = pickle.loads((OLD / "tree.pickle").read_bytes())
    assert np.array_equal(tree.cut(regions=5), np.load(OLD / "tree-cut.npy"))


def test_a_batch_goes_on_with_its_config_and_keeps_an_edited_table(here):
    shutil.copytree(OLD, ".", dirs_exist_ok=True)
    command = ["batch", "a.png", "-o", "out", "--config", "config.toml", "--save", "csv"]
    Path("out/a.regions.csv").write_bytes(b"mine," + (OLD / "out/a.regions.csv").read_bytes())
    assert "has been edited" in fcr(*command, status=1).stderr
    shutil.copytree(OLD, ".", dirs_exist_ok=True)
    assert "1 done" in fcr(*command).stdout


@pytest.mark.parametrize(
    ("name", "settings", "digest"),
    [
        ("astronaut", {}, "94946a381ff8958c"),
        ("coins", {}, "c53b9f5c468c0e94"),
        ("chelsea", {}, "2e7dee8ebeda3185"),
        ("chelsea", {"window": 1}, "6432c29943818a38"),
        ("astronaut", {"method": "deza"}, "6da7c20cd5b9cc93"),
        ("coins", {"method": "deza"}, "d00114b7cd7edd24"),
    ],
)
def test_the_untrained_methods_give_the_same_labels(name, settings, digest):
    labels = fcr_cli.segment(getattr(samples, name)(), **settings)
    assert hashlib.sha256(labels.tobytes()).hexdigest().startswith(digest)
