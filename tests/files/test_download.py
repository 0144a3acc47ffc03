import io
import os
import shlex
import shutil
import socket
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from fcr_cli import FcrError
from fcr_cli.files.datasets.download import SOURCES, download
from fcr_cli.files.datasets.layouts import open_dataset
from fcr_cli.files.safety.records import file_digest
from tests.helpers import contents, fcr, needs_model, refused

DIRECT = {"no_proxy": "*", "NO_PROXY": "*"}


def pack(archive, members):
    archive.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(archive, "w:gz", compresslevel=1) as file:
        for name, path in members.items():
            file.add(path, name)
    return archive


@pytest.fixture(scope="module")
def site(data, tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    for part in ("images", "human"):
        pack(site / f"bsds/BSDS300-{part}.tgz", {f"BSDS300/{part}": data / "BSDS300" / part})
    truths = {"BSR/BSDS500/data/groundTruth/test": data / "bsds500-sample/groundTruth"}
    pack(site / SOURCES["bsds500"].archives[0], truths)
    return site


class Handler(SimpleHTTPRequestHandler):
    """Under /cut/, every transfer ends early."""

    def translate_path(self, path):
        return super().translate_path(path.removeprefix("/cut"))

    def copyfile(self, source, output):
        output.write(source.read(1000 if self.path.startswith("/cut") else -1))


@pytest.fixture(scope="module")
def url(site):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def offline():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unheard.getsockname()[1]}"


def test_bsds300(url, offline, here):
    Path("data/.fcr-BSDS300.part/BSDS300").mkdir(parents=True)  # as a killed run leaves it
    result = fcr("download", "bsds300", "data", "--url", url, env=DIRECT)
    assert "non-commercial" in result.stderr and "%" not in result.stderr
    assert [each.name for each in Path("data").iterdir()] == ["BSDS300"]
    assert len(open_dataset(Path(result.stdout.strip())).truths) == 300
    assert fcr("download", "bsds300", "data", "--url", offline, env=DIRECT).stdout == result.stdout
    next(Path("data").rglob("*.jpg")).write_bytes(b"changed")
    assert "changed" in fcr("download", "bsds300", "data", "--url", offline, status=1).stderr


def test_without_a_network_archives_are_fetched_by_hand(site, offline, here):
    message = fcr("download", "bsds300", "data", "--url", offline, env=DIRECT, status=1).stderr
    assert all(f"{offline}/{name}" in message for name in SOURCES["bsds300"].archives)
    shutil.copytree(site / "bsds", "data", dirs_exist_ok=True)
    fcr("download", "bsds300", "data", "--url", offline, env=DIRECT)
    assert len(list(Path("data").iterdir())) == 3


@pytest.mark.parametrize(
    ("name", "path", "cause"),
    [("bsds300", "/cut", "ended early"), ("bsds300", "/gone", "404"), ("bsds500", "", "checksum")],
)
def test_a_failure_leaves_nothing(url, here, name, path, cause):
    assert cause in fcr("download", name, "data", "--url", url + path, env=DIRECT, status=1).stderr
    assert list(Path("data").iterdir()) == []


def test_bsds500(site, offline, tmp_path):
    archive = site / SOURCES["bsds500"].archives[0]
    source = SOURCES["bsds500"]._replace(files=5, archive_digest=file_digest(archive))
    assert len(open_dataset(download(source, tmp_path, offline, [archive])).names("test")) == 5


@pytest.mark.parametrize(
    ("name", "kind", "cause"),
    [
        ("BSDS300/../../escaped", tarfile.REGTYPE, "outside the folder"),
        ("BSDS300/images", tarfile.SYMTYPE, "contents are not"),
    ],
)
def test_members_cannot_leave_the_folder(tmp_path, offline, name, kind, cause):
    with tarfile.open(tmp_path / "a.tgz", "w:gz") as file:
        member = tarfile.TarInfo(name)
        member.type, member.linkname = kind, str(tmp_path)
        file.addfile(member, io.BytesIO())
        file.addfile(tarfile.TarInfo("BSDS300/images/escaped"), io.BytesIO())
    with pytest.raises(FcrError, match=cause):
        download(SOURCES["bsds300"], tmp_path / "data", offline, [tmp_path / "a.tgz"])
    assert list(contents(tmp_path)) == ["a.tgz"]


@needs_model
def test_the_model_on_a_machine_without_a_network(offline, here):
    hub = DIRECT | {"HF_ENDPOINT": offline}
    assert fcr("download", "dinov2", "model", env=hub).stderr == ""  # it is in the cache
    hub["HF_HUB_CACHE"], command = str(here / "empty"), ["segment", "a.png", "--method", "deep"]
    first, last = fcr(*command, env=hub, status=1).stderr.splitlines()
    assert "88 MB" in first and "--model DIR" in last
    fcr(*command, "--model", "model", env=hub)
    with Path("model/model.safetensors").open("r+b") as file:
        file.seek(10**6)
        file.write(b"damage")
    assert "is damaged" in refused(*command, "--model", "model", env=hub)
    os.truncate("model/model.safetensors", 10**6)
    remedy = shlex.split(refused(*command, "--model", "model", env=hub).split("`")[1])
    assert "is missing" in refused("batch", "a.png", "-o", "out", *command[2:], "--model", "none")
    fcr(*remedy[1:], env=DIRECT | {"HF_ENDPOINT": offline})
    assert Path("model/model.safetensors.replaced-1").stat().st_size == 10**6
    fcr(*command, "--model", "model", env=hub)
