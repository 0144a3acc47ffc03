"""The same two rectangles, marked in every format, are the same classes."""

import json
from pathlib import Path

import numpy as np
import pytest
import shapely
from PIL import Image

from fcr_cli import FcrError
from fcr_cli.classes.naming import Survey, legend_of
from fcr_cli.files.classes.finding import marks_under, paired
from fcr_cli.files.classes.reading import Frame, MarksReading, read_frame, read_marks
from fcr_cli.files.datasets.candidates import Candidate
from fcr_cli.files.formats.json_fields import class_name
from fcr_cli.files.formats.object_masks import polygon_mask
from tests.helpers import save

pytestmark = pytest.mark.usefixtures("here")
SHAPE, BOXES = (40, 50), {"roof": (5, 4, 20, 12), "pond": (30, 10, 45, 36)}
LABELS = np.zeros(SHAPE, np.uint8)
LABELS[4:12, 5:20], LABELS[10:36, 30:45] = 1, 2
NAMED = np.array([0, "roof", "pond"], object)[LABELS]
UTM = (0.5, 0, 500_000, 0, -0.5, 5_400_000)


def corners(name):
    left, top, right, bottom = BOXES[name]
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom], [left, top]])


def written(path, content, encoding="utf-8"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str) else json.dumps(content)
    Path(path).write_text(text, encoding)
    return Path(path)


def read(path, frame=None, **reading):
    (source,) = marks_under(Path(path))
    return read_marks(source, lambda: frame or Frame(SHAPE), MarksReading(**reading))


def keys(path, frame=None, **reading):
    marks = read(path, frame, **reading)
    return np.array([each.key for each in marks.areas], object)[marks.numbers]


def layer(properties, moved=lambda points: points, **more):
    features = [
        {
            "type": "Feature",
            "properties": properties(name),
            "geometry": {"type": "Polygon", "coordinates": [moved(corners(name)).tolist()]},
        }
        for name in BOXES
    ]
    return {"type": "FeatureCollection", **more, "features": features}


def yolo_text():
    places = (" ".join(map(str, (corners(name)[:4] / SHAPE[::-1]).ravel())) for name in BOXES)
    return "".join(f"{number} {each}\n" for number, each in enumerate(places))


@pytest.mark.parametrize("name", ["m.png", "m.tif", "m.npy"])
def test_label_images(name):
    np.save(name, LABELS) if name == "m.npy" else save(LABELS, name)
    assert np.array_equal(keys(name), LABELS)


def test_a_palette_image_gives_its_indices_and_keeps_its_colours():
    picture = Image.fromarray(LABELS)
    picture.putpalette([0, 0, 0, 200, 0, 0, 0, 0, 90])
    picture.save("m.png")
    assert np.array_equal(keys("m.png"), LABELS)
    assert read("m.png").colours == {0: (0, 0, 0), 1: (200, 0, 0), 2: (0, 0, 90)}
    assert set(keys("m.png", ignored=(0, 0, 90)).ravel()) == {0, 1, None}


def test_palettes_in_any_order_are_not_taken_for_labels():
    def with_palette(name, *colours):
        picture = Image.fromarray(LABELS)
        picture.putpalette(np.ravel(colours).tolist())
        picture.save(name)
        return name

    black, red, blue = (0, 0, 0), (255, 0, 0), (0, 0, 255)
    with pytest.raises(FcrError, match="has a colour at 0"):
        read(with_palette("m.png", red, black, blue))
    (survey := Survey()).add(read(with_palette("m.png", black, red, blue)))
    assert [each.name for each in legend_of(survey, {blue: "pond"})] == ["background", "1", "pond"]
    with pytest.raises(FcrError, match="different colours"):
        survey.add(read(with_palette("n.png", black, blue, red)))


