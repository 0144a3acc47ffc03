import re
from pathlib import Path
from typing import Any

import click

from fcr_cli.cli.batching import run_batch
from fcr_cli.cli.messages import say
from fcr_cli.cli.options import (
    FOLDER,
    FORCE,
    PATH,
    THREADS_OPTION,
    Checked,
    jobs_option,
    method_option,
    request_from,
    setting_options,
)
from fcr_cli.core.errors import SettingError
from fcr_cli.core.settings import Kind, items, number, require
from fcr_cli.core.words import percentage
from fcr_cli.methods.registry import DEFAULT_CUTTER, HIERARCHIES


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


def _parse_colour(value: Any) -> tuple[int, ...]:
    from PIL import ImageColor

    if (text := str(value).strip()).lower() == "transparent":
        return ()
    if re.fullmatch(r"[\d\s]+(,[\d\s]+){2}", text):
        text = f"rgb({text})"
    elif re.fullmatch(r"[0-9a-fA-F]{6}", text):  # a shell takes # for a comment, so people drop it
        text = f"#{text}"
    colour = ImageColor.getrgb(text)
    require(len(colour) == 3 and max(colour) <= 255, value)
    return colour


_COLOUR = Kind("COLOUR", "an opaque colour such as white, '#ff8800' or 255,136,0", _parse_colour)


@click.command("cut")
@click.argument("inputs", nargs=-1, required=True, type=PATH)
@click.option(
    "--at", "inside", type=_places("X,Y"), multiple=True, help="A point on the object; repeatable."
)
@click.option(
    "--not", "outside", type=_places("X,Y"), multiple=True, help="A point off it; repeatable."
)
@click.option("--box", type=_places("X0,Y0,X1,Y1"), help="Two corners of a box that it just fits.")
@click.option("--subject", is_flag=True, help="Start from the main subject, which --at adds to.")
@click.option("--crop", is_flag=True, help="Trim the cut-out to the object.")
@click.option(
    "--background",
    type=Checked(_COLOUR),
    help="Put it on this colour, such as white or 255,136,0.  [default: transparent]",
)
@method_option(HIERARCHIES, DEFAULT_CUTTER)
@FOLDER
@click.option(
    "--name",
    type=Checked(_NAME),
    help="Write img.NAME.cutout.png, to keep several objects of one picture.",
)
@FORCE
@THREADS_OPTION
@jobs_option("Images at a time, if there are several.")
@setting_options(HIERARCHIES, ["work_size", "bands", "range", "model"])
def command(
    inputs: tuple[Path, ...], output: Path, threads: int | None, jobs: int, **flags: Any
) -> int:
    """Cut an object out of each image in INPUTS, which are files and folders.

    It writes the object on a transparent ground, and its mask. Without --at or --box, the object
    is the picture's main subject. X counts pixels from the left and Y from the top, both from 0.

    \b
    Examples:
      fcr cut img.jpg
      fcr cut photos -o out --crop --background white
      fcr cut img.jpg --at 410,220 --at 380,400 --not 90,30
      fcr cut img.jpg --box 20,10,360,500
    """
    if flags["subject"] and flags["box"]:
        raise SettingError("--box and --subject both say what to take; give only one")
    from fcr_cli.run.cut import CutBatch, Order, cut_file

    order = Order(**{name: flags.pop(name) for name in Order._fields})
    flags["method"] = flags["method"] or DEFAULT_CUTTER
    image, *others = inputs
    if others or image.is_dir():
        request = request_from(flags, threads=threads or 1, in_batch=True)
        return run_batch(CutBatch(inputs, output, request, order), jobs)
    cut = cut_file(image, output, request_from(flags, threads=threads), order)
    for note in cut.notes:
        say(f"{image}: {note}")
    what = "the main subject" if cut.is_subject else "the object"
    hint = "--not, and with --subject --at" if cut.is_subject else "--at and --not"
    found = f"{image}: {what} is {percentage(cut.share)} of the picture"
    click.echo("; ".join([found, *cut.remarks, f"correct it with {hint}"]))
    for path in cut.written:
        click.echo(path)
    return 0
