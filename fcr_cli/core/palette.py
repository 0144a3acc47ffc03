"""The colours in which pictures show a segmentation."""

LINE = (255, 230, 0)
LEFT_OUT = (128, 128, 128)
_CLASSES = (
    "000000", "e6194b", "3cb44b", "4363d8", "ffe119", "911eb4", "42d4f4", "f58231", "f032e6",
    "bfef45", "469990", "9a6324", "fabed4",
)  # fmt: skip
_STEPS = (0.8192, 0.671, 0.5497)  # shares of each channel, by which a sequence spreads most evenly


def class_colour(number: int) -> tuple[int, int, int]:
    """Black for 0, and after it colours that are easy to tell apart."""
    if number < len(_CLASSES):
        red, green, blue = bytes.fromhex(_CLASSES[number])
    else:
        red, green, blue = (int(30 + 215 * ((number * step + 0.5) % 1)) for step in _STEPS)
    return red, green, blue
