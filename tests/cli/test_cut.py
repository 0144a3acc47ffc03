from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image

import fcr_cli
from tests.helpers import HIERARCHIES, drawing, fcr, load, refused, save

pytestmark = pytest.mark.usefixtures("here")


@pytest.mark.parametrize("method", HIERARCHIES)
def test_the_command_takes_x_first_and_matches_the_library(photo, method):
    fcr("cut", "a.png", "--at", "40,70", "--at", "52,25", "--not", "110,5", "--method", method)
    mask, cutout = load("a.mask.png"), load("a.cutout.png")
    expected = fcr_cli.segment_tree(photo, method).select([(70, 40), (25, 52)], [(5, 110)])
    assert np.array_equal(mask, 255 * expected) and np.array_equal(cutout[..., 3] > 127, expected)
    assert np.array_equal(cutout[expected, :3], photo[expected]) and not cutout[~expected].any()
    assert 0.02 < (cutout[expected, 3] < 255).mean() < 0.6
    assert np.array_equal(cutout, fcr_cli.cutout(expected, photo))


@pytest.mark.parametrize("prompt", [["--at", "480,450"], ["--box", "150,140,810,790"]])
def test_a_shape_comes_out_at_full_size(prompt):
    image, truth = drawing(2000, 1500)
    fcr("cut", save(image, "d.png"), *prompt, "-o", "out")
    assert ((load("out/d.mask.png") > 0) != (truth == 1)).sum() < 0.02 * (truth == 1).sum()


def test_refusals(photo):
    assert "outside the picture, which is 120x96" in refused("cut", "a.png", "--at", "10,96")
    assert "both inside and outside" in refused("cut", "a.png", "--at", "9,9", "--not", "9,9")
    assert "X,Y" in refused("cut", "a.png", "--at", "10", status=2)
    assert "--at" in refused("cut", "a.png", status=2)
    save(photo, "a.mask.png")
    assert "not made by fcr" in refused("cut", "a.png", "--at", "9,9")


def test_another_object_does_not_replace_the_first():
    save(drawing(200, 150)[0], "d.png")
    fcr("cut", "d.png", "--at", "48,45")
    fcr("cut", "d.png", "--at", "48,45", "--not", "5,5")  # a correction
    line = refused("cut", "d.png", "--at", "150,30")
    assert "--name" in line and "--force" in line
    Path("d.mask.png").unlink()
    assert "d.cutout.png holds another object" in refused("cut", "d.png", "--at", "150,30")
    fcr("cut", "d.png", "--at", "150,30", "--name", "blue box")
    assert load("d.blue box.mask.png")[30, 150] and load("d.cutout.png")[45, 48, 3]
    fcr("cut", "d.png", "--at", "150,30", "--force")
    assert load("d.mask.png")[30, 150]
    assert "letters" in refused("cut", "d.png", "--at", "9,9", "--name", "../x", status=2)


@pytest.mark.parametrize(
    ("kind", "gain", "bands", "written"),
    [
        ("u1", 0.1, 3, "d.cutout.png"),
        ("u2", 90, 3, "d.cutout.png"),
        ("u2", 9, 1, "d.cutout.png"),
        ("u1", 1, 5, "d.cutout.png"),
        ("f4", 0.7, 3, "d.cutout.tif"),
        ("i2", -7, 1, "d.cutout.tif"),
    ],
)
def test_a_cutout_has_the_files_own_values(kind, gain, bands, written):
    image = drawing(200, 150)[0]
    values = (np.dstack([image, image])[..., :bands] * float(gain)).astype(kind)
    tifffile.imwrite("d.tif", values.squeeze(), planarconfig="contig" if bands > 1 else None)
    fcr("cut", "d.tif", "--at", "48,45")
    cutout, mask = imagecodecs.imread(written), load("d.mask.png") > 0
    assert cutout.dtype == values.dtype and not cutout[~mask].any()
    assert (cutout[mask, :3] == values[mask, :3]).all()
    assert cutout[45, 48, 3] == (1 if kind == "f4" else np.iinfo(kind).max)
    if bands < 5:
        assert np.array_equal(fcr_cli.cutout(mask, values), cutout)


@pytest.mark.parametrize("name", ["d.png", "d.tif", "d.jpg"])
@pytest.mark.parametrize("grey", [False, True])
def test_a_cutout_keeps_the_profile_and_the_resolution(name, grey):
    profile = (
        imagecodecs.cms_profile("gray", gamma=1.8) if grey else imagecodecs.cms_profile("adobergb")
    )
    image = drawing(200, 150)[0]
    save(image[..., 1] if grey else image, name, icc_profile=profile, dpi=(300, 150))
    fcr("cut", name, "--at", "48,45")
    with Image.open("d.cutout.png") as cutout, Image.open("d.mask.png") as mask:
        assert cutout.info["icc_profile"] == profile and cutout.mode == ("LA" if grey else "RGBA")
        assert cutout.info["dpi"] == mask.info["dpi"] == pytest.approx((300, 150), abs=0.02)
    assert (load("d.cutout.png")[45, 48, :-1] == load(name)[45, 48]).all()


@pytest.mark.parametrize("name", ["d.jpg", "d.webp"])
def test_a_resolution_in_exif_turns_with_the_picture_and_none_is_made_up(name):
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    fcr("cut", save(drawing(200, 150)[0], name, exif=exif), "--at", "100,48")
    assert "dpi" not in Image.open("d.cutout.png").info
    exif.update({ExifTags.Base.XResolution: 300, ExifTags.Base.YResolution: 150})
    fcr("cut", save(drawing(200, 150)[0], name, exif=exif), "--at", "100,48", "--force")
    assert Image.open("d.cutout.png").info["dpi"] == pytest.approx((150, 300), abs=0.02)


@pytest.mark.parametrize(("kind", "half"), [("u1", 128), ("u2", 32768), ("f4", 0.5)])
def test_a_cutout_keeps_partial_alpha(kind, half):
    image = drawing(200, 150)[0] * (2 * half / 256)
    values = np.dstack([image, np.full(image.shape[:2], half)]).astype(kind)
    tifffile.imwrite("d.tif", values, photometric="rgb", extrasamples=["unassalpha"])
    written = fcr("cut", "d.tif", "--at", "48,45").stdout.splitlines()[1]
    assert np.array_equal(imagecodecs.imread(written)[45, 48], values[45, 48])


def test_the_faulty_files(data):
    folder = data / "faults/cut"
    for name, points in {
        "night.png": [(180, 150)],
        "d16.tif": [(180, 150)],
        "rgbn.tif": [(142, 116)],
        "adobe.png": [(30, 50), (60, 50)],
    }.items():
        fcr("cut", folder / name, *(f"--at={x},{y}" for x, y in points))
        cutout, own = map(imagecodecs.imread, (f"{Path(name).stem}.cutout.png", folder / name))
        assert all(np.array_equal(cutout[y, x, :3], own[y, x, :3]) for x, y in points)
