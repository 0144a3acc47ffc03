"""What the readers of COCO and LabelMe share: sizes, and one line for a field that is wrong."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fcr_cli.core.errors import FcrError, describe
from fcr_cli.core.limits import check_size

FARTHEST = 10  # image sizes; a point beyond is a mistake, and drawing it could take all memory
_MISTYPED = (ValueError, TypeError, IndexError, AttributeError, OverflowError, RecursionError)


def image_shape(height: Any, width: Any) -> tuple[int, int]:
    try:
        shape = int(height), int(width)
    except (ValueError, TypeError, OverflowError):
        shape = 0, 0
    if min(shape) < 1:
        raise FcrError(f"gives the height {height!r} and the width {width!r}; export it again")
    check_size(shape[1], shape[0])
    return shape


@contextmanager
def well_formed() -> Iterator[None]:
    """Turn what a missing or mistyped field raises into an expected failure."""
    try:
        yield
    except FcrError:
        raise
    except KeyError as error:
        raise FcrError(f"lacks the key {error}; export it again") from error
    except _MISTYPED as error:
        raise FcrError(f"not valid COCO or LabelMe JSON ({describe(error)})") from error
