"""The page that `fcr evaluate --report` writes."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from fcr_cli.metrics.contingency import compact
from fcr_cli.metrics.evaluation import Evaluation
from fcr_cli.metrics.names import TITLES
from fcr_cli.metrics.tally import LOWER_IS_BETTER
from fcr_cli.sizes import fitted, resampled
from fcr_cli.views import charts, pictures, score_tables
from fcr_cli.views.html import data_url, filled_template, text

_EXTREMES, _MOST_HUMANS, _SIDE = 3, 5, 240


class Example(NamedTuple):
    photo: np.ndarray | None
    result: np.ndarray
    humans: list[np.ndarray]


Loader = Callable[[int, str, int], Example]  # from the segmenter's index, the image and the cut


def report(evaluations: Sequence[Evaluation], load: Loader) -> bytes:
    summaries = evaluations[0].summaries
    legend = (
        f'<span><i style="background:{charts.colour(i)}"></i>{text(each.title)}</span>'
        for i, each in enumerate(evaluations)
    )
    distributions = (
        charts.histograms(TITLES[name], [each.summaries[name].by_image for each in evaluations])
        for name in evaluations[0].protocol.sizes
    )
    parts = {
        "title": text(", ".join(each.name for each in evaluations)),
        "captions": _paragraphs(score_tables.captions(evaluations)),
        "table": _table(score_tables.main_table(evaluations)),
        "legend": "".join(legend),
        "distributions": "".join(distributions),
        "curves": _curves(evaluations),
        "ranked_by": TITLES[next(iter(summaries))],
        "extremes": "".join(_extremes(each, i, load) for i, each in enumerate(evaluations)),
    }
    return filled_template("report.html", parts)


def _paragraphs(lines: Iterable[str]) -> str:
    return "".join(f"<p>{text(line)}</p>" for line in lines)


def _table(table: score_tables.Table) -> str:
    rows = ["<tr>" + "".join(f"<th>{text(cell)}</th>" for cell in table[0])]
    for row in table[1:]:
        start = '<tr class="minor">' if row[0].startswith("  ") else "<tr>"
        rows.append(start + "".join(f"<td>{text(cell)}</td>" for cell in row))
    return f'<div class="scroll"><table>{"".join(rows)}</table></div>'


def _curves(evaluations: Sequence[Evaluation]) -> str:
    drawn, tables = [], ""
    if "f" in evaluations[0].summaries:
        lines = [charts.Line(*each.summaries["f"].curve, i) for i, each in enumerate(evaluations)]
        drawn.append(charts.chart("Recall", "Precision", lines, unit_square=True))
    for word in ("threshold", "cut"):
        for name in evaluations[0].protocol.sizes:
            lines = [
                charts.Line(each.thresholds, each.summaries[name].by_cut, i)
                for i, each in enumerate(evaluations)
                if each.thresholds is not None and each.cut_word == word
            ]
            drawn += [charts.chart(word.capitalize(), TITLES[name], lines)] if lines else []
    for each in evaluations:
        if each.thresholds is not None:
            tables += f"<details><summary>{text(each.name)}: each cut, ODS and OIS</summary>"
            tables += _table(score_tables.cuts_table(each))
            tables += _paragraphs(score_tables.cut_extras(each)) + "</details>"
    return f'<h2>Curves</h2><div class="charts">{"".join(drawn)}</div>{tables}' if drawn else ""


def _extremes(evaluation: Evaluation, index: int, load: Loader) -> str:
    metric, summary = next(iter(evaluation.summaries.items()))
    order = np.argsort(summary.by_image * (1 if metric in LOWER_IS_BETTER else -1), kind="stable")
    best = order[: min(_EXTREMES, (len(order) + 1) // 2)]
    parts = [f"<h3>{text(evaluation.title)}</h3>"]
    for rank, chosen in (("Best", best), ("Worst", order[len(best) :][::-1][:_EXTREMES])):
        for i in chosen:
            photo, result, humans = load(index, evaluation.images[i], summary.best_cut)
            shape = fitted(humans[0].shape, _SIDE)
            tiles = [("Result", _map_url(result, shape))]
            tiles += [
                (f"Human {n}", _map_url(m, shape)) for n, m in enumerate(humans[:_MOST_HUMANS], 1)
            ]
            if photo is not None:
                tiles.insert(0, ("Photo", data_url(resampled(photo[..., :3], shape))))
            figures = "".join(
                f'<figure><img src="{url}" alt="{name}"><figcaption>{name}</figcaption></figure>'
                for name, url in tiles
            )
            heading = f"{rank}: {evaluation.images[i]}, {TITLES[metric]} {summary.by_image[i]:.4f}"
            parts.append(f'<h4>{text(heading)}</h4><div class="maps">{figures}</div>')
    return "".join(parts)


def _map_url(labels: np.ndarray, shape: tuple[int, int]) -> str:
    small = resampled(labels, shape)
    numbers = (compact(np.asarray(small)) + 1) * ~np.ma.getmaskarray(small)
    return data_url(pictures.false_colours(numbers), "png")
