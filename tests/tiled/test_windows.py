"""A window of a file is that part of the whole image."""

import select
import socket
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tifffile

import fcr_cli
from fcr_cli.core.tiles import Grid
from fcr_cli.files.images.opening import open_image
from tests.helpers import fcr, refused, rows
from tests.tiled.helpers import IN_SMALL_TILES, photo, save_map, segmented

RGB = photo()[:150, :170]
DEEP = np.random.default_rng(0).integers(0, 4000, (5, 150, 170), np.uint16)
LAYOUTS = {
    "plain": (RGB, {}),
    "big-endian": (DEEP[0], {"byteorder": ">"}),
    "plain strips": (RGB, {"rowsperstrip": 7}),
    "packed strips": (RGB, {"rowsperstrip": 7, "compression": "lzw", "predictor": True}),
    "plain tiles": (RGB, {"tile": (32, 48)}),
    "JPEG tiles": (RGB, {"tile": (32, 48), "compression": "jpeg"}),
    "plain planes": (DEEP, {"planarconfig": "separate", "photometric": "minisblack"}),
    "tiled planes": (
        DEEP[:3],
        {"planarconfig": "separate", "photometric": "rgb", "tile": (32, 32)},
    ),
    "channels": (DEEP, {"ome": True, "metadata": {"axes": "CYX"}, "tile": (32, 32)}),
    "one directory": (DEEP, {"imagej": True, "truncate": True, "metadata": {"axes": "CYX"}}),
    "alpha": (np.dstack([RGB, RGB[..., 0]]), {"tile": (32, 32), "extrasamples": ["assocalpha"]}),
    "one bit": (RGB[..., 0] > 99, {"tile": (32, 32)}),
}


def assert_windows_fit(path):
    with open_image(Path(path)) as decoder:
        whole = decoder.raster()
        for tile in Grid.even(decoder.shape, 61).tiles(margin=5):
            part = decoder.part(tile.box, is_padded=False)
            assert np.array_equal(part.bands, whole.bands[tile.box])
            assert np.array_equal(part.colours, whole.colours[tile.box])
            assert whole.alpha is None or np.array_equal(part.alpha, whole.alpha[tile.box])
    return whole


@pytest.mark.parametrize("name", LAYOUTS)
def test_of_a_tiff(name):
    pixels, options = LAYOUTS[name]
    tifffile.imwrite("a.tif", pixels, **options)
    assert_windows_fit("a.tif")


@pytest.mark.parametrize("seed", range(5))
def test_the_cores_of_a_grid_cover_each_pixel_once(seed):
    rng = np.random.default_rng(seed)
    shape, (height, width) = rng.integers(1, 90, 2).tolist(), rng.integers(1, 40, 2).tolist()
    for grid in Grid.even(shape, width), Grid.regular(shape, height, width):
        numbers, uses = np.arange(np.prod(shape)).reshape(shape), np.zeros(shape, int)
        for tile in grid.tiles(margin=3):
            uses[tile.core] += 1
            assert np.array_equal(numbers[tile.box][tile.inner], numbers[tile.core])
        assert (uses == 1).all()


def test_a_slide_is_read_at_its_largest_level_and_has_its_pixel_size():
    description = "Aperio Image Library v10\r\n410x330 (256x256) JPEG/RGB|AppMag = 20|MPP = 0.25"
    with tifffile.TiffWriter("a.svs") as file:
        file.write(photo(), tile=(64, 64), description=description, metadata=None)
        file.write(photo()[::8, ::8], description=description, metadata=None)  # its thumbnail
        file.write(photo()[::2, ::2], tile=(64, 64), description=description, metadata=None)
    result = fcr("segment", "a.svs", "--method", "tree", "--save", "csv", program=IN_SMALL_TILES)
    assert "frame" not in result.stderr
    assert tifffile.imread("a.labels.tif").shape == (330, 410)
    assert sum(float(row["area_um2"]) for row in rows("a.regions.csv")) == pytest.approx(
        330 * 410 / 16, rel=1e-5
    )


def test_an_ome_pyramid_is_preferred_to_the_overview_before_it():
    with tifffile.TiffWriter("a.ome.tif") as file:
        file.write(RGB[:40, :40], metadata={"PhysicalSizeX": 9, "PhysicalSizeY": 9})
        size = {"PhysicalSizeX": 2, "PhysicalSizeY": 2}
        file.write(RGB, tile=(32, 32), subifds=1, metadata=size)
        file.write(RGB[::2, ::2], tile=(32, 32), subfiletype=1)
    with open_image(Path("a.ome.tif")) as decoder:
        assert np.array_equal(decoder.raster().bands, RGB) and decoder.pixel_size().width == 2


def test_a_cog_with_a_mask_is_one_picture():
    shutil = pytest.importorskip("rasterio.shutil")
    alpha = np.where(np.arange(410) < 300, 255, 0).astype(np.uint8)[None].repeat(330, 0)
    path = save_map("rgba.tif", np.dstack([photo(), alpha]))
    shutil.copy(path, "a.tif", "COG", compress="jpeg", blocksize=128)
    assert np.array_equal(assert_windows_fit("a.tif").alpha, alpha > 0)
    with open_image(Path("a.tif")) as decoder:
        assert decoder.passed_over() == []


