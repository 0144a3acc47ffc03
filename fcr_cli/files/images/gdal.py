"""The raster formats that only GDAL reads, such as a VRT mosaic."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from fcr_cli.core.errors import FcrError, about, describe
from fcr_cli.core.pixels import Raster
from fcr_cli.core.tiles import Box, whole_box
from fcr_cli.files.images.decoder import (
    NEEDS_GEO,
    UNKNOWN,
    Decoder,
    Samples,
    differs_from,
    with_data_marked,
)

_CACHE = 64 << 20  # bytes; GDAL's own default is a twentieth of the machine's memory
# These fetch their pixels from a server, or from files that they do not list.
_NOT_USED = (
    "DAAS", "EEDAI", "GTI", "HTTP", "KMLSUPEROVERLAY", "NGW", "OGCAPI", "PLMOSAIC", "STACIT",
    "STACTA", "WCS", "WMS", "WMTS",
)  # fmt: skip
_SOURCE_TAGS = ("sourcefilename", "sourcedataset")
_REMOTE = re.compile(r"(?i)^\w\w+://|/vsi")
_WITHIN_FILE = re.compile(
    r'(?i)(?:NETCDF|HDF5|GPKG):(?:"(.+)"|([^":]+)):.*'
)  # one raster of several


@contextmanager
def open_with_gdal(path: Path, bands: Sequence[int] | None) -> Iterator[Decoder]:
    if not find_spec("rasterio"):
        raise FcrError(f"its format {NEEDS_GEO}")
    status = path.stat()
    files = _files_of(path.absolute(), status.st_mtime_ns, status.st_size)
    with _opened(path) as dataset:
        yield GdalDecoder(dataset, bands, files)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import rasterio

    with rasterio.Env(GDAL_CACHEMAX=_CACHE) as settings:
        drivers = [each for each in settings.drivers() if each not in _NOT_USED]
        quiet = rasterio.errors.NotGeoreferencedWarning
        try:
            with warnings.catch_warnings(action="ignore", category=quiet):
                dataset = rasterio.DatasetReader(path.absolute(), driver=drivers)
        except rasterio.errors.RasterioIOError as error:
            is_unknown = "not recognized" in str(error)
            cause = UNKNOWN if is_unknown else f"GDAL cannot open it ({describe(error)})"
            raise FcrError(cause) from error
        with dataset:
            yield dataset


@lru_cache(4)  # each tile opens it again
def _files_of(path: Path, modified: int, size: int) -> list[Path]:
    """All that it is made of. They must be on this machine, and readable."""
    found: set[Path] = set()
    _gather_files(path, found, set())
    return sorted(filter(Path.is_file, found - {path}))


def _gather_files(path: Path, found: set[Path], begun: set[Path]) -> None:
    """Its sources are checked first, since opening a warped VRT opens them with any driver."""
    begun.add(path)
    for source in _sources(path):
        if source not in begun:
            with about(f"its part {source}"):
                _gather_files(source, found, begun)
    with _opened(path) as dataset:
        found.update([path, *map(Path, dataset.files)])


def _sources(path: Path) -> list[Path]:
    """The rasters that a VRT file names, read before GDAL can ask a server for any of them."""
    from xml.etree import ElementTree

    with path.open("rb") as file:
        if b"<VRTDataset" not in file.read(1024):
            return []
    try:
        root = ElementTree.parse(path).getroot()
    except ElementTree.ParseError as error:
        raise FcrError(f"damaged or cut short ({error}); make it again") from error
    sources = []
    for parent in root.iter():
        for element in (each for each in parent if each.tag.lower() in _SOURCE_TAGS):
            name = (element.text or "").strip()
            if _REMOTE.search(name):
                raise FcrError(
                    f"names {name}, and fcr reads only local files; download or unpack that first"
                )
            is_relative = {k.lower(): v for k, v in element.items()}.get("relativetovrt") == "1"
            inner = _WITHIN_FILE.fullmatch(name)
            named = Path(inner[1] or inner[2] if inner else name)
            source = (path.parent / named if is_relative else named).resolve()
            if not source.is_file():
                raise FcrError(f"names {name}, which is missing")
            if parent.get("subClass") != "VRTRawRasterBand":
                sources.append(source)
    return sources


class GdalDecoder(Decoder):
    def __init__(self, dataset: Any, bands: Sequence[int] | None, files: list[Path]) -> None:
        if not dataset.count:
            raise FcrError("holds several rasters or none; pick one with gdal_translate -of VRT")
        if any("complex" in each for each in dataset.dtypes):
            raise FcrError("has complex numbers; export their amplitude")
        self._dataset, self._bands, self.files = dataset, bands, files
        self.format, self.block = dataset.driver, dataset.block_shapes[0]
        self.shape = (dataset.height, dataset.width, dataset.count)
        self.is_placed = bool(not dataset.transform.is_identity or dataset.gcps[0] or dataset.rpcs)

    def samples(self, box: Box | None = None) -> Samples:
        from rasterio.errors import RasterioIOError

        dataset, palette = self._dataset, None
        try:
            bands = [dataset.read(each, window=self._window(box)) for each in dataset.indexes]
        except RasterioIOError as error:  # whose own words only point to its cause
            raise OSError(describe(error.__cause__ or error)) from error
        if dataset.colorinterp[0].name == "palette" and dataset.count == 1:
            colours = dataset.colormap(1)
            palette = np.zeros((max(len(colours), int(bands[0].max()) + 1), 3), np.uint8)
            palette[list(colours)] = [each[:3] for each in colours.values()]
        return Samples(np.dstack(bands), palette)

    def raster(self) -> Raster:
        return self.part(whole_box(self.shape), is_padded=False)

    def part(self, box: Box, is_padded: bool | None) -> Raster:
        dataset, (values, palette) = self._dataset, self.samples(box)
        flags, alpha, has_data = {each.name for each in dataset.mask_flag_enums[0]}, None, None
        if dataset.nodata is not None:
            has_data = differs_from(values, dataset.nodata)
        elif flags == {"per_dataset"}:
            has_data = dataset.read_masks(1, window=self._window(box)) > 0
        if self._has_alpha():
            values, alpha = values[..., :-1], values[..., -1]
        raster = with_data_marked(values, alpha, has_data)
        if palette is not None:
            return raster._replace(colours=palette[values[..., 0]])
        meanings = [each.name for each in dataset.colorinterp[: values.shape[2]]]
        if sorted(meanings) == ["blue", "green", "red"]:
            order = list(map(meanings.index, ("red", "green", "blue")))
            colours = values if order == [0, 1, 2] else values[..., order]
            return raster._replace(colours=colours, has_colours=colours is values)
        return raster._replace(has_colours=len(meanings) == 1)

    def _has_alpha(self) -> bool:
        count = self._dataset.count
        is_marked = count > 1 and self._dataset.colorinterp[-1].name == "alpha"
        return is_marked and count > max(self._bands or [0])

    def _window(self, box: Box | None) -> tuple:
        return tuple((each.start, each.stop) for each in box or whole_box(self.shape))
