"""Scores of one label map, for library users."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from fcr_cli.errors import FcrError
from fcr_cli.label_arrays import as_label_map, as_label_maps, leaving_out, size_text
from fcr_cli.metrics.names import METRICS, PAPER_METRICS, with_parts
from fcr_cli.metrics.tally import Scorer, score
from fcr_cli.settings import SIZE, some_of
from fcr_cli.sizes import fitted, is_uniform_scaling, resampled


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


def evaluate(
    labels: np.ndarray,
    truths: np.ndarray | Sequence[np.ndarray],
    *,
    metrics: str | Iterable[str] = (*PAPER_METRICS, "covering"),
    size: int | str | None = None,
    ignore_label: int | None = None,
) -> Scores:
    """Score a label map against one or more human maps of the same image.

    Parameters
    ----------
    labels : (H, W) array of whole numbers
        Every value is a label, 0 too. Pass a masked array to leave pixels out.
    truths : (H, W) array, or a sequence of them
        May be a uniform scaling of `labels`.
    metrics : names from pri, voi, gce, bde, covering and f
        `f` brings boundary precision and recall with it.
    size : int, optional
        Shrink the maps to this longest side first. By default the truth's size is used.
    ignore_label : int, optional
        The truth's label for unlabelled pixels, which are left out.

    Returns
    -------
    Scores
    """
    chosen = some_of(METRICS).check("metrics", metrics)
    labels = as_label_map(labels)
    humans = [leaving_out(truth, ignore_label) for truth in as_label_maps(truths)]
    shape = fitted(common_shape(labels.shape, humans), SIZE.check("size", size))
    labels = resampled(labels, shape)
    scorer = Scorer([resampled(human, shape) for human in humans], np.ma.getmaskarray(labels))
    tally = scorer.tally(np.ma.getdata(labels), chosen)
    return Scores(**{name: float(score(name, tally)) for name in with_parts(chosen)})


def common_shape(result: tuple[int, ...], humans: Sequence[np.ndarray]) -> tuple[int, ...]:
    """The humans' shape, once it is clear that the result shows the same picture."""
    shape = humans[0].shape
    if other := next((human.shape for human in humans if human.shape != shape), None):
        raise FcrError(f"its truth maps differ in size: {size_text(shape)} and {size_text(other)}")
    if not is_uniform_scaling(result, shape):
        raise FcrError(
            f"the result is {size_text(result)}, which is not a uniform scaling of the "
            f"truth's {size_text(shape)}; is it cropped or rotated?"
        )
    return shape
