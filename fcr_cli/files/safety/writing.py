"""Write files whole or not at all."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from fcr_cli.core.errors import FcrError, about, describe

_DRAFTS = ".fcr-{}.part"


# A file's bytes; or, if they are too many to hold, what writes them to a new file at a given path.
Content = bytes | Callable[[Path], None]


def write_whole(
    contents: Mapping[Path, Content], outdated: Iterable[Path] = (), folder: Path | None = None
) -> None:
    """No file takes its name until all are on disk and the `outdated` ones are gone.

    Until then they lie in `folder`, which is on the same disk, or else beside their places.
    """
    drafts = {path: _draft_in(folder or path.parent) for path in contents}
    try:
        for path, draft in drafts.items():
            with about(path):
                _write_draft(draft, contents[path])
        for path in outdated:
            path.unlink(missing_ok=True)
        for path, draft in drafts.items():
            with about(path):
                try:
                    draft.replace(path)
                except FileNotFoundError:  # another run took it for a dead one's, and swept it
                    _write_draft(draft, contents[path])
                    draft.replace(path)
    finally:
        _remove(drafts.values())


def _draft_in(folder: Path) -> Path:
    return folder / _DRAFTS.format(os.urandom(8).hex())


def _write_draft(draft: Path, content: Content) -> None:
    draft.parent.mkdir(parents=True, exist_ok=True)
    if callable(content):
        content(draft)
        return
    with draft.open("xb") as file:
        file.write(content)


def sweep_drafts(folders: Iterable[Path]) -> None:
    """Remove what killed runs left."""
    for folder in folders:
        _remove(folder.glob(_DRAFTS.format("[0-9a-f]" * 16)))


def check_writable(folder: Path) -> None:
    """Fail before the work, and leave nothing behind."""
    existing = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    if not existing.is_dir():
        raise FcrError(f"{existing}: is a file, not a folder; choose another place with -o")
    try:
        # Not by `tempfile`, which on Windows tries almost for ever where it cannot write.
        _write_draft(probe := _draft_in(existing), b"")
        _remove([probe])
    except OSError as error:
        raise FcrError(
            f"{folder}: cannot write there ({describe(error)}); choose another place with -o"
        ) from error


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        with suppress(OSError):
            path.unlink()
