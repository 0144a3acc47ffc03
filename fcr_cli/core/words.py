"""Wording that messages share."""


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def flag(setting: str) -> str:
    return f"--{setting.replace('_', '-')}"


def as_typed(value: object) -> str:
    """A setting's value as it is written after its flag."""
    return ",".join(map(str, value)) if isinstance(value, tuple) else str(value)
