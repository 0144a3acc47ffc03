from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fcr_cli.cli.messages import counted, say
from fcr_cli.cli.options import PATH, Checked, cores_option
from fcr_cli.errors import FcrError, SettingError
from fcr_cli.files.datasets import SPLITS, Dataset, open_dataset
from fcr_cli.files.names import image_name
from fcr_cli.metrics.names import METRICS, PAPER_METRICS, PAPER_SIZE
from fcr_cli.settings import SIZE, one_of, some_of, whole

if TYPE_CHECKING:
    from fcr_cli.metrics.evaluation import Evaluation


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """`--truth a.png b.png`, as a shell's wildcard gives it, names two truth files."""
        at = args.index("--truth") + 2 if "--truth" in args else len(args)
        if at < len(args) and Path(args[at - 1]).is_file():
            results_so_far = self.make_parser(ctx).parse_args(args[:at])[0]["results"]
            if results_so_far and isinstance(results_so_far, tuple):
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
    help="BSDS300, BSDS500 or a folder of label maps; or one image's truth files.",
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
    default=",".join(PAPER_METRICS),
    help=f"From {', '.join(METRICS)}, or all.",
)
@click.option("--thresholds", type=Checked(whole(1, 9999)), default=99, help="Cuts of a ucm2.")
@click.option("--hierarchy", is_flag=True, help="Score fcr's .mat files, not its label maps.")
@click.option(
    "--ignore-label", type=int, metavar="N", help="The truth's label for unlabelled pixels."
)
@click.option("--connected", is_flag=True, help="Split the results' classes into regions first.")
@click.option("-o", "--output", type=PATH, help="Write each image's scores to this CSV file.")
@click.option("--report", type=PATH, help="Write a self-contained HTML page to this file.")
@cores_option("--jobs", "Images at a time.")
def command(
    results: tuple[Path, ...],
    truth: tuple[Path, ...],
    split: str,
    size: int | str | None,
    metrics: tuple[str, ...],
    hierarchy: bool,
    output: Path | None,
    report: Path | None,
    jobs: int,
    **protocol_flags: Any,
) -> None:
    """Score RESULTS, a folder or file from any segmenter, against ground truth. Or compare several.

    \b
    Examples:
      fcr evaluate out --truth BSDS300 -o scores.csv
      fcr evaluate ours theirs --truth BSDS500 --split test --metrics all --report report.html
      fcr evaluate result.png --truth first.png second.png
    """
    from tqdm import tqdm

    from fcr_cli.files.results import Paired, pair_results
    from fcr_cli.files.tables import csv_bytes
    from fcr_cli.files.writing import check_not_input, check_writable, write_whole
    from fcr_cli.metrics.evaluation import Protocol
    from fcr_cli.scoring import evaluate_files
    from fcr_cli.views.score_tables import csv_rows

    if len(truth) == 1 and not truth[0].is_file():
        dataset = open_dataset(truth[0])
        paired = [pair_results(each, dataset, split, hierarchy) for each in results]
    elif split == "all" and not any(each.is_dir() for each in results + truth):
        dataset = Dataset({(name := image_name(results[0])): list(truth)})
        paired = [Paired({name: each}) for each in results]
    else:
        raise SettingError(
            "give --truth one folder; or truth files, with result files and no --split"
        )
    for given, (files, other_splits) in zip(results, paired):
        if files.keys() != paired[0].files.keys():
            raise FcrError(f"{given} and {results[0]} are for different images; name whole folders")
        if other_splits:
            say(f"{given}: passed over {counted(other_splits, 'result')} from other splits")
    files_read = [path for each in paired for path in each.files.values()]
    files_read += [path for each in dataset.truths.values() for path in each]
    for path in filter(None, (output, report)):
        check_not_input(path, [*files_read, *dataset.photos.values()])
        check_writable(path.parent)
    if output and report and output.resolve() == report.resolve():
        raise SettingError("-o and --report name one file; give each its own")

    def size_for(metric: str) -> int | None:
        is_papers = size is None and dataset.is_bsds300 and metric in PAPER_METRICS
        return PAPER_SIZE if is_papers else SIZE.parse(size)

    chosen = [metric for metric in METRICS if metric in metrics or "all" in metrics]
    protocol = Protocol({metric: size_for(metric) for metric in chosen}, **protocol_flags)
    bar = partial(tqdm, total=len(paired[0].files), unit="image", leave=False, disable=None)
    evaluations = [
        evaluate_files(str(given), each.files, dataset, protocol, jobs, bar)
        for given, each in zip(results, paired)
    ]
    _print(evaluations)
    contents = {output: csv_bytes(csv_rows(evaluations))} if output else {}
    if report:
        contents[report] = _report(evaluations, [each.files for each in paired], dataset)
    write_whole(contents)


def _print(evaluations: list["Evaluation"]) -> None:
    from fcr_cli.views import score_tables as tables

    for each in evaluations:
        if each.thresholds is not None:
            lines = [each.name, tables.aligned(tables.cuts_table(each)), *tables.cut_extras(each)]
            click.echo("\n".join(lines) + "\n")
    click.echo(
        "\n".join([tables.aligned(tables.main_table(evaluations)), *tables.captions(evaluations)])
    )


def _report(
    evaluations: list["Evaluation"], files: list[dict[str, Path]], dataset: Dataset
) -> bytes:
    from fcr_cli.files.images import read_image
    from fcr_cli.files.labels import read_stored
    from fcr_cli.scoring import labels_at, read_humans
    from fcr_cli.views.report import Example, report

    def load(index: int, image: str, cut: int) -> Example:
        photo, protocol = dataset.photos.get(image), evaluations[index].protocol
        result = labels_at(read_stored(files[index][image]), cut, protocol)
        humans = read_humans(dataset.truths[image], protocol)
        return Example(read_image(photo) if photo else None, result, humans)

    return report(evaluations, load)
