"""Charts of scores, through matplotlib."""

import io
from collections.abc import Iterator
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from fcr_cli.files.images.encoding import png_with_record
from fcr_cli.files.names import printable
from fcr_cli.files.safety.records import Record
from fcr_cli.metrics.evaluation import Comparison
from fcr_cli.metrics.table import TABLE, TITLES

COLOURS = ("#0072b2", "#d55e00", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#777777")
_GREEN = "#009e73"
# Names are text and not formulas; journals want embedded TrueType; reruns give equal files.
_STYLE: Any = {
    "text.parse_math": False,
    "text.usetex": False,
    "pdf.fonttype": 42,
    "svg.hashsalt": "fcr",
}
_NO_DATE: dict[str, dict] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}


def colour(series: int) -> str:
    return COLOURS[series % len(COLOURS)]


def plot_file(comparison: Comparison, suffix: str, record: Record) -> bytes:
    with matplotlib.rc_context(_STYLE):
        content = _saved(_precision_recall(comparison), suffix[1:])
    if suffix == ".png":
        return png_with_record(content, record)
    comment = f"% {record}\n%%EOF\n" if suffix == ".pdf" else f"<!-- {record} -->\n"
    return content + comment.encode()


def report_charts(comparison: Comparison) -> dict[str, bytes]:
    """SVG files, by what they show."""
    with matplotlib.rc_context(_STYLE):
        return {name: _saved(figure, "svg") for name, figure in _figures(comparison)}


def _saved(figure: Figure, kind: str) -> bytes:
    figure.savefig(file := io.BytesIO(), format=kind, dpi=200, metadata=_NO_DATE[kind])
    return file.getvalue()


def _precision_recall(comparison: Comparison) -> Figure:
    figure = Figure((4.8, 4.8), layout="constrained")
    axes, ticks = figure.subplots(), np.linspace(0, 1, 11)
    axes.set(
        xlabel="Recall",
        ylabel="Precision",
        xticks=ticks,
        yticks=ticks,
        xlim=(0, 1),
        ylim=(0, 1),
        aspect=1,
    )
    axes.grid(color="0.92")
    axes.set_axisbelow(True)
    for f in ticks[1:-1]:
        recall = np.geomspace(f / (2 - f), 1, 100)
        axes.plot(recall, f * recall / (2 * recall - f), color=_GREEN, lw=0.6, alpha=0.45)
        axes.text(1.005, f / (2 - f), f"F={f:.1f}", color=_GREEN, size=6, va="center")
    entries = []
    for i, each in enumerate(comparison.evaluations):
        summaries, ink = each.summaries, colour(i)
        best = (summaries["recall"].ods, summaries["precision"].ods)
        (handle,) = axes.plot(*best, "o", color=ink, ms=5, clip_on=False, zorder=4)
        if each.curve:
            curve = np.array(each.curve.curve)
            style = ("-", "--", ":")[i // len(COLOURS) % 3]
            (handle,) = axes.plot(*curve[:, curve[0] > 0], style, color=ink, lw=1.8)
        entries.append((summaries["f"].ods, printable(each.name), handle))
    if comparison.humans:
        (handle,) = axes.plot(*comparison.humans, "D", color=_GREEN, ms=6, clip_on=False)
        entries.append((comparison.humans_f or 0, "Humans", handle))
    entries.sort(key=lambda entry: -entry[0])
    names = [
        f"[F = {f:.3f}] {name if len(name) <= 44 else '…' + name[-43:]}" for f, name, _ in entries
    ]
    title = f"Subset: {comparison.subset}" if comparison.subset else None
    axes.legend(
        [entry[2] for entry in entries],
        names,
        loc="lower left",
        fontsize=8,
        title=title,
        title_fontsize=8,
    )
    return figure


def _figures(comparison: Comparison) -> Iterator[tuple[str, Figure]]:
    if "f" in comparison.metrics:
        yield "Precision against Recall", _precision_recall(comparison)
    for metric in (name for name in comparison.metrics if not TABLE[name].comes_with):
        having = {
            colour(i): e for i, e in enumerate(comparison.evaluations) if metric in e.summaries
        }
        values = {ink: each.summaries[metric].by_image.round(6) for ink, each in having.items()}
        every = np.concatenate(list(values.values()))
        bins = int(np.clip(np.sqrt(len(every) / len(having)) * 1.5, 5, 30))
        edges = np.histogram_bin_edges(every, bins)
        figure, axes = _small_chart(TITLES[metric], "Images")
        for ink, scores in values.items():
            counts = np.histogram(scores, edges)[0]
            axes.stairs(counts, edges, fill=True, fc=f"{ink}30", ec=ink, lw=1.5)
        yield f"Images against {TITLES[metric]}", figure
        for word in {each.cut_word for each in having.values() if each.thresholds is not None}:
            figure, axes = _small_chart(word.capitalize(), TITLES[metric])
            for ink, each in having.items():
                if each.thresholds is not None and each.cut_word == word:
                    axes.plot(each.thresholds, each.summaries[metric].by_cut, ".-", color=ink, ms=3)
            yield f"{TITLES[metric]} against {word}", figure


def _small_chart(x_name: str, y_name: str) -> tuple[Figure, Any]:
    figure = Figure((3.8, 2.8))
    axes = figure.add_axes((0.18, 0.18, 0.78, 0.78), xlabel=x_name, ylabel=y_name, axisbelow=True)
    axes.grid(color="0.92")
    return figure, axes
