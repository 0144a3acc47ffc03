"""What a setting accepts, and the settings that methods share. Each method adds its own."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, ClassVar

from fcr_cli.core.errors import SettingError

DEFAULT_SCALE, USUAL_SIZE, AUTO = 0.5, 320, "auto"
Ignored = int | tuple[int, ...]  # a label or a colour
Names = Sequence[str] | Mapping[Ignored, str]  # of classes: in order, or by label or colour


@dataclass(frozen=True)
class Kind:
    """What a setting accepts. `parse` takes a value or its text, and raises ValueError."""

    metavar: str
    expected: str
    parse: Callable[[Any], Any]
    choices: tuple[str, ...] = ()

    def check(self, name: str, value: Any) -> Any:
        try:
            return self.parse(value)
        except (ValueError, TypeError, OverflowError):
            raise SettingError(f"{name} must be {self.expected}, not {value!r}") from None


def require(holds: bool, value: Any) -> Any:
    if not holds:
        raise ValueError(value)
    return value


def number(low: float, high: float) -> Kind:
    def parse(value: Any) -> float:
        return require(low <= float(value) <= high and not isinstance(value, bool), float(value))

    return Kind("X", f"a number from {low:g} to {high:g}", parse)


def whole(low: int, high: int = 2**31 - 1, odd: bool = False) -> Kind:
    def parse(value: Any) -> int:
        given = number(low, high).parse(value)
        return require(given.is_integer() and not (odd and given % 2 == 0), int(given))

    return Kind("N", f"{'an odd' if odd else 'a whole'} number from {low} to {high}", parse)


def one_of(names: Iterable[str]) -> Kind:
    def parse(value: Any) -> str:
        name = str(value).strip().lower()
        return require(name in names, name)

    return Kind("NAME", f"one of {', '.join(names)}", parse, tuple(names))


def items(value: Any) -> list[Any]:
    return value.replace(",", " ").split() if isinstance(value, str) else list(value)


def some_of(names: Iterable[str]) -> Kind:
    def parse(value: Any) -> tuple[str, ...]:
        chosen = tuple(dict.fromkeys(map(one_of(names).parse, items(value))))
        return require(bool(chosen), chosen)

    return Kind("LIST", f"one or more of {','.join(names)}", parse, tuple(names))


def _parse_size(value: Any) -> int | None:
    return None if str(value).strip().lower() in ("native", "none") else whole(16).parse(value)


def _parse_work_size(value: Any) -> int | str | None:
    return AUTO if str(value).strip().lower() == AUTO else _parse_size(value)


def _parse_bands(value: Any) -> tuple[int, ...]:
    bands = tuple(map(whole(1).parse, [value] if isinstance(value, int) else items(value)))
    return require(bool(bands), bands)


def _parse_range(value: Any) -> tuple[float, float]:
    low, high = map(number(-sys.float_info.max, sys.float_info.max).parse, items(value))
    return require(low < high, (low, high))


def _parse_ignored(value: Any) -> Ignored:
    if isinstance(value, str) and value.strip().startswith("#"):
        value = list(bytes.fromhex(value.strip()[1:]))
    parts = items(value) if isinstance(value, str | Iterable) else [value]
    if len(parts) == 1:
        return require(float(parts[0]).is_integer(), int(parts[0]))
    return require(len(parts) == 3, tuple(map(whole(0, 255).parse, parts)))


def _parse_names(value: Any) -> Names:
    """In order, or each after its label or colour."""
    if isinstance(value, str):
        value = [each.strip() for each in value.strip().strip(",").split(",")]
        if any("=" in each for each in value):
            value = dict(each.split("=", 1) for each in value)
    if isinstance(value, Mapping):
        return {_parse_ignored(label): _parse_name(name) for label, name in value.items()}
    return tuple(map(_parse_name, value))


def _parse_name(value: Any) -> str:
    return require(isinstance(value, str) and bool(value.strip()), value)


def _parse_frames(value: Any) -> slice:
    """Of the frames, as counted from 0."""
    text = str(value).strip().lower()
    text = require(text != "", text)
    parts = (":" if text == "all" else text if ":" in text else f"{text}:{text}").split(":")
    first, last, *step = (whole(1).parse(each) if each.strip() else None for each in parts)
    first = first or 1
    return require(first <= (last or first) and len(step) < 2, slice(first - 1, last, *step[:1]))


FRAMES = Kind(
    "all|N|FIRST:LAST[:STEP]", "all, a number from 1, or FIRST:LAST[:STEP]", _parse_frames
)
CLASS_NAME = Kind("NAME", "a name", _parse_name)
CLASS_NAMES = Kind("LIST", "names such as crop,weed, or 1=crop,#ff0000=weed", _parse_names)
IGNORED = Kind("N|R,G,B", "a label, or a colour such as 224,224,192 or #e0e0c0", _parse_ignored)
BANDS = Kind("LIST", "band numbers from 1, such as 4,3,2", _parse_bands)
RANGE = Kind("LOW,HIGH", "two values, the lower first, such as 0,4095", _parse_range)
MASK_BY = one_of(["brightness", "alpha", "nonzero"])
SIZE = Kind("N|native", "'native' or a whole number of at least 16", _parse_size)
THREADS = whole(1, 1024)
OUTLINE_TOLERANCE = number(0, 1000)


def setting(default: Any, kind: Kind, help: str) -> Any:
    return field(default=default, metadata={"kind": kind, "help": help})


@dataclass(frozen=True)
class Settings:
    """The only place that holds a method's defaults, ranges and help."""

    method: ClassVar[str]
    package: ClassVar[str]  # whose module `method` has `segment` and `bytes_per_pixel`
    summary: ClassVar[str]
    more_regions: ClassVar[str]  # flags to try when a picture gives only one
    usual_size: ClassVar[int] = USUAL_SIZE  # that a work size of "auto" stands for
    weights_file: ClassVar[Path | None] = None  # of a trained method
    backbone: ClassVar[str | None] = None  # a model to download; the setting `model` locates it

    seed: int = setting(
        0, whole(0, 2**32 - 1), "Seed of the random starting centres, where there are any."
    )
    work_size: int | None = setting(
        USUAL_SIZE, SIZE, "Longest side that a larger image is shrunk to."
    )
    bands: tuple[int, ...] | None = setting(
        None, BANDS, "Segment these bands, counted from 1.  [default: all]"
    )
    range: tuple[float, float] | None = setting(
        None, RANGE, "The stored values that become black and white.  [default: to suit]"
    )

    def __post_init__(self) -> None:
        for each in fields(self):
            value = getattr(self, each.name)
            if value is not None or each.default is not None:
                object.__setattr__(self, each.name, each.metadata["kind"].check(each.name, value))


@dataclass(frozen=True)
class HierarchySettings(Settings):
    """The settings of a method that builds a hierarchy and then cuts it."""

    work_size: Any = setting(
        AUTO,
        Kind("N|native|auto", f"'auto', {SIZE.expected}", _parse_work_size),
        "As for the others; auto is the method's own for a photo, and native for an image that is "
        "georeferenced or calibrated.",
    )
    regions: int | None = setting(None, whole(1), "Cut into exactly this many regions.")
    scale: float | None = setting(
        None, number(0, 1), f"Cut here, from 0 (fine) to 1 (coarse).  [default: {DEFAULT_SCALE}]"
    )
    min_size: int = setting(0, whole(0), "Absorb regions with fewer pixels at full size.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.regions is not None and self.scale is not None:
            raise SettingError("regions and scale both choose the cut; give only one")
