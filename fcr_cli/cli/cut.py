import re
from pathlib import Path
from typing import Any

import click

from fcr_cli.cli.messages import say
from fcr_cli.cli.options import (
    FOLDER,
    FORCE,
    PATH,
    THREADS_OPTION,
    Checked,
    method_option,
    request_from,
    setting_options,
)
from fcr_cli.core.errors import SettingError
from fcr_cli.core.settings import Kind, items, number, require
from fcr_cli.core.words import percentage
from fcr_cli.methods.registry import DEFAULT_HIERARCHY, HIERARCHIES


def _places(names: str) -> Checked:
    """X,Y as people type them, to (row, column)."""

    def parse(value: Any) -> tuple[float, ...]:
        given = list(map(number(-1e9, 1e9).parse, items(str(value).strip("()[] "))))
        require(len(given) == len(names.split(",")), value)
        return tuple(each for x, y in zip(given[::2], given[1::2]) for each in (y, x))

    return Checked(Kind(names, f"the pixel numbers {names}", parse))


def _parse_name(value: Any) -> str:
    return require(re.fullmatch(r"[\w -]*\w", value) is not None, value)


_NAME = Kind("NAME", "letters, digits, spaces, - and _", _parse_name)


@click.command("cut")
@click.argument("image", type=PATH)
@click.option(
    "--at", "inside", type=_places("X,Y"), multiple=True, help="A point on the object; repeatable."
)
@click.option(
    "--not", "outside", type=_places("X,Y"), multiple=True, help="A point off it; repeatable."
)
@click.option("--box", type=_places("X0,Y0,X1,Y1"), help="Two corners of a box that it just fits.")
@method_option(HIERARCHIES, DEFAULT_HIERARCHY)
@FOLDER
@click.option(
    "--name",
    type=Checked(_NAME),
    help="Write img.NAME.cutout.png, to keep several objects of one picture.",
)
@FORCE
@THREADS_OPTION
@setting_options(HIERARCHIES, ["work_size", "bands", "range", "model"])
def command(
    image: Path,
    inside: tuple,
    outside: tuple,
    box: tuple | None,
    output: Path,
    name: str | None,
    threads: int | None,
    **flags: Any,
) -> None:
    """Cut an object out of IMAGE, and write it with a transparent ground, and its mask.

    X counts pixels from the left and Y from the top, both from 0.

    \b
    Examples:
      fcr cut img.jpg --at 410,220
      fcr cut img.jpg --at 410,220 --at 380,400 --not 90,30 --method deep
      fcr cut img.jpg --box 20,10,360,500
    """
    if not (inside or box):
        raise SettingError("say where the object is, with --at X,Y or --box X0,Y0,X1,Y1")
    flags["method"] = flags["method"] or DEFAULT_HIERARCHY
    request = request_from(flags, threads=threads)
    from fcr_cli.run.cut import cut_file

    cut = cut_file(image, output, name, request, inside=inside, outside=outside, box=box)
    for note in cut.notes:
        say(f"{image}: {note}")
    found = f"{image}: the object is {percentage(cut.share)} of the picture"
    click.echo("; ".join([found, *cut.remarks, "correct it with --at and --not"]))
    for path in cut.written:
        click.echo(path)
