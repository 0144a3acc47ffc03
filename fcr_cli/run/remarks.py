"""What the closing line says of how an image was read."""

from fcr_cli.core.pixels import Conversion, Raster
from fcr_cli.core.words import percentage
from fcr_cli.files.images.decoder import Decoder

LEFT_OUT = "left out"


def reading_remarks(decoder: Decoder, raster: Raster, conversion: Conversion) -> list[str]:
    pixels = conversion.picture.rgb[..., 0].size
    remarks = [left_out(count / pixels, cause) for cause, count in conversion.left_out.items()]
    remarks += decoder.remarks(raster)
    if conversion.stretch:
        low, high = conversion.stretch
        # A profile is applied first, so the limits are then not in the stored values.
        is_stored = raster.colours is raster.bands and not raster.profile
        limits = f"as by --range {low:.6g},{high:.6g}" if is_stored else "unless --range is given"
        remarks.append(f"the contrast is stretched for segmenting, {limits}")
    return remarks


def left_out(share: float, cause: str) -> str:
    if share == 0:
        return f"no pixel is {cause}"
    return f"{LEFT_OUT} {percentage(share)} of the pixels, which are {cause}"
