"""Masks as people save them."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage import measure

import fcr_cli
from fcr_cli import FcrError, read_image
from fcr_cli.core.pixels import as_raster
from fcr_cli.files.images.masks import MaskFile
from fcr_cli.files.names import seen_from
from tests.helpers import fcr, load, refused, save

pytestmark = pytest.mark.usefixtures("here")

ROWS, COLUMNS = np.indices((96, 120))
DISC = np.hypot(ROWS - 48, COLUMNS - 60) < 35
WHITE = DISC * np.uint8(255)
FEATHERED = gaussian_filter(WHITE, 4)
CORNERLESS = (ROWS + COLUMNS > 5) * np.uint8(255)


def kept(pixels, image, by=None, name="m.png"):
    return MaskFile(save(pixels, name), by).kept(as_raster(image))


@pytest.mark.parametrize(
    "pixels",
    [
        DISC,
        DISC.astype(np.uint8),
        DISC * np.uint16(1000),
        WHITE.clip(1, 254),
        np.dstack([WHITE, 0 * WHITE, 0 * WHITE]),
        np.dstack([WHITE | 255, WHITE, WHITE]),  # red paint on white
        np.dstack([WHITE, CORNERLESS]),
        np.dstack([0 * WHITE, WHITE]),
        np.dstack([~WHITE] * 3 + [WHITE // 3]),
        np.dstack([WHITE | 255, WHITE.clip(2)]),
    ],
)
def test_two_tones(photo, pixels):
    assert np.array_equal(kept(pixels, photo), DISC)


def test_soft_and_lossy_edges_lie_at_their_middle(photo):
    assert np.array_equal(kept(WHITE, photo, name="m.jpg"), DISC)
    for name in ("m.webp", "m.avif"):
        assert (kept(WHITE, photo, name=name) != DISC).mean() < 0.002
    assert np.array_equal(kept(np.where(DISC, 1, -1).astype("f4"), photo, name="m.tif"), DISC)
    assert np.array_equal(kept(load("m.jpg"), photo), DISC)  # saved again as a PNG
    for pixels in (FEATHERED, np.dstack([FEATHERED, CORNERLESS]), np.dstack([~WHITE, FEATHERED])):
        assert (kept(pixels, photo) != DISC).mean() < 0.01


def test_a_cutout_of_the_image_keeps_its_black_parts(photo):
    ball = np.where(ROWS % 30 < 10, 0, 255).astype(np.uint8)
    assert np.array_equal(kept(np.dstack([ball, WHITE]), ball), DISC)
    assert np.array_equal(kept(np.dstack([photo, WHITE]), photo), DISC)
    # The same file is a mask for any other picture, even a black one.
    for other in (photo, 0 * photo):
        assert np.array_equal(kept(np.dstack([ball, WHITE]), other), DISC & (ball > 0))


def test_paint_on_a_cutout_is_not_taken_for_the_images_own_black(photo):
    (photo := photo.copy())[20:25, 50:55] = 12  # already dark
    (redacted := np.dstack([photo, CORNERLESS]))[20:25, 50:55, :3] = 0
    with pytest.raises(FcrError, match="--mask-by"):
        kept(redacted, photo)


def test_tifffiles_booleans_may_be_either(photo):
    tifffile.imwrite("m.tif", DISC)
    assert "--mask-by nonzero" in refused("segment", "a.png", "--mask", "m.tif")
    assert np.array_equal(MaskFile(Path("m.tif"), "nonzero").kept(as_raster(photo)), DISC)
    assert np.array_equal(MaskFile(Path("m.tif"), "brightness").kept(as_raster(photo)), ~DISC)


def test_a_coloured_picture_of_something_else_may_be_either(photo):
    red = np.dstack([WHITE, 0 * WHITE, 0 * WHITE, CORNERLESS])
    with pytest.raises(FcrError, match=r"--mask-by alpha.*--mask-by brightness"):
        kept(red, photo)
    assert np.array_equal(kept(red, photo, "brightness"), DISC)
    assert np.array_equal(kept(red, photo, "alpha"), CORNERLESS > 0)


@pytest.mark.parametrize("values", [(1, 2), (1, 255), (60, 200)])
def test_a_label_map_needs_the_flag(photo, values):
    labels = (np.where(COLUMNS < 60, *values) * DISC).astype(np.uint8)
    assert "--mask-by nonzero" in refused("segment", "a.png", "--mask", save(labels, "m.png"))
    assert np.array_equal(kept(labels, photo, "nonzero"), DISC)
    assert np.array_equal(kept(labels, photo, "brightness"), DISC & (COLUMNS >= 60))


def test_our_own_files_say_what_they_are(photo):
    fcr("segment", "a.png", "--mask", save(WHITE, "m.png"))
    assert np.array_equal(MaskFile(Path("a.labels.png")).kept(as_raster(photo)), DISC)
    fcr("cut", "a.png", "--at", "40,70", "--method", "tree")
    assert np.array_equal(
        MaskFile(Path("a.cutout.png")).kept(as_raster(~photo)), load("a.cutout.png")[..., 3] > 127
    )


def test_the_closing_line_gives_each_cause_and_its_share(photo):
    save(np.dstack([photo, (ROWS >= 24) * np.uint8(255)]), "a.png")
    line = fcr("segment", "a.png", "--mask", save(COLUMNS < 60, "m.png")).stdout.splitlines()[0]
    assert "left out 25.0% of the pixels, which are transparent" in line
    assert "left out 37.5% of the pixels, which are outside the mask" in line
    assert (
        "no pixel is outside"
        in fcr("segment", "a.png", "--mask", save(WHITE | 255, "m.png")).stdout
    )
    Image.fromarray(np.where(ROWS + COLUMNS, ROWS, np.nan).astype(np.float32)).save("b.tif")
    assert "under 0.1% of the pixels, which are not finite" in fcr("segment", "b.tif").stdout


def test_the_flag_needs_a_mask_that_has_what_it_names():
    assert "add --mask" in refused("segment", "a.png", "--mask-by", "alpha", status=2)
    assert "no alpha" in refused("segment", "a.png", "--mask", "a.png", "--mask-by", "alpha")


def test_a_mask_on_another_drive(monkeypatch):
    def as_on_windows(path, start):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    monkeypatch.setattr("os.path.relpath", as_on_windows)
    assert seen_from(Path("photos"), Path("m.png")) == Path("m.png").resolve().as_posix()


def test_the_faulty_files(data):
    def of(mask, image="img.png"):
        folder = data / "faults/masks"
        return MaskFile(folder / mask).kept(as_raster(read_image(folder / image)))

    assert np.array_equal(of("feather-rgba.png"), of("feather.png"))
    for disc in (
        *map(of, ["feather.png", "nearblack.png", "wasjpeg.png"]),
        of("ball-cutout.png", "ball.png"),
    ):
        assert measure.label(disc + 1).max() == 2
        assert disc.mean() == pytest.approx(0.23, abs=0.02)
    rectangle = MaskFile(data / "cases/pixels/mask-rgba.png")
    assert rectangle.kept(as_raster(read_image(data / "cases/pixels/plain.png"))).mean() < 0.5


def test_invisible_islands_of_alpha_are_no_regions(photo):
    alpha = FEATHERED.copy()
    alpha[2:6:2, 2:60:4] = 3
    alpha[90, 5] = 30
    expected = (FEATHERED > 0) | (alpha == 30)
    assert np.array_equal(fcr_cli.segment(np.dstack([photo, alpha])) > 0, expected)


def test_a_logo_with_a_soft_edge(data):
    assert fcr_cli.segment(read_image(data / "faults/outlines/logo.png"), "tree").max() <= 4
