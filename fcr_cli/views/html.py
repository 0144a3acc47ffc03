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


def viewer_parts() -> dict[str, str]:
    """The script and the style of the viewer, which the tree's page and `fcr label` share."""
    folder = Path(__file__).with_name("viewer")
    runs, viewer, style = (
        (folder / name).read_text(encoding="utf-8")
        for name in ("runs.js", "viewer.js", "viewer.css")
    )
    return {"viewer": f"{runs}\n{viewer}", "style": style}


def filled_template(name: str | Path, parts: Mapping[str, object]) -> bytes:
    """One pass, so that a part can never be taken for a `{{placeholder}}`."""
    template = (Path(__file__).parent / name).read_text(encoding="utf-8")
    return re.sub(r"\{\{(\w+)\}\}", lambda found: str(parts[found[1]]), template).encode()
