"""What the closing line says of how an image was read."""

from collections.abc import Mapping

from fcr_cli.core.pixels import Conversion, Raster
from fcr_cli.core.words import percentage
from fcr_cli.files.images.decoder import Decoder

LEFT_OUT = "left out"


def reading_remarks(
    decoder: Decoder, raster: Raster, conversion: Conversion, has_classes: bool = False
) -> list[str]:
    remarks = left_out_remarks(conversion.left_out, conversion.picture.rgb[..., 0].size)
    remarks += decoder.remarks(raster)
    if conversion.stretch and not has_classes:  # which have their own scaling
        low, high = conversion.stretch
        # A profile is applied first, so the limits are then not in the stored values.
        is_stored = raster.colours is raster.bands and not raster.profile
        limits = f"as by --range {low:.6g},{high:.6g}" if is_stored else "unless --range is given"
        remarks.append(f"the contrast is stretched for segmenting, {limits}")
    return remarks


def left_out_remarks(counts: Mapping[str, int], pixels: int) -> list[str]:
    return [left_out(count / pixels, cause) for cause, count in counts.items()]


def left_out(share: float, cause: str) -> str:
    if share == 0:
        return f"no pixel is {cause}"
    return f"{LEFT_OUT} {percentage(share)} of the pixels, which are {cause}"