def test_a_layer_of_strokes_is_unmarked_where_it_is_clear():
    strokes = np.uint8([[9, 9, 9, 0], [255, 0, 0, 255], [0, 0, 255, 200]])[LABELS]
    marks = read(save(strokes, "m.png"))
    found = keys("m.png")
    assert set(found[LABELS == 0]) == {None}
    assert [marks.colours[found[n == LABELS][0]] for n in (1, 2)] == [(255, 0, 0), (0, 0, 255)]


def test_labelme_with_its_scribbles_and_what_it_ignores():
    shapes = [
        {"label": n, "shape_type": "rectangle", "points": [box[:2], [box[2] - 1, box[3] - 1]]}
        for n, box in BOXES.items()
    ]
    shapes.append({"label": "path", "shape_type": "line", "points": [[0, 30], [20, 30]]})
    shapes.append({"label": "__ignore__", "shape_type": "rectangle", "points": [[0, 0], [2, 2]]})
    written("m.json", {"shapes": shapes, "imageHeight": 40, "imageWidth": 50, "imagePath": "m.png"})
    wanted = NAMED.copy()
    wanted[29:32, :21], wanted[:3, :3] = "path", None
    assert np.array_equal(keys("m.json"), wanted)
    assert {each.key for each in read("m.json").areas if each.is_object} == set(BOXES)


def test_coco_whose_crowds_are_no_objects():
    annotations = [
        {
            "image_id": 3,
            "category_id": 9 - n,
            "iscrowd": n,
            "segmentation": [corners(name).ravel().tolist()],
        }
        for n, name in enumerate(BOXES)
    ]
    images = [{"id": 3, "file_name": "m.jpg", "height": 40, "width": 50}]
    categories = [{"id": 9, "name": "roof"}, {"id": 8, "name": "pond"}]
    written("all.json", {"images": images, "annotations": annotations, "categories": categories})
    assert np.array_equal(keys("all.json"), NAMED)
    assert {each.key for each in read("all.json").areas if each.is_object} == {"roof"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("data.yaml", "names: [roof, pond]"),
        ("my.yaml", "names:\n  1: pond\n  0: roof"),
        ("labels/train/classes.txt", "roof\r\npond\r\n"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_yolo_takes_its_names_from_a_list_near_it(name, text, encoding):
    written(name, text, encoding), written("labels/train/m.txt", yolo_text(), encoding)
    assert np.array_equal(keys("labels"), NAMED)


def test_yolo_lists_that_disagree_need_the_flag():
    written("coco.yaml", "names: [person, bicycle]"), written("my.yaml", "names: [roof, pond]")
    folder = written("labels/m.txt", yolo_text()).parent
    with pytest.raises(FcrError, match="list other classes"):
        read(folder)
    assert np.array_equal(keys(folder, names=list(BOXES)), NAMED)


def test_yolo_without_a_list_and_without_objects():
    assert np.array_equal(keys(written("one/m.txt", yolo_text()).parent, names=list(BOXES)), NAMED)
    assert not keys(written("none/m.txt", "").parent).any()
    assert (keys(written("all/m.txt", "0 0 0 1 0 1 1 0 1\n").parent, names=["sea"]) == "sea").all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0 0.5 0.5 0.2 0.2", "line 1: has a box but no outline"),
        ("\n0 0.5 40 3 20 7 9", "line 2: is not a class's number and then places"),
        ("2 0.1 0.1 0.5 0.1 0.5 0.5", "only 2 classes have names"),
    ],
)
def test_yolo_that_is_not_polygons(text, message):
    with pytest.raises(FcrError, match=message):
        read(written("labels/m.txt", text).parent, names=list(BOXES))


def test_qupath_is_in_pixels_and_has_colours():
    def properties(name):
        return {"objectType": "annotation", "classification": {"name": name, "color": [1, 2, 3]}}

    path = written("m.geojson", layer(properties))
    assert np.array_equal(keys(path), NAMED)
    assert read(path).colours["pond"] == (1, 2, 3)


