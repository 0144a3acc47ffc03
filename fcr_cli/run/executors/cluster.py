"""A Dask cluster as the executor of a batch."""

import logging
import os
import warnings
from concurrent.futures import Executor
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from fcr_cli import __version__
from fcr_cli.core.errors import FcrError, describe

_CONNECT_SECONDS, _WORKER_SECONDS = 10, 60
_LEAST_WIDTH = 64  # so that workers that join later find work


def connect(address: str, shared: Path) -> tuple[Executor, int]:
    """An executor, and how many tasks to keep in hand. Workers must see the file `shared`."""
    client = _client(address)
    for worker, sees in client.run(os.path.exists, str(shared.absolute())).items():
        if not sees:
            raise FcrError(f"worker {worker} cannot see {shared.absolute()}; use shared storage")
    width = max(_LEAST_WIDTH, 4 * sum(client.nthreads().values()))
    return client.get_executor(pure=False), width


@cache  # each large image of a batch connects again
def _client(address: str) -> Any:
    if not find_spec("distributed"):
        raise FcrError("--scheduler needs Dask; run `pip install distributed`")
    from distributed import Client
    from distributed.versions import VersionMismatchWarning

    warnings.simplefilter("ignore", VersionMismatchWarning)  # what matters is refused below
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FcrError(f"{address}: no scheduler answers ({describe(error)}); start one") from error
    try:
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
    except TimeoutError:
        raise FcrError(f"{address}: has no workers; start some with `dask worker`") from None

    _check_versions(client.get_versions(packages=["fcr_cli"]))
    # An editable install's recorded version can lag behind its code.
    versions = client.run(resolve_name, "fcr_cli:__version__", on_error="return")
    for worker, version in versions.items():
        if version != __version__:
            raise FcrError(f"worker {worker} runs another fcr; install fcr {__version__} there")
    return client


def _check_versions(versions: dict) -> None:
    """Before any code is sent, since another Python would crash on it."""

    def python(machine: dict) -> str:
        return ".".join(machine["packages"]["python"].split(".")[:2])

    ours, installed = python(versions["client"]), versions["client"]["packages"]["fcr_cli"]
    workers = {f"worker {name}": each for name, each in versions["workers"].items()}
    for name, machine in {"the scheduler": versions["scheduler"], **workers}.items():
        if python(machine) != ours:
            raise FcrError(f"{name} has Python {python(machine)}; start it with Python {ours}")
        if (theirs := machine["packages"].get("fcr_cli")) != installed:
            has = f"fcr {theirs}" if theirs else "no fcr"
            raise FcrError(f"{name} has {has}; install fcr {__version__} there")
