"""Deep, odd and many-banded pictures. The test data's cases/README.md says what is right."""

import io
import subprocess
import sys

import numpy as np
import pytest
import tifffile
from scipy.ndimage import gaussian_filter

import fcr_cli
from fcr_cli import FcrError, read_image
from fcr_cli.core.pixels import as_picture
from tests.helpers import fcr, load, refused, rows, same_regions, save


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


def brightness(values):
    return as_picture(values).rgb.mean()


@pytest.mark.parametrize(
    ("kind", "tops"),
    [
        ("u1", range(12, 80)),
        ("u2", np.geomspace(200, 65535, 200)),
        ("f4", np.geomspace(0.01, 8, 200)),
        ("i2", np.geomspace(200, 32767, 20)),
    ],
)
@pytest.mark.parametrize("black", [0, 0.4])
def test_the_scaling_has_no_cliffs(photo, kind, tops, black):
    shades = black + (1 - black) * photo / 255
    found = np.array([brightness((shades * top).astype(kind)) for top in tops])
    # A step in the values changes the picture by a few times as much, at most.
    assert (np.abs(np.diff(np.log(found))) < 4 * np.diff(np.log(tops))).all()


def test_one_pixel_changes_nothing_else(photo):
    for values, peak in ((photo * np.uint16(16), 4105), (photo // 9, 32), (photo // 9, 255)):
        (raised := values.copy())[40, 40] = peak
        assert brightness(raised) == pytest.approx(brightness(values), rel=0.03)
        assert brightness(values) > 0.33 * photo.mean()


@pytest.mark.parametrize("columns", [2, 5, 40])
@pytest.mark.parametrize(("kind", "value"), [("u2", 65535), ("i2", -9999)])
def test_saturation_and_blank_borders_do_not_darken_the_rest(photo, kind, value, columns):
    (glared := photo.astype(kind) * 16)[:, :columns] = value - np.sign(value)
    glared[50, 0] = value  # one pixel beyond the area's value
    assert np.abs(as_picture(glared).rgb - photo.astype(int))[:, columns:].mean() < 32  # the margin


def test_a_growing_light_ends_a_dark_pictures_stretch_gradually(photo):
    values, found = photo // 9, []
    for place in range(120):
        values[40 + place // 10, 40 + place % 10] = 255
        found.append(as_picture(values).rgb[60:].mean())
    assert found[-1] == values[60:].mean() and np.abs(np.diff(found)).max() < 8


def test_a_growing_cloud_darkens_the_rest_gradually(photo):
    values, found = photo.repeat(4, 0).repeat(4, 1) * np.uint16(8), []
    cloud = np.random.default_rng(0).integers(20000, 22000, values.shape)
    for side in range(20, 100):
        values[:side, :side] = cloud[:side, :side]
        found.append(as_picture(values).rgb[100:].mean())
    assert found[0] > 0.7 * photo.mean() and np.abs(np.diff(found)).max() < 8


def test_a_long_tail_leaves_usable_contrast():
    field = gaussian_filter(np.random.default_rng(0).normal(size=(200, 200)), 3)
    rgb = as_picture((400 * np.exp(0.7 * field / field.std())).astype(np.uint16)).rgb
    assert np.median(rgb) > 30 and np.mean(rgb == 255) < 0.02


def test_a_real_satellite_band(data):
    grey = read_image(data / "faults/pixels/dark16.tif")[..., 0]
    assert np.median(grey) > 50 and np.mean(grey == 255) < 0.02


def test_8_bit_pictures_that_are_not_very_dark_stay_as_they_are(photo):
    (night := photo // 12)[10:20, 10:20] = 250
    for image in (photo, photo // 3, photo // 16 + 200, night):
        assert np.array_equal(as_picture(image).rgb, image)
    assert np.array_equal(as_picture(photo / 255).rgb, photo)


def test_hidden_pixels_do_not_decide_the_scaling(photo):
    keep = np.indices(photo.shape[:2])[1] < 60
    for dark in (photo // 10, photo * np.uint16(4)):
        lit = np.where(keep[..., None], dark, np.iinfo(dark.dtype).max)
        assert np.array_equal(*(as_picture(each, keep).rgb[keep] for each in (dark, lit)))


def test_range_sets_black_and_white(here, photo):
    tifffile.imwrite("b.tif", values := photo.astype(np.int16) * 4 - 100, photometric="rgb")
    assert np.array_equal(read_image("b.tif", range=(-100, 920)), photo)
    assert np.array_equal(read_image("b.tif", range="0,255"), values.clip(0, 255))
    assert np.array_equal(read_image(save(photo // 12, "c.png"), range=(0, 255)), photo // 12)
    assert "stretched" not in fcr("segment", "b.tif", "--range", "0,255").stdout
    assert np.array_equal(load("b.labels.png"), fcr_cli.segment(values.clip(0, 255).astype("u1")))
    assert np.array_equal(load("b.labels.png"), fcr_cli.segment(values, range=(0, 255)))
    assert "the lower first" in refused("segment", "b.tif", "--range", "9,9", status=2)


def test_the_closing_line_gives_the_range_that_was_chosen(here, photo):
    tifffile.imwrite("b.tif", photo * np.uint16(7) + 1000)
    assert "--range 1000,2785" in fcr("segment", "b.tif").stdout.splitlines()[0]


def test_bands_of_noise_do_not_tint_a_band_with_a_picture():
    rng, truth = np.random.default_rng(0), np.indices((200, 200))[1] // 50 % 2
    values = rng.uniform(0, 1, (200, 200, 6))
    values[..., 5] = truth + rng.normal(0, 0.02, truth.shape)
    rgb = as_picture(values).rgb.astype(float)
    assert max(rgb[truth == side].std(axis=0).max() for side in (0, 1)) < 6


def test_a_file_object_is_read_and_pillows_limit_is_left_alone(here, photo):
    assert np.array_equal(read_image(io.BytesIO((here / "a.png").read_bytes())), photo)
    assert np.array_equal(read_image((here / "a.png").read_bytes()), photo)
    for wrong in (b"a.png", photo, None):
        with pytest.raises(FcrError):
            read_image(wrong)
    script = "import PIL.Image as I, fcr_cli; I.MAX_IMAGE_PIXELS = 9; "
    script += "fcr_cli.read_image('a.png'); print(I.MAX_IMAGE_PIXELS)"
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"9"]
