import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.io import savemat
from skimage import segmentation

from fcr_cli import FcrError, read_labels
from fcr_cli.files.labels import WRITTEN_SUFFIXES, label_bytes
from fcr_cli.files.records import Record, read_record
from fcr_cli.settings import FcrSettings
from tests.helpers import patches, same_regions, save

LABELS = patches(np.random.default_rng(0), (96, 120))
COLOURS = np.uint8([[0, 0, 0], [0, 0, 1], [0, 1, 0], [1, 0, 0], [255, 9, 9], [9, 9, 255]])
SEG = "format ascii cr\nwidth 3\nheight 2\ndata\n0 0 0 2\n1 1 1 2\n0 1 0 0\n"


def save_palette(path):
    image = Image.fromarray(LABELS.astype(np.uint8))
    image.putpalette([7] * 768)  # the colours say nothing
    image.save(path)


WRITERS = {
    "8.png": lambda path: save(LABELS.astype(np.uint8), path),
    "16.png": lambda path: save(LABELS.astype(np.uint16) + 60000, path),
    "palette.png": save_palette,
    "colours.png": lambda path: save(COLOURS[LABELS], path),
    "rgba.png": lambda path: Image.fromarray(COLOURS[LABELS]).convert("RGBA").save(path),
    "negative.tif": lambda path: tifffile.imwrite(path, -LABELS.astype(np.int32)),
    "wide.tif": lambda path: tifffile.imwrite(path, LABELS + 2**60),
    "billions.npy": lambda path: np.save(path, LABELS * 4 * 10**9),
    "floats.npy": lambda path: np.save(path, np.asfortranarray(LABELS * 1.0)),
    "segs.mat": lambda path: savemat(path, {"segs": LABELS}),
    "truth.mat": lambda path: savemat(path, {"groundTruth": [{"Segmentation": LABELS}]}),
}


@pytest.mark.parametrize("name", WRITERS)
def test_other_tools_maps(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert same_regions(labels := read_labels(tmp_path / name), LABELS)
    assert not np.ma.is_masked(labels)


@pytest.mark.parametrize("suffix", WRITTEN_SUFFIXES)
def test_our_own_maps_keep_their_record_and_left_out_pixels(tmp_path, suffix):
    record = Record.of(FcrSettings(), "abc", tmp_path).adding(kind="labels", count=5)
    (path := tmp_path / f"a{suffix}").write_bytes(
        label_bytes(LABELS.astype(np.int32), suffix, record)
    )
    assert read_record(path) == record
    assert np.array_equal(read_labels(path).mask, LABELS == 0)
    assert same_regions(read_labels(path).data, LABELS)


def test_photos_and_overlays_are_refused(tmp_path, photo):
    overlay = (segmentation.mark_boundaries(photo, LABELS) * 255).astype(np.uint8)
    for name, pixels in {
        "a.png": photo,
        "b.png": photo[..., 0],
        "c.png": overlay,
        "d.jpg": photo,
    }.items():
        with pytest.raises(FcrError, match="photo"):
            read_labels(save(pixels, tmp_path / name))


def test_fine_and_noisy_maps_are_not_taken_for_photos(tmp_path):
    noisy = np.random.default_rng(0).integers(200, size=(96, 120))
    for labels in (noisy, np.arange(96 * 120).reshape(96, 120)):
        assert np.array_equal(
            read_labels(save(labels.astype(np.uint16), tmp_path / "a.png")), labels
        )


def test_a_pickle_is_not_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([[{}]]))
    with pytest.raises(FcrError, match=r"not a \.npy array of numbers"):
        read_labels(tmp_path / "a.npy")


@pytest.mark.parametrize(
    "text",
    [
        SEG,
        "\ufeff" + SEG.replace("\n", "\r\n"),
        SEG.replace("\n", "\r").strip(),
        SEG.replace(" ", "\t").replace("\n", "  # remark\n\n"),
        "flipflop 1\ninvert 1\n" + SEG,
    ],
)
def test_seg_as_people_save_it(tmp_path, text):
    (tmp_path / "a.seg").write_bytes(text.encode())
    assert read_labels(tmp_path / "a.seg").tolist() == [[0, 0, 0], [0, 1, 1]]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("data\n", "", "no line 'data'"),
        ("width 3", "width three", "'width N'"),
        ("width 3", "width 999999999999", "megapixels"),
        ("ascii", "binary", "not supported"),
        ("0 1 0 0\n", "", "row 1, column 0 is in no run"),
        ("0 1 0 0", "0 1 0 1", "named twice"),
        ("0 1 0 0", "0 1 0", "line 7"),
        ("0 0 0 2", "0 0 0 3", "does not lie inside"),
    ],
)
def test_malformed_seg(tmp_path, old, new, cause):
    (tmp_path / "a.seg").write_text(SEG.replace(old, new))
    with pytest.raises(FcrError, match=rf"a\.seg: .*{cause}"):
        read_labels(tmp_path / "a.seg")
