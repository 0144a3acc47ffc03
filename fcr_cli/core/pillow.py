"""The colours of a Pillow image."""

import numpy as np
from PIL import Image

from fcr_cli.core.profiles import fitting, in_srgb, stated_profile

_STRIP = 1 << 16  # pixels


def pillow_pixels(image: Image.Image) -> tuple[np.ndarray, bytes | None]:
    """Its grey or RGB, with alpha if it has any, and their profile. CMYK and Lab become sRGB."""
    if image.mode in ("I", "F") or image.mode.startswith("I;16"):
        values = np.asarray(image)
        if image.format == "PPM" and image.mode == "I":
            values = values.astype(np.uint16)
        if (key := image.info.get("transparency")) is not None:
            values = np.ma.masked_equal(values, key)
        return values, stated_profile(image.info, 1)
    if image.mode == "CMYK":
        return in_srgb(np.asarray(image), fitting(image.info.get("icc_profile"), 4)), None
    plain_mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    profile = stated_profile(image.info, len(plain_mode))
    alpha = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
    if image.mode != plain_mode:
        image = (image.convert("RGBA") if image.mode == "P" else image).convert(plain_mode)
    values = _copied(image)
    return (values if alpha is None else np.dstack([values, np.asarray(alpha)])), profile


def _copied(image: Image.Image) -> np.ndarray:
    """In strips, since `np.array` makes three whole copies on the way."""
    width, height = image.size
    values = np.empty((height, width, 3) if image.mode == "RGB" else (height, width), np.uint8)
    rows = max(1, _STRIP // width)
    for top in range(0, height, rows):
        strip = Image.new(image.mode, (width, min(rows, height - top)), None)
        strip.paste(image, (0, -top))
        values[top : top + rows] = np.asarray(strip)
    return values