@pytest.mark.parametrize("system", ["EPSG:32633", "EPSG:3857", None])
def test_qgis_in_degrees_or_in_the_system_that_it_states(system):
    rasterio = pytest.importorskip("rasterio")
    from rasterio import warp

    transform = rasterio.Affine(*UTM)
    with rasterio.open("m.tif", "w", "GTiff", 50, 40, 1, "EPSG:32633", transform, "uint8") as file:
        file.write(LABELS, 1)

    def moved(points):
        x, y = 500_000 + points[:, 0] / 2, 5_400_000 - points[:, 1] / 2
        return np.transpose(warp.transform("EPSG:32633", system or "OGC:CRS84", x, y))

    stated = {"crs": {"type": "name", "properties": {"name": system}}} if system else {}
    path = written("m.geojson", layer(lambda name: {"Class": name}, moved, **stated))
    assert np.array_equal(keys(path, read_frame(Path("m.tif"))), NAMED)
    with pytest.raises(FcrError, match="must be georeferenced"):
        read(path)


def test_qgis_over_a_plain_picture_and_a_property_of_the_users():
    path = written("m.geojson", layer(lambda name: {"use": name}, lambda points: points * [1, -1]))
    assert np.array_equal(keys(path, class_by="use"), NAMED)
    assert np.array_equal(keys(path, objects="house") == "house", LABELS > 0)
    with pytest.raises(FcrError, match=r"they have use.*--class-by"):
        read(path)


@pytest.mark.parametrize("seed", range(5))
def test_a_polygon_covers_the_pixels_whose_centres_shapely_finds_in_it(seed):
    rng = np.random.default_rng(seed)
    discs = shapely.buffer(shapely.points(rng.uniform(-5, 55, (12, 2))), rng.uniform(2, 14, 12))
    shape = shapely.difference(shapely.union_all(discs[:9]), shapely.union_all(discs[9:]))
    y, x = np.indices(SHAPE) + 0.5
    assert np.array_equal(polygon_mask(shape, SHAPE).pixels(), shapely.contains_xy(shape, x, y))


def test_marks_of_one_stem_go_by_their_folders():
    places = [("photos", "day", "1"), ("photos", "night", "1"), ("photos", "2")]
    night, loose = Candidate(Path("night/1.png"), ("night", "1")), Candidate(Path("1.png"), ("1",))
    assert paired(places, [night]) == {1: night}
    day, dusk = (Candidate(Path(f"{a}/{b}.png"), (a, b)) for a, b in (("day", "1"), ("dusk", "2")))
    assert paired(places, [day, dusk]) == {0: day}
    with pytest.raises(FcrError, match="could be for"):
        paired(places, [loose])


@pytest.mark.parametrize("name", ["s0", "s0.ome", "s0.ome.tif", "s0_mask", "s0.ome_masks"])
def test_marks_are_paired_whatever_programs_add_to_a_stem(name):
    marks = Candidate(Path(f"{name}.geojson"), (name,))
    assert paired([("s0.ome",), ("s01",)], [marks]) == {0: marks}


def test_a_file_of_shapes_does_not_hide_the_label_images_beside_it():
    save(LABELS, "marks/m.png")
    shapes = [{"label": "Feature A", "points": corners("roof").tolist()}]
    written("marks/n.json", {"shapes": shapes, "imageHeight": 40, "imageWidth": 50})
    assert [each.name for each in marks_under(Path("marks"), [Path("a.png")])] == ["m", "n"]
    assert "Feature A" in keys("marks/n.json")


def test_a_name_is_cleaned_but_keeps_its_joiners():
    assert class_name(" cafe\u0301\n a\u200cb ") == "caf\u00e9 a\u200cb"


def test_two_files_of_marks_for_one_image_are_refused():
    save(LABELS, "marks/m.png"), save(LABELS, "marks/m.tif")
    with pytest.raises(FcrError, match="keep one"):
        marks_under(Path("marks"))
