"""Georeferencing is what GDAL reads, and is never dropped in silence."""

import sys
from pathlib import Path

import numpy as np
import pytest
import shapely
from PIL import Image

from tests.helpers import drawing, fcr, load, refused, rows, save
from tests.views.helpers import features

rasterio = pytest.importorskip("rasterio")
from rasterio import warp  # noqa: E402
from rasterio.control import GroundControlPoint  # noqa: E402
from rasterio.features import rasterize  # noqa: E402
from rasterio.rpc import RPC  # noqa: E402

pytestmark = pytest.mark.usefixtures("here")
PIXELS = drawing(100, 80)[0]
UTM = {"crs": "EPSG:32633", "transform": rasterio.Affine(30, 2, 500000, 1, -30, 5400000)}
WORLD_FILE = "30\n1\n2\n-30\n500016\n5399985.5\n"  # the same, from the first pixel's centre
TREE = ["--method", "tree", "--tolerance", 0, "--save"]
WITHOUT_EXTRA = "import sys; sys.modules['rasterio'] = None; import fcr_cli.__main__"
BARE = {"program": (sys.executable, "-c", WITHOUT_EXTRA)}


def write(name, **options):
    with rasterio.open(name, "w", width=100, height=80, count=3, dtype="uint8", **options) as file:
        file.write(np.moveaxis(PIXELS, 2, 0))
    return name


def place_of(path):
    with rasterio.open(path) as file:
        return file.crs, file.transform


def assert_features_lie_on_labels(stem):
    with rasterio.open(f"{stem}.labels.tif") as file:
        assert file.nodata == 0
        back = [
            (warp.transform_geom("EPSG:4326", file.crs, each) if file.crs else each, label)
            for label, each in features(f"{stem}.geojson").items()
        ]
        assert np.array_equal(rasterize(back, file.shape, transform=file.transform), file.read(1))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("m.tif", {}),
        ("m.tif", {"endianness": "big"}),
        ("m.tif", {"profile": "baseline", "tfw": "yes"}),
        ("m.png", {}),
        ("m.jpg", {"worldfile": "yes"}),
        ("m.jp2", {"gmljp2": "no"}),
        ("m.jp2", {"geojp2": "no"}),
    ],
)
def test_results_land_where_gdal_puts_the_image(name, options):
    fcr("segment", write(name, **UTM, **options), *TREE, "geojson,csv")
    assert place_of("m.labels.tif") == place_of(name)
    assert_features_lie_on_labels("m")
    shapes = features("m.geojson")
    for row in rows("m.regions.csv"):
        shape = shapes[int(row["label"])]
        assert shape.exterior.is_ccw and not any(each.is_ccw for each in shape.interiors)
        centre = shapely.geometry.shape(
            warp.transform_geom("EPSG:4326", UTM["crs"], shape)
        ).centroid
        assert [float(row["map_x"]), float(row["map_y"])] == pytest.approx(
            centre.coords[0], abs=0.01
        )
        assert float(row["map_area"]) == int(row["area"]) * 902
        assert float(row["area_m2"]) == pytest.approx(int(row["area"]) * 902 / 0.9996**2, 1e-5)


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_an_accent_in_the_systems_name_is_carried(encoding):
    system = rasterio.CRS.from_proj4("+proj=tmerc +lon_0=14.3 +ellps=GRS80").to_wkt()
    path = Path(write("m.tif", **UTM | {"crs": system.replace("unknown", "Systeeme", 1)}))
    name = "Système".encode(encoding).ljust(8)
    path.write_bytes(path.read_bytes().replace(b"Systeeme", name))
    fcr("segment", path, "--save", "geojson")
    assert name in Path("m.labels.tif").read_bytes()
    assert features("m.geojson")[1].bounds[0] == pytest.approx(21.07, abs=0.01)


def test_control_points_across_the_antimeridian():
    points = [GroundControlPoint(y, x, 179 - 3.58 * x, -y / 40) for x in (0, 100) for y in (0, 80)]
    fcr("segment", write("m.tif", crs="EPSG:4326", gcps=points), *TREE, "geojson")
    assert shapely.area([*features("m.geojson").values()]).sum() == pytest.approx(4)


def test_too_few_control_points_are_copied_and_named():
    points = [GroundControlPoint(0, x, x / 10, 5) for x in (0, 100)]
    assert "points" in refused(
        "segment", write("m.tif", crs="EPSG:4326", gcps=points), *TREE, "geojson"
    )
    assert "no map units" in fcr("segment", "m.tif", "--save", "csv").stdout
    with rasterio.open("m.labels.tif") as file:
        assert len(file.gcps[0]) == 2


