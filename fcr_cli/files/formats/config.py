"""Settings from a TOML file."""

import tomllib
from pathlib import Path
from typing import Any

from fcr_cli.core.errors import FcrError, SettingError, about
from fcr_cli.files.text import read_text


def read_toml(path: Path) -> dict[str, Any]:
    with about(path):
        try:
            return tomllib.loads(read_text(path))
        except tomllib.TOMLDecodeError as error:
            raise FcrError(
                f'not valid TOML: {error}; write lines like k1 = 13 or method = "tree", '
                "with / in paths"
            ) from None


def read_config(path: Path) -> dict[str, Any]:
    """Keys may be spelt as flags are. Paths start from the file's folder."""
    values: dict[str, Any] = {}
    with about(path):
        for key, value in read_toml(path).items():
            name = key.lower().replace("-", "_")
            if isinstance(value, dict):
                raise SettingError(f"settings go at the top level; remove the line [{key}]")
            if name in values:
                raise SettingError(f"{name} is set twice; keep one")
            values[name] = value
        for name in values.keys() & {"mask", "model", "classes"}:
            if not isinstance(values[name], str) or not values[name].isprintable():
                raise SettingError(f"{name} must be a path in quotes, with / between folders")
            values[name] = path.parent / Path(values[name]).expanduser()
    return values
