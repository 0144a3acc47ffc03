"""What the self-contained pages share."""

import base64
import html
import io
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from PIL import Image

from fcr_cli.files.names import printable


def text(value: object) -> str:
    """Safe between tags and in quoted attributes."""
    return html.escape(printable(value))


def data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def picture_url(pixels: np.ndarray, quality: int | None = None) -> str:
    """A JPEG of that quality, or else a PNG."""
    kind, options = ("jpeg", {"quality": quality, "subsampling": 0}) if quality else ("png", {})
    Image.fromarray(pixels).save(file := io.BytesIO(), kind, **options)
    return data_url(file.getvalue(), kind)


def filled_template(name: str, parts: Mapping[str, object]) -> bytes:
    """One pass, so that a part can never be taken for a `{{placeholder}}`."""
    template = (Path(__file__).parent / name).read_text(encoding="utf-8")
    return re.sub(r"\{\{(\w+)\}\}", lambda found: str(parts[found[1]]), template).encode()
