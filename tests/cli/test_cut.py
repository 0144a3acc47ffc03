from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image
from skimage import data as samples

import fcr_cli
from tests.helpers import (
    HIERARCHIES,
    cut,
    cut_refused,
    disc,
    drawing,
    fcr,
    load,
    needs_model,
    refused,
    save,
)
from training.user import overlap

pytestmark = pytest.mark.usefixtures("here")


@pytest.mark.parametrize("method", HIERARCHIES)
def test_the_command_takes_x_first_and_matches_the_library(photo, method):
    fcr("cut", "a.png", "--at", "40,70", "--at", "52,25", "--not", "110,5", "--method", method)
    mask, cutout = load("a.mask.png"), load("a.cutout.png")
    expected = fcr_cli.segment_tree(photo, method).select([(70, 40), (25, 52)], [(5, 110)])
    assert np.array_equal(mask, 255 * expected)
    assert np.array_equal(
        fcr_cli.select(photo, [(70, 40), (25, 52)], [(5, 110)], method=method), expected
    )
    assert np.array_equal(cutout, fcr_cli.cutout(expected, photo))
    assert np.array_equal(cutout, fcr_cli.cutout(fcr_cli.matte(expected, photo), photo))
    solid, unseen = cutout[..., 3] == 255, cutout[..., 3] == 0
    assert solid.sum() > 0.7 * expected.sum() and np.array_equal(cutout[solid, :3], photo[solid])
    assert not cutout[unseen].any()


@pytest.mark.parametrize("prompt", [["--at", "480,450"], ["--box", "150,140,810,790"]])
def test_a_shape_comes_out_at_full_size(prompt):
    image, truth = drawing(2000, 1500)
    cut(save(image, "d.png"), *prompt, "-o", "out")
    assert ((load("out/d.mask.png") > 0) != (truth == 1)).sum() < 0.02 * (truth == 1).sum()


def test_refusals(photo):
    assert "outside the picture, which is 120x96" in cut_refused("a.png", "--at", "10,96")
    assert "both inside and outside" in cut_refused("a.png", "--at", "9,9", "--not", "9,9")
    assert "X,Y" in cut_refused("a.png", "--at", "10", status=2)
    assert "only one" in cut_refused("a.png", "--subject", "--box", "1,1,9,9", status=2)
    for colour in ("blurple", "300,0,0", "#ff000080", ""):
        assert "opaque colour" in cut_refused("a.png", "--background", colour, status=2)
    save(photo, "a.mask.png")
    assert "not made by fcr" in cut_refused("a.png", "--at", "9,9")


def test_another_object_does_not_replace_the_first():
    save(drawing(200, 150)[0], "d.png")
    cut("d.png", "--at", "48,45")
    cut("d.png", "--at", "48,45", "--not", "5,5")  # a correction
    line = cut_refused("d.png", "--at", "150,30")
    assert "--name" in line and "--force" in line
    Path("d.mask.png").unlink()
    assert "d.cutout.png holds another object" in cut_refused("d.png", "--at", "150,30")
    cut("d.png", "--at", "150,30", "--name", "blue box")
    assert load("d.blue box.mask.png")[30, 150] and load("d.cutout.png")[45, 48, 3]
    cut("d.png", "--at", "150,30", "--force")
    assert load("d.mask.png")[30, 150]
    assert "letters" in cut_refused("d.png", "--at", "9,9", "--name", "../x", status=2)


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
    cut("d.tif", "--at", "48,45")
    cutout, mask = imagecodecs.imread(written), load("d.mask.png") > 0
    solid = cutout[..., 3] == cutout[45, 48, 3]
    assert cutout.dtype == values.dtype and not cutout[cutout[..., 3] == 0].any()
    assert solid.sum() > 0.95 * mask.sum() and (cutout[solid, :3] == values[solid, :3]).all()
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
    cut(name, "--at", "48,45")
    with Image.open("d.cutout.png") as cutout, Image.open("d.mask.png") as mask:
        assert cutout.info["icc_profile"] == profile and cutout.mode == ("LA" if grey else "RGBA")
        assert cutout.info["dpi"] == mask.info["dpi"] == pytest.approx((300, 150), abs=0.02)
    assert (load("d.cutout.png")[45, 48, :-1] == load(name)[45, 48]).all()


