"""Which of a TIFF's pages and samples are the picture."""

import numpy as np
import pytest
import tifffile

import fcr_cli
from fcr_cli import FcrError, read_image
from fcr_cli.core.pixels import as_picture
from tests.helpers import fcr, load

pytestmark = pytest.mark.usefixtures("here")


def bands_of(photo, count):
    return np.dstack([np.roll(photo[..., n % 3], 7 * n, axis=1) for n in range(count)])


@pytest.mark.parametrize("count", [2, 5, 16])
def test_tifffiles_default_for_bands_last(photo, count):
    tifffile.imwrite("b.tif", values := bands_of(photo, count))
    assert np.array_equal(read_image("b.tif", bands=count)[..., 0], values[..., -1])
    assert read_image("b.tif").shape == photo.shape
    assert "first frame" not in fcr("segment", "b.tif").stderr


def test_many_bands_last_may_be_frames_too(photo):
    tifffile.imwrite("b.tif", values := bands_of(photo, 31))
    with pytest.raises(FcrError, match=r"96 frames of 31x120 or 31 bands of 120x96.*--bands"):
        read_image("b.tif")
    assert np.array_equal(read_image("b.tif", bands="31,2,1"), values[..., [30, 1, 0]])


def test_pages_are_bands_if_the_flag_names_them_and_the_file_does_not_object(photo):
    pages = np.moveaxis(values := bands_of(photo, 5), 2, 0)
    tifffile.imwrite("b.tif", pages)
    assert np.array_equal(read_image("b.tif", bands="5,1,2"), values[..., [4, 0, 1]])
    assert np.array_equal(read_image("b.tif")[..., 0], pages[0])
    assert "--bands 1,2" in fcr("segment", "b.tif").stderr
    assert "first frame" not in fcr("segment", "b.tif", "--bands", "1,2").stderr
    tifffile.imwrite("time.tif", pages, imagej=True, metadata={"axes": "TYX"})
    for name, bands in (("time.tif", "1,5"), ("b.tif", "6")):
        with pytest.raises(FcrError, match="no band"):
            read_image(name, bands=bands)


@pytest.mark.parametrize("order", "<>")
def test_imagejs_single_directory(photo, order):
    pages = np.moveaxis(values := photo * np.uint16(9), 2, 0)
    options = {"imagej": True, "truncate": True, "byteorder": order}
    tifffile.imwrite("b.tif", np.stack([pages, pages // 2]), metadata={"axes": "TCYX"}, **options)
    assert np.array_equal(read_image("b.tif"), as_picture(values).rgb)


@pytest.mark.parametrize(("kind", "nodata"), [("f4", -3.4028234663852886e38), ("i2", -9999)])
def test_tiles_that_a_sparse_file_lacks_have_no_data(kind, nodata):
    tiles = iter([*[np.arange(256).reshape(16, 16).astype(kind)] * 3, None])
    tag = ("GDAL_NODATA", "s", 0, str(nodata), True)
    tifffile.imwrite("b.tif", tiles, shape=(32, 32), dtype=kind, tile=(16, 16), extratags=[tag])
    assert np.array_equal(read_image("b.tif")[..., 3] == 0, (np.indices((32, 32)) >= 16).all(0))
    assert "25.0% of the pixels, which are marked as having no" in fcr("segment", "b.tif").stdout


def test_a_fourth_band_that_is_marked_as_alpha_is_named(photo):
    (values := bands_of(photo, 4).clip(1))[:24, :, 3] = 0
    tifffile.imwrite("b.tif", values)
    line = fcr("segment", "b.tif").stdout.splitlines()[0]
    assert "left out 25.0% of the pixels, which are transparent" in line
    assert "band 4 as alpha" in line and "--bands 1,2,3,4" in line
    assert "left out" not in fcr("segment", "b.tif", "--bands", "1,2,3,4").stdout
    assert load("b.labels.png").all()


def test_the_faulty_files(data):
    folder = data / "faults/pixels"
    assert read_image(folder / "yxc2.tif").shape == (128, 160, 3)
    assert fcr_cli.segment(read_image(folder / "cyx5.tif", bands="1,5"), "tree").max() == 3
    pages = tifffile.imread(folder / "ijtrunc.tif")
    assert np.array_equal(read_image(folder / "ijtrunc.tif"), np.moveaxis(pages, 0, 2))
    assert not read_image(folder / "sparsemin.tif")[:64, :64, 3].any()
    for name in ("cyx4.tif", "rgbn.tif"):
        assert "--bands" in fcr("segment", folder / name).stdout.splitlines()[0]
