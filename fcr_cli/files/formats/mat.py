"""MATLAB files with the Berkeley benchmark's variables, or with one map of any name."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.io import loadmat, savemat

from fcr_cli.core.errors import FcrError, describe
from fcr_cli.core.limits import check_size
from fcr_cli.files.formats.stored import Stored, chosen_variable

BERKELEY_NAMES = ("groundTruth", "segs", "ucm2")
_HEADER = b"MATLAB 5.0 MAT-file".ljust(116)  # without the usual date, so that reruns are equal
_HEADER_SIZE = 128


def read_mat(path: Path, wanted: tuple[str, ...]) -> Stored:
    """The maps are as they were stored, and may hold anything."""
    with path.open("rb") as file:
        try:
            variables = loadmat(file)
        except NotImplementedError:
            raise FcrError("a version 7.3 MAT-file; save it with save(..., '-v7')") from None
        except MemoryError:
            raise
        except Exception as error:  # a damaged file raises every kind
            raise FcrError(f"not a MAT-file, or cut short ({describe(error)})") from error
    found = {name: value for name, value in variables.items() if not name.startswith("__")}
    berkeleys = [name for name in found if name in BERKELEY_NAMES or name in wanted]
    name = chosen_variable(berkeleys or [name for name in found if _maps(found[name])], wanted)
    if name == "ucm2":
        return Stored(ucm=_checked_ucm(_dense(found[name])))
    maps = _maps(found[name], least=1)
    is_struct = _is_struct(found[name])
    lines = tuple(each != 0 for each in _maps(found[name], "Boundaries")) if is_struct else ()
    if maps and [each.shape for each in lines] != [each.shape for each in maps]:
        lines = ()  # SBD has a map of boundaries for each class
    if not maps and not lines:
        raise FcrError(f"its variable {name} holds no map")
    return Stored(maps, lines=lines, is_berkeleys=is_struct or name in BERKELEY_NAMES)


def _is_struct(value: Any) -> bool:
    """Whether it is a struct, or a cell of them, whose fields name what they hold."""
    if value.dtype == object:
        return all(map(_is_struct, value.ravel()))
    return bool(value.dtype.names)


def _dense(value: Any) -> np.ndarray:
    if not sparse.issparse(value):
        return value
    check_size(value.shape[1] // 2, value.shape[0] // 2)
    return value.toarray()


def _maps(value: Any, field: str = "Segmentation", least: int = 2) -> tuple[np.ndarray, ...]:
    """Out of any nesting of cells and structs."""
    value = _dense(value)
    if value.dtype.names:
        return _maps(value[field], field, least) if field in value.dtype.names else ()
    if value.dtype == object:
        return tuple(each for cell in value.ravel("F") for each in _maps(cell, field, least))
    if value.dtype.kind not in "biuf" or value.ndim > 3 or min(value.shape) < least:
        return ()
    return tuple(map(np.ascontiguousarray, np.moveaxis(np.atleast_3d(value), 2, 0)))


def _checked_ucm(ucm: np.ndarray) -> np.ndarray:
    if ucm.ndim != 2 or ucm.dtype.kind not in "biuf" or any(n < 3 or n % 2 == 0 for n in ucm.shape):
        raise FcrError(f"ucm2 must be (2H+1)x(2W+1) numbers, not {ucm.shape} of {ucm.dtype}")
    if not (ucm.min() >= 0 and ucm.max() <= 1 + 1e-6):
        raise FcrError(f"ucm2 runs from {ucm.min():g} to {ucm.max():g}; scale it to 0..1")
    return np.ascontiguousarray(ucm)


def ucm_bytes(ucm: np.ndarray, record: str) -> bytes:
    """The record comes last and uncompressed, where `read_record` finds it."""
    main, last = io.BytesIO(), io.BytesIO()
    savemat(main, {"ucm2": ucm}, do_compression=True)
    savemat(last, {"fcr_record": record})
    return _HEADER + main.getvalue()[len(_HEADER) :] + last.getvalue()[_HEADER_SIZE:]