@pytest.mark.parametrize("name", ["d.jpg", "d.webp"])
def test_a_resolution_in_exif_turns_with_the_picture_and_none_is_made_up(name):
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    cut(save(drawing(200, 150)[0], name, exif=exif), "--at", "100,48")
    assert "dpi" not in Image.open("d.cutout.png").info
    exif.update({ExifTags.Base.XResolution: 300, ExifTags.Base.YResolution: 150})
    cut(save(drawing(200, 150)[0], name, exif=exif), "--at", "100,48", "--force")
    assert Image.open("d.cutout.png").info["dpi"] == pytest.approx((150, 300), abs=0.02)


@pytest.mark.parametrize(("kind", "half"), [("u1", 128), ("u2", 32768), ("f4", 0.5)])
def test_a_cutout_keeps_partial_alpha(kind, half):
    image = drawing(200, 150)[0] * (2 * half / 256)
    values = np.dstack([image, np.full(image.shape[:2], half)]).astype(kind)
    tifffile.imwrite("d.tif", values, photometric="rgb", extrasamples=["unassalpha"])
    written = cut("d.tif", "--at", "48,45").stdout.splitlines()[1]
    assert np.array_equal(imagecodecs.imread(written)[45, 48], values[45, 48])


def test_the_faulty_files_keep_their_values(data):
    folder = data / "faults/cut"
    for name, points in {
        "night.png": [(180, 150)],
        "d16.tif": [(180, 150)],
        "rgbn.tif": [(142, 116)],
        "adobe.png": [(30, 50), (60, 50)],
    }.items():
        cut(folder / name, *(f"--at={x},{y}" for x, y in points))
        cutout, own = map(imagecodecs.imread, (f"{Path(name).stem}.cutout.png", folder / name))
        assert all(np.array_equal(cutout[y, x, :3], own[y, x, :3]) for x, y in points)


@pytest.mark.parametrize("method", HIERARCHIES)
def test_the_faulty_selections_and_rims(data, method):
    def taken(name, *prompts):
        fcr("cut", data / "faults/cut" / name, *prompts, "--method", method)
        return load(f"{Path(name).stem}.cutout.png"), load(data / "faults/cut" / name)

    soft, _ = taken("soft.png", "--at", "180,150")
    assert (
        np.abs(soft[soft[..., 3] > 127, :3] - np.array([220, 190, 170])).max() <= 18
    )  # it has noise
    for prompts in (["--at", "120,150"], ["--box", "100,50,300,250", "--not", "200,150"]):
        ring, image = taken("ring.png", *prompts)
        assert overlap(ring[..., 3] > 127, image[..., 2] < 150, True) > 0.98
    car, image = taken("car-on-white.jpg", "--at", "480,389")
    assert (car[image.max(2) < 100, 3] > 127).mean() > 0.98  # the wheels are much of what is dark


@needs_model
def test_the_default_is_the_deep_methods_main_subject():
    image = samples.astronaut()
    assert "the main subject is" in fcr("cut", save(image, "b.png")).stdout
    mask = load("b.mask.png") > 0
    assert np.array_equal(mask, fcr_cli.segment_tree(image, "deep").select())
    face, suit, flag, shuttle = (120, 225), (350, 170), (100, 40), (150, 420)
    assert [mask[each] for each in (face, suit, flag, shuttle)] == [True, True, False, False]


@pytest.mark.parametrize("method", HIERARCHIES)
@pytest.mark.parametrize("level", [0, 140, 255])
def test_a_picture_with_no_subject_is_named_and_nothing_is_written(here, method, level):
    save(np.full((90, 120, 3), level, np.uint8), "plain.png")
    line = refused("cut", "plain.png", "--method", method, "-o", "out")
    assert "plain.png: found no main subject" in line and not Path("out").exists()


def test_clicks_correct_the_subject():
    image = np.minimum(disc(400, 200, (110, 100), 70), disc(400, 200, (280, 100), 70))
    image[8:16, 380:388] = (180, 180, 170)

    def taken(*prompts):
        cut(save(image, "d.png"), *prompts)
        return (load("d.mask.png")[[100, 100, 10], [110, 260, 382]] > 0).tolist()

    assert taken() == [True, True, False]
    assert taken("--not", "280,100") == [True, False, False]
    assert taken("--subject", "--at", "384,12") == [True, True, True]


