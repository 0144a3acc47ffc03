"""The test data's SOURCES.md says what is right for each of its images."""

import io
import shutil
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, PngImagePlugin

import fcr_cli
from fcr_cli import FcrError, read_image
from fcr_cli.files.images import opening
from tests.helpers import METHODS, assert_valid, fcr, load, rows, save

SIZES = {
    "Landscape": (1800, 1200),
    "Portrait": (1200, 1800),
    "s01": (1, 1),
    "s03": (3, 3),
    "s07": (7, 7),
    "bas": (32, 32),
    "tb": (32, 32),
    "pil_sample": (100, 100),
    "app13": (256, 160),
    "frame_size": (56, 70),
    "hopper": (128, 128),
    "transparent": (200, 150),
    "16bit": (64, 64),
    "tiff_16bit": (100, 40),
    "g4": (590, 88),
    "multipage": (10, 10),
    "dispose": (100, 100),
    "rocket": (640, 427),
}


def difference(first, second):
    return np.abs(first[..., :3].astype(int) - second[..., :3]).mean()


@pytest.mark.parametrize("method", METHODS)
def test_all_47_files(data, here, method):
    for path in data.glob("images/*/*.*"):  # some share a stem
        shutil.copy(path, path.name + path.suffix.upper())
    (here / "a.png").unlink()
    notes = fcr("batch", ".", "-o", "out", "--method", method).stderr
    assert len(table := rows("out/batch.csv")) == 47
    assert notes.count("only the first frame") == 3
    for source in (here / row["input"] for row in table):
        (size,) = (size for start, size in SIZES.items() if source.name.startswith(start))
        with Image.open(source) as image:
            shown = not image.has_transparency_data or np.array(image.convert("RGBA"))[..., 3] > 0
        labels = load(f"out/{source.stem}.labels.png")
        assert_valid(labels.astype(np.int32), size[::-1], shown)


@pytest.mark.parametrize(
    ("first", "second", "most"),
    [
        *((f"exif/Landscape_{n}.jpg", "exif/Landscape_1.jpg", 4) for n in range(2, 9)),
        ("pillow/pil_sample_cmyk.jpg", "pillow/pil_sample_rgb.jpg", 5),
        ("pillow/hopper.webp", "pillow/hopper.png", 4),
        ("pillow/hopper.avif", "pillow/hopper.png", 4),
        ("pillow/hopper_orientation_6.webp", "pillow/hopper.png", 4.6),
        ("pillow/hopper.Lab.tif", "pillow/hopper.png", 2.2),
        ("pillow/16bit.MM.cropped.tif", "pillow/16bit.cropped.tif", 0),
        ("pillow/tiff_16bit_RGB.tiff", "pillow/tiff_16bit_RGB_target.png", 0),
        ("pillow/g4_orientation_6.tif", "pillow/g4_orientation_1.tif", 0.6),
        ("pngsuite/basi2c08.png", "pngsuite/basn2c08.png", 0),
    ],
)
def test_two_files_of_one_picture(data, first, second, most):
    assert difference(*(read_image(data / "images" / name) for name in (first, second))) <= most


def test_depth_and_profile(data):
    deep, rocket = data / "images/pillow/16bit.cropped.tif", data / "images/skimage/rocket.jpg"
    assert np.corrcoef(read_image(deep)[..., 0].ravel(), load(deep).ravel())[0, 1] > 0.99
    assert np.ptp(read_image(deep)) == 255
    assert difference(read_image(rocket), load(rocket)) == pytest.approx(5.7, abs=0.1)
    path = data / "images/pillow/hopper_16bit.pgm"
    assert np.array_equal(read_image(path)[..., 0], load(path) >> 8)
    path = data / "images/pngsuite/basn0g16.png"  # it states a gamma of 1
    assert np.abs(read_image(path)[..., 0] - 255 * (load(path) / 65535) ** (1 / 2.2)).mean() < 2


DEEP_WRITERS = {
    "a.tif": tifffile.imwrite,
    "lzw.tif": lambda path, values: tifffile.imwrite(path, values, compression="lzw"),
    "a.png": imagecodecs.imwrite,
    "a.jp2": lambda path, values: imagecodecs.imwrite(path, values, reversible=True),
    "a.ppm": lambda path, values: path.write_bytes(
        b"P%d 120 96 65535\n" % (values.ndim + 3) + values.astype(">u2").tobytes()
    ),
}


