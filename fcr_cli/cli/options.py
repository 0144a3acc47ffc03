"""Options that several commands share. Those for settings are made from the methods' classes."""

from collections.abc import Callable, Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any

import click
from click.shell_completion import CompletionItem

from fcr_cli.core.limits import core_count
from fcr_cli.core.settings import (
    CLASS_NAME,
    CLASS_NAMES,
    FRAMES,
    IGNORED,
    MASK_BY,
    OUTLINE_TOLERANCE,
    THREADS,
    Kind,
    one_of,
    some_of,
)
from fcr_cli.core.words import as_typed, flag
from fcr_cli.files.outputs import OUTPUTS
from fcr_cli.methods.registry import DEFAULT_METHOD, METHODS
from fcr_cli.run.request import Request, make_request

Decorator = Callable[[Any], Any]
# Whether a file exists is left to its reader, so that a missing one is a failure like any other.
PATH = click.Path(path_type=Path, readable=False)
FORCE = click.option("--force", is_flag=True, help="Replace whatever has an output's name.")
LABELS = click.option(
    "--labels", is_flag=True, help="The files are label maps, whatever they look like."
)
FOLDER = click.option(
    "-o", "--output", type=PATH, default=".", show_default=True, help="Output folder."
)


class Checked(click.ParamType):
    def __init__(self, kind: Kind, later: bool = False) -> None:
        """`later` leaves the check to the method, since two may differ on a setting's range."""
        self.kind, self.name, self.later = kind, kind.metavar, later

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if self.later:
            return value
        checked = self.kind.check(param.opts[-1] if param else "the value", value)
        return value if checked is None else checked  # None would read as "not given"

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list:
        *chosen, begun = incomplete.split(",")
        names = [name for name in self.kind.choices if name.startswith(begun)]
        return [CompletionItem(",".join([*chosen, name])) for name in names]


THREADS_OPTION = click.option(
    "--threads",
    type=Checked(THREADS),
    help="Threads, or processes for tiles and frames; the result "
    "does not depend on it.  [default: all cores, for a long job]",
)


SCHEDULER = click.option(
    "--scheduler", metavar="ADDRESS", help="Send images and tiles to this Dask scheduler's workers."
)


def jobs_option(help: str) -> Decorator:
    return click.option(
        "--jobs", type=Checked(THREADS), default=core_count, show_default="all cores", help=help
    )


def setting_options(methods: Iterable[str], names: Iterable[str] | None = None) -> Decorator:
    """A flag for each of these methods' settings, or just for `names`."""
    helps: dict[str, dict[str, list[str]]] = {}
    kinds, methods = dict[str, Kind](), list(methods)
    for method in methods:
        for each in fields(METHODS[method]):
            shown = as_typed(each.default)
            help = each.metadata["help"] + ("" if each.default is None else f"  [default: {shown}]")
            helps.setdefault(each.name, {}).setdefault(help, []).append(method)
            kinds.setdefault(each.name, each.metadata["kind"])

    def option(name: str) -> Decorator:
        parts = (
            text if users == methods else f"({', '.join(users)}) {text}"
            for text, users in helps[name].items()
        )
        return click.option(flag(name), type=Checked(kinds[name], later=True), help=" ".join(parts))

    return _together(*map(option, helps if names is None else names))


def method_option(methods: Iterable[str], default: str) -> Decorator:
    summaries = ", ".join(f"{name} ({METHODS[name].summary})" for name in methods)
    return click.option(
        "--method", type=Checked(one_of(methods)), help=f"{summaries}.  [default: {default}]"
    )


def segmenting_options(saved: tuple[str, ...]) -> Decorator:
    return _together(
        method_option(METHODS, DEFAULT_METHOD),
        click.option(
            "--classes",
            type=PATH,
            help="Name the regions by this file from `fcr learn`, which brings its own settings.",
        ),
        click.option(
            "--save",
            type=Checked(some_of([*OUTPUTS, "all"])),
            multiple=True,
            help=f"More outputs, from {', '.join(OUTPUTS)} (the last three need a tree), or all. "
            f"A list that names labels is the whole list.  [default: {','.join(saved)}]",
        ),
        click.option(
            "--frames",
            type=Checked(FRAMES, later=True),
            help="Segment these frames of a video, an animation or a TIFF stack, counted from 1.",
        ),
        click.option("--config", type=PATH, help="TOML file of settings; flags override it."),
        click.option("--mask", type=PATH, help="Leave out what is dark or transparent in this."),
        click.option(
            "--mask-by",
            type=Checked(MASK_BY),
            help="What the mask keeps: brightness (over half), alpha, or nonzero (any label).",
        ),
        click.option(
            "--tolerance",
            "--simplify",
            type=Checked(OUTLINE_TOLERANCE),
            help="Pixels by which outlines may cut corners; 0 is exact.  [default: to suit]",
        ),
        FORCE,
        setting_options(METHODS),
    )


def given(flags: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value is not None}


def request_from(flags: dict[str, Any], usual: tuple[str, ...] = (), **rest: Any) -> Request:
    """From the values of `segmenting_options`."""
    values = given(flags)
    asked = [kind for each in values.pop("save", ()) for kind in each]
    force, config = values.pop("force"), values.pop("config", None)
    return make_request(values, config, asked, usual, force=force, **rest)


def _together(*decorators: Decorator) -> Decorator:
    def decorate(function: Any) -> Any:
        for each in reversed(decorators):
            function = each(function)
        return function

    return decorate


MARKS_OPTIONS = _together(
    click.option(
        "--names",
        type=Checked(CLASS_NAMES),
        help="The classes of labels 1, 2 and so on; or pairs such as 7=crop,#ff0000=weed.",
    ),
    click.option(
        "--objects", type=Checked(CLASS_NAME), help="Each label is one object of this class."
    ),
    click.option(
        "--class-by",
        type=Checked(CLASS_NAME),
        help="The property of GeoJSON's features that holds their class.  [default: class]",
    ),
)
MEANINGS = ("unmarked", "ignore_label", "names", "objects", "class_by", "labels")
MEANING_OPTIONS = _together(
    click.option(
        "--unmarked",
        type=Checked(one_of(["ignore", "background"])),
        help="What 0, black, or the area outside all shapes is: ignore (as around scribbles) or "
        "background (a class).",
    ),
    click.option(
        "--ignore-label", type=Checked(IGNORED), help="A label or colour that is unmarked."
    ),
    MARKS_OPTIONS,
    LABELS,
)
