"""Colour profiles, and the step from a file's own colours to sRGB."""

import io
from typing import Any

import numpy as np
from PIL import Image

_MODES = {1: "L", 3: "RGB", 4: "CMYK"}  # by the number of channels
_SPACES = {1: b"GRAY", 3: b"RGB ", 4: b"CMYK"}
_SPACE_FIELD, _DATE_FIELD = slice(16, 20), slice(24, 36)  # in a profile's header
_SAME_COLOURS = 0.5  # a mean change, in 8-bit levels, that is only rounding
_SRGB_GAMMA, _GAMMA_SLACK = 1 / 2.2, 0.01
_SRGB_CORNERS = (0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)  # white, red, green and blue
_CORNER_SLACK = 0.002


def fitting(profile: bytes | None, channels: int) -> bytes | None:
    """A profile that was made for another kind of image is ignored, as viewers do."""
    return profile if profile and profile[_SPACE_FIELD] == _SPACES.get(channels) else None


def stated_profile(info: dict[Any, Any], channels: int) -> bytes | None:
    """From a Pillow image's `info`: its ICC profile, or one with a PNG's gamma and primaries."""
    if info.get("icc_profile") or "srgb" in info:
        return fitting(info.get("icc_profile"), channels)
    gamma, corners = info.get("gamma") or _SRGB_GAMMA, info.get("chromaticity", _SRGB_CORNERS)
    corner_gap = np.abs(np.subtract(corners, _SRGB_CORNERS)).max() if channels == 3 else 0
    if abs(gamma - _SRGB_GAMMA) <= _GAMMA_SLACK and corner_gap <= _CORNER_SLACK:
        return None
    import imagecodecs

    primaries = None if channels == 1 else corners[2:]
    options = {"whitepoint": corners[:2], "primaries": primaries, "gamma": 1 / gamma}
    try:
        made = bytearray(imagecodecs.cms_profile("gray" if channels == 1 else "rgb", **options))
    except imagecodecs.CmsError:
        return None
    made[_DATE_FIELD] = bytes(len(made[_DATE_FIELD]))  # so that reruns write equal files
    return bytes(made)


def in_srgb(colours: np.ndarray, profile: bytes | None) -> np.ndarray:
    """Grey, RGB or CMYK as grey or sRGB, at their own depth. A damaged profile is ignored."""
    channels = colours.shape[2]
    if colours.dtype == np.uint8:
        return _bytes_in_srgb(colours, profile)
    if profile and (colours.dtype == np.uint16 or (colours.dtype.kind == "f" and channels < 4)):
        from imagecodecs import CmsError

        try:
            return transformed(colours, profile, _SPACES[channels].decode().strip().lower())
        except CmsError:
            pass
    if channels < 4:
        return colours
    solid_ink = np.iinfo(colours.dtype).max if colours.dtype.kind in "iu" else 1
    light = 1 - colours / np.float32(solid_ink)
    rgb = light[..., :3] * light[..., 3:]
    return rgb if solid_ink == 1 else np.rint(rgb * solid_ink).astype(colours.dtype)


def from_srgb(colour: np.ndarray, profile: bytes) -> np.ndarray:
    """An sRGB colour from 0 to 1, in a grey or RGB profile's values. A damaged one is ignored."""
    import imagecodecs

    space = "gray" if fitting(profile, channels=1) else "rgb"
    pixel, srgb = np.float32(colour).reshape(1, 1, 3), imagecodecs.cms_profile("srgb")
    try:
        own = imagecodecs.cms_transform(pixel, srgb, profile, colorspace="rgb", outcolorspace=space)
    except imagecodecs.CmsError:
        return colour
    return np.broadcast_to(own.ravel().clip(0, 1), 3)


def transformed(colours: np.ndarray, profile: bytes, space: str) -> np.ndarray:
    """16-bit or float colours in sRGB."""
    import imagecodecs

    values = np.ascontiguousarray(colours, np.float32 if colours.dtype.kind == "f" else np.uint16)
    return imagecodecs.cms_transform(
        np.nan_to_num(values[..., 0] if space == "gray" else values),
        profile,
        imagecodecs.cms_profile("srgb"),
        colorspace=space,
        outcolorspace="rgb",
        planar=False,
        # Its shortcut is a coarse table, which loses the shadows of linear data.
        flags=imagecodecs.CMS.FLAGS.NOOPTIMIZE,
    )


def _bytes_in_srgb(colours: np.ndarray, profile: bytes | None) -> np.ndarray:
    height, width, channels = colours.shape
    to_srgb = profile and _needed_transform(profile, _MODES[channels])
    if not to_srgb and channels < 4:
        return colours
    image = Image.frombytes(_MODES[channels], (width, height), np.ascontiguousarray(colours).data)
    return np.array(to_srgb.apply(image) if to_srgb else image.convert("RGB"))


def _needed_transform(profile: bytes, mode: str) -> Any:
    """None for a damaged profile, and for the flavours of sRGB that most photos carry."""
    from PIL import ImageCms

    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        to_srgb = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ImageCms.PyCMSError):
        return None
    if mode == "CMYK":
        return to_srgb
    steps = np.arange(0, 256, 17, dtype=np.uint8)
    grid = np.stack(np.meshgrid(steps, steps, steps), axis=3).reshape(64, 64, 3)
    probe = Image.fromarray(grid).convert(mode)
    before, after = np.asarray(probe.convert("RGB"), int), np.asarray(to_srgb.apply(probe), int)
    return to_srgb if np.abs(after - before).mean() >= _SAME_COLOURS else None
