"""Files that only save time. Each carries a checksum, so a damaged one counts as missing."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

_DIGEST_SIZE = 32


def cached_bytes(path: Path) -> bytes | None:
    with suppress(OSError), path.open("rb") as file:
        digest, content = file.read(_DIGEST_SIZE), file.read()
        if digest == hashlib.sha256(content).digest():
            return content
    return None


def keep_bytes(path: Path, content: bytes) -> None:
    """A full or locked disk costs the next run time, and not this run its result."""
    draft = path.with_suffix(f".{os.urandom(8).hex()}")
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(hashlib.sha256(content).digest() + content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
