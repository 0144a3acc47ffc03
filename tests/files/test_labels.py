import json

import numpy as np
import pytest
import tifffile
from PIL import Image
from pycocotools import mask as coco
from scipy import ndimage
from scipy.io import savemat
from skimage import color, filters, segmentation
from skimage import data as samples

from fcr_cli import FcrError, evaluate_folder, read_labels
from fcr_cli.files.formats.label_files import WRITTEN_SUFFIXES, label_bytes
from fcr_cli.files.safety.records import Record, read_record
from fcr_cli.methods.fcr.settings import FcrSettings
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
    assert record.is_same_job(read_record(path))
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


@pytest.mark.parametrize(
    "name", ["max11.pgm", "max1000.pgm", "grey4.png", "white0.tif", "pal16.tif", "overview.tif"]
)
def test_labels_are_the_stored_values(cases, name):
    assert np.array_equal(*(read_labels(cases / "labels" / each) for each in (name, "grid.png")))


@pytest.mark.parametrize("name", ["astronaut", "camera", "coffee", "text"])
def test_no_segmenters_map_is_refused_for_its_looks(tmp_path, name):
    image = (
        color.gray2rgb(grey) if (grey := getattr(samples, name)()[:200, :260]).ndim == 2 else grey
    )
    for labels in (
        *(
            segmentation.felzenszwalb(image, scale, min_size=size)
            for scale in (1, 100)
            for size in (2, 20)
        ),
        segmentation.slic(image, 2000),
        segmentation.quickshift(image, kernel_size=1.5, max_dist=6),
        segmentation.watershed(filters.sobel(image[..., 0]), watershed_line=True),
        image[..., 0] // 64,
        image[..., 0] > 100,
    ):
        assert np.array_equal(
            read_labels(save(labels.astype(np.uint16), tmp_path / "a.png")), labels
        )


