"""Score, and write the tables, the report and the plot."""

from collections.abc import Callable, Iterable
from pathlib import Path

from fcr_cli.core.errors import SettingError
from fcr_cli.files.formats.tables import table_file
from fcr_cli.files.images.opening import read_picture
from fcr_cli.files.safety.records import Record, read_record, sealed
from fcr_cli.files.safety.replacing import check_not_input, check_replaceable
from fcr_cli.files.safety.writing import check_writable, write_whole
from fcr_cli.metrics.evaluation import Comparison
from fcr_cli.run.scoring.evaluate import Job
from fcr_cli.views.scores import paper_tables, tables

_TABLES: dict[str, Callable[[Comparison, Record], bytes]] = {
    ".csv": lambda comparison, record: table_file(tables.csv_rows(comparison), record),
    ".tex": paper_tables.latex,
    ".md": paper_tables.markdown,
}
_PLOTS = (".pdf", ".svg", ".png")


def evaluate_to_files(
    job: Job,
    table: Path | None,
    report: Path | None,
    plot: Path | None,
    force: bool,
    progress: Callable[..., Iterable],
) -> Comparison:
    for path in filter(None, (table, report, plot)):
        check_not_input(path, job.inputs)
    for given, known in ((table, _TABLES), (plot, _PLOTS)):
        if given and given.suffix.lower() not in known:
            raise SettingError(f"{given}: the name must end in one of {', '.join(known)}")
    if plot and job.options.metrics and not {"f", "all"} & set(job.options.metrics):
        raise SettingError("--plot draws precision against recall; add f to --metrics")
    named = {"scores": table, "report": report, "plot": plot}
    wanted = {kind: path for kind, path in named.items() if path}
    records = {kind: Record.plain(kind=kind) for kind in wanted}
    if len({path.resolve() for path in wanted.values()}) < len(wanted):
        raise SettingError("two outputs name one file; give each its own")
    for kind, path in wanted.items():
        check_writable(path.parent)
        check_replaceable(path, records[kind], force, ["kind"])
    for_paper = bool(table and table.suffix.lower() != ".csv")
    comparison = job.run(progress, humans=bool(report or plot or for_paper), with_f=bool(plot))
    contents = {}
    if table:
        contents[table] = _TABLES[table.suffix.lower()](comparison, records["scores"])
    if plot:
        from fcr_cli.views.scores.charts import plot_file  # matplotlib is slow to import

        contents[plot] = plot_file(comparison, plot.suffix.lower(), records["plot"])
    if report:
        contents[report] = _report(job, comparison, records["report"])
    write_whole({path: sealed(content) for path, content in contents.items()})
    return comparison


def _report(job: Job, comparison: Comparison, record: Record) -> bytes:
    from fcr_cli.views.scores.report import Example, report

    images = dict(zip(job.titles, job.images))

    def load(title: str) -> Example:
        image = images[title]
        photo, truth, results = job.dataset.photos.get(image), job.truth(image), []
        for index, each in enumerate(comparison.evaluations):
            result = job.result(index, image, truth)
            cut = next(iter(each.summaries.values())).best_cut
            results.append(result.labels_at(cut, each.protocol) if result.edges is None else result)
        picture = read_picture(photo) if photo else None
        return Example(picture, results, truth.humans, truth.is_lines)

    firsts = (each.files[job.images[0]] for each in job.paired)  # all have the same settings
    origins = [read_record(path) if path.is_file() else None for path in firsts]
    return report(comparison, load, origins, record, job.options.jobs)
