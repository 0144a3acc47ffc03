"""Small line charts as inline SVG."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fcr_cli.views.html import text

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_LEFT, _TOP, _WIDTH, _HEIGHT = 46, 10, 270, 190
_MOST_DOTS = 12


class Line(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    series: int
    filled: bool = False


def colour(series: int) -> str:
    return COLOURS[series % len(COLOURS)]


def histograms(name: str, series: Sequence[np.ndarray]) -> str:
    bins = int(np.clip(np.sqrt(len(series[0])) * 1.5, 5, 30))
    edges = np.histogram_bin_edges(np.round(np.concatenate(series), 6), bins)
    lines = [
        Line(edges.repeat(2), np.pad(np.histogram(each.round(6), edges)[0].repeat(2), 1), i, True)
        for i, each in enumerate(series)
    ]
    return chart(name, "Images", lines)


def chart(x_name: str, y_name: str, lines: Sequence[Line], unit_square: bool = False) -> str:
    x_ticks, y_ticks = (
        _ticks(np.array([0, 1]) if unit_square else np.concatenate([line[axis] for line in lines]))
        for axis in (0, 1)
    )

    def across(values: np.ndarray) -> np.ndarray:
        return np.interp(values, x_ticks[[0, -1]], [_LEFT, _LEFT + _WIDTH]).round(1)

    def up(values: np.ndarray) -> np.ndarray:
        return np.interp(values, y_ticks[[0, -1]], [_TOP + _HEIGHT, _TOP]).round(1)

    parts, bottom = [], _TOP + _HEIGHT
    for tick, x in zip(x_ticks, across(x_ticks)):
        parts.append(
            f'<path d="M{x} {_TOP}V{bottom}"/><text x="{x}" y="{bottom + 15}">{tick:g}</text>'
        )
    for tick, y in zip(y_ticks, up(y_ticks)):
        parts.append(f'<path d="M{_LEFT} {y}h{_WIDTH}"/><text x="30" y="{y + 4:g}">{tick:g}</text>')
    parts.append(f'<text x="{_LEFT + _WIDTH / 2}" y="{bottom + 32}">{text(x_name)}</text>')
    parts.append(
        f'<text transform="translate(10 {_TOP + _HEIGHT / 2}) rotate(-90)">{text(y_name)}</text>'
    )
    for line in lines:
        ink, points = colour(line.series), list(zip(across(line.x), up(line.y)))
        path, fill = " ".join(f"{x},{y}" for x, y in points), f"{ink}30" if line.filled else "none"
        parts.append(f'<polyline points="{path}" stroke="{ink}" fill="{fill}"/>')
        if not line.filled and len(points) <= _MOST_DOTS:
            parts += [f'<circle cx="{x}" cy="{y}" r="3" fill="{ink}"/>' for x, y in points]
    label = text(f"{y_name} against {x_name}")
    return f'<svg viewBox="0 0 330 240" role="img" aria-label="{label}">{"".join(parts)}</svg>'


def _ticks(values: np.ndarray) -> np.ndarray:
    """Round numbers that enclose `values`."""
    rough = (np.ptp(values).round(6) or 1) / 5
    steps = 10 ** np.floor(np.log10(rough)) * np.array([1, 2, 5, 10])
    step = steps[steps >= rough * 0.999][0]
    low, high = np.floor(values.min() / step + 1e-9), np.ceil(values.max() / step - 1e-9)
    return np.arange(low, max(high, low + 1) + 1) * step + 0
