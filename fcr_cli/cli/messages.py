"""Progress and notes go to standard error; results go to standard output."""

import io
import logging
import sys
import warnings

import click


def show_messages() -> None:
    logging.getLogger().addHandler(logging.NullHandler())  # decoders log what we then report
    logger = logging.getLogger("fcr_cli")
    logger.setLevel(logging.INFO)
    logger.addHandler(logging.StreamHandler())
    if not sys.warnoptions:
        warnings.simplefilter("ignore")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def say(message: str) -> None:
    click.echo(message, err=True)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