def test_a_system_that_a_geotiff_cannot_hold_is_named():
    write("m.png", **UTM | {"crs": "+proj=eqearth +lon_0=150"})
    assert "cannot hold its reference system" in fcr("segment", "m.png").stdout


@pytest.mark.parametrize("name", ["m.tif", "m.png"])
def test_control_points_are_kept(name):
    corners = [(0, 0), (100, 0), (0, 80), (100, 80)]
    points = [GroundControlPoint(y, x, *UTM["transform"] * (x, y)) for x, y in corners]
    fcr("segment", write(name, crs=UTM["crs"], gcps=points), *TREE, "geojson")
    with rasterio.open("m.labels.tif") as file:
        kept, system = file.gcps
    assert system == UTM["crs"]
    assert [(p.col, p.row, p.x, p.y) for p in kept] == [(p.col, p.row, p.x, p.y) for p in points]
    assert features("m.geojson")[1].bounds == pytest.approx(
        [15, 48.7314, 15.043, 48.7539], abs=1e-3
    )


@pytest.mark.parametrize("options", [{}, {"profile": "baseline"}], ids=["in a tag", "in m.RPB"])
def test_a_satellites_camera_model_is_kept(options):
    one, east, north = np.eye(20)[:3]
    axes = {"height": (100, 500), "lat": (48, 0.01), "long": (15, 0.02)}
    axes |= {"line": (39.5, 40), "samp": (49.5, 50)}
    terms = {f"{n}_{k}": v for n, pair in axes.items() for k, v in zip(("off", "scale"), pair)}
    terms |= {"line_num_coeff": list(-north), "samp_num_coeff": list(east)}
    model = RPC(**terms, line_den_coeff=list(one), samp_den_coeff=list(one))
    fcr("segment", write("m.tif", rpcs=model, **options), *TREE, "geojson")
    with rasterio.open("m.labels.tif") as file:
        assert (file.rpcs.long_off, file.rpcs.line_num_coeff) == (15, list(-north))
    assert features("m.geojson")[1].bounds == pytest.approx([14.98, 47.99, 15.02, 48.01])


@pytest.mark.parametrize(
    ("suffix", "orientation"), [*((".png", n) for n in range(2, 9)), (".tif", 6)]
)
def test_a_world_file_places_the_pixels_as_they_are_stored(suffix, orientation):
    (exif := Image.Exif())[274] = orientation
    save(PIXELS, f"m{suffix}", exif=exif)
    Path("m.wld").write_text(WORLD_FILE)
    fcr("segment", f"m{suffix}", *TREE, "csv")
    red = max(rows("m.regions.csv"), key=lambda row: float(row["red"]) - float(row["green"]))
    y, x = np.argwhere(drawing(100, 80)[1] == 1).mean(axis=0) + 0.5
    assert [float(red["map_x"]), float(red["map_y"])] == pytest.approx(UTM["transform"] * (x, y))
    with rasterio.open("m.labels.tif") as file:
        assert next(file.sample([UTM["transform"] * (x, y)])) == int(red["label"])


def test_a_map_without_a_system_keeps_its_transform_and_says_so():
    save(PIXELS, "m.png")
    Path("m.PGW").write_text(WORLD_FILE)
    Path("m.prj").write_text(rasterio.CRS.from_epsg(32633).to_wkt())
    told = fcr("segment", "m.png", *TREE, "geojson").stdout
    assert "no reference system" in told and "m.prj" in told
    assert place_of("m.labels.tif") == place_of("m.png") == (None, UTM["transform"])
    assert_features_lie_on_labels("m")


def test_a_damaged_world_file_is_named():
    Path("a.pgw").write_text("30\n0\n")
    assert "a.pgw" in refused("segment", "a.png", "--save", "geojson")
    assert "a.pgw cannot be read" in fcr("segment", "a.png").stdout


def test_without_the_extra_nothing_is_dropped_in_silence():
    assert "map units" in fcr("segment", write("t.tif", **UTM), "--save", "csv", **BARE).stdout
    assert place_of("t.labels.tif") == tuple(UTM.values())
    assert "no GeoJSON" in fcr("segment", "t.tif", "--save", "all", **BARE).stdout
    assert not Path("t.geojson").exists()
    for name in (write("p.png", **UTM), write("j.jp2", **UTM)):
        assert '"geo"' in refused("segment", name, "--save", "geojson", **BARE)
        assert "no output is georeferenced" in fcr("segment", name, **BARE).stdout


def test_an_ordinary_photo_does_not_load_gdal():
    Path("a.png.aux.xml").write_text("<PAMDataset><Metadata/></PAMDataset>")
    Path("a.xml").write_text("<annotation/>")
    save(PIXELS, "plain.jp2")
    for name in ("a.png", "plain.jp2"):
        loud = (sys.executable, "-X", "importtime", "-m", "fcr_cli")
        imports = fcr("segment", name, "--save", "geojson,csv", program=loud).stderr
        assert "shapely" in imports and "rasterio" not in imports


