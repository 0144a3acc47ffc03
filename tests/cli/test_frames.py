import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import fcr_cli
from tests.classes.helpers import scene
from tests.helpers import contents, fcr, load, refused, rows

pytestmark = pytest.mark.usefixtures("here")
COUNT = 12
QUICK = ("--method", "tree", "-o", "out")


def frame(number):
    """A bright square, whose place tells the frame's number."""
    pixels = np.full((48, 128, 3), 40, np.uint8)
    pixels[8:24, 8 * number : 8 * number + 16] = 220
    return pixels


def seen(stem="clip"):
    """The time of each frame in the gathered table, by the number that its square tells."""
    squares = [row for row in rows("out/batch-regions.csv") if float(row["red"]) > 150]
    assert all(round(int(row["left"]) / 8) == int(row["frame"]) for row in squares)
    assert {Path(row["image"]).stem for row in squares} == {stem}
    return {int(row["frame"]): row["time"] and float(row["time"]) for row in squares}


def write_video(name, stamps):
    av = pytest.importorskip("av")
    with av.open(name, "w") as container:
        stream = container.add_stream("mpeg4", rate=25, options={"bf": "2", "g": "5"})
        context = stream.codec_context
        context.height, context.width, context.bit_rate = 48, 128, 10**6
        for number, stamp in enumerate(stamps, 1):
            each = av.VideoFrame.from_ndarray(frame(number), "rgb24")
            each.pts, each.time_base = stamp, Fraction(1, 25)
            container.mux(stream.encode(each))
        container.mux(stream.encode())


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_a_video_of_varying_rate(suffix):
    stamps = [number**2 for number in range(COUNT)]
    write_video(f"clip{suffix}", stamps)
    fcr("segment", f"clip{suffix}", "--frames", "2:99:3", "--save", "csv", *QUICK)
    assert seen() == pytest.approx({number: stamps[number - 1] / 25 for number in (2, 5, 8, 11)})
    assert Path("out/clip.00011.overlay.png").exists()
    assert "--frames" in refused("segment", f"clip{suffix}")