@pytest.mark.parametrize("name", DEEP_WRITERS)
@pytest.mark.parametrize("grey", [False, True])
def test_12_bits_in_a_16_bit_file(tmp_path, photo, name, grey):
    image = photo[..., 1] if grey else photo
    DEEP_WRITERS[name](tmp_path / name, image.astype(np.uint16) * 16 + 7)
    assert (read_image(tmp_path / name) == np.atleast_3d(image)).all()
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:5000])
    with pytest.raises(FcrError, match="cut short"):
        read_image(tmp_path / name)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_deep_tiffs_turn_as_others_do(tmp_path, photo, orientation):
    for name, values in (("8.tif", photo), ("16.tif", photo.astype(np.uint16) * 257)):
        tifffile.imwrite(tmp_path / name, values, extratags=[(274, "H", 1, orientation)])
    assert np.array_equal(read_image(tmp_path / "8.tif"), read_image(tmp_path / "16.tif"))


def test_floats_with_nan(tmp_path, photo):
    values = (photo[..., 1] / 255).astype(np.float32)
    values[:9] = np.nan
    tifffile.imwrite(tmp_path / "a.TIF", values)
    assert np.array_equal(read_image(tmp_path / "a.TIF")[9:, :, 0], photo[9:, :, 1])
    assert_valid(fcr_cli.segment(read_image(tmp_path / "a.TIF")), photo.shape, values == values)


def test_heic(tmp_path, photo, monkeypatch):
    heif = pytest.importorskip("pillow_heif")
    heif.from_pillow(Image.fromarray(photo)).save(tmp_path / "a.HEIC", quality=95)
    assert difference(read_image(tmp_path / "a.HEIC"), photo) < 4
    monkeypatch.setattr(opening, "find_spec", lambda name: None)
    with pytest.raises(FcrError, match="pip install pillow-heif"):
        read_image(tmp_path / "a.HEIC")


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [16_000, 60_000])
def test_too_large_is_seen_in_the_header(tmp_path, side):
    Image.new("L", (1, 1)).save(file := io.BytesIO(), "png")
    header = b"IHDR" + struct.pack(">II", side, side) + file.getvalue()[24:29]
    content = file.getvalue()[:12] + header + struct.pack(">I", zlib.crc32(header))
    (tmp_path / "a.png").write_bytes(content + file.getvalue()[33:])
    with pytest.raises(FcrError, match="250 megapixels"):
        read_image(tmp_path / "a.png")


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "gif", "bmp", "avif"])
def test_a_file_cut_short(tmp_path, photo, suffix):
    path = save(photo, tmp_path / f"a.{suffix}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(FcrError, match=rf"a\.{suffix}: (damaged|not an image)"):
        read_image(path)


@pytest.mark.parametrize("name", ["adobe10.avif", "gama.png"])
def test_stated_colours(data, name):
    folder = data / "faults/pixels"
    assert difference(read_image(folder / name), read_image(folder / "plain.png")) < 3


@pytest.mark.parametrize("grey", [False, True])
@pytest.mark.parametrize("gamma", [1, 1 / 1.5, 0.45455])
def test_a_pngs_gamma(tmp_path, photo, gamma, grey):
    image = photo[..., 1] if grey else photo
    light = np.where(image > 10, ((image / 255 + 0.055) / 1.055) ** 2.4, image / 255 / 12.92)
    is_usual = gamma == 0.45455  # the value that stands for sRGB
    stored = image if is_usual else np.rint(255 * light**gamma).astype(np.uint8)
    (info := PngImagePlugin.PngInfo()).add(b"gAMA", struct.pack(">I", round(gamma * 1e5)))
    found = read_image(save(stored, tmp_path / "a.png", pnginfo=info))
    assert difference(found, np.atleast_3d(image)) <= (0 if is_usual else 2)


def test_a_pngs_primaries(tmp_path):
    adobe = np.array([0.3127, 0.329, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06]) * 1e5
    (info := PngImagePlugin.PngInfo()).add(b"cHRM", adobe.round().astype(">u4").tobytes())
    green = np.full((8, 8, 3), [144, 255, 60], np.uint8)  # sRGB's purest, in Adobe RGB
    red, *_ = read_image(save(green, tmp_path / "a.png", pnginfo=info))[0, 0]
    assert red < 20


def test_a_profile_on_12_bits(tmp_path, photo):
    linear = imagecodecs.cms_profile("gray", gamma=1.0)
    light = ((photo[..., 1] / 255 + 0.055) / 1.055) ** 2.4
    values = np.rint(light * 4095).astype(np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", values, bitspersample=12, iccprofile=linear)
    assert difference(read_image(tmp_path / "a.tif"), photo[..., 1:2]) < 2
