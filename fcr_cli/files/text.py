"""Text files are UTF-8, with or without the mark that Windows editors add."""

from pathlib import Path

from fcr_cli.core.errors import FcrError


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise FcrError("not UTF-8 text; save it again with the encoding UTF-8") from None
