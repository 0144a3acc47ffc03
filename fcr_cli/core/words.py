"""Wording that messages share."""

from collections.abc import Sequence

_NAMES_SHOWN = 5


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def some(names: Sequence[str]) -> str:
    """The first few."""
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more


def flag(setting: str) -> str:
    return f"--{setting.replace('_', '-')}"


def as_typed(value: object) -> str:
    """A setting's value as it is written after its flag."""
    return ",".join(map(str, value)) if isinstance(value, tuple) else str(value)


def percentage(share: float) -> str:
    """A share above 0, never rounded to none or all."""
    if share < 0.001:
        return "under 0.1%"
    return "over 99.9%" if 0.999 < share < 1 else f"{share:.1%}"
