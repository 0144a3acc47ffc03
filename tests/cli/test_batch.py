import json
import resource
import shutil
import signal
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import psutil
import pytest

import fcr_cli
from tests.helpers import (
    FCR,
    UNPRIVILEGED,
    contents,
    fcr,
    load,
    refused,
    rows,
    said,
    save,
    start,
    wait_until,
)

pytestmark = pytest.mark.usefixtures("here")
MANY = 150


@pytest.fixture
def photos(here, photo):
    for i, name in enumerate(["a.png", "b.JPG", "sub/a.png", "=1+1, é.png"]):
        save(np.roll(photo, 9 * i, 1), f"in/{name}")


@pytest.fixture
def many(here, photo):
    """What an unbroken run makes of them."""
    for i in range(MANY):
        save(np.roll(photo, i, 1), f"in/{i}.bmp")
    fcr("batch", "in", "-o", "whole", "--jobs", 1)
    return outputs("whole")


def outputs(folder):
    return contents(folder, but=["batch.csv"])


def statuses():
    return Counter(row["status"] for row in rows("out/batch.csv"))


def begun():
    return len(list(Path("out").glob("*.png"))) > 5


def test_folders_are_mirrored_and_clutter_is_passed_over(photos):
    for name in ("Thumbs.db", ".DS_Store", "._a.jpg", "notes.txt", "README"):
        Path("in", name).write_text("clutter")
    assert "--save overlay" in fcr("batch", "in", "-o", "out").stdout
    assert set(outputs("out")) == {f"{n}.labels.png" for n in ("a", "b", "sub/a", "=1+1, é")}
    labels = fcr_cli.segment(load("in/sub/a.png"))
    assert np.array_equal(load("out/sub/a.labels.png"), labels)
    row = rows("out/batch.csv")[-1]
    assert (row["input"], row["regions"]) == ("in/sub/a.png", str(labels.max()))
    assert float(row["seconds"]) > 0


def test_names_stay_text(photos, monkeypatch):
    monkeypatch.chdir("in")
    shutil.copy("a.png", b"\xff.png".decode(errors="surrogateescape"))
    fcr("batch", ".", "-o", "../out")
    assert {"'=1+1, é.png", r"\udcff.png"} < {row["input"] for row in rows("../out/batch.csv")}


def test_bad_files_are_listed_and_the_rest_go_on(photos):
    for name in ("broken.jpg", "raw.CR2", "phone.heic"):
        Path("in", name).write_text("not a photo")
    result = fcr("batch", "in", "gone.jpg", "-o", "out", status=1)
    assert statuses() == {"done": 4, "failed": 4}
    assert all(
        f"{row['input']}: {row['error']}" in result.stderr
        for row in rows("out/batch.csv")
        if row["error"]
    )


def test_a_rerun_does_only_what_changed(photos, photo):
    fcr("batch", "in", "-o", "out")
    assert "4 skipped" in fcr("batch", "in", "-o", "out").stdout
    save(photo[::-1], "in/a.png")
    Path("out/b.labels.png").write_bytes(Path("out/b.labels.png").read_bytes()[:-20])
    assert "2 done (1 redone" in fcr("batch", "in", "-o", "out").stdout
    assert statuses() == {"done": 2, "skipped": 2}
    assert np.array_equal(load("out/a.labels.png"), fcr_cli.segment(photo[::-1]))
    save(photo[..., 0] > 50, "mask.png")
    for flags in (["--k2", 3], ["--k2", 3, "--save", "mean"], ["--k2", 3, "--mask", "mask.png"]):
        assert "4 done" in fcr("batch", "in", "-o", "out", *flags).stdout


def test_another_version_does_it_again(photos):
    older = "import fcr_cli; fcr_cli.__version__ = '0'; import fcr_cli.__main__"
    fcr("batch", "in", "-o", "out", program=(sys.executable, "-c", older))
    assert "4 done" in fcr("batch", "in", "-o", "out").stdout


def test_our_outputs_are_not_inputs(photos):
    fcr("batch", "in", "-o", "in/out", "--save", "all")
    assert "4 done, 0 skipped" in fcr("batch", "in", "-o", "in").stdout


def test_clashes_are_refused_before_the_start(photos, photo):
    line = refused("batch", "in/a.png", "in/sub", "-o", "out")
    assert "in/a.png" in line and "in/sub/a.png" in line
    save(photo, "in/b.labels.png")
    assert "is an input" in refused("batch", "in", "-o", "in", "--force")
    save(photo, "in/a.jpg")
    assert "in/a.jpg and in/a.png" in refused("batch", "in", "-o", "out")
    Path("empty").mkdir()
    assert "no images" in refused("batch", "empty", "-o", "out")


def test_another_folders_results_are_kept(photos):
    fcr("batch", "in", "-o", "out")
    before = outputs("out")
    assert "another picture" in fcr("batch", "in/sub", "-o", "out", status=1).stderr
    assert outputs("out") == before


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_goes_on_to_the_same_files(many, stop):
    run = start("batch", "in", "-o", "out", "--jobs", 3)
    wait_until(begun)
    run.send_signal(stop)
    assert "Traceback" not in run.communicate(timeout=60)[1]
    kept = {name: each for name, each in outputs("out").items() if not name.endswith(".part")}
    assert kept.items() < many.items()
    if stop != signal.SIGKILL:
        assert run.returncode == 130 and statuses()["not run"] and kept == outputs("out")
    assert f"{len(kept)} skipped" in fcr("batch", "in", "-o", "out").stdout
    assert outputs("out") == many