@pytest.mark.parametrize("kernel", ["BILINEAR", "BICUBIC", "LANCZOS"])
@pytest.mark.parametrize("size", [(77, 61), (500, 400)])
def test_interpolated_masks_are_refused_unless_declared(tmp_path, kernel, size):
    for pixels in (
        (LABELS == 2) * np.uint8(255),
        LABELS.astype(np.uint8) * 40,
        COLOURS[LABELS // 3 + 4],
    ):
        Image.fromarray(pixels).resize(size, Image.Resampling[kernel]).save(tmp_path / "a.png")
        with pytest.raises(FcrError, match=r"interpolation.*--labels"):
            read_labels(tmp_path / "a.png")
        assert read_labels(tmp_path / "a.png", labels=True).shape == size[::-1]


def test_edge_maps_are_refused_naming_the_flag(tmp_path):
    lines = segmentation.find_boundaries(LABELS) * np.uint8(255)
    for pixels in (
        lines,
        ~lines,
        lines // (LABELS.astype(np.uint8) + 1),
        ndimage.gaussian_filter(lines, 2),
        *(ndimage.maximum_filter(lines, wider) for wider in (2, 3, 4)),
    ):
        with pytest.raises(FcrError, match="--edges"):
            read_labels(save(pixels, tmp_path / "a.png"))


def test_numbered_thin_objects_are_not_taken_for_thick_edges(tmp_path):
    rods = np.zeros((96, 120), np.uint8)
    for number in range(1, 7):
        rods[12 * number : 12 * number + 4, 20:90] = number
    assert np.array_equal(read_labels(save(rods, tmp_path / "a.png")), rods)


def test_the_smaller_mask_wins_and_the_rest_is_one_region(tmp_path):
    masks = np.array([LABELS == 1, LABELS < 3, LABELS == 5])
    expected = np.select([masks[0], masks[1], masks[2]], [1, 2, 3])
    encoded = [coco.encode(np.asfortranarray(each, np.uint8)) for each in masks]
    found = [{"segmentation": each | {"counts": each["counts"].decode()}} for each in encoded]
    (tmp_path / "sam.json").write_text(json.dumps(found))
    np.save(tmp_path / "stack.npy", masks)
    for number, mask in enumerate(masks):
        save(mask, tmp_path / f"folder/{number}.png")
    for name in ("sam.json", "stack.npy", "folder"):
        assert np.array_equal(read_labels(tmp_path / name), expected)


def test_a_coco_file_of_many_images(tmp_path):
    images = [{"id": n, "file_name": f"x/00{n}.jpg", "height": 6, "width": 8} for n in (1, 2)]
    squares = [{"image_id": n, "segmentation": [[0, 0, 2 * n, 0, 2 * n, 6, 0, 6]]} for n in (1, 2)]
    (tmp_path / "truth.json").write_text(json.dumps({"images": images, "annotations": squares}))
    runs = [
        {"image_id": n, "segmentation": {"size": [6, 8], "counts": [12 * n, 48 - 12 * n]}}
        for n in (1, 2)
    ]
    (tmp_path / "results.json").write_text(json.dumps(runs))
    scores = evaluate_folder(tmp_path / "results.json", tmp_path / "truth.json")
    assert {name: each.voi for name, each in scores.images.items()} == {"001": 0, "002": 0}


def test_several_candidates_are_asked_about(tmp_path):
    savemat(tmp_path / "a.mat", {"first": LABELS, "second": LABELS // 2, "count": 6})
    np.savez(tmp_path / "a.npz", first=LABELS, second=LABELS // 2)
    for name in ("a.mat", "a.npz"):
        with pytest.raises(FcrError, match="first, second; say which with --variable"):
            read_labels(tmp_path / name)
        assert np.array_equal(read_labels(tmp_path / name, variable="second"), LABELS // 2)


@pytest.mark.parametrize(
    "text", ["1,2\n3,1\n", "\ufeff1;2;\r\n3;1;\r\n;;", '"1"\t"2"\n\n3\t1', "# x\n 1.0e0  2\n3 1"]
)
def test_a_matrix_as_people_save_it(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    assert read_labels(tmp_path / "a.csv").tolist() == [[1, 2], [3, 1]]


def test_the_headings_of_a_data_frame_are_dropped_where_its_corner_marks_them(tmp_path):
    for separator in ",;\t":
        table = [["", *range(120)], *([n, *row] for n, row in enumerate(LABELS))]
        text = "\n".join(separator.join(map(str, row)) for row in table)
        (tmp_path / "a.csv").write_text(text)
        assert np.array_equal(read_labels(tmp_path / "a.csv"), LABELS)


@pytest.mark.parametrize("first", [0, 1, 40])
def test_a_first_row_that_counts_up_is_labels_if_the_sizes_agree(tmp_path, first):
    labels = np.vstack([np.arange(120) + first, LABELS])
    np.savetxt(matrix := tmp_path / "a.csv", labels, "%d", ",")
    np.save(whole := tmp_path / "whole.npy", labels)
    assert evaluate_folder(matrix, whole).overall.pri == 1
    assert np.array_equal(read_labels(matrix, labels=first < 2), labels)


@pytest.mark.parametrize("labels", [False, True])
def test_headings_are_not_scored_as_a_larger_map(tmp_path, labels):
    headed = np.vstack([np.arange(96), LABELS.T])  # one more row still passes for a scaling
    np.savetxt(matrix := tmp_path / "a.csv", headed, "%d", ",")
    np.save(plain := tmp_path / "plain.npy", LABELS.T)
    for pair in ((matrix, plain), (plain, matrix)):
        with pytest.raises(FcrError, match="as headings do"):
            evaluate_folder(*pair, labels=labels)


def test_a_matrix_with_headings_is_refused(tmp_path):
    for top, cause in (
        (",".join(map(str, range(120))), "counts up"),
        ("a,b", "line 1"),
        ("nan" + ",1" * 119, "line 1 holds NaN"),
        ("#N/A,1", "line 1"),
    ):
        np.savetxt(tmp_path / "a.csv", LABELS, "%d", ",", header=top, comments="")
        with pytest.raises(FcrError, match=cause):
            read_labels(tmp_path / "a.csv")


def test_a_matrix_as_r_writes_it(tmp_path):
    (tmp_path / "r.csv").write_text('"","V1","V2","V3"\n"1",7,7,9\n"2",7,9,9\n')
    assert read_labels(tmp_path / "r.csv").tolist() == [[7, 7, 9], [7, 9, 9]]
