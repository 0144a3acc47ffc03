"""Expected failures. Each message is one line: the file, the cause and the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager


class FcrError(ValueError):
    """Input that fcr cannot work with."""


class SettingError(FcrError):
    """A setting that is unknown, out of range, or of no use to the chosen method."""


def describe(error: BaseException) -> str:
    """Say what went wrong in one line."""
    if isinstance(error, MemoryError):
        return "out of memory; use a smaller image or --work-size, or fewer --jobs"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    return " ".join(str(error).split()) or type(error).__name__


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Name `subject`, usually a file, in any expected failure inside the block."""
    try:
        yield
    except (FcrError, OSError, MemoryError) as error:
        message = describe(error)
        if not message.startswith(f"{subject}: "):
            message = f"{subject}: {message}"
        kind = type(error) if isinstance(error, FcrError) else FcrError
        raise kind(message) from error
