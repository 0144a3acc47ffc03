"""Scores as tables: to read, and to load into a spreadsheet."""

from collections.abc import Callable, Sequence

from fcr_cli.metrics.evaluation import Evaluation, Protocol
from fcr_cli.metrics.names import PAPER_METRICS, TITLES
from fcr_cli.metrics.summary import CONFIDENCE, RESAMPLES, Summary, interval

Table = list[list[str]]
_SPREADS = ("low", "high", "diff", "diff_low", "diff_high")


def captions(evaluations: Sequence[Evaluation]) -> list[str]:
    first = evaluations[0]
    sizes = "; ".join(
        f"{', '.join(TITLES[metric] for metric in metrics)} at "
        + ("native size" if size is None else f"longest side {size}")
        for size, metrics in _by_size(first.protocol).items()
    )
    lines = [f"{len(first.images)} image{'s' * (len(first.images) > 1)}. {sizes}."]
    if len(evaluations) > 1:
        lines.append(
            f"In brackets: {CONFIDENCE:.0%} intervals from {RESAMPLES} bootstrap samples of the "
            f"images. Differences are paired, from {first.name}."
        )
    if any(each.thresholds is not None for each in evaluations):
        lines.append(
            "ODS: the best single cut for each score. OIS: the best for each image. "
            "Both are chosen with the truth."
        )
    return lines


def main_table(evaluations: Sequence[Evaluation]) -> Table:
    """A row for each segmenter."""
    first, compared = evaluations[0], len(evaluations) > 1
    table = [["Results", *(TITLES[metric] for metric in first.summaries)]]
    for each in evaluations:
        table.append(_row(each.title, each, lambda summary: f"{summary.ods:.4f}"))
        if compared:
            spreads = [_spread(summary, first) for summary in each.summaries.values()]
            table.append(["  interval", *(f"[{s[0]:.4f}, {s[1]:.4f}]" for s in spreads)])
            if each is not first:
                table.append(["  difference", *(f"{s[2]:+.4f}" for s in spreads)])
                table.append(["  its interval", *(f"[{s[3]:+.4f}, {s[4]:+.4f}]" for s in spreads)])
    return table


def cuts_table(evaluation: Evaluation) -> Table:
    """For a hierarchy or a series."""
    thresholds = evaluation.thresholds
    assert thresholds is not None
    word, summaries = evaluation.cut_word, evaluation.summaries
    table = [[word.capitalize(), *(TITLES[metric] for metric in summaries)]]
    table += [
        [name, *(f"{value:.6f}" for value in values.values())]
        for name, values in _cut_rows(evaluation, "")
    ]
    table.append(_row(f"ODS {word}", evaluation, lambda each: f"{thresholds[each.best_cut]:g}"))
    return table


def _cut_rows(evaluation: Evaluation, prefix: str) -> list[tuple[str, dict[str, float]]]:
    summaries = evaluation.summaries.items()
    rows = [
        (f"{prefix}{threshold:g}", {metric: float(each.by_cut[i]) for metric, each in summaries})
        for i, threshold in enumerate(
            [] if evaluation.thresholds is None else evaluation.thresholds
        )
    ]
    rows.append(("ODS", {metric: each.ods for metric, each in summaries}))
    rows.append(("OIS", {metric: each.ois for metric, each in summaries}))
    return rows


def cut_extras(evaluation: Evaluation) -> list[str]:
    lines = []
    if covering := evaluation.summaries.get("covering"):
        best = covering.share_of_area(evaluation.best_covered)
        lines.append(f"Covering by the best regions of all cuts: {best:.6f}")
    if f := evaluation.summaries.get("f"):
        lines.append(f"Area under the precision-recall curve: {f.curve_area:.6f}")
    return lines


def aligned(table: Table) -> str:
    widths = [max(map(len, column)) for column in zip(*table)]
    return "\n".join(
        "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
        for name, *cells in table
    )


def csv_rows(evaluations: Sequence[Evaluation]) -> list[list[object]]:
    """docs/evaluate.md describes the columns."""
    first, compared = evaluations[0], len(evaluations) > 1
    metrics, sizes = (
        list(dict.fromkeys([*PAPER_METRICS, *first.summaries])),
        _by_size(first.protocol),
    )
    has_cuts = any(each.thresholds is not None for each in evaluations)

    def row(each: Evaluation, name: str, values: dict, cut: str, side: int | None = None) -> list:
        scores = [round(float(values[m]), 9) if m in values else None for m in metrics]
        scored_at = [min(size or side, side) if side else size or "native" for size in sizes]
        cut = "" if each.thresholds is None else cut
        return [name, *scores, *scored_at, *[cut] * has_cuts, *[each.name] * compared]

    header = ["image", *(TITLES[metric] for metric in metrics), "size", "size_covering_f"]
    header = header[: 1 + len(metrics) + len(sizes)] + ["cut"] * has_cuts + ["results"] * compared
    header += [f"{TITLES[m]}_{part}" for m in first.summaries for part in _SPREADS if compared]
    rows = []
    for each in evaluations:
        for i, (image, side) in enumerate(zip(each.images, each.sides)):
            values = {metric: summary.by_image[i] for metric, summary in each.summaries.items()}
            rows.append(row(each, image, values, "ODS", side))
        if each.thresholds is not None:
            cuts = _cut_rows(each, f"{each.cut_word} ")
            rows += [row(each, name, values, name.split()[-1]) for name, values in cuts]
    for each in evaluations:
        rows.append(row(each, "overall", {m: s.ods for m, s in each.summaries.items()}, "ODS"))
        if compared:
            rows[-1] += [round(x, 9) for s in each.summaries.values() for x in _spread(s, first)]
    return [[*header], *(each + [None] * (len(header) - len(each)) for each in rows)]


def _row(name: str, evaluation: Evaluation, cell: Callable[[Summary], str]) -> list[str]:
    return [name, *map(cell, evaluation.summaries.values())]


def _spread(summary: Summary, first: Evaluation) -> tuple[float, ...]:
    """The values of `_SPREADS`."""
    base = first.summaries[summary.metric]
    paired = summary.resampled - base.resampled
    return *interval(summary.resampled), summary.ods - base.ods, *interval(paired)


def _by_size(protocol: Protocol) -> dict[int | None, list[str]]:
    groups: dict[int | None, list[str]] = {}
    for metric, size in protocol.sizes.items():
        groups.setdefault(size, []).append(metric)
    return groups
