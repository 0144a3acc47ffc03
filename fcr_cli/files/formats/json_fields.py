"""What the readers of shapes share: sizes, names, and one line for a field that is wrong."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from fcr_cli.classes.legend import BACKGROUND
from fcr_cli.core.errors import FcrError, describe
from fcr_cli.core.limits import check_size
from fcr_cli.core.settings import Names
from fcr_cli.files.names import normalised

FARTHEST = 10  # image sizes; a point beyond is a mistake, and drawing it could take all memory
STROKE_WIDTH = 3  # pixels, of a line or a point that is a mark
_JOINERS = "\u200c\u200d"  # unseen, but part of the spelling in Persian and other scripts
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


def class_name(given: object) -> str:
    """The same name however it was typed, on one line."""
    letters = (each if each.isprintable() or each in _JOINERS else " " for each in str(given))
    name = normalised(" ".join("".join(letters).split()))
    if not name:
        raise FcrError("has a class with no name; give it one")
    return BACKGROUND if name.strip("_").lower() == BACKGROUND else name


def cleaned_names(names: Names | None) -> Names | None:
    if isinstance(names, Mapping):
        return {label: class_name(name) for label, name in names.items()}
    return None if names is None else list(map(class_name, names))


@contextmanager
def well_formed(kind: str = "COCO or LabelMe JSON") -> Iterator[None]:
    """Turn what a missing or mistyped field raises into an expected failure."""
    try:
        yield
    except FcrError:
        raise
    except KeyError as error:
        raise FcrError(f"lacks the key {error}; export it again") from error
    except _MISTYPED as error:
        raise FcrError(f"not valid {kind} ({describe(error)})") from error
