import resource
from pathlib import Path

import numpy as np
import pytest
import tifffile
from scipy.io import loadmat
from skimage import measure

import fcr_cli
from fcr_cli.files.outputs import OUTPUTS
from fcr_cli.files.safety.records import read_record
from fcr_cli.metrics.cuts import ucm_regions
from tests.helpers import (
    FCR,
    UNPRIVILEGED,
    contents,
    fcr,
    load,
    refused,
    rows,
    said,
    same_regions,
    save,
)

pytestmark = pytest.mark.usefixtures("here")


def test_the_default_outputs(photo):
    expected = fcr_cli.segment(photo)
    lines = fcr("segment", "a.png").stdout.splitlines()
    assert lines == [f"a.png: {expected.max()} regions", "a.labels.png", "a.overlay.png"]
    assert load("a.labels.png").dtype == np.uint16
    assert np.array_equal(load("a.labels.png"), expected)
    assert 0.02 < (load("a.overlay.png") != photo).any(2).mean() < 0.3


def test_every_output_holds_the_same_regions(photo):
    fcr("segment", "a.png", "-o", "out", "--method", "tree", "--save", "all")
    written = {f"a{each.ending}" for each in OUTPUTS.values() if not each.needs_classes}
    written -= {"a.png"}  # which is for frames
    assert set(contents("out")) == written | {"data.yaml", ".a.txt.fcr-record"}
    assert all(read_record(Path("out", name)).fields["method"] == "tree" for name in written)
    labels = load("out/a.labels.png")
    assert np.array_equal(np.load("out/a.npy"), labels)
    assert same_regions(fcr_cli.read_labels("out/a.seg"), labels)
    assert same_regions(ucm_regions(loadmat("out/a.mat")["ucm2"], 0.5), labels)
    assert (load("out/a.boundaries.png")[load("out/a.soft.png") > 128] == 255).all()
    mean, regions = load("out/a.mean.png"), measure.regionprops(labels, photo)
    for row, region in zip(rows("out/a.regions.csv"), regions, strict=True):
        (top, left, bottom, right), colour = region.bbox, region.intensity_mean
        box = (left, top, right - 1, bottom - 1)
        expected = [region.label, region.area, *box, *region.centroid[::-1], *colour]
        assert list(map(float, list(row.values())[:11])) == pytest.approx(expected, abs=0.006)
        assert np.abs(mean[labels == region.label] - colour).max() <= 0.5


def test_deza_reports_its_clusters():
    result = fcr(
        "segment", "a.png", "--method", "deza", "--merge-threshold", "off", "--save", "stages"
    )
    assert "30 clusters left" in result.stdout and "a.stages.png" in result.stdout


def test_no_output_shows_hidden_colours(photo):
    keep = np.add(*np.indices((96, 120))) > 70
    save(np.where(keep[..., None], photo, ~photo), "other/a.png")
    for source, out in (("a.png", "one"), ("other/a.png", "two")):
        mask = save(keep, Path(source).with_name("mask.png"))
        fcr("segment", source, "-o", out, "--mask", mask, "--method", "tree", "--save", "all")
    assert np.array_equal(load("one/a.labels.png") > 0, keep)
    for path in Path("one").glob("*.png"):
        assert np.array_equal(load(path), load(f"two/{path.name}"))
    assert len({Path(out, "a.html").read_text().split("<!--")[0] for out in ("one", "two")}) == 1


def test_more_than_65535_regions(photo):
    save(np.tile(photo, (3, 3, 1)), "a.png")
    fcr("segment", "a.png", "--method", "tree")
    assert "a.labels.tif" in fcr("segment", "a.png", "--method", "tree", "--regions", 70000).stdout
    assert len(np.unique(tifffile.imread("a.labels.tif"))) == 70000
    assert not Path("a.labels.png").exists()


def test_flags_override_a_config_from_windows(photo):
    Path("c.toml").write_bytes("\ufeffk1 = 4\r\nk2 = 3\r\nmin-size = 9 # café\r\n".encode())
    fcr("segment", "a.png", "--config", "c.toml", "--k2", 5)
    assert np.array_equal(load("a.labels.png"), fcr_cli.segment(photo, k1=4, k2=5, min_size=9))


