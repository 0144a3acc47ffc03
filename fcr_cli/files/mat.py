"""MATLAB files as the Berkeley benchmark has them: `groundTruth`, `segs` and `ucm2`."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat, savemat

from fcr_cli.errors import FcrError, describe
from fcr_cli.label_arrays import as_label_map

_HEADER = b"MATLAB 5.0 MAT-file".ljust(116)  # without the usual date, so that reruns are equal
_HEADER_SIZE = 128


def read_mat(path: Path) -> tuple[list[np.ndarray], np.ndarray | None]:
    """The label maps that the file holds, or else its `ucm2`."""
    with path.open("rb") as file:
        try:
            variables = loadmat(file, variable_names=["groundTruth", "segs", "ucm2"])
        except NotImplementedError:
            raise FcrError("a version 7.3 MAT-file; save it with save(..., '-v7')") from None
        except MemoryError:
            raise
        except Exception as error:  # a damaged file raises every kind
            raise FcrError(f"not a MAT-file, or cut short ({describe(error)})") from error
    if "ucm2" in variables:
        return [], _checked_ucm(variables["ucm2"])
    if not (maps := [*_maps(variables.get("groundTruth")), *_maps(variables.get("segs"))]):
        raise FcrError("holds none of the variables segs, ucm2 and groundTruth")
    return maps, None


def _maps(value: Any) -> list[np.ndarray]:
    """Out of any nesting of cells and structs."""
    if value is None:
        return []
    if value.dtype.names and "Segmentation" in value.dtype.names:
        value = value["Segmentation"]
    if value.dtype == object:
        return [each for cell in value.ravel(order="F") for each in _maps(cell)]
    planes = np.moveaxis(value, 2, 0) if value.ndim == 3 else [value]
    return [as_label_map(np.ascontiguousarray(plane)) for plane in planes]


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