@pytest.mark.parametrize("flags", [["--crop"], ["--background", "white"]])
def test_a_cutout_that_cannot_be_compared_without_its_mask_is_kept(flags):
    cut(save(drawing(200, 150)[0], "d.png"), "--at", "48,45", *flags)
    Path("d.mask.png").unlink()
    assert "may hold another object" in cut_refused("d.png", "--at", "150,30")
    cut("d.png", "--at", "48,45")


def test_force_leaves_another_photos_file_that_is_not_in_the_way():
    image = drawing(200, 150)[0]
    tifffile.imwrite("d.tif", np.float32(image / 255), photometric="rgb")
    cut("d.tif", "--at", "48,45")
    cut(save(image, "d.png"), "--at", "48,45", "--force")
    assert Path("d.cutout.tif").exists()


@pytest.mark.parametrize("side", ["--at", "--not"])
def test_a_click_that_the_colours_speak_against_is_obeyed_in_the_alpha(side):
    x, y = (162, 100) if side == "--at" else (158, 100)
    cut(save(disc(300, 200, (100, 100), 60), "d.png"), "--at", "100,100", side, f"{x},{y}")
    assert (
        (load("d.cutout.png")[y, x, 3] > 127)
        == load("d.mask.png").astype(bool)[y, x]
        == (side == "--at")
    )


def test_nothing_beyond_a_box_is_in_the_alpha():
    cut(save(disc(300, 200, (100, 100), 60), "d.png"), "--box", "40,40,150,160")
    alpha = load("d.cutout.png")[..., 3]
    assert alpha[100, 145] == 255 and not alpha[:, 151:].any()


def test_a_crop_is_the_whole_cutouts_box_and_the_mask_stays_whole():
    cut(save(disc(300, 200, (110, 90), 60), "d.png"))
    whole = Image.open("d.cutout.png").copy()
    left, top, *_ = box = whole.getbbox()
    assert f"starts at x {left}, y {top}" in cut("d.png", "--crop").stdout
    assert np.array_equal(load("d.cutout.png"), whole.crop(box))
    assert np.allclose(box, (50, 30, 171, 151), atol=2) and load("d.mask.png").shape == (200, 300)


@pytest.mark.parametrize("colour", ["#0080ff", "0080FF", "0, 128, 255", "rgb(0,128,255)"])
def test_a_background_shows_through_the_alpha(colour):
    cut(save(disc(300, 200, (100, 100), 60), "d.png"))
    expected = Image.new("RGBA", (300, 200), "#0080ff")
    expected.alpha_composite(Image.open("d.cutout.png"))
    cut("d.png", "--background", colour)
    assert np.abs(load("d.cutout.png").astype(int) - expected.convert("RGB")).max() <= 1


@pytest.mark.parametrize(("kind", "gain", "white"), [("u2", 16, 65535), ("f4", 1 / 255, 1)])
def test_a_white_background_is_white_at_any_depth(kind, gain, white):
    tifffile.imwrite(
        "d.tif", (disc(300, 200, (100, 100), 60) * float(gain)).astype(kind), photometric="rgb"
    )
    written = cut("d.tif", "--background", "white").stdout.splitlines()[1]
    assert imagecodecs.imread(written)[5, 5].tolist() == [white] * 3


def test_a_background_is_the_same_colour_under_a_profile():
    profile = imagecodecs.cms_profile("adobergb")
    cut(save(disc(300, 200, (100, 100), 60), "d.png", icc_profile=profile), "--background", "lime")
    assert load("d.cutout.png")[5, 5, 0] > 100
    assert np.abs(fcr_cli.read_image("d.cutout.png")[5, 5] - np.array([0, 255, 0])).max() <= 6


def test_a_grey_picture_with_a_profile_gets_a_background_in_colour():
    profile = imagecodecs.cms_profile("gray", gamma=1.8)
    save(disc(300, 200, (100, 100), 60)[..., 1], "d.png", icc_profile=profile)
    cut("d.png", "--background", "red")
    shown, before = map(fcr_cli.read_image, ("d.cutout.png", "d.png"))
    assert shown[5, 5].tolist() == [255, 0, 0] and np.array_equal(shown[100, 100], before[100, 100])
