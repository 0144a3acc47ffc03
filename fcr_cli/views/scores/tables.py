"""Scores as text and tables: to read, and to load into a spreadsheet."""

from collections.abc import Iterator

import numpy as np

from fcr_cli.core.words import counted
from fcr_cli.metrics.evaluation import Comparison, Evaluation
from fcr_cli.metrics.intervals import CONFIDENCE, FEWEST_FOR_INTERVALS
from fcr_cli.metrics.summary import Spread
from fcr_cli.metrics.table import MATCH_TOLERANCE, PAPER_METRICS, TABLE, TITLES

Table = list[list[str]]
_LEAST_SHOWN = 5e-5  # a smaller difference is printed as 0.0000


def summary(comparison: Comparison) -> str:
    """What `fcr evaluate` prints."""
    blocks = [
        "\n".join([each.name, aligned(cuts_table(each)), *cut_extras(each), ""])
        for each in comparison.evaluations
        if each.thresholds is not None
    ]
    blocks += [
        "\n".join([each.name, aligned(class_table(each)), ""])
        for each in comparison.evaluations
        if each.by_class
    ]
    return "\n".join(
        [*blocks, aligned(main_table(comparison)), *captions(comparison), *verdicts(comparison)]
    )


def captions(comparison: Comparison, intervals: bool = True) -> list[str]:
    first = comparison.evaluations[0]
    count, scored = len(first.images), first.images.values()
    sizes = "; ".join(
        f"{', '.join(TITLES[metric] for metric in metrics)} at "
        + ("native size" if size is None else f"longest side {size}")
        for size, metrics in _by_size(comparison).items()
    )
    fewest, most = min(each.humans for each in scored), max(each.humans for each in scored)
    maps = f"{fewest} to {most} truth maps" if fewest < most else counted(most, "truth map")
    shares = [each.share for each in scored]
    least = f" ({_percent(min(shares))} in one image)" if np.ptp(shares) > 0.001 else ""
    images = f"Subset: {comparison.subset}" if comparison.subset else counted(count, "image")
    lines = [
        f"{images}. {sizes}.",
        f"{maps} for each image; {_percent(np.mean(shares))} of the pixels were scored{least}.",
    ]
    if "f" in comparison.metrics and first.protocol.tolerance != MATCH_TOLERANCE:
        lines.append(f"F matches within {first.protocol.tolerance:g} of the diagonal.")
    if "pq" in comparison.metrics:
        lines.append("PQ and F1 match segments that overlap by more than 0.5.")
    if first.protocol.nms:
        lines.append("Edge maps were thinned by non-maximum suppression.")
    if len(comparison.evaluations) > 1 and intervals:
        lines.append(
            f"In brackets: {CONFIDENCE:.0%} intervals over the images. "
            f"Differences are paired, from {first.name}."
            if count >= FEWEST_FOR_INTERVALS
            else f"Differences are from {first.name}. Too few images for intervals, "
            f"which need {FEWEST_FOR_INTERVALS}."
        )
    if any(each.thresholds is not None for each in comparison.evaluations):
        lines.append(
            "ODS: the best single cut for each score. OIS: the best for each image. "
            "Both are chosen with the truth."
        )
    return lines + comparison.notes


def _percent(share: float | np.floating) -> str:
    """Never 100% unless it is all."""
    return "100%" if share == 1 else f"{min(share, 0.999):.1%}"


def verdicts(comparison: Comparison) -> list[str]:
    """For each score, which result is best, and whether it is clearly ahead of the next."""
    lines = []
    for metric in (name for name in comparison.metrics if not TABLE[name].comes_with):
        sign, having = TABLE[metric].sign, comparison.having(metric)
        if len(having) < 2:
            continue
        best, second, *_ = sorted(having, key=lambda each: -sign * each.summaries[metric].ods)
        spread = Spread.of(best.summaries[metric], second.summaries[metric])
        if abs(spread.diff) < _LEAST_SHOWN and not spread.is_significant:
            lines.append(f"{TITLES[metric]}: {best.name} and {second.name} are level.")
            continue
        if np.isnan(spread.diff_low):
            judgement = "there are too few images to say whether that is more than chance"
        else:
            judgement = f"the difference is {'' if spread.is_significant else 'not '}significant"
        lines.append(
            f"{TITLES[metric]}: {best.name} is better than {second.name} "
            f"by {abs(spread.diff):.4f}; {judgement}."
        )
    return lines


def main_table(comparison: Comparison) -> Table:
    """A row for each segmenter."""
    evaluations, metrics = comparison.evaluations, comparison.metrics
    table = [["Results", *(TITLES[metric] for metric in metrics)]]
    for each in evaluations:
        scores = (f"{each.summaries[m].ods:.4f}" if m in each.summaries else "-" for m in metrics)
        table.append([each.title, *scores])
        if len(evaluations) == 1:
            continue
        has_intervals = len(each.images) >= FEWEST_FOR_INTERVALS
        spreads = _spreads(each, comparison)
        forms = {"  interval": "[{0.low:.4f}, {0.high:.4f}]"} if has_intervals else {}
        if each is not evaluations[0]:
            forms["  difference"] = "{0.diff:+.4f}"
            if has_intervals:
                forms["  its interval"] = "[{0.diff_low:+.4f}, {0.diff_high:+.4f}]"
        for name, form in forms.items():
            cells = (form.format(spreads[m]) if m in spreads else "" for m in metrics)
            table.append([name, *cells])
    return table


