"""The frames of TIFF stacks, animations and videos, one at a time."""

import atexit
import math
import os
import threading
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from itertools import accumulate
from pathlib import Path
from types import SimpleNamespace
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
from fcr_cli.files.images.sampling import PATCHES, Sample, extremes, patches
from fcr_cli.files.names import VIDEO_SUFFIXES

_SAMPLED_PIXELS = 500_000_000  # of a stack, for its scaling; a longer one has frames passed over
_SAMPLED_SIDE, _SAMPLED_WINDOWS = 2048, 4  # of a frame that is too large to be read for a sample
_ANIMATIONS = ("GIF", "PNG", "WEBP", "AVIF")
_MICROSECONDS = 1e6  # in a second
_SLACK = 0.25  # seconds by which a whole video may end before it says it does
_LOCAL_ONLY = {"protocol_whitelist": "file"}  # or a playlist could make FFmpeg ask a server
_latest = threading.local()
atexit.register(vars(_latest).clear)  # while imageio can still close its readers


class Film(ABC):
    """An open file of frames, which count from 1. Reading them in order is quickest."""

    count: int
    is_picture = False  # its frames are made to be looked at as they are

    def __init__(self, path: Path) -> None:
        self._path, self._scalings = path, dict[tuple, dict[tuple, Scaling]]()

    @abstractmethod
    def decoder(self, number: int) -> Decoder: ...

    def times(self) -> Sequence[float | None]:
        """Each frame's seconds from the first, where the file states them."""
        return [None] * self.count

    def scaling(self, settings: Settings, raster: Raster) -> Scaling | None:
        """One for all its frames of that raster's kind, whichever of them are segmented."""
        if self.count == 1 or (settings.range and raster.colours.shape[2] <= 3):
            return None
        if self.is_picture:
            return Scaling(full_range(raster.colours.dtype))
        if (key := (settings.bands, settings.range)) not in self._scalings:
            self._scalings[key] = {
                kind: sample.raster().converted(None, settings).scaling
                for kind, sample in self._samples(settings.bands).items()
            }
        return self._scalings[key].get(_kind(raster))

    def _samples(self, bands: Sequence[int] | None) -> dict[tuple, Sample]:
        pixels = min(math.prod(self.decoder(1).shape[:2]), _SAMPLED_WINDOWS * _SAMPLED_SIDE**2)
        numbers = _spread(range(1, self.count + 1), max(_SAMPLED_PIXELS // pixels, 2))
        with_patches, samples = set(_spread(numbers, PATCHES)), defaultdict[tuple, Sample](Sample)
        for number in numbers:
            parts = []
            with suppress(FcrError), decoding():  # a damaged frame fails by itself
                parts = _sampled_parts(self.decoder(number))
            for raster in parts:
                visible = raster.with_bands(bands).visible(None)[0]
                if visible is None or visible.any():
                    sample = samples[_kind(raster)]
                    sample.add_extremes(*extremes(raster, visible, bands))
                    if number in with_patches:
                        count = math.ceil(PATCHES / len(with_patches) / len(parts))
                        sample.usual.append(patches(raster, visible, count, seed=number))
        return samples


def _spread(items: Sequence, most: int) -> list:
    return [items[at] for at in np.linspace(0, len(items) - 1, min(len(items), most)).astype(int)]


def _sampled_parts(decoder: Decoder) -> list[Raster]:
    tiles = _spread(Grid.even(decoder.shape, _SAMPLED_SIDE).tiles(), _SAMPLED_WINDOWS)
    if len(tiles) == 1 or not decoder.block:
        return [decoder.raster()]
    return [decoder.part(each.core, is_padded=None) for each in tiles]


def _kind(raster: Raster) -> tuple:
    return raster.bands.shape[2], raster.bands.dtype, raster.colours.shape[2]


def film(path: Path, bands: Sequence[int] | None) -> Film:
    """Each thread keeps its latest open, since opening costs time in proportion to the frames."""
    status = path.stat()
    key = path.absolute(), bands, status.st_mtime_ns, status.st_size
    # By process too, or a forked worker would share its parent's place in the file.
    latest = vars(_latest).setdefault(
        str(os.getpid()), SimpleNamespace(key=None, files=ExitStack())
    )
    if latest.key != key:
        latest.key = None
        latest.files.close()
        with decoding():
            latest.film = _opened(path, bands, latest.files)
        latest.key = key
    return latest.film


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
            return _Animation(path, file, bands, files)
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
    is_picture = True

    def __init__(
        self, path: Path, file: BinaryIO, bands: Sequence[int] | None, files: ExitStack
    ) -> None:
        import imageio.v3

        super().__init__(path)
        self._reader = files.enter_context(imageio.v3.imopen(file, "r", plugin="pillow"))
        self._bands = bands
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
            self._times, self._is_cut_short = _packet_times(container)
        if self._is_cut_short:  # one more frame stands for those that are lost, and fails
            self._times.append(None)
        self.count, self._turns = len(self._times), round(first.rotation / 90)
        components = first.format.components
        self.is_picture = len(components) > 1 or components[0].bits <= 8
        self._shape = (
            (first.width, first.height) if self._turns % 2 else (first.height, first.width)
        )

    def times(self) -> Sequence[float | None]:
        return self._times

    def decoder(self, number: int) -> Decoder:
        if self._is_cut_short and number == self.count:
            raise FcrError("cut short, so this frame and all later ones are missing; copy it again")
        return _Frame((*self._shape, 3), lambda: as_raster(self._pixels(number - 1)))

    def _pixels(self, index: int) -> np.ndarray:
        import imageio.v3

        if index < self._next or not self._next:  # seeking by time can miss a frame
            self._files.close()
            file = self._files.enter_context(self._path.open("rb"))
            reader = imageio.v3.imopen(file, "r", plugin="pyav", options=_LOCAL_ONLY)
            self._reader = self._files.enter_context(reader)
        self._next = 0  # if this frame fails, the reader's place is unknown
        kind = "rgb24" if self.is_picture else "gray16le"
        values = self._reader.read(index=index, format=kind, constant_framerate=False)
        self._next = index + 1
        return np.rot90(values, self._turns).copy()


def _packet_times(container: Any) -> tuple[list[float | None], bool]:
    """Without decoding; and whether the file ends before it says that it does."""
    video, stamps, end = container.streams.video[0], [], 0.0
    for each in container.demux():
        if each.size and each.stream is video and not each.is_discard:
            stamps.append(each.pts)
        if (start := each.dts if each.pts is None else each.pts) is not None:
            end = max(end, float((start + (each.duration or 0)) * each.time_base))
    is_cut_short = end < (container.duration or 0) / _MICROSECONDS - _SLACK
    if None in stamps:  # then it has a steady rate
        return [float(at / video.guessed_rate) for at in range(len(stamps))], is_cut_short
    first = min(stamps)
    return [float((each - first) * video.time_base) for each in sorted(stamps)], is_cut_short
