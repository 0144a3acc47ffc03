"""A Dask cluster as the executor of a batch."""

import logging
from concurrent.futures import Executor
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from fcr_cli import __version__
from fcr_cli.errors import FcrError, describe

_CONNECT_SECONDS, _WORKER_SECONDS = 10, 60
_LEAST_WIDTH = 64  # so that workers that join later find work


def connect(address: str, shared: Path) -> tuple[Executor, int]:
    """An executor, and how many images to keep in hand. Workers must see the file `shared`."""
    if not find_spec("distributed"):
        raise FcrError("--scheduler needs Dask; run `pip install distributed`")
    from distributed import Client

    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FcrError(f"{address}: no scheduler answers ({describe(error)}); start one") from error
    try:
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
    except TimeoutError:
        raise FcrError(f"{address}: has no workers; start some with `dask worker`") from None

    # Defined here so that it travels whole, and runs on a worker that lacks this package.
    def survey(path: str) -> tuple[str | None, bool]:
        package = find_spec("fcr_cli") and import_module("fcr_cli")
        return getattr(package, "__version__", None), Path(path).exists()

    for worker, (version, sees) in client.run(survey, str(shared.absolute())).items():
        if version != __version__:
            raise FcrError(f"worker {worker} has fcr {version}; install fcr {__version__} there")
        if not sees:
            raise FcrError(f"worker {worker} cannot see {shared.absolute()}; use shared storage")
    width = max(_LEAST_WIDTH, 4 * sum(client.nthreads().values()))
    return client.get_executor(pure=False), width
