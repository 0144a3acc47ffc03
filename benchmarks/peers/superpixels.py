"""Our trees as superpixels, beside SLIC and SEEDS, at native size."""

from typing import Any

from matplotlib.figure import Figure

from benchmarks.runner import Bench, Run, Scoring, means
from benchmarks.speed.timing import median_seconds
from benchmarks.tables import save_figure
from fcr_cli.methods.registry import HIERARCHIES
from fcr_cli.metrics.table import TITLES
from training import data

_SCORING, _COUNTS = Scoring(("asa", "ue", "br"), None), (50, 100, 200, 400)
_COLUMNS = ("regions", *_SCORING.metrics)
_TUNED_AT, _TUNING_IMAGES, _SCORED_IMAGES = 200, 20, 50
# The function, and the settings among which the best ASA on train images is taken.
_SEGMENTERS: dict[str, tuple[str, list[dict[str, Any]]]] = {
    **{f"fcr --method {each}": ("ours.segment", [{"method": each}]) for each in HIERARCHIES},
    "scikit-image SLIC": ("peers.slic_superpixels", [{"compactness": n} for n in (5, 10, 20, 40)]),
    "OpenCV SEEDS": ("peers.seeds", [{"prior": n} for n in (0, 2, 5)]),
}


def superpixels(bench: Bench) -> None:
    names, rows = bench.names("test", _SCORED_IMAGES), []
    images = [data.load(bench.bsds, name, None).image for name in names[:8]]
    figure = Figure((13, 3.4), layout="constrained")
    panels = figure.subplots(1, 4)
    for title, (function, choices) in _SEGMENTERS.items():
        trials = [Run.of(function, regions=_TUNED_AT, **each) for each in choices]
        tried = bench.tallies(trials, bench.names("train", _TUNING_IMAGES), _SCORING)
        _, best = max(zip(trials, choices), key=lambda pair: means(tried[pair[0]], ["asa"]))
        runs = [Run.of(function, regions=count, **best) for count in _COUNTS]
        tallies, times = (
            bench.tallies(runs, names, _SCORING),
            median_seconds([r.labels for r in runs], images),
        )
        own = [[*means(tallies[run], _COLUMNS), 1000 * time] for run, time in zip(runs, times)]
        counts, *curves = zip(*own)
        for axes, curve in zip(panels, curves):
            axes.plot(counts, curve, "o-", label=title if axes is panels[0] else None)
        rows += [[title, *each] for each in own]
    header = [*(TITLES[each] for each in _COLUMNS), "ms"]
    for axes, name in zip(panels, header[1:]):
        axes.set(xlabel="Regions", ylabel=name, yscale="log" if name == "ms" else "linear")
        axes.grid(alpha=0.3)
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    bench.save_table("superpixels", [["segmenter", *header], *rows])
    save_figure(bench, "superpixels", figure)