@pytest.mark.parametrize(
    ("content", "cause", "status"),
    [
        (b"k1 = ", "not valid TOML", 1),
        ("k1 = 4".encode("utf-16"), "not UTF-8", 1),
        (b"k3 = 4", "unknown setting 'k3'", 2),
        (b"k1 = -4", "k1 must be", 2),
        (b"[fcr]\nk1 = 4", "top level", 2),
    ],
)
def test_bad_configs(content, cause, status):
    Path("c.toml").write_bytes(content)
    line = refused("segment", "a.png", "--config", "c.toml", status=status)
    assert "c.toml" in line and cause in line


@pytest.mark.parametrize(
    "flags", ["--kappa 2", "--k1 x", "--regions 3", "--save html", "--threads 0", "--nothing"]
)
def test_usage_errors(flags):
    assert flags.split()[0].strip("-") in refused("segment", "a.png", *flags.split(), status=2)


def test_bad_images():
    Path("empty.jpg").touch()
    Path("text.jpg").write_text("hello")
    Path("cut.png").write_bytes(Path("a.png").read_bytes()[:9000])
    Path("folder").mkdir()
    for name, cause in {
        "gone.jpg": "no such file",
        "empty.jpg": "empty",
        "text.jpg": "not an image",
        "cut.png": "cut short",
        "folder": "directory",
    }.items():
        assert cause in refused("segment", name, "-o", "out").split(f"{name}: ")[1]
    assert not Path("out").exists()


def test_nowhere_to_write():
    Path("locked").mkdir(mode=0o555)
    assert "cannot write" in refused("segment", "a.png", "-o", "locked", program=UNPRIVILEGED + FCR)
    assert "is a file" in refused("segment", "a.png", "-o", "a.png/out")

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))

    assert "a.overlay.png" in refused("segment", "a.png", preexec_fn=fill_the_disk)


def test_only_our_result_for_the_same_picture_is_replaced(photo):
    fcr("segment", "a.png")
    fcr("segment", "a.png", "--k2", 3)
    save(photo, "a.jpg")
    assert "another picture" in refused("segment", "a.jpg")
    Path("a.html").write_text("my page")
    assert "not made by fcr" in refused("segment", "a.png", "--method", "tree", "--save", "html")
    assert "is an input" in refused("segment", "a.png", "--mask", "a.labels.png", "--force")
    fcr("segment", "a.jpg", "--force")


def test_one_region_in_a_picture_that_is_not_flat_says_what_to_try():
    assert (
        "1 region; for more than one region, try --k2" in fcr("segment", "a.png", "--k2", 1).stdout
    )
    assert "try" not in fcr("segment", save(np.full((40, 40), 90, np.uint8), "flat.png")).stdout


def test_two_methods_may_give_a_setting_different_ranges():
    fcr("segment", "a.png", "--method", "tree", "--work-size", "auto")
    assert "work_size must be" in refused("segment", "a.png", "--work-size", "auto", status=2)


def test_the_smallest_window_overflows_nothing():
    assert not said(fcr("segment", "a.png", "--window", 1))


def test_a_very_long_image():
    save(np.random.default_rng(0).integers(256, size=(2, 1_000_001), dtype=np.uint8), "long.png")
    fcr("segment", "long.png")
    assert fcr_cli.read_labels("long.labels.png").shape == (2, 1_000_001)


def test_a_damaged_kernel_cache_is_compiled_again():
    command, cache = ["segment", "a.png", "--method", "deza"], {"NUMBA_CACHE_DIR": "cache"}
    fcr(*command, env=cache)
    first, second, *_ = Path("cache").rglob("*.nbc")
    first.write_bytes(b"")
    second.write_bytes(second.read_bytes()[:2000] + bytes(500) + second.read_bytes()[2500:])
    assert "Compiling" in fcr(*command, env=cache).stderr
    assert fcr(*command, env=cache).stderr == ""
