"""The frames of TIFF stacks, animations and videos, one at a time."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from importlib.util import find_spec
from itertools import accumulate
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from fcr_cli.core.errors import FcrError
from fcr_cli.core.pixels import Raster, Scaling, as_raster
from fcr_cli.core.profiles import stated_profile
from fcr_cli.core.scaling import full_range
from fcr_cli.core.settings import Settings
from fcr_cli.core.tiles import Grid
from fcr_cli.core.words import counted
from fcr_cli.files.images.decoder import Decoder, Samples
from fcr_cli.files.images.opening import decoding, is_tiff, open_any_size
from fcr_cli.files.images.sampling import PATCHES, patches, stacked
from fcr_cli.files.names import VIDEO_SUFFIXES
from fcr_cli.files.safety.records import file_digest

_SAMPLED_FRAMES = 64
_SAMPLED_SIDE, _SAMPLED_WINDOWS = 2048, 4  # of a frame that is too large to be read for a sample
_ANIMATIONS = ("GIF", "PNG", "WEBP", "AVIF")
_LOCAL_ONLY = {"protocol_whitelist": "file"}  # or a playlist could make FFmpeg ask a server
_latest = threading.local()


class Film(ABC):
    """An open file of frames, which count from 1. Reading them in order is quickest."""

    count: int

    def __init__(self, path: Path) -> None:
        self._path, self._scalings = path, dict[tuple, Scaling | None]()

    @abstractmethod
    def decoder(self, number: int) -> Decoder: ...

    def times(self) -> Sequence[float | None]:
        """Each frame's seconds from the first, where the file states them."""
        return [None] * self.count

    @cached_property
    def digest(self) -> str:
        return file_digest(self._path)

    def scaling(self, settings: Settings) -> Scaling | None:
        """One for all its frames, whichever of them are segmented. None if it has only one."""
        key = settings.bands, settings.range
        if key not in self._scalings:
            self._scalings[key] = self._measured(settings) if self.count > 1 else None
        return self._scalings[key]

    def _measured(self, settings: Settings) -> Scaling | None:
        numbers = _spread(range(1, self.count + 1), _SAMPLED_FRAMES)
        share, samples = PATCHES // len(numbers), list[Raster]()
        for number in numbers:
            for raster in _sampled_parts(self.decoder(number), share):
                if samples and _kind(raster) != _kind(samples[0]):
                    raise FcrError("its frames differ in their bands or depth; save them apart")
                samples.append(raster)
        return stacked(samples).converted(None, settings).scaling if samples else None


def _spread(items: Sequence, most: int) -> list:
    return [items[at] for at in np.linspace(0, len(items) - 1, min(len(items), most)).astype(int)]


