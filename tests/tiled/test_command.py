"""Workers, resuming, batches and refusals."""

import re
import resource
import signal
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
import tifffile

from tests.helpers import contents, fcr, load, refused, rows, save, start, wait_until
from tests.tiled.helpers import IN_SMALL_TILES, photo, save_map

COMMAND = ("segment", "a.tif", "--method", "tree", "--save", "csv", "-o")
SMALL = {"program": IN_SMALL_TILES}


@pytest.fixture
def expected():
    save_map("a.tif", np.tile(photo(), (3, 3, 1)))
    fcr(*COMMAND, "whole", "--threads", 1, **SMALL)
    return contents("whole")


def finished_tiles():
    return {path: path.stat().st_mtime_ns for path in Path("out").glob(".*/*/segmenting-*")}


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_goes_on_from_its_finished_tiles(expected, stop):
    run = start(*COMMAND, "out", "--threads", 3, **SMALL)
    wait_until(lambda: len(finished_tiles()) > 5)
    run.send_signal(stop)
    assert "Traceback" not in run.communicate(timeout=60)[1] and run.returncode
    assert [each.name[0] for each in Path("out").iterdir()] == ["."]
    before = finished_tiles()
    run = start(*COMMAND, "out", "--threads", 2, **SMALL)
    wait_until(lambda: len(finished_tiles()) > len(before) + 5)
    assert before.items() < finished_tiles().items()
    run.communicate(timeout=300)
    assert contents("out") == expected


def test_a_full_disk_keeps_the_tiles_and_shows_no_output(expected):
    room = max(map(len, expected.values())) - 1

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    assert "too large" in fcr(*COMMAND, "out", status=1, preexec_fn=fill_the_disk, **SMALL).stderr
    assert len(finished_tiles()) == 80 and len(list(Path("out").iterdir())) == 1
    emptied, damaged, *others = kept = finished_tiles()
    emptied.write_bytes(b"")  # as a power cut may leave it
    damaged.write_bytes(damaged.read_bytes().replace(b"odds", b"ODDS", 1))
    assert "run the same command again" in fcr(*COMMAND, "out", status=1, **SMALL).stderr
    assert emptied.stat().st_size and all(finished_tiles()[each] == kept[each] for each in others)
    fcr(*COMMAND, "out", **SMALL)
    assert contents("out") == expected


def test_a_file_that_is_edited_during_the_work_is_kept(expected):
    Path("whole").rename("out")
    run = start(*COMMAND, "out", "--scale", 0.3, **SMALL)
    wait_until(finished_tiles)
    Path("out/a.regions.csv").write_bytes(edited := expected["a.regions.csv"] + b"mine")
    assert "has been edited" in run.communicate(timeout=300)[1] and len(finished_tiles()) == 80
    assert Path("out/a.regions.csv").read_bytes() == edited


def test_frames_in_tiles_are_as_single_images():
    frames = np.array([photo(), photo()[::-1], photo()[:, ::-1], photo()[::-1, ::-1]])
    save_map("film.tif", frames)
    save_map("a.tif", frames[2])
    fcr(*COMMAND, "out", **SMALL)
    for wanted in ("all", 3):  # each worker takes a frame, or all share one
        words = ["film.tif", "--frames", wanted, "--method", "tree", "--threads", 2, "--force"]
        fcr("segment", *words, **SMALL)
        assert np.array_equal(load("film.00003.labels.png"), load("out/a.labels.png"))


def test_a_cluster_gives_the_same_files(expected):
    distributed = pytest.importorskip("distributed")
    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "n_workers": 1,
        "threads_per_worker": 2,
    }
    with distributed.LocalCluster(**local) as cluster:
        fcr(*COMMAND, "out", "--scheduler", cluster.scheduler_address, **SMALL)
        done = cluster.scheduler.n_tasks
    assert contents("out") == expected and done > 80


def test_a_batch_takes_large_and_small_images_and_skips_both(expected):
    save(photo()[:50, :60], "b.png")
    Path("c.tif").write_bytes(Path("a.tif").read_bytes()[:-70_000])
    command = ["batch", "a.tif", "b.png", "c.tif", "--method", "tree", "--save", "csv,overlay"]
    assert "c.tif: damaged or cut short" in fcr(*command, "-o", "out", status=1, **SMALL).stderr
    assert expected.items() < contents("out").items() and not list(Path("out").glob(".*"))
    assert {row["image"] for row in rows("out/batch-regions.csv")} == {"a.tif", "b.png"}
    assert "0 done, 2 skipped" in fcr(*command, "-o", "out", status=1, **SMALL).stdout


def sparse_map(side):
    """Of nodata, but for a photo in one of its tiles."""
    count, patch = side // 1024, np.pad(photo().clip(1), ((0, 694), (0, 614), (0, 0)))
    tiles = (zlib.compress(patch) if at == count + 1 else b"" for at in range(count**2))
    options = {"shape": (side, side, 3), "dtype": "u1", "tile": (1024, 1024), "compression": "zlib"}
    save_map("a.tif", tiles, nodata=0, **options)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads its peak memory from /proc")
def test_ten_gigapixels_of_nodata_cost_nothing():
    sparse_map(102_400)
    peak = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))"
    program = (sys.executable, "-c", f"{peak}; import fcr_cli.__main__")
    printed = fcr(*COMMAND, "out", "--threads", 1, program=program).stdout
    assert (
        "left out over 99.9%" in printed and int(re.findall(r"VmHWM:\s*(\d+)", printed)[0]) < 10**6
    )
    assert sorted(contents("out")) == ["a.labels.tif", "a.overlay.png", "a.regions.csv"]
    assert sum(int(row["area"]) for row in rows("out/a.regions.csv")) == 330 * 410
    with tifffile.TiffFile("out/a.labels.tif") as file:
        assert np.count_nonzero(file.pages[0].databytecounts) == 1
    assert "shrunk 320 times" in fcr("segment", "a.tif", "--save", "labels").stdout


@pytest.mark.parametrize("kind", ["html", "svg", "npy"])
def test_an_output_that_needs_the_whole_image_is_refused_at_once(kind):
    sparse_map(20_480)
    line = refused("segment", "a.tif", "--method", "tree", "--save", kind, "-o", "out")
    assert f"--save {kind} needs the whole image in memory" in line and not Path("out").exists()


def test_sizes_past_the_limits_are_refused():
    sparse_map(320 * 1024)
    assert "100,000 megapixels" in refused("segment", "a.tif")
    sparse_map(20_480)
    assert "250 megapixels" in refused("cut", "a.tif", "--method", "tree")
    sparse_map(300 * 1024)
    assert "GB of memory" in refused("segment", "a.tif", "--work-size", "native")
