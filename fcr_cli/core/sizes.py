"""The sizes that images are segmented and scored at."""

import numpy as np

Shape = tuple[int, int]


def fitted(shape: tuple[int, ...], longest_side: int | None) -> Shape:
    """The (height, width) after shrinking to `longest_side`. Nothing is enlarged."""
    height, width = shape[:2]
    if longest_side is None or max(height, width) <= longest_side:
        return height, width
    scale = longest_side / max(height, width)
    return max(1, int(height * scale + 0.5)), max(1, int(width * scale + 0.5))


def nearest_indices(old: int, new: int) -> np.ndarray:
    """floor((i + 0.5) * old / new), in integers."""
    return (2 * np.arange(new) + 1) * old // (2 * new)


def resampled(labels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A map at another size, each pixel taken from the one under its centre."""
    if labels.shape[:2] == shape[:2]:
        return labels
    rows = nearest_indices(labels.shape[0], shape[0])
    columns = nearest_indices(labels.shape[1], shape[1])
    # Columns are the slow gather, so take them where there are fewer rows.
    if len(rows) > len(labels):
        return labels.take(columns, axis=1).take(rows, axis=0)
    return labels.take(rows, axis=0).take(columns, axis=1)


def is_uniform_scaling(first: tuple[int, ...], second: tuple[int, ...]) -> bool:
    """Whether one scale, with either way of rounding, turns one shape into the other."""
    (height, width), (big_height, big_width) = sorted([first[:2], second[:2]], key=max)
    if big_width >= big_height:
        return abs(height - big_height * width / big_width) < 1
    return abs(width - big_width * height / big_height) < 1
