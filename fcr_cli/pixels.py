"""Turn any ordinary image array into 8-bit RGB, and find the pixels to leave out."""

import io
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from fcr_cli.errors import FcrError
from fcr_cli.label_arrays import size_text
from fcr_cli.limits import check_size

_STRIP = 1 << 20  # values converted at a time, to bound the temporary floats


class Picture(NamedTuple):
    rgb: np.ndarray  # (H, W, 3) uint8
    visible: np.ndarray | None  # (H, W) bool; None if every pixel is


def as_picture(image: Any, mask: Any = None) -> Picture:
    """Transparent, NaN and masked pixels are left out, and so are those where `mask` is 0."""
    array = pillow_pixels(image) if isinstance(image, Image.Image) else np.asanyarray(image)
    if array.dtype.kind not in "biuf":
        raise FcrError("an image is an array of numbers; read a file with fcr_cli.read_image")
    array = array[..., None] if array.ndim == 2 else array
    if array.ndim != 3 or array.shape[2] > 4 or array.size == 0:
        raise FcrError(
            f"an image has the shape (height, width) or (height, width, 1 to 4), not {array.shape}"
        )
    check_size(array.shape[1], array.shape[0])
    values = np.asarray(array)
    colours = values[..., : 1 if values.shape[2] < 3 else 3]
    tests: list[Any] = [] if mask is None else [_checked_mask(mask, values.shape[:2])]
    if values.shape[2] in (2, 4):
        tests.append(values[..., -1] > 0)
    if values.dtype.kind == "f":
        tests.append(np.isfinite(colours).all(axis=2))
    if np.ma.is_masked(array):
        tests.append(~np.ma.getmaskarray(array).any(axis=2))
    visible = np.logical_and.reduce(tests) if not all(test.all() for test in tests) else None
    rgb = _eight_bits(colours, visible)
    return Picture(np.ascontiguousarray(rgb.repeat(3, 2) if rgb.shape[2] == 1 else rgb), visible)


def _checked_mask(mask: Any, shape: tuple[int, ...]) -> np.ndarray:
    mask = np.asarray(mask)
    if mask.ndim != 2 or mask.dtype.kind not in "biuf":
        raise FcrError("a mask is an array of numbers with the shape (height, width)")
    if mask.shape != shape:
        raise FcrError(
            f"the mask is {size_text(mask.shape)} and the upright image is {size_text(shape)}; "
            "they must be the same size"
        )
    return np.nan_to_num(mask) != 0


def _eight_bits(colours: np.ndarray, visible: np.ndarray | None) -> np.ndarray:
    if colours.dtype == np.uint8:
        return colours
    if colours.dtype == bool:
        return np.where(colours, np.uint8(255), np.uint8(0))
    shown = colours if visible is None else colours[visible]
    low, high = (shown.min().item(), shown.max().item()) if shown.size else (0, 0)
    if colours.dtype.kind == "u":
        return (colours >> max(high.bit_length() - 8, 0)).astype(np.uint8)
    if colours.dtype.kind == "f" and low >= 0 and high <= 1:
        low, high = 0, 1
    result = np.empty(colours.shape, np.uint8)
    rows = max(1, _STRIP // colours[0].size)
    for top in range(0, len(colours), rows):
        strip = np.nan_to_num(colours[top : top + rows].astype(float), nan=low).clip(low, high)
        result[top : top + rows] = np.rint((strip - low) / (high - low or 1) * 255)
    return result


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
    values = np.array(image if image.mode in ("RGB", "L") else image.convert("RGB"))
    return values if alpha is None else np.dstack([values, np.asarray(alpha)])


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
