"""Wording that messages share."""


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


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
