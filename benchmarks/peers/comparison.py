"""Our methods beside the peers on validation images, with each peer tuned on train images."""

from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

from benchmarks.runner import HUMANS, SCORES, Bench, Run, Scoring, configured, means
from benchmarks.speed.timing import YARDSTICK, median_seconds, timing_images
from benchmarks.tables import CONFIGS, save_figure, save_per_image
from benchmarks.tuning import tuned
from fcr_cli.files.formats.config import read_toml
from fcr_cli.methods.registry import HIERARCHIES
from fcr_cli.metrics.summary import Summary
from fcr_cli.metrics.table import TITLES

_WITH_F, _REGION_SCORES = Scoring((*SCORES, "f")), ("pri", "voi", "covering")
_TITLES = [TITLES[metric] for metric in _WITH_F.metrics]


def regions(bench: Bench) -> None:
    """One cut of each segmenter. COCO's column is left empty without that data."""
    entries = read_toml(CONFIGS / "studies" / "peers.toml")["row"]
    runs, names = {entry["name"]: tuned(bench, entry) for entry in entries}, bench.names("test")
    tallies = bench.tallies([*runs.values(), HUMANS], names, _WITH_F)
    on_coco = {}
    if bench.coco.is_dir():
        chosen = [runs[entry["name"]] for entry in entries if entry.get("coco", True)]
        coco = bench.on(bench.coco)
        on_coco = coco.tallies(chosen, coco.names("val"), Scoring(_REGION_SCORES))
    yardstick, *times = median_seconds(
        [each.labels for each in (YARDSTICK, *runs.values())], timing_images(bench)
    )
    rows: list[list[Any]] = []
    for (name, run), time in zip(runs.items(), times):
        coco_scores = means(on_coco[run], _REGION_SCORES) if run in on_coco else [None] * 3
        scores = means(tallies[run], _WITH_F.metrics)
        rows.append(
            [name, *scores, *coco_scores, round(1000 * time, 1), time / yardstick, run.keywords]
        )
    header = [
        "segmenter",
        *_TITLES,
        *(f"COCO {TITLES[m]}" for m in _REGION_SCORES),
        "ms",
        "time_ratio",
        "settings",
    ]
    humans = ["Humans", *means(tallies[HUMANS], _WITH_F.metrics), *[None] * 6]
    bench.save_table("peers", [header, humans, *rows])
    save_per_image(bench, "peers", names, {name: tallies[run] for name, run in runs.items()})
    plotted = [dict(zip(header, row)) for row, e in zip(rows, entries) if e.get("plotted", True)]
    save_figure(bench, "peers", _plot(plotted, dict(zip(header, humans))))


def hierarchies(bench: Bench) -> None:
    """The Berkeley benchmark's figures, at native size. With BSDS500 they are the standard ones."""
    runs = [Run.of("ours.hierarchy", method=method) for method in HIERARCHIES]
    tallies = bench.tallies(
        runs, bench.names("test"), Scoring(metrics := ("f", *_REGION_SCORES), None)
    )
    rows: list[list[Any]] = [
        ["method", *(f"{TITLES[m]} {cut}" for m in metrics for cut in ("ODS", "OIS")), "AP"]
    ]
    for method, run in zip(HIERARCHIES, runs):
        summaries = [Summary(metric, metric, tallies[run]) for metric in metrics]
        figures: list[Any] = [value for each in summaries for value in (each.ods, each.ois)]
        rows.append([method, *figures, summaries[0].curve_area])
    bench.save_table("hierarchies", rows)
    cuts = {method: Run.of("ours.segment", method=method) for method in HIERARCHIES}
    at_native_size = _WITH_F._replace(size=None)
    tallies = bench.tallies([*cuts.values(), HUMANS], bench.names("test"), at_native_size)
    named = cuts | {"Humans": HUMANS}
    rows = [[name, *means(tallies[run], _WITH_F.metrics)] for name, run in named.items()]
    bench.save_table("default-cuts", [["method", *_TITLES], *rows])


def sam(bench: Bench) -> None:
    """Segment Anything takes minutes an image, so it and our trees are scored on a few."""
    entry = read_toml(CONFIGS / "studies" / "sam.toml")
    runs = {entry["name"]: tuned(bench, entry | {"settings": {"store": str(bench.out / "sam")}})}
    runs |= {f"fcr --method {m}": configured({"settings": {"method": m}}) for m in HIERARCHIES}
    tallies = bench.tallies(runs.values(), bench.names("test", entry["scored"]), _WITH_F)
    rows = [
        [name, *means(tallies[run], _WITH_F.metrics), run.keywords] for name, run in runs.items()
    ]
    bench.save_table("sam", [["segmenter", *_TITLES, "settings"], *rows])


def _plot(rows: list[dict[str, Any]], humans: dict[str, Any]) -> Figure:
    figure = Figure((10.5, 4), layout="constrained")
    for axes, metric in zip(figure.subplots(1, 2), ("PRI", "Covering")):
        for row in rows:
            is_ours = row["segmenter"].startswith("fcr")
            marker = "*" if is_ours else "s" if row["segmenter"].startswith("OpenCV") else "o"
            label = row["segmenter"] if metric == "PRI" else None
            axes.scatter(
                row["time_ratio"], row[metric], 200 if is_ours else 60, marker=marker, label=label
            )
        axes.axhline(
            humans[metric], color="0.4", ls="--", label="Humans" * (metric == "PRI") or None
        )
        axes.set(xscale="log", xlabel="Time, as a multiple of felzenszwalb's", ylabel=metric)
        axes.set_xticks([0.1, 0.3, 1, 3, 10, 30])
        axes.xaxis.set_major_formatter(ScalarFormatter())
        axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", frameon=False, labelspacing=1)
    return figure
