"""The page that `fcr evaluate --report` writes."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from fcr_cli.core.label_arrays import compact
from fcr_cli.core.pixels import Picture
from fcr_cli.core.sizes import fitted, nearest_indices, resampled
from fcr_cli.core.threads import in_threads
from fcr_cli.files.safety.records import Record
from fcr_cli.metrics.evaluation import Comparison
from fcr_cli.metrics.scoring import Result
from fcr_cli.metrics.table import MEANINGS, TABLE, TITLES
from fcr_cli.views import pictures
from fcr_cli.views.html import data_url, filled_template, picture_url, text
from fcr_cli.views.scores import charts, tables

_MOST_HUMANS = 3
_SIDE, _SIDE_OF_MANY, _MANY = 640, 320, 100  # of pictures, and past that many images
_MOST_PICTURED, _EXTREMES = 500, 20  # past that many images, only the extremes have pictures


class Example(NamedTuple):
    photo: Picture | None
    results: list[np.ndarray | Result]  # labels at the best cut, or an edge map
    humans: list[np.ndarray]
    is_lines: bool


def report(
    comparison: Comparison,
    load: Callable[[str], Example],
    origins: list[Record | None],
    record: Record,
    threads: int,
) -> bytes:
    """`origins` are a record of each result's files, if fcr made them."""
    evaluations = comparison.evaluations
    legend = (
        f'<span><i style="background:{charts.colour(i)}"></i>{text(each.title)}</span>'
        for i, each in enumerate(evaluations)
    )
    drawn = charts.report_charts(comparison).items()
    cuts = (
        f"<details><summary>{text(each.name)}: each cut, ODS and OIS</summary>"
        f"{_table(tables.cuts_table(each))}{_paragraphs(tables.cut_extras(each))}</details>"
        for each in evaluations
        if each.thresholds is not None
    )
    classes = (
        f"<details open><summary>{text(each.name)}: each class</summary>"
        f"{_table(tables.class_table(each))}</details>"
        for each in evaluations
        if each.by_class
    )
    rankings, count = _rankings(comparison), len(evaluations[0].images)
    merits = np.array(list(rankings.values()))
    ranks = merits.argsort(1).argsort(1)
    pictured = (np.minimum(ranks, count - 1 - ranks) < _EXTREMES).any(0) | (count <= _MOST_PICTURED)
    section = partial(_section, comparison, load, merits, np.asarray(pictured))
    parts = {
        "title": text(", ".join(each.name for each in evaluations)),
        "origins": _definitions(zip((each.name for each in evaluations), map(_origin, origins))),
        "meanings": _definitions((TITLES[each], _meaning(each)) for each in comparison.metrics),
        "verdicts": _paragraphs(tables.verdicts(comparison)),
        "captions": _paragraphs(tables.captions(comparison)),
        "table": _table(tables.main_table(comparison)),
        "legend": "".join(legend),
        "charts": "".join(
            f'<img src="{data_url(svg, "svg+xml")}" alt="{name}">' for name, svg in drawn
        ),
        "cuts": "".join([*cuts, *classes]),
        "rankings": "".join(f"<option>{text(name)}</option>" for name in rankings),
        "images": "".join(in_threads(section, range(count), threads)),
        "record": record,
    }
    return filled_template("scores/report.html", parts)


def _paragraphs(lines: Iterable[str]) -> str:
    return "".join(f"<p>{text(line)}</p>" for line in lines)


def _definitions(pairs: Iterable[tuple[str, str]]) -> str:
    return "".join(f"<dt>{text(term)}<dd>{text(words)}" for term, words in pairs)


def _origin(made: Record | None) -> str:
    if made is None:
        return "Its files were not made by fcr, and state no method."
    settings = {name: value for name, value in made.settings.items() if value != "none"}
    method = f", method {settings.pop('method')}" if "method" in settings else ""
    listed = ", ".join(f"{name} {value.replace('/', ',')}" for name, value in settings.items())
    return f"fcr {made.fields.get('version')}{method}{f': {listed}' if listed else ''}."


def _meaning(metric: str) -> str:
    better = {1: " Higher is better.", -1: " Lower is better.", 0: ""}[TABLE[metric].sign]
    return f"{MEANINGS[metric]}.{better}"


def _table(table: tables.Table) -> str:
    rows = ["<tr>" + "".join(f"<th>{text(cell)}</th>" for cell in table[0])]
    for row in table[1:]:
        start = '<tr class="minor">' if row[0].startswith("  ") else "<tr>"
        rows.append(start + "".join(f"<td>{text(cell)}</td>" for cell in row))
    return f'<div class="scroll"><table>{"".join(rows)}</table></div>'


def _rankings(comparison: Comparison) -> dict[str, np.ndarray]:
    """The ways to order the images, each with a figure that is higher for a better image."""
    rankings = {}
    for metric in comparison.metrics:
        having = comparison.having(metric)
        merits = [(TABLE[metric].sign or 1) * each.summaries[metric].by_image for each in having]
        for each, merit in zip(having, merits):
            rankings[f"{TITLES[metric]} of {each.name}"] = merit
        for each, merit in zip(having[1:], merits[1:]):
            name = f"{TITLES[metric]}: gain of {each.name} on {having[0].name}"
            rankings[name] = merit - merits[0]
    return rankings


def _section(
    comparison: Comparison,
    load: Callable[[str], Example],
    merits: np.ndarray,
    pictured: np.ndarray,
    index: int,
) -> str:
    """One image, with all results side by side."""
    name = list(comparison.evaluations[0].images)[index]
    captions = [
        f"{each.name}\n"
        + ", ".join(f"{TITLES[m]}\xa0{s.by_image[index]:.3f}" for m, s in each.summaries.items())
        for each in comparison.evaluations
    ]
    tiles = [(caption, "") for caption in captions]
    if pictured[index]:
        photo, results, humans, is_lines = load(name)
        side = _SIDE if np.count_nonzero(pictured) <= _MANY else _SIDE_OF_MANY
        shape = fitted(humans[0].shape, side)
        tiles = [(caption, _map_url(each, shape)) for caption, each in zip(captions, results)]
        for number, each in enumerate(humans[:_MOST_HUMANS], 1):
            shown = Result(edges=each * 1.0) if is_lines else each
            tiles.append((f"Truth {number} of {len(humans)}", _map_url(shown, shape)))
        if photo is not None:
            small = pictures.reduced(photo.rgb, photo.shown(), side)[0]
            tiles.insert(0, ("Photo", picture_url(small, 80)))
    figures = "".join(
        "<figure>"
        + (f'<button aria-label="Enlarge"><img src="{url}" alt=""></button>' if url else "")
        + f"<figcaption>{text(caption)}</figcaption></figure>"
        for caption, url in tiles
    )
    data = " ".join(f"{each:.6g}" for each in merits[:, index])
    body = f'<h3>{text(name)}</h3><div class="maps">{figures}</div>'
    return f'<section data-merits="{data}">{body}</section>'


def _map_url(values: np.ndarray | Result, shape: tuple[int, int]) -> str:
    if isinstance(values, Result):
        strongest = values.pixels
        for axis, size in enumerate(shape):  # so that thin lines survive
            starts = nearest_indices(strongest.shape[axis], size)
            strongest = np.maximum.reduceat(strongest, starts, axis)
        return picture_url(pictures.grey_levels(1 - strongest))
    small = resampled(values, shape)
    numbers = (compact(np.asarray(small)) + 1) * ~np.ma.getmaskarray(small)
    return picture_url(pictures.false_colours(numbers))
