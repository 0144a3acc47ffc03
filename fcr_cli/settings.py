"""One frozen dataclass per method: the only place that holds defaults, ranges and help."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import Field, dataclass, field, fields
from typing import Any, ClassVar

from fcr_cli.errors import SettingError

SPACES = ("rgb", "hsv", "yiq", "xyz", "lab", "luv")
DISTANCES = (
    "bhattacharyya",
    "euclidean",
    "manhattan",
    "chord",
    "kolmogorov",
    "intersection",
    "kullback",
    "jensen",
)
TREE_SCALE = 0.5
FUSION_SETTINGS = ("k2", "window", "distance", "stride", "seed")
MERGING_SETTINGS = ("kappa", "min_size", "spaces", "merge_bins", "passes")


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


def _require(holds: bool, value: Any) -> Any:
    if not holds:
        raise ValueError(value)
    return value


def number(low: float, high: float) -> Kind:
    def parse(value: Any) -> float:
        return _require(low <= float(value) <= high and not isinstance(value, bool), float(value))

    return Kind("X", f"a number from {low:g} to {high:g}", parse)


def whole(low: int, high: int = 2**31 - 1, odd: bool = False) -> Kind:
    def parse(value: Any) -> int:
        given = number(low, high).parse(value)
        return _require(given.is_integer() and not (odd and given % 2 == 0), int(given))

    return Kind("N", f"{'an odd' if odd else 'a whole'} number from {low} to {high}", parse)


def one_of(names: Iterable[str]) -> Kind:
    def parse(value: Any) -> str:
        name = str(value).strip().lower()
        return _require(name in names, name)

    return Kind("NAME", f"one of {', '.join(names)}", parse, tuple(names))


def _items(value: Any) -> list[Any]:
    return value.replace(",", " ").split() if isinstance(value, str) else list(value)


def some_of(names: Iterable[str]) -> Kind:
    def parse(value: Any) -> tuple[str, ...]:
        chosen = tuple(dict.fromkeys(map(one_of(names).parse, _items(value))))
        return _require(bool(chosen), chosen)

    return Kind("LIST", f"one or more of {','.join(names)}", parse, tuple(names))


def _parse_size(value: Any) -> int | None:
    return None if str(value).strip().lower() in ("native", "none") else whole(16).parse(value)


def _parse_weights(value: Any) -> tuple[float, ...]:
    weights = tuple(map(number(0, 1e6).parse, _items(value)))
    return _require(len(weights) == 5 and any(weights), weights)


def _parse_threshold(value: Any) -> float:
    off = value is False or str(value).strip().lower() == "off"
    return 0.0 if off else number(0, math.inf).parse(value)


SIZE = Kind("N|native", "'native' or a whole number of at least 16", _parse_size)
THREADS = whole(1, 1024)
_WEIGHTS = Kind("X,Y,I,SX,SY", "five numbers from 0 to 1e6, not all 0", _parse_weights)
_THRESHOLD = Kind("X|off", "'off' or a distance in pixels", _parse_threshold)


def _setting(default: Any, kind: Kind, help: str) -> Any:
    return field(default=default, metadata={"kind": kind, "help": help})


@dataclass(frozen=True)
class Settings:
    method: ClassVar[str]
    seed: int = _setting(0, whole(0, 2**32 - 1), "Seed of the random starting centres.")
    work_size: int | None = _setting(320, SIZE, "Longest side that a larger image is shrunk to.")

    def __post_init__(self) -> None:
        for each in fields(self):
            value = getattr(self, each.name)
            if value is not None or each.default is not None:
                object.__setattr__(self, each.name, each.metadata["kind"].check(each.name, value))


@dataclass(frozen=True)
class FcrSettings(Settings):
    method: ClassVar[str] = "fcr"
    k1: int = _setting(13, whole(1, 256), "Classes in each colour space.")
    k2: int = _setting(6, whole(1, 256), "Classes after fusion.")
    kappa: float = _setting(0.135, number(0, 1), "Merge neighbours that are closer than this.")
    window: int = _setting(7, whole(1, 31, odd=True), "Side of the histograms' window.")
    bins: int = _setting(5, whole(2, 16), "Bins per channel for clustering.")
    spaces: tuple[str, ...] = _setting(SPACES, some_of(SPACES), "Colour spaces to fuse.")
    distance: str = _setting(
        DISTANCES[0], one_of(DISTANCES), f"Distance in the fusion: {', '.join(DISTANCES)}."
    )
    min_size: int = _setting(50, whole(0), "Absorb regions with fewer pixels at the work size.")
    merge_bins: int = _setting(4, whole(2, 8), "Bins per channel for merging.")
    passes: int = _setting(3, whole(0, 1000), "Most merging passes.")
    stride: int = _setting(4, whole(1, 16), "Fit and merge on every Nth window; 1 takes all.")


@dataclass(frozen=True)
class TreeSettings(Settings):
    method: ClassVar[str] = "tree"
    regions: int | None = _setting(None, whole(1), "Cut into exactly this many regions.")
    scale: float | None = _setting(
        None, number(0, 1), f"Cut here, from 0 (fine) to 1 (coarse).  [default: {TREE_SCALE}]"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.regions is not None and self.scale is not None:
            raise SettingError("regions and scale both choose the cut; give only one")


@dataclass(frozen=True)
class DezaSettings(Settings):
    method: ClassVar[str] = "deza"
    clusters: int = _setting(30, whole(1, 4096), "Starting centres.")
    iterations: int = _setting(20, whole(1, 10000), "Rounds of K-means.")
    weights: tuple[float, ...] = _setting(
        (1.0,) * 5, _WEIGHTS, "Of x, y, intensity and the two Sobel responses."
    )
    merge_threshold: float = _setting(
        40.0, _THRESHOLD, "Merge centres this many pixels apart, at a longest side of 320."
    )


METHODS = {each.method: each for each in (FcrSettings, TreeSettings, DezaSettings)}
DEFAULT_METHOD = FcrSettings.method
FIELDS: dict[str, Field] = {each.name: each for kind in METHODS.values() for each in fields(kind)}


def methods_using(name: str) -> list[str]:
    return [method for method, kind in METHODS.items() if name in kind.__dataclass_fields__]


def make_settings(values: Mapping[str, Any]) -> Settings:
    """The settings of `values["method"]`, refusing any key that it does not use."""
    values = dict(values)
    method = one_of(METHODS).check("method", values.pop("method", DEFAULT_METHOD))
    for name in values:
        if name not in FIELDS:
            known = ", ".join(each.name for each in fields(METHODS[method]))
            raise SettingError(f"unknown setting {name!r}; method {method} has {known}")
        if method not in methods_using(name):
            raise SettingError(
                f"{name} is a setting of method {methods_using(name)[0]}, not of {method}; "
                "drop it or change the method"
            )
    return METHODS[method](**values)
