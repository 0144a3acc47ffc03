"""Deep, odd and many-banded pictures. The test data's cases/README.md says what is right."""

import io
import subprocess
import sys

import numpy as np
import pytest
import tifffile

import fcr_cli
from fcr_cli import FcrError, read_image
from fcr_cli.core.pixels import as_picture
from fcr_cli.files.images import read_mask
from tests.helpers import fcr, load, rows, same_regions, save


@pytest.mark.parametrize(
    ("name", "most"),
    {
        **dict.fromkeys(["hot12.tif", "hot-float.tif", "linicc16.tif", "cmyk16planar.tif"], 0.2),
        **dict.fromkeys(
            [f"c_{each}.tif" for each in ("jpeg2000", "jpegxl", "lerc", "png", "webp", "zstd")], 1
        ),
        **{"big_be8.tif": 0, "p3_16.ppm": 0, "dark12.avif": 0, "lab16.tif": 2, "premul16.tif": 0.5},
        **{"greyicc16.png": 2, "greyicc16.tif": 2, "alpha_then_extra16.tif": 0, "cmyka8.tif": 0},
    }.items(),
)
def test_other_files_of_the_plain_picture(cases, name, most):
    plain = read_image(cases / "pixels" / ("plain-grey.png" if "grey" in name else "plain.png"))
    found = read_image(cases / "pixels" / name)
    if name.startswith(("alpha", "cmyka")):
        assert found[:, :64, 3].all() and not found[:, 64:, 3].any()
    shown = found[..., -1] > 0 if found.shape[2] == 4 else slice(None)
    assert np.abs(found[..., :3].astype(int) - plain)[shown].mean() <= most


@pytest.mark.parametrize(
    ("name", "like"), [("nodata", "nan"), ("lowest", "nan"), ("u8", "i16"), ("rgbn", "rgbn")]
)
def test_three_areas(cases, name, like):
    found, expected = (
        fcr_cli.segment(read_image(cases / f"pixels/{n}.tif"), "tree") for n in (name, like)
    )
    assert np.array_equal(found, expected) and found.max() == 3
    assert found[12:].all() and found[:12].any() == (like != "nan")


@pytest.mark.parametrize(
    "fault", [np.s_[9, 9], np.s_[20:23, 30:33], np.s_[:, 40], np.s_[::7, ::11]]
)
@pytest.mark.parametrize(
    ("kind", "gain", "value"),
    [("u2", 16, 65535), ("f4", 1 / 255, 50), ("f8", 3, -1e30), ("i2", 9, -32768)],
)
def test_faulty_pixels_do_not_decide_the_scaling(photo, fault, kind, gain, value):
    clean = (photo * float(gain)).astype(kind)
    (spoilt := clean.copy())[fault] = value
    change = np.abs(as_picture(spoilt).rgb.astype(int) - as_picture(clean).rgb)
    change[fault] = 0
    assert change.max() <= 8


@pytest.mark.parametrize(("count", "side"), [(3, 3), (40, 1), (200, 4)])
@pytest.mark.parametrize("noise", [0, 12])
def test_a_sparse_signal_keeps_its_contrast(count, side, noise):
    rng, stars = np.random.default_rng(0), np.zeros((500, 500), bool)
    for y, x in rng.integers(490, size=(count, 2)):
        stars[y : y + side, x : x + side] = True
    rgb = as_picture((rng.normal(300, noise, stars.shape) + 20000 * stars).astype(np.uint16)).rgb
    assert rgb[stars].min() > 120 and np.ptp(rgb[~stars]) < 10


def test_a_narrow_range_is_stretched(photo):
    for values in (photo[..., 1] + np.uint16(29000), photo[..., 1] / 1e5):
        assert (
            np.corrcoef(as_picture(values).rgb[..., 0].ravel(), photo[..., 1].ravel())[0, 1] > 0.999
        )


def test_every_band_counts_and_the_table_has_the_files_own_units(here):
    rng, truth = np.random.default_rng(0), np.arange(120)[None].repeat(96, 0) // 40
    values = rng.normal(1000, 3, (96, 120, 6)).astype(np.float32)
    values[..., 3] += 500 * (truth == 1)
    values[..., 5] = 0.002 * (truth == 2)
    tifffile.imwrite("b.tif", np.moveaxis(values, 2, 0), imagej=True, metadata={"axes": "CYX"})
    fcr("segment", "b.tif", "--method", "tree", "--save", "csv")
    assert same_regions(load("b.labels.png"), truth)
    means = [[float(row[f"band_{n}"]) for n in range(1, 7)] for row in rows("b.regions.csv")]
    assert means == pytest.approx(
        np.array([values[truth == n].mean(0, float) for n in range(3)]), rel=1e-5
    )
    assert same_regions(fcr_cli.segment(values, "tree", bands=[6]), truth == 2)
    assert np.array_equal(read_image("b.tif", bands="4,3,2"), as_picture(values[..., 3:0:-1]).rgb)
    with pytest.raises(FcrError, match="no band 7"):
        read_image("b.tif", bands=7)


def test_a_mask_with_some_transparent_pixels(tmp_path, photo):
    y, x = np.indices(photo.shape[:2])
    white, opaque = (x < 50) * np.uint8(255), (y > 9) * np.uint8(255)
    assert np.array_equal(
        read_mask(save(np.dstack([white] * 3 + [opaque]), tmp_path / "m.png")), (x < 50) & (y > 9)
    )
    assert np.array_equal(
        read_mask(save(np.dstack([photo * (x < 99)[..., None], opaque]), tmp_path / "c.png")), y > 9
    )


def test_a_file_object_is_read_and_pillows_limit_is_left_alone(here, photo):
    assert np.array_equal(read_image(io.BytesIO((here / "a.png").read_bytes())), photo)
    script = "import PIL.Image as I, fcr_cli; I.MAX_IMAGE_PIXELS = 9; "
    script += "fcr_cli.read_image('a.png'); print(I.MAX_IMAGE_PIXELS)"
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"9"]
