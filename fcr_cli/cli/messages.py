"""Progress and notes go to standard error; results go to standard output."""

import io
import logging
import os
import sys
import warnings
from collections.abc import Iterable

import click


def show_messages() -> None:
    logging.getLogger().handlers = [logging.NullHandler()]  # decoders log what we then report
    logger = logging.getLogger("fcr_cli")
    logger.setLevel(logging.INFO)
    logger.handlers = [logging.StreamHandler()]
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", str(int(not sys.stderr.isatty())))
    if not sys.warnoptions:  # about odd metadata, or letters that a font lacks
        warnings.filterwarnings("ignore", category=UserWarning, module=r"(PIL|tifffile|rasterio)\b")
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def progress(items: Iterable, total: int, unit: str = "image", desc: str = "") -> Iterable:
    if not sys.stderr.isatty():
        return items
    from tqdm import tqdm

    return tqdm(items, total=total, unit=unit, desc=desc, leave=False)


def say(message: str) -> None:
    click.echo(message, err=True)
