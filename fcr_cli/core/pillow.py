"""The colours of a Pillow image."""

import io

import numpy as np
from PIL import Image

_STRIP = 1 << 16  # pixels


def pillow_pixels(image: Image.Image) -> np.ndarray:
    """Deep grey as it is; all else as 8-bit sRGB or grey, with alpha if it has any."""
    if image.mode in ("I", "F") or image.mode.startswith("I;16"):
        values = np.asarray(image)
        if image.format == "PPM" and image.mode == "I":
            values = values.astype(np.uint16)
        key = image.info.get("transparency")
        return values if key is None else np.ma.masked_equal(values, key)
    profile = image.info.get("icc_profile")
    alpha = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
    if image.mode not in ("RGB", "L", "CMYK", "LAB"):
        plain = "L" if image.mode in ("1", "LA") else "RGB"
        image = (image.convert("RGBA") if image.mode == "P" else image).convert(plain)
    if profile and image.mode != "LAB":
        image = in_srgb(image, profile)
    values = _copied(image if image.mode in ("RGB", "L") else image.convert("RGB"))
    return values if alpha is None else np.dstack([values, np.asarray(alpha)])


def _copied(image: Image.Image) -> np.ndarray:
    """In strips, since `np.array` makes three whole copies on the way."""
    width, height = image.size
    values = np.empty((height, width, 3) if image.mode == "RGB" else (height, width), np.uint8)
    rows = max(1, _STRIP // width)
    for top in range(0, height, rows):
        size = (width, min(rows, height - top))
        (strip := Image.new(image.mode, size, None)).paste(image, (0, -top))
        values[top : top + rows] = np.asarray(strip)
    return values


def in_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    """A profile that is damaged, or made for another kind of image, is ignored as viewers do."""
    from PIL import ImageCms

    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        to_srgb = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), image.mode, "RGB")
    except (OSError, ImageCms.PyCMSError):
        return image
    if image.mode != "CMYK":
        # Most photos carry some flavour of sRGB, and converting would only add rounding.
        steps = np.arange(0, 256, 17, dtype=np.uint8)
        grid = np.stack(np.meshgrid(steps, steps, steps), axis=3).reshape(64, 64, 3)
        probe = Image.fromarray(grid).convert(image.mode)
        before, after = (
            np.asarray(each, int) for each in (probe.convert("RGB"), to_srgb.apply(probe))
        )
        if np.abs(after - before).mean() < 0.5:
            return image
    return to_srgb.apply(image)
