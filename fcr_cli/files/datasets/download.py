"""Fetch, verify and unpack the Berkeley data sets."""

import hashlib
import shutil
import tarfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.request import urlopen

from tqdm import tqdm

from fcr_cli.core.errors import FcrError, about, describe
from fcr_cli.files.safety.records import file_digest

_MOST_BYTES = 2**30  # of one archive, packed or unpacked; the real ones are a tenth of it
_TIMEOUT = 30


class Source(NamedTuple):
    folder: str  # that the archives unpack into
    archives: tuple[str, ...]
    contents: tuple[str, ...]  # patterns of the files that matter
    files: int  # how many of those there are
    contents_digest: str | None = None
    archive_digest: str | None = None


SOURCES = {
    "bsds300": Source(
        "BSDS300",
        ("bsds/BSDS300-images.tgz", "bsds/BSDS300-human.tgz"),
        ("images/*/[0-9]*.jpg", "human/color/*/[0-9]*.seg"),
        files=1933,
        contents_digest="d464b0a149d17fe65c4ec8575900b89a19590b7d7df04095f434d1b5a0444274",
    ),
    "bsds500": Source(
        "BSR",
        ("grouping/BSR/BSR_bsds500.tgz",),
        ("BSDS500/data/groundTruth/*/[0-9]*.mat",),
        files=500,
        archive_digest="97e49d31764f3912f0c4122707d53062ac9e783ba0f095e447a4d53c1a41af8e",
    ),
}


def download(source: Source, parent: Path, base_url: str, by_hand: Iterable[Path] = ()) -> Path:
    """The data set's folder, which appears complete or not at all.

    Archives in `by_hand`, or under their own names in `parent`, are used and kept.
    """
    target = parent / source.folder
    if target.exists():
        if not _is_complete(source, target):
            raise FcrError(f"{target}: exists, but is incomplete or changed; move it away first")
        return target
    urls = [f"{base_url.rstrip('/')}/{each}" for each in source.archives]
    names = [PurePosixPath(each).name for each in source.archives]
    archives = list(by_hand) or [parent / name for name in names]
    with _scratch(parent / f".fcr-{source.folder}.part") as scratch:
        for i, url in enumerate([] if by_hand else urls):
            if not archives[i].exists():
                archives[i] = scratch / names[i]
                _fetch(url, archives[i], remedy=f"fetch {' and '.join(urls)} by hand into {parent}")
        for archive in archives:
            with about(archive.name if archive.parent == scratch else archive):
                _unpack(archive, source, scratch)
        if not _is_complete(source, scratch / source.folder):
            raise FcrError(f"the contents are not those of {' and '.join(names)}; fetch them again")
        (scratch / source.folder).rename(target)
    return target


@contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    """Its name is fixed, so that a rerun clears what a killed run left."""
    shutil.rmtree(folder, ignore_errors=True)
    with about(folder.parent):
        folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _fetch(url: str, path: Path, remedy: str) -> None:
    try:
        with urlopen(url, timeout=_TIMEOUT) as reply, path.open("wb") as file:
            size = int(reply.headers.get("Content-Length", 0))
            with tqdm(
                desc=path.name, total=size, unit="B", unit_scale=True, leave=False, disable=None
            ) as bar:
                while file.tell() < _MOST_BYTES and (block := reply.read(1 << 16)):
                    bar.update(file.write(block))
            if file.tell() < size:
                raise HTTPException("the transfer ended early")
    except (OSError, HTTPException, ValueError) as error:
        raise FcrError(
            f"cannot download ({describe(error)}); {remedy}, and run this again"
        ) from error


def _unpack(archive: Path, source: Source, scratch: Path) -> None:
    """Only plain files under the data set's folder are taken, without their owners or modes."""
    if source.archive_digest and file_digest(archive) != source.archive_digest:
        raise FcrError("its checksum is not the published one; fetch it again")
    if not hasattr(tarfile, "data_filter"):
        raise FcrError("unpacking it safely needs Python 3.11.4 or later; unpack it with tar")
    room = _MOST_BYTES
    try:
        with tarfile.open(archive) as members:
            for member in members:
                room -= member.size
                if room < 0:
                    raise FcrError("unpacks to far more than the data set; fetch it again")
                if member.isfile() and PurePosixPath(member.name).parts[:1] == (source.folder,):
                    members.extract(member, scratch, set_attrs=False, filter="data")
    except tarfile.FilterError as error:
        name = error.tarinfo.name
        raise FcrError(f"{name!r} would land outside the folder; fetch it again") from error
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise FcrError("not a whole archive; fetch it again") from error


def _is_complete(source: Source, folder: Path) -> bool:
    files = [path for pattern in source.contents for path in folder.glob(pattern)]
    if source.contents_digest is None or len(files) != source.files:
        return len(files) == source.files
    lines = sorted(f"{p.relative_to(folder).as_posix()} {file_digest(p)}\n" for p in files)
    return hashlib.sha256("".join(lines).encode()).hexdigest() == source.contents_digest