def test_a_batch_redoes_an_image_whose_sidecar_has_changed():
    command = ["batch", "a.png", "-o", "out", "--jobs", 1, "--tolerance", 0]
    fcr(*command, "--save", "geojson")
    Path("a.pgw").write_text(WORLD_FILE.replace("30", "60"))
    assert "1 done" in fcr(*command).stdout
    assert "1 skipped" in fcr(*command).stdout
    assert "no reference system" in rows("out/batch.csv")[0]["note"]
    Path("a.pgw").write_text(WORLD_FILE)
    assert "1 done" in fcr(*command).stdout
    assert place_of("out/a.labels.tif")[1] == UTM["transform"]
    assert_features_lie_on_labels("out/a")  # which this run did not ask for
    Path("a.pgw").unlink()
    assert "1 done" in fcr(*command).stdout and not Path("out/a.labels.tif").exists()


@pytest.mark.parametrize(
    ("system", "grid", "square_km"),
    [
        ("EPSG:4326", (3.6, 0, 0, 0, -2.25, 90), 510_065_622),  # the whole Earth
        ("EPSG:3857", (100, 0, 0, 0, -100, 8403738), 20.067),  # 80 cos² 60°, on the ellipsoid
        ("EPSG:2263", (100, 0, 1e6, 0, -100, 2e5), 80 * 0.3048**2),  # in feet
    ],
)
def test_areas_are_those_on_the_ground(system, grid, square_km):
    write("m.tif", crs=system, transform=rasterio.Affine(*grid))
    fcr("segment", "m.tif", "--save", "csv")
    total = sum(float(row["area_m2"]) for row in rows("m.regions.csv"))
    assert total / 1e6 == pytest.approx(square_km, 1e-3)


def test_a_cut_is_georeferenced():
    fcr("cut", write("m.png", **UTM), "--at", "24,24", "--method", "tree")
    for kind in ("mask", "cutout"):
        with rasterio.open(f"m.{kind}.tif") as file:
            assert (file.crs, file.transform) == tuple(UTM.values())
            assert np.array_equal(
                file.read(file.count), np.atleast_3d(load(f"m.{kind}.png"))[..., -1]
            )


@pytest.mark.parametrize("by_points", [False, True])
def test_a_cropped_cutout_stays_in_its_place(by_points):
    slanted = rasterio.Affine(2, 0.5, 500_000, 0.3, -2, 4_000_000)
    corners = [(0, 0), (0, 50), (50, 0), (50, 50)]
    points = [rasterio.control.GroundControlPoint(y, x, *slanted * (x, y)) for x, y in corners]
    place = {"gcps": points} if by_points else {"transform": slanted}
    words = ["cut", write("m.tif", crs=UTM["crs"], **place), "--at", "24,24", "--method", "tree"]
    fcr(*words)
    start = np.argwhere(load("m.cutout.png")[..., 3]).min(0)[::-1]
    fcr(*words, "--crop")
    with rasterio.open("m.cutout.tif") as file:
        found = rasterio.transform.from_gcps(file.gcps[0]) if by_points else file.transform
    assert start.all() and found * (3, 4) == pytest.approx(
        slanted * (start + np.array([3, 4])), abs=1e-3
    )


@pytest.mark.parametrize(
    "name",
    ["dateline.tif", "pole.tif", "g360.tif", "tfw.tif", "jgw.jpg", "ortho.jp2", "utf.tif"],
)
def test_the_maps_among_the_faults(data, name):
    source = data / "faults/maps" / name
    fcr("segment", source, "--method", "tree", "--save", "geojson", "-o", ".")
    stem = Path(name).stem
    assert place_of(f"{stem}.labels.tif") == place_of(source)
    shapes = list(features(f"{stem}.geojson").values())
    assert shapely.is_valid(shapes).all() and np.abs(shapely.total_bounds(shapes)).max() <= 180
    with rasterio.open(f"{stem}.labels.tif") as file:
        labels = file.read(1).ravel()
        centres = file.xy(*np.indices(file.shape).reshape(2, -1))
        east, north = np.array(warp.transform(file.crs, "EPSG:4326", *centres))
    held = [shapely.intersects_xy(each, (east + 180) % 360 - 180, north) for each in shapes]
    assert np.array(held)[labels - 1, np.arange(len(labels))].mean() > 0.98


def test_a_sidecars_name_may_be_in_any_case():
    Path("m.Tfw").write_text(WORLD_FILE)
    fcr("segment", save(PIXELS, "M.tif"), "--method", "tree")
    assert place_of("M.labels.tif")[1].almost_equals(UTM["transform"])