def test_only_a_second_stop_is_raised_wherever_it_arrives():
    from fcr_cli.run.executors.workers import noting_stops

    with noting_stops() as stopped:
        signal.raise_signal(signal.SIGINT)
        assert stopped == [signal.SIGINT]
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_killed_worker_is_named(many):
    run = start("batch", "in", "-o", "out", "--jobs", 2)
    wait_until(begun)
    psutil.Process(run.pid).children()[0].kill()
    assert "a worker was killed" in run.communicate(timeout=60)[1]
    assert run.returncode == 1 and statuses()["not run"] and not statuses()["failed"]
    fcr("batch", "in", "-o", "out")
    assert outputs("out") == many


def test_a_full_disk(photos):
    command = ["batch", "in", "--save", "overlay", "-o"]
    fcr(*command, "whole")
    room = max(map(len, outputs("whole").values())) - 1

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    fcr(*command, "out", status=1, preexec_fn=fill_the_disk)
    assert outputs("out") and outputs("out").items() < outputs("whole").items()
    fcr(*command, "out")
    assert outputs("out") == outputs("whole")


def test_a_cluster_that_loses_a_worker(many):
    pytest.importorskip("distributed")
    dask, quiet = (sys.executable, "-m", "dask"), {"stdout": None, "stderr": None, "cwd": "whole"}
    local = ["--host", "127.0.0.1", "--scheduler-file", "../s.json", "--no-dashboard"]
    local += ["--dashboard-address", "127.0.0.1:0"]
    processes = [start("scheduler", "--port", 0, *local, program=dask, **quiet)]
    try:
        for _ in range(2):
            worker = start("worker", "--nthreads", 1, "--no-nanny", *local, program=dask, **quiet)
            processes.append(worker)
        from distributed import Client

        with Client(scheduler_file="s.json") as client:
            client.wait_for_workers(2, timeout=120)
            command = ["batch", "in", "-o", "out", "--scheduler", client.scheduler.address]
        Path("in/broken.jpg").write_text("not a photo")
        run = start(*command)
        wait_until(begun)
        processes[1].kill()
        assert len(outputs("out")) < MANY
        assert "in/broken.jpg: not an image" in run.communicate(timeout=300)[1]
        assert run.returncode == 1 and statuses()["failed"] == 1
        assert outputs("out") == many
        assert f"{MANY} skipped" in fcr(*command, status=1).stdout
    finally:
        for process in processes:
            process.kill()
    assert "no scheduler answers" in refused(*command)


def test_another_photo_at_a_known_path_leaves_nothing_of_the_first(photos, photo):
    fcr("batch", "in", "-o", "out", "--method", "tree", "--save", "overlay,csv,soft")
    save(photo[::-1], "in/a.png")
    assert "1 redone" in fcr("batch", "in", "-o", "out").stdout
    assert np.array_equal(
        load("out/a.overlay.png"), fcr_cli.overlay(load("out/a.labels.png"), photo[::-1])
    )
    assert not Path("out/a.soft.png").exists() and Path("out/b.soft.png").exists()
    gathered = [row for row in rows("out/batch-regions.csv") if row["image"] == "a.png"]
    assert len(gathered) == load("out/a.labels.png").max()


def test_edited_files_are_kept(photos, photo):
    fcr("batch", "in", "-o", "out", "--save", "csv")
    table = Path("out/a.regions.csv")
    table.write_bytes(edited := table.read_bytes().replace(b"\r\n", b",mine\r\n"))
    save(photo[::-1], "in/a.png")
    before = load("out/a.labels.png")
    assert "a.regions.csv has been edited" in fcr("batch", "in", "-o", "out", status=1).stderr
    assert table.read_bytes() == edited and np.array_equal(load("out/a.labels.png"), before)
    with Path("out/batch.csv").open("a") as file:
        file.write("my notes")
    assert "batch.csv has been edited" in refused("batch", "in", "-o", "out")


def test_a_locked_folder_is_one_failure(photos):
    Path("in/sub").chmod(0)
    result = fcr("batch", "in", "-o", "out", program=UNPRIVILEGED + FCR, status=1)
    Path("in/sub").chmod(0o755)
    assert statuses() == {"done": 3, "failed": 1}
    assert said(result) == ["failed: in/sub: permission denied"]


def test_one_coco_file_survives_resuming(photos, photo):
    fcr("batch", "in", "-o", "out", "--save", "coco")
    save(photo[::-1], "in/new.png")
    assert "1 done, 4 skipped" in fcr("batch", "in", "-o", "out", "--save", "coco").stdout
    whole = json.loads(Path("out/batch-coco.json").read_text())
    assert {each["file_name"] for each in whole["images"]} == set(contents("in"))
    before = Path("out/batch-coco.json").read_bytes()
    fcr("batch", "in/new.png", "-o", "out")
    assert Path("out/batch-coco.json").read_bytes() == before
    counts = Counter(each["image_id"] for each in whole["annotations"])
    assert len({each["id"] for each in whole["annotations"]}) == counts.total()
    for each in whole["images"]:
        assert (
            counts[each["id"]]
            == load(Path("out", each["file_name"]).with_suffix(".labels.png")).max()
        )


@pytest.mark.parametrize(
    ("theirs", "cause"),
    [
        ({"python": "3.99.0"}, "has Python 3.99"),
        ({"fcr_cli": "0.0.1"}, "has fcr 0.0.1"),
        ({"fcr_cli": None}, "has no fcr"),
    ],
)
def test_a_worker_with_other_versions_is_refused(theirs, cause):
    from fcr_cli.run.executors.cluster import _check_versions

    ours = {"packages": {"python": "3.11.7", "fcr_cli": fcr_cli.__version__}}
    worker = {"packages": ours["packages"] | theirs}
    with pytest.raises(fcr_cli.FcrError, match=f"worker w {cause}"):
        _check_versions({"client": ours, "scheduler": ours, "workers": {"w": worker}})
