"""Find, fetch and verify the published models that methods build on."""

import itertools
import logging
import shlex
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from fcr_cli.core.errors import FcrError, about, describe
from fcr_cli.files.safety.records import file_digest
from fcr_cli.files.safety.writing import write_whole
from fcr_cli.models.table import DOWNLOADS, Download


def with_model(settings: Any) -> Any:
    """The settings with the verified file of the model that their method builds on, if any."""
    if settings.backbone is None:
        return settings
    return replace(settings, model=model_file(settings.backbone, settings.model))


@cache
def model_file(name: str, folder: Path | None = None) -> Path:
    """The verified file in `folder`, or else in the hub's cache, which is filled if need be."""
    model = DOWNLOADS[name]
    path = _file_in(folder, model) if folder else (_cached(model) or _fetched(name))
    if not _is_intact(model, path):
        fault = "is damaged, or another model" if path.exists() else "is missing"
        command = ["fcr", "download", name, *([str(folder)] if folder else [])]
        raise FcrError(f"{path}: {fault}; run `{shlex.join(command)}` to mend it")
    return path.absolute()


def download_model(name: str, folder: Path | None) -> Path:
    """Into the hub's cache, and from there into `folder`. A damaged copy is fetched again."""
    model = DOWNLOADS[name]
    if folder and _is_intact(model, _file_in(folder, model)):
        return folder
    cached = _cached(model)
    if cached and not _is_intact(model, cached):
        # The hub's client trusts whatever it finds, be it a link's target or a plain copy.
        for each in (cached.resolve(), cached):
            each.unlink(missing_ok=True)
    path = model_file(name)
    if folder is None:
        return path.parent
    target = _file_in(folder, model)
    if target.exists():  # it may be somebody's own model, of the same size too
        names = (Path(f"{target}.replaced-{number}") for number in itertools.count(1))
        with about(target):
            aside = target.rename(next(each for each in names if not each.exists()))
        logging.getLogger("fcr_cli").warning(f"The file that was there is kept as {aside}.")
    write_whole({target: path.read_bytes()})
    return folder


def _file_in(folder: Path, model: Download) -> Path:
    """The file itself may be given in its folder's place."""
    return folder if folder.is_file() else folder / model.file


def _cached(model: Download) -> Path | None:
    from huggingface_hub import constants

    # The hub's documented layout. Its client would answer too, but is slow to import.
    home = Path(constants.HF_HUB_CACHE, f"models--{model.repository.replace('/', '--')}")
    path = home / "snapshots" / model.revision / model.file
    return path if path.exists() else None


def _fetched(name: str) -> Path:
    import huggingface_hub as hub

    model = DOWNLOADS[name]
    logging.getLogger("fcr_cli").warning(
        f"Fetching {model.repository} ({model.size / 1e6:.0f} MB, {model.licence}) from the "
        "Hugging Face hub; later runs need no network."
    )
    try:
        return Path(hub.hf_hub_download(model.repository, model.file, revision=model.revision))
    except Exception as error:  # the client raises its own kinds, and those of its HTTP library
        cause = describe(error.__cause__ or error).split(". ")[0]
        raise FcrError(
            f"cannot download {model.repository} ({cause}); run `fcr download {name} DIR` on a "
            "machine with a network, copy the folder here, and pass --model DIR"
        ) from error


def _is_intact(model: Download, path: Path) -> bool:
    if not path.is_file() or path.stat().st_size != model.size:
        return False
    with about(path):
        return file_digest(path) == model.digest