def test_a_gis_does_not_go_on_showing_replaced_labels():
    fcr("segment", save_map("a.tif", photo()))
    Path("a.labels.tif.ovr").touch()
    Path("a.labels.tif.aux.xml").write_text("<PAMDataset><Histograms/></PAMDataset>")
    fcr("segment", "a.tif", "--k2", 3)
    assert not list(Path().glob("a.labels.tif.*"))
    Path("a.labels.tif.aux.xml").write_text("<PAMDataset><CategoryNames/></PAMDataset>")
    fcr("segment", "a.tif")
    assert Path("a.labels.tif.aux.xml").exists()


def test_strips_tiles_and_padding_give_the_same_labels(monkeypatch):
    wide = np.hstack([photo()] * 2)[:200]
    padded = np.dstack([wide, np.full(wide.shape[:2], 255, np.uint8)])
    expected = segmented(monkeypatch, save_map("a.tif", wide))[1]
    for pixels, options in (
        (wide, {"tile": None, "rowsperstrip": 50, "compression": "zlib"}),
        (wide, {"tile": None}),
        (padded, {"extrasamples": ["unspecified"]}),
    ):
        assert np.array_equal(
            segmented(monkeypatch, save_map("a.tif", pixels, **options))[1], expected
        )


@pytest.fixture
def mosaic():
    """Two sheets of one map, and a VRT of them."""
    rasterio = pytest.importorskip("rasterio")
    with rasterio.open(save_map("whole.tif", photo())) as whole:
        for name, left, right in ("west", 0, 200), ("east", 200, 410):
            place = whole.window_transform(((0, 330), (left, right)))
            profile = whole.profile | {"width": right - left, "transform": place}
            with rasterio.open(f"{name}.tif", "w", **profile) as sheet:
                sheet.write(whole.read()[..., left:right])
    try:
        subprocess.run(["gdalbuildvrt", "-q", "a.vrt", "west.tif", "east.tif"], check=True)
    except FileNotFoundError:
        pytest.skip("GDAL's programs are not on the PATH")


def test_a_vrt_is_its_sheets_as_one_map(mosaic, monkeypatch):
    assert np.array_equal(assert_windows_fit("a.vrt").colours, photo())
    for side in (128, None):
        found = segmented(monkeypatch, "a.vrt", side)[1]
        assert np.array_equal(found, segmented(monkeypatch, "whole.tif", side)[1])


def test_a_vrt_is_redone_when_a_sheet_changes(mosaic):
    command = ["batch", "a.vrt", "-o", "out"]
    fcr(*command)
    assert "1 skipped" in fcr(*command).stdout
    save_map("west.tif", photo()[::-1, :200])
    assert "1 redone" in fcr(*command).stdout


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("gone.tif", "which is missing"),
        ("/vsicurl/http://127.0.0.1:9/a.tif", "only local files"),
        ("/vsizip/a.zip/a.tif", "unpack"),
    ],
)
def test_a_vrts_sheets_must_be_at_hand(mosaic, name, cause):
    Path("inner.vrt").write_text(Path("a.vrt").read_text().replace("east.tif", name))
    Path("outer.vrt").write_text(Path("a.vrt").read_text().replace("east.tif", "inner.vrt"))
    assert cause in refused("segment", "inner.vrt")
    assert cause in refused("segment", "outer.vrt")


def test_a_warped_vrt_does_not_reach_a_server(mosaic):
    subprocess.run(["gdalwarp", "-q", "-of", "VRT", "east.tif", "w.vrt"], check=True)
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/"
        text = f"<GDAL_WMTS><GetCapabilitiesUrl>{address}</GetCapabilitiesUrl></GDAL_WMTS>"
        Path("east.tif").write_text(text)
        assert "east.tif" in refused("segment", "w.vrt", env={"GDAL_HTTP_TIMEOUT": "2"})
        assert select.select([server], [], [], 0)[0] == []


def test_a_batch_passes_over_the_files_that_describe_a_raster(mosaic):
    Path("in").mkdir()
    for name, driver in ("a.bil", "EHdr"), ("b.tif", "GTiff"), ("b.vrt", "VRT"):
        subprocess.run(
            ["gdal_translate", "-q", "-of", driver, "west.tif", f"in/{name}"], check=True
        )
    fcr("batch", "in", "-o", "out")
    assert [row["input"] for row in rows("out/batch.csv")] == ["in/a.bil", "in/b.tif"]


def test_a_file_that_is_named_as_a_picture_is_never_a_vrt(mosaic):
    Path("a.jpg").write_bytes(Path("a.vrt").read_bytes())
    assert "not an image" in refused("segment", "a.jpg")


@pytest.mark.parametrize(("driver", "name"), [("HFA", "a.img"), ("PCIDSK", "a.pix")])
def test_other_formats_of_gdals(driver, name):
    shutil = pytest.importorskip("rasterio.shutil")
    shutil.copy(save_map("a.tif", DEEP[0], nodata=7), name, driver)
    assert np.array_equal(assert_windows_fit(name).bands[..., 0], DEEP[0])
    assert np.array_equal(fcr_cli.read_image(name), fcr_cli.read_image("a.tif"))
