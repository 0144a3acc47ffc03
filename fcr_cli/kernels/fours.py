"""Loops that take four items at a time, so that the work on them overlaps."""

from fcr_cli.kernels.jit import helper

FOUR = 4


@helper
def four_from(first: int, last: int) -> tuple[int, int, int, int]:
    """At the end, the last one is simply computed again."""
    return first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
