"""COCO, GeoJSON and SVG files, read back by other people's code."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as masks
from pycocotools.coco import COCO
from scipy import ndimage

import fcr_cli
from tests.helpers import drawing, fcr, load, save
from tests.views.helpers import features, overlap, painted

pytestmark = pytest.mark.usefixtures("here")
TREE = ["--method", "tree", "--save"]


def test_geojson_and_coco_are_read_back_exactly():
    fcr("segment", save(drawing(200, 150)[0], "d.png"), *TREE, "geojson,coco", "--tolerance", 0)
    labels, coco = load("d.labels.png"), COCO("d.coco.json")
    assert np.array_equal(painted(features("d.geojson"), labels.shape), labels)
    assert len(coco.anns) == 5
    for label, each in coco.anns.items():
        (path,) = each["segmentation"]  # one polygon, even for the ground with its four holes
        assert np.array_equal(coco.annToMask(each), labels == label)
        assert each["area"] == (labels == label).sum() and each["iscrowd"] == 0
        assert each["bbox"] == masks.toBbox(coco.annToRLE(each)).tolist()
        # As Ultralytics draws it, which adds the pixels that the outline touches.
        drawn = cv2.fillPoly(np.zeros(labels.shape, np.uint8), [np.int32(path).reshape(-1, 2)], 1)
        assert overlap(drawn > 0, labels == label) > 0.9
    assert np.array_equal(fcr_cli.read_labels("d.coco.json"), labels)


@pytest.mark.parametrize("name", ["small/doc.png", "outlines/logo.png"])
def test_every_annotation_is_its_region(data, name):
    fcr("segment", data / "faults" / name, *TREE, "coco", "-o", ".")
    labels, coco = load(f"{Path(name).stem}.labels.png"), COCO(f"{Path(name).stem}.coco.json")
    assert len(coco.anns) == labels.max()
    for label, each in coco.anns.items():
        assert overlap(coco.annToMask(each) > 0, labels == label) >= 0.75


def rendered(page, drawing, zoom=1):
    view = Path("view.html").absolute()
    view.write_text(f'<body style="margin:0">{Path(drawing).read_text()}<style>svg{{zoom:{zoom}}}')
    page.goto(view.as_uri())
    page["svg"].screenshot("shot.png")
    return load("shot.png")[..., :3]


def test_the_svg_has_no_seams_in_a_browser(page, photo):
    fcr("segment", save(photo // 3 + np.uint8(30), "dark.png"), *TREE, "svg,mean", "--regions", 60)
    shot, mean = rendered(page, "dark.svg", zoom=7), load("dark.mean.png")
    assert shot.max() <= mean.max() + 2  # the white page shows nowhere
    assert (shot[3::7, 3::7] == mean).all(2).mean() > 0.8


@pytest.mark.parametrize("colour", [(200, 30, 30), (0, 0, 0)], ids=["red", "as its shadow"])
def test_a_shadow_stays_faint_and_glass_stays_clear(page, colour):
    y, x = np.indices((160, 240))
    disc, rgba = np.hypot(x - 70, y - 70) < 40, np.zeros((160, 240, 4), np.uint8)
    rgba[..., 3] = ndimage.gaussian_filter(120.0 * np.roll(disc, (15, 15), (0, 1)), 6)
    rgba[disc], rgba[30:130, 170:220] = (*colour, 255), (0, 0, 255, 64)
    fcr("segment", save(rgba, "s.png"), *TREE, "svg")
    on_white = Image.alpha_composite(Image.new("RGBA", (240, 160), "white"), Image.fromarray(rgba))
    error = np.abs(rendered(page, "s.svg") - np.array(on_white, int)[..., :3]).max(axis=2)
    assert (error > 12).mean() < 0.02
    assert 'fill="#0000ff" fill-opacity="0.251"' in Path("s.svg").read_text()


def test_a_soft_edge_leaves_a_shape_opaque_and_pure_vector():
    y, x = np.indices((120, 120))
    rgba = np.full((120, 120, 4), 40, np.uint8)
    rgba[..., 3] = 255 * (50 - np.hypot(x - 60, y - 60)).clip(0, 1)
    fcr("segment", save(rgba, "s.png"), *TREE, "svg", "--regions", 1)
    assert "opacity" not in Path("s.svg").read_text() and "<image" not in Path("s.svg").read_text()
