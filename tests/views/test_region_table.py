"""The regions table, in pixels and in a micrograph's units."""

import numpy as np
import pytest
import tifffile
from skimage import graph, measure

import fcr_cli
from fcr_cli.files.images.pixel_size import stated_pixel_size
from tests.helpers import drawing, fcr, rows
from tests.views.helpers import noisy


@pytest.mark.parametrize("seed", range(5))
def test_the_table_has_scikit_images_meanings(seed):
    labels, names = noisy(seed), ("area", "perimeter", "eccentricity", "solidity")
    ours = fcr_cli.region_table(labels, labels)
    theirs = measure.regionprops_table(labels, None, names)
    assert all(ours[name] == pytest.approx(theirs[name], abs=1e-6) for name in names)


@pytest.mark.parametrize("count", [9, 999], ids=["scattered", "connected"])
def test_neighbours_share_a_side(count):
    labels = noisy(1) % count
    ours, touching = fcr_cli.region_table(labels, labels), graph.RAG(labels, connectivity=1)
    expected = [sorted(set(touching[label]) - {0}) for label in ours["label"]]
    assert [list(each) for each in ours["neighbours"]] == expected


def imagej(per_unit, **metadata):
    return {"imagej": True, "resolution": (per_unit, per_unit), "metadata": metadata}


def tags(per_unit, unit):
    return {"resolution": (per_unit, per_unit), "resolutionunit": unit}


@pytest.mark.parametrize(
    ("options", "size"),
    [
        (imagej(4, unit="micron"), (0.25, 0.25, "um")),
        (imagej(4, unit="\\u00B5m"), (0.25, 0.25, "um")),
        (imagej(4, unit="nm", yunit="um"), (0.25, 250, "nm")),
        (imagej(4, unit="pixel"), None),
        (imagej(300, unit="inch"), None),
        ({"ome": True, "metadata": {"PhysicalSizeX": 0.5, "PhysicalSizeY": 2}}, (0.5, 2, "um")),
        ({"ome": True}, None),
        (tags(20000, "CENTIMETER"), (0.5, 0.5, "um")),
        (tags(50800, "INCH"), (0.5, 0.5, "um")),
        (tags(118.11, "CENTIMETER"), None),
        (tags(300, "INCH"), None),
        (tags(72, "INCH"), None),
        (tags(0, "CENTIMETER"), None),
        ({}, None),
    ],
)
def test_a_pixels_size_is_what_the_file_states(tmp_path, options, size):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((8, 8), np.uint8), **options)
    with tifffile.TiffFile(tmp_path / "a.tif") as tiff:
        assert stated_pixel_size(tiff, tiff.series[0]) == (size and pytest.approx(size))


def test_a_micrographs_table_has_its_units(here):
    tifffile.imwrite("m.tif", drawing(100, 80)[0], **imagej(1 / 0.65, unit="um"))
    fcr("segment", "m.tif", "--save", "csv")
    for row in rows("m.regions.csv"):
        assert float(row["area_um2"]) == pytest.approx(int(row["area"]) * 0.65**2, 1e-5)
        assert float(row["perimeter_um"]) == pytest.approx(float(row["perimeter"]) * 0.65, 1e-4)


def test_the_micrograph_among_the_faults(here, data):
    fcr("segment", data / "faults/pixels/um.tif", "--save", "csv", "-o", ".")
    total = sum(float(row["area_um2"]) for row in rows("um.regions.csv"))
    assert total == pytest.approx((128 * 0.65) ** 2, 1e-5)
