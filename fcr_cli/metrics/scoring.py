"""The one path from a result and its human maps to tallies, for the command and the library."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fcr_cli.core.errors import FcrError
from fcr_cli.core.label_arrays import size_text
from fcr_cli.core.sizes import fitted, is_uniform_scaling, resampled
from fcr_cli.metrics import cuts
from fcr_cli.metrics.edges import soft_maps
from fcr_cli.metrics.table import MATCH_TOLERANCE, TABLE
from fcr_cli.metrics.tally import Scorer

MAP, SERIES, HIERARCHY, EDGES = "one map", "a series", "a hierarchy", "an edge map"


@dataclass(frozen=True)
class Protocol:
    sizes: dict[str, int | None]  # the longest side for each metric asked for; None is native
    thresholds: int = 99
    connected: bool = False
    tolerance: float = MATCH_TOLERANCE
    nms: bool | None = None


class Result(NamedTuple):
    """One of the three. Masked pixels are left out."""

    maps: Sequence[np.ndarray] = ()
    ucm: np.ndarray | None = None
    edges: np.ndarray | None = None

    @property
    def form(self) -> str:
        if self.maps:
            return SERIES if len(self.maps) > 1 else MAP
        return EDGES if self.ucm is None else HIERARCHY

    @property
    def pixels(self) -> np.ndarray:
        """Any array with the result's shape and mask."""
        if self.ucm is not None:
            return self.ucm[1::2, 1::2]
        return self.maps[0] if self.edges is None else self.edges

    def thresholds(self, protocol: Protocol) -> np.ndarray | None:
        if self.maps:
            return np.arange(1.0, len(self.maps) + 1) if len(self.maps) > 1 else None
        return cuts.even_thresholds(protocol.thresholds)

    def labels_at(self, cut: int, protocol: Protocol) -> np.ndarray:
        if self.ucm is None:
            return cuts.split_classes(self.maps[cut]) if protocol.connected else self.maps[cut]
        labels = cuts.ucm_regions(self.ucm, cuts.even_thresholds(protocol.thresholds)[cut])
        return np.ma.MaskedArray(labels, np.ma.getmaskarray(self.pixels))


class Scored(NamedTuple):
    tallies: dict[str, np.ndarray]  # (cuts, sums) for each metric that this result and truth have
    form: str
    thresholds: np.ndarray | None
    side: int  # the truth's longest
    humans: int
    share: float  # of the pixels that were scored, on average over the humans
    pixels_digest: bytes  # of which those were
    best_covered: float
    classes: Mapping[str, np.ndarray] = {}  # the sums of `ClassScores` by name, which others add


def score_result(
    result: Result,
    humans: Sequence[np.ndarray],
    protocol: Protocol,
    is_lines: bool = False,
    boundaries: Sequence[np.ndarray] = (),
) -> Scored:
    """Score one image. `is_lines` and `boundaries` are as for `Scorer`."""
    native = _common_shape(result.pixels.shape, humans)
    has_regions, hidden = result.edges is None and not is_lines, np.ma.getmaskarray(result.pixels)
    sizes = {
        m: size for m, size in protocol.sizes.items() if has_regions or not TABLE[m].needs_regions
    }
    if not sizes:
        given = "its truth is boundaries alone" if is_lines else "is an edge map"
        raise FcrError(f"{given}, which has no score but F; ask for --metrics f")
    sizes = {metric: size for metric, size in sizes.items() if not TABLE[metric].by_class}
    if result.edges is not None:
        result = Result(edges=soft_maps.ready_to_score(result.edges, protocol.nms))
    tallies, covered = dict[str, np.ndarray](), 0.0
    for size in set(sizes.values()):
        shape, metrics = fitted(native, size), [m for m in sizes if sizes[m] == size]
        if (is_lines and shape != native) or (result.edges is not None and shape != hidden.shape):
            sizes_text = f"{size_text(hidden.shape)} and the truth is {size_text(native)}"
            raise FcrError(f"is {sizes_text}; resizing breaks lines, so score both at one size")
        maps = [resampled(each, shape) for each in humans]
        drawn = boundaries if shape == native else ()
        scorer = Scorer(maps, resampled(hidden, shape), protocol.tolerance, is_lines, drawn)
        by_cut = np.array(_tallies(result, scorer, shape, metrics, protocol))
        tallies |= dict.fromkeys(metrics, by_cut)
        covered += scorer.best_covered
    kept = [~(np.ma.getmaskarray(each) | resampled(hidden, native)) for each in humans]
    digest = hashlib.sha256(np.packbits(kept).tobytes()).digest()
    about = (result.form, result.thresholds(protocol), max(native), len(humans))
    return Scored(tallies, *about, float(np.count_nonzero(kept) / np.size(kept)), digest, covered)


def _tallies(
    result: Result, scorer: Scorer, shape: tuple[int, int], metrics: list[str], protocol: Protocol
) -> list[np.ndarray]:
    def labels_at(cut: int) -> np.ndarray:
        return resampled(np.ma.getdata(result.labels_at(cut, protocol)), shape)

    if result.maps:
        return [scorer.tally(labels_at(cut), metrics) for cut in range(len(result.maps))]
    whole = np.asarray(result.edges if result.ucm is None else result.ucm)
    soft = whole if result.ucm is None else whole[2::2, 2::2]
    thresholds, values = cuts.even_thresholds(protocol.thresholds), np.unique(whole[whole > 0])
    has_lines = soft.shape == shape and "f" in metrics
    needs_labels = result.ucm is not None and (
        metrics != ["f"] or not has_lines or scorer.leaves_out
    )
    if has_lines:
        # How many thresholds each pixel reaches, which is quicker to compare than floats.
        reached = thresholds.searchsorted(soft, "right").astype(np.int16)
        scorer.expect(reached > 0)
    # Coarse to fine: lines are then mostly added to the matching, which is cheaper than removing.
    found, before = [], None
    for cut in reversed(range(len(thresholds))):
        passed = [values.searchsorted(thresholds[cut], side) for side in ("left", "right")]
        if passed != before:
            labels = labels_at(cut) if needs_labels else None
            tally = scorer.tally(labels, metrics, reached > cut if has_lines else None)
        found.append(tally)
        before = passed
    return found[::-1]


def _common_shape(result: tuple[int, ...], humans: Sequence[np.ndarray]) -> tuple[int, ...]:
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
