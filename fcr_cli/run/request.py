"""What to do with every image of a run, from flags and a config file."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fcr_cli.core.errors import SettingError, about
from fcr_cli.core.limits import core_count
from fcr_cli.core.settings import (
    AUTO,
    FRAMES,
    MASK_BY,
    OUTLINE_TOLERANCE,
    USUAL_SIZE,
    HierarchySettings,
    Settings,
)
from fcr_cli.core.words import flag
from fcr_cli.files.outputs import NAME_THE_PICTURE, OUTPUTS
from fcr_cli.methods.registry import HIERARCHIES, make_settings

if TYPE_CHECKING:
    from fcr_cli.files.classes.learned import LearnedClasses

_NOT_SETTINGS = ("mask", "mask_by", "tolerance", "classes", "frames")


@dataclass(frozen=True)
class Request:
    settings: Settings
    kinds: tuple[str, ...]
    mask: Path | None = None
    mask_by: str | None = None  # None lets the file say
    tolerance: float | None = None  # of the outlines; None lets the regions decide
    all_possible: bool = False  # `kinds` came from "all"
    force: bool = False
    threads: int = 1
    in_batch: bool = False  # finished work is skipped, and a changed image is redone
    classes: "LearnedClasses | None" = None
    frames: slice | None = None

    @property
    def remarks(self) -> list[str]:
        """What the user must know of every result."""
        return self.classes.remarks if self.classes else []


def possible_kinds(settings: Settings, has_classes: bool, has_frames: bool) -> list[str]:
    has_tree = isinstance(settings, HierarchySettings) and not has_classes
    return [
        kind
        for kind, output in OUTPUTS.items()
        if (has_tree or not output.needs_tree)
        and (has_classes or not output.needs_classes)
        and (has_frames or kind != "frame")
    ]


def make_request(
    values: dict[str, Any],
    config: Path | None,
    asked: Collection[str],
    usual: Collection[str],
    threads: int | None = 1,
    **rest: Any,
) -> Request:
    """`asked` adds to the `usual` outputs, unless it names the labels."""
    values = _over_config(config, values) if config else dict(values)
    mask, mask_by, tolerance, learned, frames = (values.pop(name, None) for name in _NOT_SETTINGS)
    classes, settings = _learned(learned, values) if learned else (None, make_settings(values))
    possible = possible_kinds(settings, bool(classes), frames is not None)
    if impossible := [kind for kind in asked if kind not in (*possible, "all")]:
        remedy = "drop --classes" if classes else f"add --method {' or '.join(HIERARCHIES)}"
        needs = {"classes": "--classes NAME.fcr", "frame": "--frames"}
        need = needs.get(impossible[0], f"a hierarchy; {remedy}")
        raise SettingError(f"--save {impossible[0]} needs {need}")
    wanted = [*asked, "classes", *(() if "labels" in asked else usual)]
    wanted += ["frame"] if set(asked) & set(NAME_THE_PICTURE) else []
    kinds = tuple(kind for kind in possible if kind in wanted or "all" in asked)
    tolerance = None if tolerance is None else OUTLINE_TOLERANCE.check("tolerance", tolerance)
    if mask_by is not None:
        mask_by = MASK_BY.check("mask_by", mask_by)
        if mask is None:
            raise SettingError("--mask-by says how to read a mask; add --mask FILE")
    if threads is None:  # counting the cores takes longer than they save on a short job
        is_long = settings.backbone or settings.work_size not in (AUTO, USUAL_SIZE)
        threads = core_count() if is_long else 1
    return Request(
        settings,
        kinds,
        mask,
        mask_by,
        tolerance,
        "all" in asked,
        threads=threads,
        classes=classes,
        frames=None if frames is None else FRAMES.check("frames", frames),
        **rest,
    )


def _learned(path: Path, values: dict[str, Any]) -> tuple["LearnedClasses", Settings]:
    """The file's classes, and its settings with the user's `model`, `min_size` and `work_size`."""
    from fcr_cli.files.classes.learned import read_learned

    classes = read_learned(path)
    own = {name: getattr(classes.settings, name) for name in ("method", "bands", "range")}
    for name in values.keys() - {"model", "min_size", "work_size"}:
        if name not in own or getattr(make_settings({name: values[name]}), name) != own[name]:
            raise SettingError(f"--classes brings its own method and settings; drop {flag(name)}")
    return classes, make_settings(own | values)


def _over_config(config: Path, flags: dict[str, Any]) -> dict[str, Any]:
    from fcr_cli.files.formats.config import read_config

    stored = read_config(config)
    if flags.keys() & {"regions", "scale"}:  # either flag overrides the file's choice of cut
        stored = {name: value for name, value in stored.items() if name not in ("regions", "scale")}
    if "classes" in stored | flags:  # whose file has the method
        return stored | flags
    with about(config):
        own = stored | {name: flags[name] for name in flags if name in stored or name == "method"}
        make_settings({name: value for name, value in own.items() if name not in _NOT_SETTINGS})
    return stored | flags