def _spreads(evaluation: Evaluation, comparison: Comparison) -> dict[str, Spread]:
    """Each from the first result that has the score."""
    return {
        metric: Spread.of(own, comparison.having(metric)[0].summaries[metric])
        for metric, own in evaluation.summaries.items()
    }


def cuts_table(evaluation: Evaluation) -> Table:
    """For a hierarchy, a series or edge maps."""
    thresholds, word, summaries = evaluation.thresholds, evaluation.cut_word, evaluation.summaries
    assert thresholds is not None
    return [
        [word.capitalize(), *(TITLES[metric] for metric in summaries)],
        *(
            [name, *(f"{v:.6f}" for v in values.values())]
            for name, values in _cut_rows(evaluation, "")
        ),
        [f"ODS {word}", *(f"{thresholds[each.best_cut]:g}" for each in summaries.values())],
    ]


def class_table(evaluation: Evaluation) -> Table:
    metrics = [metric for metric in evaluation.summaries if TABLE[metric].by_class]
    table = [["Class", *(TITLES[metric].removeprefix("m") for metric in metrics)]]
    for name, row in evaluation.by_class.items():
        table.append([name, *(f"{row[each]:.4f}" if each in row else "-" for each in metrics)])
    return table


def _cut_rows(evaluation: Evaluation, prefix: str) -> Iterator[tuple[str, dict[str, float]]]:
    summaries = evaluation.summaries.items()
    for i, threshold in enumerate([] if evaluation.thresholds is None else evaluation.thresholds):
        yield f"{prefix}{threshold:g}", {metric: float(s.by_cut[i]) for metric, s in summaries}
    yield "ODS", {metric: each.ods for metric, each in summaries}
    yield "OIS", {metric: each.ois for metric, each in summaries}


def cut_extras(evaluation: Evaluation) -> list[str]:
    lines = []
    if "covering" in evaluation.summaries:
        lines.append(f"Covering by the best regions of all cuts: {evaluation.best_covering:.6f}")
    if f := evaluation.curve:
        lines.append(f"Area under the precision-recall curve: {f.curve_area:.6f}")
        lines.append(
            f"F: ODS {f.ods:.4f}, OIS {f.ois:.4f}, AP {f.curve_area:.4f} (that area), "
            f"R50 {f.recall_at_half:.4f}"
        )
    return lines


def aligned(table: Table) -> str:
    widths = [max(map(len, column)) for column in zip(*table)]
    return "\n".join(
        "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
        for name, *cells in table
    )


def csv_rows(comparison: Comparison) -> list[list[object]]:
    """docs/evaluate.md describes the columns."""
    evaluations, sizes = comparison.evaluations, _by_size(comparison)
    compared, size_names = len(evaluations) > 1, ["size", "size_covering_f"][: len(sizes)]

    def row(each: Evaluation, name: str, values: dict, cut: str, side: int | None = None) -> dict:
        scored = [each.images[name]] if side else list(each.images.values())
        cells = {"image": name, "results": each.name, "subset": comparison.subset}
        cells |= {"cut": "" if each.thresholds is None else cut}
        numbers = {TITLES[metric]: value for metric, value in values.items()}
        humans = [each.humans for each in scored]
        numbers["truth_maps"] = humans[0] if side else np.mean(humans)
        numbers["scored_share"] = np.mean([s.share for s in scored])
        if each.curve and not side and cut == "ODS":
            numbers |= {"AP": each.curve.curve_area, "R50": each.curve.recall_at_half}
        scored_at: list = [size or "native" for size in sizes]
        if side:
            scored_at = [min(size or side, side) for size in sizes]
        return cells | numbers | dict(zip(size_names, scored_at))

    rows = []
    for each in evaluations:
        for i, (image, scored) in enumerate(each.images.items()):
            values = {metric: own.by_image[i] for metric, own in each.summaries.items()}
            rows.append(row(each, image, values, "ODS", scored.side))
        if each.thresholds is not None:
            cuts = _cut_rows(each, f"{each.cut_word} ")
            rows += [row(each, name, values, name.split()[-1]) for name, values in cuts]
        rows += [row(each, f"class {name}", own, "") for name, own in each.by_class.items()]
    for each in evaluations:
        overall = {metric: own.ods for metric, own in each.summaries.items()}
        rows.append(row(each, "overall", overall, "ODS"))
        for metric, spread in _spreads(each, comparison).items() if compared else []:
            rows[-1] |= {
                f"{TITLES[metric]}_{part}": value for part, value in spread._asdict().items()
            }
    metrics = dict.fromkeys([*PAPER_METRICS, *comparison.metrics])
    header = ["image", *(TITLES[metric] for metric in metrics), *size_names]
    if any(each.thresholds is not None for each in evaluations):
        header.append("cut")
    if compared:
        header.append("results")
        header += [f"{TITLES[m]}_{part}" for m in comparison.metrics for part in Spread._fields]
    if any(each.curve for each in evaluations):
        header += ["AP", "R50"]
    header += ["truth_maps", "scored_share"]
    if comparison.subset:
        header.append("subset")
    return [[*header], *([_rounded(each.get(name)) for name in header] for each in rows)]


def _rounded(cell: object) -> object:
    if not isinstance(cell, float):
        return cell
    return None if np.isnan(cell) else round(float(cell), 9)


def _by_size(comparison: Comparison) -> dict[int | None, list[str]]:
    groups: dict[int | None, list[str]] = {}
    for metric, size in comparison.evaluations[0].protocol.sizes.items():
        if metric in comparison.metrics:
            groups.setdefault(size, []).append(metric)
    return groups
