"""Our methods beside the peers on the test images, with each peer tuned on the train images."""

from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

from benchmarks.figures import save_figure
from benchmarks.runner import SCORES, Bench, means
from benchmarks.speed.timing import YARDSTICK, median_seconds, timing_images
from benchmarks.tables import CONFIGS, save_per_image, save_table
from benchmarks.tuning import tuned
from fcr_cli.files.config import read_toml
from fcr_cli.metrics.names import TITLES


def peers(bench: Bench) -> None:
    entries = read_toml(CONFIGS / "studies" / "peers.toml")["row"]
    runs, names = {entry["name"]: tuned(bench, entry) for entry in entries}, bench.names("test")
    tallies = bench.tallies(runs.values(), names)
    yardstick, *times = median_seconds(
        [each.labels for each in (YARDSTICK, *runs.values())], timing_images(bench)
    )
    rows = [
        [name, *means(tallies[run]), round(1000 * time, 1), time / yardstick, run.keywords]
        for (name, run), time in zip(runs.items(), times)
    ]
    header = ["segmenter", *(TITLES[metric] for metric in SCORES), "ms", "time_ratio", "settings"]
    save_table(bench, "peers", [header, *rows])
    save_per_image(bench, "peers", names, {name: tallies[run] for name, run in runs.items()})
    plotted = [dict(zip(header, row)) for row, e in zip(rows, entries) if e.get("plotted", True)]
    save_figure(bench, "peers", _plot(plotted))


def _plot(rows: list[dict[str, Any]]) -> Figure:
    figure = Figure((10.5, 4), layout="constrained")
    for axes, metric in zip(figure.subplots(1, 2), ("PRI", "Covering")):
        for row in rows:
            is_ours = row["segmenter"].startswith("fcr")
            marker = "*" if is_ours else "s" if row["segmenter"].startswith("OpenCV") else "o"
            label = row["segmenter"] if metric == "PRI" else None
            axes.scatter(
                row["time_ratio"], row[metric], 200 if is_ours else 60, marker=marker, label=label
            )
        axes.set(xscale="log", xlabel="Time, as a multiple of felzenszwalb's", ylabel=metric)
        axes.set_xticks([0.1, 0.3, 1, 3, 10, 30])
        axes.xaxis.set_major_formatter(ScalarFormatter())
        axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", frameon=False, labelspacing=1)
    return figure
