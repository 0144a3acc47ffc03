"""The `fcr` command. Each command imports what it needs when it runs, so that help is quick."""

import gc
import os
import sys
from importlib import import_module

import click

from fcr_cli import __version__
from fcr_cli.core.errors import FcrError, SettingError, describe

_COMMANDS = {
    "segment": "Split one image into regions.",
    "cut": "Cut an object out of an image, from clicks or a box.",
    "batch": "Split every image in folders, on all cores or a cluster.",
    "label": "Mark a folder in the browser, with suggestions.",
    "learn": "Learn classes from a few marked images, to name regions by.",
    "evaluate": "Score any segmenter's results against ground truth.",
    "fuse": "Fuse several label maps of one image into one.",
    "download": "Fetch a Berkeley data set, or the model of --method deep.",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command = import_module(f"{__name__}.{cmd_name}").command
        command.short_help = _COMMANDS[cmd_name]
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))


@click.group(
    cls=_LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="fcr")
def group() -> None:
    """Split photos into regions, and score segmenters against human ground truth.

    \b
    Examples:
      fcr segment img.jpg
      fcr cut img.jpg --at 410,220
      fcr batch BSDS300/images -o out
      fcr learn photos --marks marks --unmarked ignore -o crops.fcr
      fcr evaluate out --truth BSDS300 -o scores.csv
    """
    from fcr_cli.cli.messages import show_messages

    show_messages()


def main() -> None:
    # The libraries' own threads would only slow the start; ours do the work.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(500_000)  # imports make many objects and no garbage
    try:
        status = group.main(prog_name="fcr", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        status = 2
    except click.ClickException as error:
        status = _fail(" ".join(error.format_message().split()), error.exit_code)
    except (FcrError, OSError, MemoryError) as error:
        where = f"{error.filename}: " if isinstance(error, OSError) and error.filename else ""
        status = _fail(where + describe(error), 2 if isinstance(error, SettingError) else 1)
    except click.Abort:
        status = _fail("interrupted", 130)
    gc.freeze()  # spares a last pass over Numba's objects
    sys.exit(status)


def _fail(message: str, status: int) -> int:
    click.echo(f"fcr: {message}", err=True)
    return status
