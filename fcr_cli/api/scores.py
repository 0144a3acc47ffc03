"""The library's scores: of one label map, and of a folder."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from fcr_cli.classes.marks import Marks
from fcr_cli.core.errors import SettingError
from fcr_cli.core.label_arrays import as_label_map, as_label_maps, colour_labels, leaving_out
from fcr_cli.core.settings import (
    CLASS_NAME,
    CLASS_NAMES,
    IGNORED,
    SIZE,
    THREADS,
    Kind,
    one_of,
    some_of,
)
from fcr_cli.core.sizes import fitted
from fcr_cli.files.datasets.layouts import MASKS, SHADES
from fcr_cli.metrics.evaluation import Evaluation
from fcr_cli.metrics.scoring import Protocol, Result, score_result
from fcr_cli.metrics.table import (
    CLASS_METRICS,
    MATCH_TOLERANCE,
    METRICS,
    PAPER_METRICS,
    THRESHOLDS,
    TOLERANCE,
)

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
    miou: float | None = None
    pq: float | None = None
    f1: float | None = None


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
    metrics : names from pri, voi, gce, bde, covering, f, asa, ue, br, miou and pq
        `f` brings boundary precision and recall with it, the next three the count of regions, and
        `pq` brings `f1`. `miou` takes the values as classes, and `pq` all but 0 as objects.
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
    scored = score_result(Result([result := as_label_map(labels)]), humans, protocol)
    if sizes.keys() & CLASS_METRICS:
        from fcr_cli.classes.comparing import compared  # Numba is slow to import

        if len(humans) > 1:
            raise SettingError("mIoU and PQ need one truth, not several")
        shape = fitted(humans[0].shape, SIZE.check("size", size))
        scored = scored._replace(classes=compared(Marks.of(result), Marks.of(humans[0]), shape))
    summaries = Evaluation("", {"": scored}, protocol).summaries
    return Scores(**{name: each.ods for name, each in summaries.items()})


@dataclass(frozen=True)
class FolderScores:
    """For a hierarchy, a series or edge maps, `overall` is ODS and `images` are at its cut."""

    overall: Scores
    images: dict[str, Scores]
    ois: Scores
    ap: float | None  # with F, and more than one cut
    r50: float | None
    notes: list[str]  # what the command prints under its table
    classes: dict[str, Scores]  # each class's own, with mIoU or PQ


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
        `variable`, `ignore_label`, `connected`, `names`, `objects`, `class_by`, `subset`
        and `jobs`.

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
    from fcr_cli.run.scoring.evaluate import Options
    from fcr_cli.run.scoring.jobs import job_for
    from fcr_cli.views.scores.tables import captions

    kinds = {"metrics": some_of([*METRICS, "all"]), "ignore_label": IGNORED, "jobs": THREADS}
    kinds |= {"thresholds": THRESHOLDS, "tolerance": TOLERANCE, "variable": _NAMES}
    kinds |= {"masks": one_of(MASKS), "boundaries": one_of(SHADES)}
    kinds |= {"names": CLASS_NAMES, "objects": CLASS_NAME, "class_by": CLASS_NAME}
    known = [each.name for each in fields(Options)]
    for name, value in options.items():
        if name not in known:
            raise SettingError(f"unknown option {name!r}; there are {', '.join(known)}")
        if name in kinds and value is not None:
            options[name] = kinds[name].check(name, value)
    comparison = job_for([Path(results)], [Path(truth)], Options(**options)).run()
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
        {name: Scores(**own) for name, own in evaluation.by_class.items()},
    )
