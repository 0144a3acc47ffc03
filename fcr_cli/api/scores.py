"""The library's scores: of one label map, and of a folder."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from fcr_cli.core.errors import SettingError
from fcr_cli.core.label_arrays import as_label_map, as_label_maps, colour_labels, leaving_out
from fcr_cli.core.settings import IGNORED, SIZE, THREADS, Kind, one_of, some_of
from fcr_cli.files.datasets.layouts import MASKS, SHADES
from fcr_cli.metrics.scoring import Protocol, Result, score_result
from fcr_cli.metrics.table import (
    MATCH_TOLERANCE,
    METRICS,
    PAPER_METRICS,
    THRESHOLDS,
    TOLERANCE,
    with_parts,
)
from fcr_cli.metrics.tally import score

_NAMES = Kind("NAME", "names", lambda value: (value,) if isinstance(value, str) else tuple(value))


@dataclass(frozen=True)
class Scores:
    """A score that was not asked for is None. docs/scores.md defines each."""

    pri: float | None = None
    voi: float | None = None
    gce: float | None = None
    bde: float | None = None
    covering: float | None = None
    f: float | None = None
    precision: float | None = None
    recall: float | None = None
    asa: float | None = None
    ue: float | None = None
    br: float | None = None
    regions: float | None = None


def evaluate(
    labels: np.ndarray,
    truths: np.ndarray | Sequence[np.ndarray],
    *,
    metrics: str | Iterable[str] = (*PAPER_METRICS, "covering"),
    size: int | str | None = None,
    ignore_label: Any = None,
    tolerance: float = MATCH_TOLERANCE,
) -> Scores:
    """Score a label map against one or more human maps of the same image.

    Parameters
    ----------
    labels : (H, W) array of whole numbers
        Every value is a label, 0 too. Pass a masked array to leave pixels out.
    truths : (H, W) array, or a sequence of them
        May be a uniform scaling of `labels`.
    metrics : names from pri, voi, gce, bde, covering, f, asa, ue and br
        `f` brings boundary precision and recall with it, and the last three the count of regions.
    size : int, optional
        Shrink the maps to this longest side first. By default the truth's size is used.
    ignore_label : int, or the (R, G, B) of a file from `read_labels`, optional
        The truth's label for unlabelled pixels, which are left out.
    tolerance : float
        The distance within which F matches boundaries, as a share of the diagonal.

    Returns
    -------
    Scores

    Examples
    --------
    >>> import fcr_cli
    >>> fcr_cli.evaluate([[1, 1, 2, 2]], [[7, 7, 7, 7]]).voi
    1.0
    """
    sizes = dict.fromkeys(some_of(METRICS).check("metrics", metrics), SIZE.check("size", size))
    protocol = Protocol(sizes, tolerance=TOLERANCE.check("tolerance", tolerance))
    ignored = None if ignore_label is None else IGNORED.check("ignore_label", ignore_label)
    values = colour_labels(np.array(ignored)) if isinstance(ignored, tuple) else ignored
    humans = [leaving_out(truth, values) for truth in as_label_maps(truths)]
    tallies = score_result(Result([as_label_map(labels)]), humans, protocol).tallies
    return Scores(
        **{m: float(score(m, tallies[leader][0])) for m, leader in with_parts(sizes).items()}
    )


@dataclass(frozen=True)
class FolderScores:
    """For a hierarchy, a series or edge maps, `overall` is ODS and `images` are at its cut."""

    overall: Scores
    images: dict[str, Scores]
    ois: Scores
    ap: float | None  # with F, and more than one cut
    r50: float | None
    notes: list[str]  # what the command prints under its table


def evaluate_folder(
    results: str | PathLike[str], truth: str | PathLike[str], **options: Any
) -> FolderScores:
    """Score a segmenter's files against a data set, exactly as `fcr evaluate` does.

    Parameters
    ----------
    results : str or Path
        A folder of label maps, hierarchies or edge maps; or one file.
    truth : str or Path
        BSDS300, BSDS500, BIPED, a folder of label maps, or one file.
    **options
        The command's flags, with underscores: `split`, `size`, `metrics`, `thresholds`,
        `hierarchy`, `edges`, `invert`, `nms`, `tolerance`, `labels`, `boundaries`, `masks`,
        `variable`, `ignore_label`, `connected`, `subset` and `jobs`.

    Examples
    --------
    >>> import fcr_cli, numpy, os
    >>> for folder, labels in (("ours", [[1, 1, 2]]), ("truth", [[5, 5, 0]])):
    ...     os.mkdir(folder)
    ...     numpy.save(f"{folder}/img.npy", labels)
    >>> scores = fcr_cli.evaluate_folder("ours", "truth", metrics="pri,voi")
    >>> scores.overall.pri, scores.images["img"].voi
    (1.0, 0.0)
    """
    from fcr_cli.run.scoring.evaluate import Job, Options
    from fcr_cli.views.scores.tables import captions

    kinds = {"metrics": some_of([*METRICS, "all"]), "ignore_label": IGNORED, "jobs": THREADS}
    kinds |= {"thresholds": THRESHOLDS, "tolerance": TOLERANCE, "variable": _NAMES}
    kinds |= {"masks": one_of(MASKS), "boundaries": one_of(SHADES)}
    known = [each.name for each in fields(Options)]
    for name, value in options.items():
        if name not in known:
            raise SettingError(f"unknown option {name!r}; there are {', '.join(known)}")
        if name in kinds and value is not None:
            options[name] = kinds[name].check(name, value)
    comparison = Job([Path(results)], [Path(truth)], Options(**options)).run()
    (evaluation,) = comparison.evaluations
    summaries, curve = evaluation.summaries.items(), evaluation.curve
    return FolderScores(
        Scores(**{name: each.ods for name, each in summaries}),
        {
            image: Scores(**{name: float(each.by_image[i]) for name, each in summaries})
            for i, image in enumerate(evaluation.images)
        },
        Scores(**{name: each.ois for name, each in summaries}),
        curve.curve_area if curve else None,
        curve.recall_at_half if curve else None,
        captions(comparison),
    )
