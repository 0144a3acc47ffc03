"""The usual table of a paper on the Berkeley benchmark, in LaTeX and Markdown."""

import re
import string
import unicodedata
from collections.abc import Callable
from typing import Any

from fcr_cli.files.names import printable
from fcr_cli.files.safety.records import Record
from fcr_cli.metrics.evaluation import Comparison
from fcr_cli.metrics.table import TABLE, TITLES
from fcr_cli.views.scores.tables import Table, captions

_LATEX = {
    **{letter: "\\" + letter for letter in "#$%&_{}"},
    **{"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"},
    **{'"': r"\texttt{\char34}", "`": r"\texttt{\char18}"},
}
_LATEX_ACCENTS = "\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327"  # that its default fonts have


def latex(comparison: Comparison, record: Record) -> bytes:
    """A `tabular` that needs no package, to `\\input` inside a `table`."""
    header, *rows = _cells(comparison, _latex_text, "\\textbf{{{}}}".format, "--")
    lines = [
        f"% {_one_line(line)}" for line in (*captions(comparison, intervals=False), str(record))
    ]
    lines += [rf"\begin{{tabular}}{{l{'c' * (len(header) - 1)}}}", r"\hline"]
    lines += [" & ".join(header) + r" \\", r"\hline", *(" & ".join(row) + r" \\" for row in rows)]
    lines.append(r"\hline")
    if comparison.subset:
        lines.append(rf"\multicolumn{{{len(header)}}}{{l}}{{Subset: {comparison.subset}}} \\")
    return "\n".join([*lines, "\\end{tabular}\n"]).encode()


def markdown(comparison: Comparison, record: Record) -> bytes:
    header, *rows = _cells(comparison, _markdown_text, "**{}**".format, "–")
    rule = [":--", *["--:"] * (len(header) - 1)]
    lines = [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]
    notes = " ".join(map(_markdown_text, captions(comparison, intervals=False)))
    return "\n".join([*lines, "", notes, "", f"<!-- {record} -->\n"]).encode()


def _cells(
    comparison: Comparison, text: Callable[[str], str], bold: Callable[[str], str], none: str
) -> Table:
    """Boundaries first, as papers have them. The humans are never the best."""
    evaluations = comparison.evaluations
    metrics = sorted(
        (m for m in comparison.metrics if "f" not in TABLE[m].comes_with), key=lambda m: m != "f"
    )
    table = [["Method"], *([text(each.name)] for each in evaluations)]
    human = comparison.humans_f
    humans = ["Humans"]
    for metric in metrics:
        own = [each.summaries.get(metric) for each in evaluations]
        columns: dict[str, list[Any]] = {"ODS": [s and s.ods for s in own]}
        if any(s and e.thresholds is not None for s, e in zip(own, evaluations)):
            columns["OIS"] = [s and s.ois for s in own]
            if metric == "f":
                columns["AP"] = [each.curve and each.curve.curve_area for each in evaluations]
                columns["R50"] = [each.curve and each.curve.recall_at_half for each in evaluations]
        for name, values in columns.items():
            heading = name if metric == "f" else f"{TITLES[metric]} {name}"
            table[0].append(TITLES[metric] if len(columns) == 1 else heading)
            sign, digits = TABLE[metric].sign, 3 if TABLE[metric].sign else 1
            best = max(sign * round(each, digits) for each in values if each is not None)
            for row, value in zip(table[1:], values):
                cell = none if value is None else f"{value:.{digits}f}"
                is_best = value is not None and sign and sign * round(value, digits) == best
                row.append(bold(cell) if is_best else cell)
            has_humans = human and metric == "f" and name in ("ODS", "OIS")
            humans.append(f"{human:.3f}" if has_humans else none)
    return [table[0], humans, *table[1:]] if human else table


def _one_line(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in printable(text))


def _latex_text(text: str) -> str:
    def letter(each: str) -> str:
        base, *marks = list(unicodedata.normalize("NFD", each))
        fits_font = len(marks) < 2 and all(mark in _LATEX_ACCENTS for mark in marks)
        if (base.isascii() and fits_font and each < "ƀ") or each in "ßæÆøØłŁ":
            return _LATEX.get(each, each)
        return f"{{[}}U+{ord(each):04X}]"

    letters = map(letter, unicodedata.normalize("NFC", _one_line(text)))
    return re.sub(r"-(?=-)", "-{}", "".join(letters))


def _markdown_text(text: str) -> str:
    special = set(string.punctuation) - set(".,;:%/-+=()?'\"")
    return "".join("\\" + each if each in special else each for each in _one_line(text))
