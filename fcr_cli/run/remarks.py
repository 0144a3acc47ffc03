"""What the closing line says of how an image was read."""

from fcr_cli.core.pixels import Conversion, Raster
from fcr_cli.files.decoded import Decoder


def reading_remarks(decoder: Decoder, raster: Raster, conversion: Conversion) -> list[str]:
    pixels = conversion.picture.rgb[..., 0].size
    remarks = [
        f"left out {_percentage(count / pixels)} of the pixels, which are {cause}"
        if count
        else f"no pixel is {cause}"
        for cause, count in conversion.left_out.items()
    ]
    remarks += decoder.remarks(raster)
    if conversion.stretch:
        low, high = conversion.stretch
        # A profile is applied first, so the limits are then not in the stored values.
        is_stored = raster.colours is raster.bands and not raster.profile
        limits = f"as by --range {low:.6g},{high:.6g}" if is_stored else "unless --range is given"
        remarks.append(f"the contrast is stretched for segmenting, {limits}")
    return remarks


def _percentage(share: float) -> str:
    """Never rounded to none or all."""
    if share < 0.001:
        return "under 0.1%"
    return "over 99.9%" if 0.999 < share < 1 else f"{share:.1%}"
