from pathlib import Path
from typing import Any

import click

from fcr_cli.cli.messages import progress, say
from fcr_cli.cli.options import FORCE, LABELS, MARKS_OPTIONS, PATH, Checked, jobs_option
from fcr_cli.core.settings import IGNORED, SIZE, one_of, some_of
from fcr_cli.core.words import counted
from fcr_cli.files.datasets.layouts import MASKS, SHADES, SPLITS
from fcr_cli.metrics.table import (
    MATCH_TOLERANCE,
    METRICS,
    PAPER_METRICS,
    PAPER_SIZE,
    THRESHOLDS,
    TOLERANCE,
)


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """`--truth a.png b.png`, as a shell's wildcard gives it, names two truth files."""
        at = args.index("--truth") + 2 if "--truth" in args else len(args)
        if at < len(args) and Path(args[at - 1]).is_file():
            so_far = click.Context(self, resilient_parsing=True)
            super().parse_args(so_far, args[:at])
            results = so_far.params.get("results")
            if isinstance(results, tuple) and results:
                while at < len(args) and not args[at].startswith("-"):
                    args.insert(at, "--truth")
                    at += 2
        return super().parse_args(ctx, args)


@click.command("evaluate", cls=_Command, context_settings={"show_default": True})
@click.argument("results", nargs=-1, required=True, type=PATH)
@click.option(
    "--truth",
    type=PATH,
    required=True,
    multiple=True,
    help="BSDS300, BSDS500, BIPED, a folder of maps or a COCO file; or one image's truth files.",
)
@click.option(
    "--split",
    type=Checked(one_of([*SPLITS, "all"])),
    default="all",
    help="train, val, test or all.",
)
@click.option(
    "--size",
    type=Checked(SIZE),
    help=f"Longest side to score at.  [default: {PAPER_SIZE} for the first four scores on "
    "BSDS300, else native]",
)
@click.option(
    "--metrics",
    type=Checked(some_of([*METRICS, "all"])),
    help=f"From {', '.join(METRICS)}, or all (but the last two).  "
    f"[default: {','.join(PAPER_METRICS)}; "
    "f for edge maps and boundaries]",
)
@click.option(
    "--thresholds", type=Checked(THRESHOLDS), default=99, help="Cuts of a ucm2 or an edge map."
)
@click.option("--hierarchy", is_flag=True, help="Score fcr's .mat files, not its label maps.")
@click.option("--edges", is_flag=True, help="The results are soft edge maps.")
@click.option("--invert", is_flag=True, help="Their edges are dark on white.")
@click.option(
    "--label-maps",
    metavar="RESULT",
    type=PATH,
    multiple=True,
    help="One of RESULTS that holds label maps, among edge maps; repeatable.",
)
@click.option(
    "--nms/--no-nms", default=None, help="Thin them first as papers do, or keep thick ones."
)
@click.option(
    "--tolerance",
    type=Checked(TOLERANCE),
    default=MATCH_TOLERANCE,
    help="F's matching distance, as a share of the diagonal.",
)
@LABELS
@click.option(
    "--masks",
    type=Checked(one_of(MASKS)),
    help="objects or people: what an image's several masks in the truth are.",
)
@click.option(
    "--boundaries",
    type=Checked(one_of(SHADES)),
    help="bright or dark: the truth is boundary maps, with such lines.",
)
@click.option(
    "--variable",
    metavar="NAME",
    multiple=True,
    help="The map to take from a .mat or .npz of several; repeatable.",
)
@click.option(
    "--ignore-label",
    type=Checked(IGNORED),
    help="The truth's label or colour for unlabelled pixels.",
)
@click.option("--connected", is_flag=True, help="Split the results' classes into regions first.")
@MARKS_OPTIONS
@click.option("--subset", is_flag=True, help="Score only the images that have results.")
@click.option(
    "-o",
    "--output",
    type=PATH,
    help="Write each image's scores (.csv), or a table for a paper (.tex, .md).",
)
@click.option("--plot", type=PATH, help="Draw precision against recall (.pdf, .svg, .png).")
@click.option("--report", type=PATH, help="Write a self-contained HTML page to this file.")
@click.option("--photos", type=PATH, help="The folder of the photos, to show them in the report.")
@FORCE
@jobs_option("Images at a time.")
def command(
    results: tuple[Path, ...],
    truth: tuple[Path, ...],
    output: Path | None,
    plot: Path | None,
    report: Path | None,
    force: bool,
    **flags: Any,
) -> None:
    """Score RESULTS, a folder or file from any segmenter, against ground truth. Or compare several.

    \b
    Examples:
      fcr evaluate out --truth BSDS300 -o scores.csv
      fcr evaluate ours theirs --truth BSDS500 --split test --metrics all --report report.html
      fcr evaluate edges --truth BSDS500 --split test --edges --nms -o table.tex --plot curve.pdf
      fcr evaluate out --truth classes --metrics miou,pq --ignore-label 0
      fcr evaluate result.png --truth first.png second.png
    """
    from fcr_cli.run.scoring.evaluate import Options
    from fcr_cli.run.scoring.jobs import job_for
    from fcr_cli.run.scoring.reporting import evaluate_to_files
    from fcr_cli.views.scores.tables import summary

    job = job_for(results, truth, Options(**flags))
    for given, paired in zip(results, job.paired):
        if paired.other_splits:
            say(f"{given}: passed over {counted(paired.other_splits, 'result')} from other splits")
    click.echo(summary(evaluate_to_files(job, output, report, plot, force, progress)))
