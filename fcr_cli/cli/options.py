"""Options that several commands share. Those for settings are made from `fcr_cli.settings`."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.shell_completion import CompletionItem

from fcr_cli.errors import SettingError, about
from fcr_cli.files.names import ENDINGS, TREE_OUTPUTS
from fcr_cli.settings import (
    DEFAULT_METHOD,
    FIELDS,
    METHODS,
    THREADS,
    Kind,
    make_settings,
    methods_using,
    one_of,
    some_of,
)

if TYPE_CHECKING:
    from fcr_cli.jobs import Request

Decorator = Callable[[Any], Any]
# Whether a file exists is left to its reader, so that a missing one is a failure like any other.
PATH = click.Path(path_type=Path, readable=False)
FORCE = click.option("--force", is_flag=True, help="Replace whatever has an output's name.")


class Checked(click.ParamType):
    def __init__(self, kind: Kind) -> None:
        self.kind, self.name = kind, kind.metavar

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        checked = self.kind.check(param.opts[-1] if param else "the value", value)
        return value if checked is None else checked  # None would read as "not given"

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list:
        *chosen, begun = incomplete.split(",")
        names = [name for name in self.kind.choices if name.startswith(begun)]
        return [CompletionItem(",".join([*chosen, name])) for name in names]


def cores_option(flag: str, help: str) -> Decorator:
    def cores() -> int:
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1

    return click.option(
        flag, type=Checked(THREADS), default=cores, show_default="all cores", help=help
    )


def setting_options(names: Iterable[str], by_method: bool = False) -> Decorator:
    def option(name: str) -> Decorator:
        default, about = FIELDS[name].default, FIELDS[name].metadata
        shown = ",".join(map(str, default)) if isinstance(default, tuple) else default
        users = methods_using(name)
        prefix = f"({users[0]}) " if by_method and len(users) == 1 else ""
        help = prefix + about["help"] + ("" if default is None else f"  [default: {shown}]")
        return click.option(f"--{name.replace('_', '-')}", type=Checked(about["kind"]), help=help)

    return _together(*map(option, names))


def segmenting_options(saved: tuple[str, ...]) -> Decorator:
    return _together(
        click.option(
            "--method",
            type=Checked(one_of(METHODS)),
            help="fcr (the paper's), tree (trained; the most accurate) or deza.  "
            f"[default: {DEFAULT_METHOD}]",
        ),
        click.option(
            "--save",
            type=Checked(some_of([*ENDINGS, "all"])),
            multiple=True,
            help=f"More outputs, from {', '.join(ENDINGS)} (the last three for tree), or all. "
            f"A list that names labels is the whole list.  [default: {','.join(saved)}]",
        ),
        click.option("--config", type=PATH, help="TOML file of settings; flags override it."),
        click.option("--mask", type=PATH, help="Leave out what is black or transparent in this."),
        FORCE,
        setting_options(FIELDS, by_method=True),
    )


def given(flags: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value is not None}


def make_request(saved: tuple[str, ...], flags: dict[str, Any], **rest: Any) -> "Request":
    """From the values of `segmenting_options`."""
    values = given(flags)
    asked = [kind for each in values.pop("save") for kind in each]
    force, config = values.pop("force"), values.pop("config", None)
    if config:
        values = _under_flags(config, values)
    mask, settings = values.pop("mask", None), make_settings(values)
    possible = [kind for kind in ENDINGS if settings.method == "tree" or kind not in TREE_OUTPUTS]
    if impossible := [kind for kind in asked if kind not in (*possible, "all")]:
        raise SettingError(f"--save {impossible[0]} needs a hierarchy; add --method tree")
    asked += possible if "all" in asked else [] if "labels" in asked else saved
    from fcr_cli.jobs import Request

    return Request(settings, tuple(kind for kind in possible if kind in asked), mask, force, **rest)


def _under_flags(config: Path, flags: dict[str, Any]) -> dict[str, Any]:
    from fcr_cli.files.config import read_config

    stored = read_config(config)
    if flags.keys() & {"regions", "scale"}:  # either flag overrides the file's choice of cut
        stored = {name: value for name, value in stored.items() if name not in ("regions", "scale")}
    with about(config):
        own = stored | {name: flags[name] for name in flags if name in stored or name == "method"}
        make_settings({name: value for name, value in own.items() if name != "mask"})
    return stored | flags


def _together(*decorators: Decorator) -> Decorator:
    def decorate(function: Any) -> Any:
        for each in reversed(decorators):
            function = each(function)
        return function

    return decorate