def _sampled_parts(decoder: Decoder, count: int) -> Iterator[Raster]:
    tiles = _spread(Grid.even(decoder.shape, _SAMPLED_SIDE).tiles(), _SAMPLED_WINDOWS)
    is_whole = len(tiles) == 1 or not decoder.block
    for tile in tiles[:1] if is_whole else tiles:
        with decoding():
            raster = decoder.raster() if is_whole else decoder.part(tile.core, is_padded=False)
        visible = raster.visible(None)[0]
        if visible is None or visible.any():
            yield patches(raster, visible, count if is_whole else count // len(tiles), seed=0)


def _kind(raster: Raster) -> tuple:
    return raster.bands.shape[2], raster.bands.dtype, raster.colours.shape[2]


def film(path: Path, bands: Sequence[int] | None) -> Film:
    """Each thread keeps its latest open, since opening costs time in proportion to the frames."""
    status = path.stat()
    key = path.absolute(), bands, status.st_mtime_ns, status.st_size
    if getattr(_latest, "key", None) != key:
        close_film()
        _latest.files = ExitStack()
        with decoding():
            _latest.film = _opened(path, bands, _latest.files)
        _latest.key = key
    return _latest.film


def close_film() -> None:
    """Call this before forking, since the processes would share its place in the file."""
    _latest.key = _latest.film = None
    getattr(_latest, "files", ExitStack()).close()


@contextmanager
def open_frame(path: Path, bands: Sequence[int] | None, number: int | None) -> Iterator[Decoder]:
    """Of any size. With no number it is the file's first picture."""
    if number is None:
        with open_any_size(path, bands) as decoder:
            yield decoder
        return
    frames = film(path, bands)
    if number > frames.count:
        raise FcrError(f"has only {counted(frames.count, 'frame')}")
    with decoding():
        decoder = frames.decoder(number)
    decoder.is_chosen_frame = True
    yield decoder


def _opened(path: Path, bands: Sequence[int] | None, files: ExitStack) -> Film:
    file = files.enter_context(path.open("rb"))
    if path.suffix.lower() in VIDEO_SUFFIXES:
        return _Video(path, file, files)
    if is_tiff(file.peek(4)):
        return _TiffStack(path, file, bands)
    with open_any_size(path, bands) as decoder:
        if decoder.has_more_frames and decoder.format in _ANIMATIONS:
            return _Animation(path, file, bands)
        if decoder.has_more_frames and decoder.format != "MPO":  # whose others are previews
            raise FcrError(f"the frames of {decoder.format} are not read; save them as TIFF")
    return _Still(path, bands, files)


class _Still(Film):
    count = 1

    def __init__(self, path: Path, bands: Sequence[int] | None, files: ExitStack) -> None:
        super().__init__(path)
        self._bands, self._files = bands, files

    def decoder(self, number: int) -> Decoder:
        self._files.close()
        return self._files.enter_context(open_any_size(self._path, self._bands))


class _TiffStack(Film):
    """Not through imageio, which would drop what a TIFF says of its bands, colours and place."""

    def __init__(self, path: Path, file: BinaryIO, bands: Sequence[int] | None) -> None:
        from fcr_cli.files.images.tiff_pages import Stack

        super().__init__(path)
        self._stack = Stack(file, bands)
        self.count = self._stack.count

    def decoder(self, number: int) -> Decoder:
        from fcr_cli.files.images.tiff import TiffDecoder

        return TiffDecoder(self._stack, number)

    def times(self) -> Sequence[float | None]:
        from fcr_cli.files.images.tiff_times import stated_times

        return stated_times(self._stack)


class _Frame(Decoder):
    """One that imageio decodes when it is asked for."""

    format = "frame"

    def __init__(self, shape: tuple[int, ...], read: Any) -> None:
        self.shape, self._read = shape, read

    def raster(self) -> Raster:
        return self._read()

    def samples(self) -> Samples:
        return Samples(self._read().bands)


class _Animation(Film):
    def __init__(self, path: Path, file: BinaryIO, bands: Sequence[int] | None) -> None:
        import imageio.v3

        super().__init__(path)
        self._reader, self._bands = imageio.v3.imopen(file, "r", plugin="pillow"), bands
        self.count, *self._shape = self._reader.properties(index=...).shape[:3]

    def decoder(self, number: int) -> Decoder:
        def read() -> Raster:
            values = self._reader.read(index=number - 1, mode="RGBA", rotate=True)
            profile = stated_profile(self._reader.metadata(index=number - 1), 3)
            return as_raster(values, self._bands)._replace(profile=profile)

        return _Frame((*self._shape, 4), read)

    def times(self) -> Sequence[float | None]:
        lasting = []
        for index in range(self.count - 1):
            self._reader.read(index=index)  # some formats tell a frame's duration only then
            lasting.append(self._reader.metadata(index=index).get("duration", 0))
        return [each / 1000 for each in accumulate(lasting, initial=0)]

    def _measured(self, settings: Settings) -> Scaling | None:
        return Scaling(full_range(np.dtype(np.uint8)))


class _Video(Film):
    def __init__(self, path: Path, file: BinaryIO, files: ExitStack) -> None:
        if not find_spec("av"):
            raise FcrError('videos need the extra "video"; run `pip install av`')
        import av

        super().__init__(path)
        self._files, self._next = files, 0
        with av.open(file, options=_LOCAL_ONLY) as container:
            if not container.streams.video:
                raise FcrError("holds no video")
            # imageio tells a frame's time and turn only by decoding it, in place of its pixels.
            first = next(container.decode(video=0))
        file.seek(0)
        with av.open(file, options=_LOCAL_ONLY) as container:
            self._times = _packet_times(container)
        self.count, self._turns = len(self._times), round(first.rotation / 90)
        components = first.format.components
        self._is_deep_grey = len(components) == 1 and components[0].bits > 8
        self._shape = (
            (first.width, first.height) if self._turns % 2 else (first.height, first.width)
        )

    def times(self) -> Sequence[float | None]:
        return self._times

    def decoder(self, number: int) -> Decoder:
        return _Frame((*self._shape, 3), lambda: as_raster(self._pixels(number - 1)))

    def _pixels(self, index: int) -> np.ndarray:
        import imageio.v3

        if index < self._next or not self._next:  # seeking by time can miss a frame
            self._files.close()
            file = self._files.enter_context(self._path.open("rb"))
            reader = imageio.v3.imopen(file, "r", plugin="pyav", options=_LOCAL_ONLY)
            self._reader = self._files.enter_context(reader)
        self._next = 0  # if this frame fails, the reader's place is unknown
        kind = "gray16le" if self._is_deep_grey else "rgb24"
        values = self._reader.read(index=index, format=kind, constant_framerate=False)
        self._next = index + 1
        return np.rot90(values, self._turns).copy()

    def _measured(self, settings: Settings) -> Scaling | None:
        if self._is_deep_grey:
            return super()._measured(settings)
        return Scaling(full_range(np.dtype(np.uint8)))


def _packet_times(container: Any) -> list[float]:
    """Without decoding. A container that has no time stamps has a steady rate."""
    stream = container.streams.video[0]
    stamps = [each.pts for each in container.demux(stream) if each.size and not each.is_discard]
    if None in stamps:
        return [float(index / stream.guessed_rate) for index in range(len(stamps))]
    stamps.sort()
    return [float((each - stamps[0]) * stream.time_base) for each in stamps]
