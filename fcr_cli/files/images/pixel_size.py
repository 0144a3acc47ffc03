"""The size of a micrograph's pixels, from a TIFF's OME, ImageJ, Aperio or resolution tags."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

_METRES = {"km": 1e3, "m": 1, "cm": 1e-2, "mm": 1e-3, "um": 1e-6, "nm": 1e-9, "pm": 1e-12}
_METRES |= {"angstrom": 1e-10, "in": 0.0254}
_SPELLINGS = {
    "um": r"(µ|μ|\\u00b5)m|microns?|micromet(er|re)s?",
    "nm": r"nanomet(er|re)s?",
    "mm": r"millimet(er|re)s?",
    "cm": r"centimet(er|re)s?",
    "m": r"met(er|re)s?",
    "angstrom": r"å|\\u00c5|angstroms",
    "in": r"inch(es)?",
}
_RESOLUTION_UNITS = {2: "in", 3: "cm", 4: "mm", 5: "um"}
# Any program writes dots per inch or centimetre, and up to this they are a setting for printing.
_FINEST_PRINT = 0.0254 / 2500  # metres


class PixelSize(NamedTuple):
    width: float
    height: float
    unit: str  # in ASCII, such as "um"

    @property
    def metres(self) -> float:
        """The side of a square of its area."""
        return (self.width * self.height) ** 0.5 * _METRES[self.unit]


def stated_pixel_size(tiff: Any, series: Any) -> PixelSize | None:
    """The pixel size of one of the images in a file of tifffile's, as stored."""
    if size := _from_ome(ome_pixels(tiff, series)):
        return size
    tags = series.keyframe.tags
    if tiff.is_svs and (found := re.search(r"\|MPP = (\d+\.?\d*)", series.keyframe.description)):
        return _size(float(found[1]), "um", float(found[1]), "um")
    width, height = (_step(tags.valueof(name)) for name in ("XResolution", "YResolution"))
    imagej = tiff.imagej_metadata or {}
    if unit := imagej.get("unit"):
        size = _size(width, unit, height or width, imagej.get("yunit", unit))
        is_setting = size is not None and size.unit == "in"  # ImageJ passes on a photo's dpi
    else:
        unit = _RESOLUTION_UNITS.get(tags.valueof("ResolutionUnit", 2), "")
        size, is_setting = _size(width, unit, height or width, unit), unit in ("in", "cm")
    if size is None or not is_setting:
        return size
    width, height = (each * _METRES[size.unit] for each in size[:2])
    return PixelSize(width * 1e6, height * 1e6, "um") if width < _FINEST_PRINT else None


def ome_pixels(tiff: Any, series: Any) -> Any:
    """The XML element that describes one of the images of an OME-TIFF, or None."""
    images = _ome_images(tiff.ome_metadata or "")
    return next((image for image, each in zip(images, tiff.series) if each is series), None)


@lru_cache(1)  # each frame of a stack asks
def _ome_images(text: str) -> list:
    from xml.etree import ElementTree

    try:
        return ElementTree.fromstring(text).findall(".//{*}Pixels")
    except ElementTree.ParseError:
        return []


def _from_ome(element: Any) -> PixelSize | None:
    pixels = {} if element is None else element.attrib
    try:
        width, unit = pixels["PhysicalSizeX"], pixels.get("PhysicalSizeXUnit", "um")
        height, height_unit = pixels["PhysicalSizeY"], pixels.get("PhysicalSizeYUnit", "um")
        return _size(float(width), unit, float(height), height_unit)
    except (KeyError, ValueError):
        return None


def _step(resolution: Any) -> float:
    """The length of a pixel from a tag of pixels to the unit; 0 if that is missing or no ratio."""
    is_ratio = isinstance(resolution, tuple) and len(resolution) == 2 and resolution[0]
    return resolution[1] / resolution[0] if is_ratio else 0


def _size(width: float, width_unit: str, height: float, height_unit: str) -> PixelSize | None:
    unit, other = _unit(width_unit), _unit(height_unit)
    if not (unit in _METRES and other in _METRES and width > 0 and height > 0):
        return None
    return PixelSize(width, height * (_METRES[other] / _METRES[unit]), unit)


def _unit(spelling: object) -> str:
    text = str(spelling).strip().lower()
    return next((unit for unit, known in _SPELLINGS.items() if re.fullmatch(known, text)), text)
