"""Images of which Pillow would keep only the high bytes, flattening 12-bit data."""

from io import BufferedReader
from typing import Any

import imagecodecs
import numpy as np
from PIL.ImageFile import ImageFile

from fcr_cli.errors import FcrError


def tiff_page(file: BufferedReader) -> Any:
    """The first page, if it is grey or RGB that Pillow would flatten or refuse."""
    import tifffile

    page = tifffile.TiffFile(file, name="").pages.first
    file.seek(0)
    beyond_pillow = page.bitspersample > 8 or page.sampleformat != 1
    several_greys = page.photometric < 2 and page.samplesperpixel > 1
    return page if page.photometric <= 2 and (beyond_pillow or several_greys) else None


def tiff_values(page: Any, as_stored: bool) -> np.ndarray:
    planes = page.asarray(squeeze=False)[:, 0]  # (separate samples, H, W, interleaved samples)
    values = planes[0] if len(planes) == 1 else np.moveaxis(planes[..., 0], 0, 2)
    if as_stored:
        return values
    has_alpha = bool(page.extrasamples) and page.extrasamples[-1] != 0
    colours = values[..., : 3 if page.photometric == 2 else values.shape[2] - has_alpha]
    if colours.shape[2] > 3:
        raise FcrError(f"has {colours.shape[2]} channels; save one to three of them")
    if page.photometric == 0:  # white is zero
        colours = 2**page.bitspersample - 1 - colours if values.dtype.kind == "u" else -colours
    if colours.shape[2] == 2:
        colours = np.pad(colours, ((0, 0), (0, 0), (0, 1)), mode="minimum")
    return np.dstack([colours, values[..., -1]]) if has_alpha else colours


def has_deep_colour(image: ImageFile, head: bytes) -> bool:
    """`head` is the start of the file. JPEG 2000 counts at any depth, since Pillow does not say."""
    if image.format == "PNG":
        return head[24] == 16 and head[25] != 0
    if image.format == "PPM" and head.startswith(b"P6"):
        return image.tile[0].codec_name == "ppm" and int(image.tile[0].args[-1]) > 255  # type: ignore[index]
    return image.format == "JPEG2000" and image.mode in ("RGB", "RGBA")


def colour_values(image: ImageFile, file: BufferedReader) -> np.ndarray:
    """Of an image that `has_deep_colour`."""
    if image.format == "PPM":
        file.seek(image.tile[0].offset)
        values = np.frombuffer(file.read(), ">u2", 3 * image.width * image.height)
        return values.reshape(image.height, image.width, 3)
    file.seek(0)
    decode = imagecodecs.png_decode if image.format == "PNG" else imagecodecs.jpeg2k_decode
    return decode(file.read())


def upright(values: np.ndarray, orientation: int) -> np.ndarray:
    if orientation in (5, 6, 7, 8):
        values = values.swapaxes(0, 1)
    return values[
        :: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1
    ]
