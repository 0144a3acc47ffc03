"""Written files, read by code that shares nothing with their writers.

COCO, GeoJSON and drawn SVG are in test_vector_files.py, and GeoTIFF in test_georeference.py.
"""

import re
import struct
import zlib
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
import shapely
import tifffile
from PIL import Image

import fcr_cli
from tests.helpers import drawing, fcr, load, save
from tests.views.helpers import painted

VISIBLE = np.add(*np.indices((96, 120))) > 30
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def tree(photo):
    return fcr_cli.segment_tree(photo, mask=VISIBLE)


@pytest.fixture(scope="module")
def labels(tree):
    return tree.cut(regions=300)  # more than a byte holds


@pytest.fixture(scope="module")
def out(tmp_path_factory, photo):
    folder = tmp_path_factory.mktemp("written")
    source, mask = save(photo, folder / "a.png"), save(VISIBLE, folder / "mask.png")
    flags = ["--method", "tree", "--regions", 300, "--tolerance", 0, "--save", "all"]
    fcr("segment", source, "--mask", mask, *flags, "-o", folder / "out")
    return folder / "out"


def test_every_png_has_sound_chunks_and_opens_alike_in_pillow_and_opencv(out, labels):
    paths = list(out.glob("*.png"))
    assert len(paths) == 6
    for path in paths:
        with Image.open(path) as image:
            image.verify()
        theirs = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
        assert np.array_equal(theirs[..., ::-1] if theirs.ndim == 3 else theirs, load(path))
    assert np.array_equal(load(out / "a.labels.png"), labels)


def test_numpy_maps_the_npy_despite_the_record_at_its_end(out, labels):
    mapped = np.load(out / "a.npy", mmap_mode="r")
    assert mapped.dtype == np.int32 and np.array_equal(mapped, labels)


def test_the_seg_follows_berkeleys_description(out, labels):
    head, runs = (out / "a.seg").read_text("ascii").split("\ndata\n")
    header = dict(line.split(" ", 1) for line in head.splitlines() if not line.startswith("#"))
    assert header == {"format": "ascii cr", "width": "120", "height": "96", "segments": "301"}
    segments = np.full((96, 120), -1)
    for line in runs.splitlines():
        segment, row, first, last = map(int, line.split())
        assert first <= last < 120 and (segments[row, first : last + 1] == -1).all()
        segments[row, first : last + 1] = segment
    assert np.array_equal(segments, np.where(VISIBLE, labels - 1, 300))


def mat_elements(content):
    """The (type, bytes) of each element of a level 5 MAT-file, unpacked."""
    compressed = 15
    while content:
        kind, size = struct.unpack_from("<II", content)
        if kind >> 16:  # up to four bytes share their tag's eight
            yield kind & 0xFFFF, content[4 : 4 + (kind >> 16)]
            content = content[8:]
        elif kind == compressed:
            yield from mat_elements(zlib.decompress(content[8 : 8 + size]))
            content = content[8 + size :]
        else:
            assert len(content) >= 8 + size
            yield kind, content[8 : 8 + size]
            content = content[8 + size + -size % 8 :]


def test_the_mat_follows_mathworks_description(out, tree):
    content, matrix, single = (out / "a.mat").read_bytes(), 14, 7
    assert content.startswith(b"MATLAB 5.0 MAT-file") and content[124:128] == b"\0\1IM"
    variables = {}
    for kind, body in mat_elements(content[128:]):
        assert kind == matrix
        _, (_, sides), (_, name), values = mat_elements(body)
        variables[name] = struct.unpack("<2i", sides), *values
    assert list(variables) == [b"ucm2", b"fcr_record"]
    shape, kind, values = variables[b"ucm2"]
    assert (shape, kind) == ((193, 241), single)
    assert np.array_equal(np.frombuffer(values, "<f4").reshape(shape, order="F"), tree.ucm2())


def test_numpy_reads_the_regions_table(out, labels):
    table = np.genfromtxt(
        out / "a.regions.csv", delimiter=",", names=True, usecols=range(14), comments=None
    )
    assert table["label"].tolist() == list(range(1, 301))
    assert np.array_equal(table["area"], np.bincount(labels.ravel())[1:])


def test_the_svg_is_xml_whose_paths_are_the_regions(out, labels):
    root, shapes = ElementTree.parse(out / "a.svg").getroot(), {}
    assert (root.tag, root.get("viewBox")) == (f"{SVG}svg", "0 0 120 96")
    for path in root.iter(f"{SVG}path"):
        shell, *holes = (
            np.array(ring.split(), float).reshape(-1, 2)
            for ring in re.findall("M(.*?)Z", path.get("d"))
        )
        shapes[int(path.get("id").removeprefix("region-"))] = shapely.Polygon(shell, holes)
    assert np.array_equal(painted(shapes, labels.shape), labels)


def test_libtiff_reads_a_label_map(here):
    _, truth = drawing(100, 80)
    save(truth, "truth.png")
    fcr("fuse", "truth.png", "truth.png", "--k2", 5, "-o", "fused.tif")
    expected = fcr_cli.fuse([truth, truth], k2=5)
    assert expected.max() >= 5 and np.array_equal(load("fused.tif"), expected)
    assert np.array_equal(cv2.imread("fused.tif", cv2.IMREAD_UNCHANGED), expected)


@pytest.mark.filterwarnings("ignore:Dataset has no geotransform")
def test_gdal_reads_a_cutout_of_floats_with_its_alpha(here):
    rasterio = pytest.importorskip("rasterio")
    values = drawing(200, 150)[0] / np.float32(255)
    tifffile.imwrite("d.tif", values, photometric="rgb")
    fcr("cut", "d.tif", "--at", "48,45", "--method", "tree")
    with rasterio.open("d.cutout.tif") as file:
        assert [each.name for each in file.colorinterp] == ["red", "green", "blue", "alpha"]
        found = np.moveaxis(file.read(), 0, 2)
    assert np.array_equal(found, fcr_cli.cutout(load("d.mask.png"), values))