def test_a_video_that_is_cut_short_ends_with_a_failure():
    write_video("clip.mkv", range(0, 10 * COUNT, 10))
    Path("clip.mkv").write_bytes(
        (content := Path("clip.mkv").read_bytes())[: len(content) * 2 // 3]
    )
    assert "cut short" in fcr("segment", "clip.mkv", "--frames", "all", *QUICK, status=1).stderr
    assert rows("out/batch.csv")[0]["status"] == "done"


def test_imagejs_stack_that_is_cut_short_is_refused():
    tifffile.imwrite("clip.tif", np.ones((6, 2, 40, 50), "u2"), imagej=True)
    Path("clip.tif").write_bytes(Path("clip.tif").read_bytes()[:30_000])
    assert "cut short" in refused("segment", "clip.tif")


def test_an_ome_tiff_in_two_files_is_read_from_anywhere_and_redone_when_either_changes():
    Path("in").mkdir()
    planes = "".join(
        f'<TiffData FirstC="{n}" PlaneCount="1"><UUID FileName="{n}.ome.tif">urn:uuid:{n}</UUID>'
        "</TiffData>"
        for n in (0, 1)
    )
    sizes = 'SizeX="50" SizeY="40" SizeC="2" SizeZ="1" SizeT="1" Type="uint8"'

    def write(number, value):
        text = (
            f'<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" '
            f'UUID="urn:uuid:{number}"><Image ID="Image:0"><Pixels ID="Pixels:0" '
            f'DimensionOrder="XYCZT" {sizes}>{planes}</Pixels></Image></OME>'
        )
        pixels = np.full((40, 50), value, "u1")
        tifffile.imwrite(f"in/{number}.ome.tif", pixels, description=text, metadata=None)

    write(0, 90)
    for value in (100, 200):
        write(1, value)
        fcr("batch", "in/0.ome.tif", "--save", "csv", *QUICK)
        assert float(rows("out/0.ome.regions.csv")[0]["band_2"]) == value


def test_a_video_from_a_phone_is_turned_upright():
    write_video("clip.mp4", range(3))
    content = Path("clip.mp4").read_bytes()
    matrix = content.index(b"tkhd") + 44
    clockwise = np.array([0, 1 << 16, 0, -1 << 16, 0, 0, 0, 0, 1 << 30], ">i4").tobytes()
    Path("clip.mp4").write_bytes(content[:matrix] + clockwise + content[matrix + 36 :])
    fcr("segment", "clip.mp4", "--frames", 2, "--save", "frame", *QUICK)
    assert np.abs(load("out/clip.00002.png") - np.rot90(frame(2), -1).astype(int)).mean() < 3


@pytest.mark.parametrize("suffix", [".gif", ".png", ".webp"])
def test_an_animation(suffix):
    first, *rest = (Image.fromarray(frame(number)) for number in range(1, 5))
    options = {"append_images": rest, "duration": [100, 200, 50, 70], "lossless": True}
    first.save(f"clip{suffix}", save_all=True, **options)
    result = fcr("batch", f"clip{suffix}", "--frames", "all", "--save", "csv", *QUICK)
    assert seen() == {1: 0, 2: 0.1, 3: 0.3, 4: 0.35} and "first frame" not in result.stderr


@pytest.mark.parametrize(
    ("options", "step"),
    [
        ({"imagej": True, "metadata": {"axes": "TZYX", "finterval": 2, "tunit": "min"}}, 120),
        ({"imagej": True, "truncate": True, "metadata": {"axes": "TZYX", "finterval": 3}}, 3),
        ({"ome": True, "metadata": {"axes": "TZYX", "TimeIncrement": 1.5}}, 1.5),
        ({"metadata": None}, None),
    ],
)
def test_the_slices_and_time_points_of_a_stack(options, step):
    stack = np.array([frame(number)[..., 0] for number in range(1, 7)]).reshape(3, 2, 48, 128)
    tifffile.imwrite("clip.tif", stack, photometric="minisblack", **options)
    fcr("batch", "clip.tif", "--frames", "all", "--save", "csv", *QUICK)
    assert seen() == {n: (n - 1) // 2 * step if step else "" for n in range(1, 7)}
    assert [row["frame"] for row in rows("out/batch.csv")] == list("123456")


def test_a_frame_has_all_its_channels():
    stack = np.random.default_rng(0).integers(0, 900, (3, 2, 40, 50), np.uint16)
    stack += np.arange(0, 6000, 1000, np.uint16).reshape(3, 2, 1, 1)
    tifffile.imwrite("clip.tif", stack, imagej=True, metadata={"axes": "TCYX"})
    fcr("segment", "clip.tif", "--frames", 3, "--regions", 1, "--save", "csv", *QUICK)
    (row,) = rows("out/clip.00003.regions.csv")
    assert [float(row[f"band_{n}"]) for n in (1, 2)] == pytest.approx(
        stack[2].mean((1, 2)), abs=0.1
    )


def test_a_stack_keeps_one_range_whichever_frames_are_taken():
    ramp = np.tile(np.arange(128, dtype=np.uint16), (48, 1))
    fading = np.array([ramp * gain for gain in (16, 8, 4)])
    tifffile.imwrite("clip.tif", fading, photometric="minisblack")
    fcr("segment", "clip.tif", "--frames", "all", "--save", "frame", *QUICK)
    brightest = [load(f"out/clip.0000{number}.png").max() for number in (1, 2, 3)]
    assert brightest[0] > 1.8 * brightest[1] > 3.3 * brightest[2]
    fcr("segment", "clip.tif", "--frames", 3, "--save", "frame", "--method", "tree", "-o", "one")
    assert contents("one")["clip.00003.png"] == contents("out")["clip.00003.png"]


def test_a_flash_in_one_frame_of_many_counts_for_the_range():
    stack = np.random.default_rng(0).normal(500, 5, (200, 60, 60)).astype(np.uint16)
    stack[101, 20:30, 20:30] += 3000
    tifffile.imwrite("clip.tif", stack)
    fcr("segment", "clip.tif", "--frames", 1, "--save", "frame", *QUICK)
    assert load("out/clip.00001.png").max() < 10


def test_wide_frames_with_padding_keep_their_colours():
    colours = np.tile(frame(1), (2, 1, 17, 1))
    padded = np.concatenate([colours, np.full_like(colours[..., :1], 255)], axis=3)
    tifffile.imwrite("clip.tif", padded, photometric="rgb", extrasamples=["unspecified"])
    fcr("segment", "clip.tif", "--frames", 2, "--save", "frame", *QUICK)
    assert np.array_equal(load("out/clip.00002.png"), colours[1])


def test_pages_of_any_size_come_in_the_files_order():
    shapes = [(60, 80), (30, 40), (80, 60), (60, 80)]
    with tifffile.TiffWriter("clip.tif") as file:
        for shape in shapes:
            file.write(np.full(shape, 99, np.uint8), metadata=None)
    fcr("segment", "clip.tif", "--frames", "all", *QUICK)
    assert [load(f"out/clip.0000{n}.labels.png").shape for n in (1, 2, 3, 4)] == shapes


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_only_the_damaged_frames_fail(suffix):
    noise = np.random.default_rng(0).integers(0, 255, (6, 48, 64), np.uint8)
    first, *rest = map(Image.fromarray, noise)
    first.save(path := Path(f"clip{suffix}"), save_all=True, append_images=rest)
    path.write_bytes(path.read_bytes()[:-1500])
    fcr("segment", path, "--frames", "all", *QUICK, status=1)
    assert [row["status"] for row in rows("out/batch.csv")] == ["done"] * 5 + ["failed"]


def test_frames_resume_and_have_classes():
    scenes = [scene(seed) for seed in range(4)]
    fcr_cli.learn([scenes[0].image], [scenes[0].classes], method="tree").save("own.fcr")
    tifffile.imwrite("clip.tif", np.array([each.image for each in scenes]))
    command = ["batch", "clip.tif", "--classes", "own.fcr", "--save", "coco", "-o", "out"]
    fcr(*command, "--frames", "3:")
    assert "2 done, 2 skipped" in fcr(*command, "--frames", "all").stdout
    table = rows("out/batch-classes.csv")
    assert [(row["image"], row["frame"]) for row in table] == [("clip.tif", n) for n in "1234"]
    images = json.loads(Path("out/batch-coco.json").read_text())["images"]
    for number, (each, image) in enumerate(zip(scenes, images, strict=True), 1):
        assert np.mean(load(f"out/clip.0000{number}.classes.png") == each.classes) > 0.97
        assert np.array_equal(load(Path("out", image["file_name"])), each.image)


def test_a_bad_file_or_a_missing_frame_is_one_failure():
    Path("broken.mp4").write_text("not a video")
    result = fcr("batch", ".", "--frames", "2:5", *QUICK, status=1)
    assert "a.png, frame 2: has only 1 frame" in result.stderr
    assert [row["status"] for row in rows("out/batch.csv")] == ["failed", "failed"]


@pytest.mark.parametrize("frames", ["0", "5:2", "1:5:0", "first", "1:2:3:4", "1.5", ""])
def test_frames_that_make_no_sense(frames):
    assert "FIRST:LAST" in refused("segment", "a.png", "--frames", frames, status=2)
