"""Whether an image may be georeferenced, found out without loading GDAL, which is slow."""

import os
import re
from functools import lru_cache
from pathlib import Path

_ANYTHING = rb""
# What follows the image's stem, and what such a file holds if it is about georeferencing.
_AFTER_STEM = {
    ".wld": _ANYTHING,
    ".tab": rb'(?i)type\s+"raster"',  # MapInfo
    ".aux": rb"^EHFA_HEADER_TAG",  # ERDAS
    ".rpb": _ANYTHING,
    ".rpc": _ANYTHING,
    "_rpc.txt": _ANYTHING,
    ".xml": rb"<RPB>|MD_Georectified",  # DigitalGlobe, and ArcGIS
}
# A GIS also leaves an .aux.xml beside any picture whose statistics it has shown.
_AFTER_NAME = {
    ".aux.xml": rb'<SRS|<GeoTransform|<GCPList|<GeodataXform|domain="RPC"',
    ".aux": _AFTER_STEM[".aux"],
}
_SET_BY_A_USER = _AFTER_NAME[".aux.xml"] + rb"|<Category|<ColorTable|AttributeTable|<Description"
_SEARCHED = 1 << 22  # bytes of a sidecar
_GEOJP2_BOXES = tuple(
    map(bytes.fromhex, ["b14bf8bd083d4b43a5ae8cd7d5a6ce03", "96a9f1f1dc98402da7aed68e34451809"])
)


def sidecars(image: Path) -> list[Path]:
    """The files beside `image` that place it."""
    suffix = image.suffix[1:].lower()
    world_files = [f".{suffix[0]}{suffix[-1]}w", f".{suffix}w"] if suffix else []
    after_stem = dict.fromkeys(world_files, _ANYTHING) | _AFTER_STEM
    found = []
    for start, endings in ((image.stem, after_stem), (image.name, _AFTER_NAME)):
        for ending, mark in endings.items():
            path = beside(image, start, ending)
            if path and _may_hold(path, mark):
                found.append(path)
    return found


def derived_from(tiff: Path) -> list[Path]:
    """The overviews and statistics that a GIS has put beside a file, and would go on showing."""
    overviews, notes = (tiff.with_name(tiff.name + each) for each in (".ovr", ".aux.xml"))
    is_derived = notes.is_file() and not _may_hold(notes, _SET_BY_A_USER)
    return [overviews, notes] if is_derived else [overviews]


def beside(image: Path, start: str, ending: str) -> Path | None:
    """The file in the image's folder of that name, in any letter case, as GDAL looks for it."""
    listed = _names_in(image.absolute().parent).get((start + ending).lower(), start + ending)
    paths = (image.with_name(each) for each in (start + ending, start + ending.upper(), listed))
    return next(filter(os.path.isfile, paths), None)  # which bears a name that is too long


@lru_cache(4)  # a batch would list a large folder again for each of its images
def _names_in(folder: Path) -> dict[str, str]:
    return {each.name.lower(): each.name for each in folder.glob("*")}


def _may_hold(path: Path, mark: bytes) -> bool:
    if not os.access(path, os.R_OK):
        return True
    with path.open("rb") as file:
        return bool(re.search(mark, file.read(_SEARCHED)))


def has_map_boxes(image: Path) -> bool:
    """Whether a JPEG 2000 file has a box of GeoJP2 or GMLJP2."""
    with image.open("rb") as file:
        start, end = 0, file.seek(0, os.SEEK_END)
        while start < end:
            file.seek(start)
            head = file.read(24)
            size, kind, content = int.from_bytes(head[:4]), head[4:8], head[8:]
            if kind == b"asoc" or (kind == b"uuid" and content in _GEOJP2_BOXES):
                return True
            size = int.from_bytes(content[:8]) if size == 1 else size
            start = start + size if size else end
    return False
