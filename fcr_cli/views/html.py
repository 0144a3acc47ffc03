"""What the self-contained pages share."""

import base64
import html
import re
from collections.abc import Mapping
from pathlib import Path

import imageio.v3 as iio
import numpy as np

from fcr_cli.files.names import printable


def text(value: object) -> str:
    """Safe between tags and in quoted attributes."""
    return html.escape(printable(value))


def data_url(pixels: np.ndarray, image_format: str = "jpeg") -> str:
    content = iio.imwrite(
        "<bytes>", pixels, extension=f".{image_format}", quality=88, subsampling=0
    )
    return f"data:image/{image_format};base64,{base64.b64encode(content).decode()}"


def filled_template(name: str, parts: Mapping[str, object]) -> bytes:
    """One pass, so that a part can never be taken for a `{{placeholder}}`."""
    template = Path(__file__).with_name(name).read_text(encoding="utf-8")
    return re.sub(r"\{\{(\w+)\}\}", lambda found: str(parts[found[1]]), template).encode()
