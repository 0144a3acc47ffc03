"""A hierarchy of regions, and its cuts."""

import io
from collections.abc import Iterable
from typing import Any, Protocol

import numpy as np
from PIL import Image

from fcr_cli.core.errors import FcrError
from fcr_cli.core.label_arrays import size_text
from fcr_cli.core.palette import LEFT_OUT, LINE
from fcr_cli.core.settings import DEFAULT_SCALE, HierarchySettings
from fcr_cli.core.sizes import fitted, resampled
from fcr_cli.kernels.regions import connected_regions, parts_of, region_borders, relabelled
from fcr_cli.methods.hierarchy.forests import after_merges, joining_merges, small_merges, spanning
from fcr_cli.methods.hierarchy.pyramid import Pyramid
from fcr_cli.methods.hierarchy.subdivision import subdivided

_SHOWN_SIDE = 480


class Selector(Protocol):
    """What turns clicks into masks for `Tree.select`."""

    def select(
        self, inside: Iterable[Any], outside: Iterable[Any], box: Any, subject: bool
    ) -> np.ndarray: ...


class Tree:
    """Small pieces of an image, and the order in which they merge. `segment_tree` makes one.

    Parameters
    ----------
    pieces : (H, W) whole numbers
        The finest cut: connected pieces from 1 in raster order, and 0 where left out.
    merges : (M, 2) whole numbers
        Merge i joins the two regions that hold these pieces.
    levels : (M,) floats
        The scale, from 0 to 1, at which each merge happens. Never falls.

    All three are kept as read-only attributes.

    Examples
    --------
    >>> import fcr_cli
    >>> fcr_cli.Tree([[1, 2, 3]], [[2, 3], [1, 2]], [0.2, 0.9])
    <Tree of 3x1 pixels: 3 pieces, 2 regions by default>
    """

    rgb: np.ndarray | None = None  # the picture
    selector: Selector | None = None
    _trimmed: "tuple[int, Tree] | None" = None  # the last result of `without_small`

    def __init__(self, pieces: Any, merges: Any, levels: Any) -> None:
        self._keep(*_checked(np.array(pieces), np.array(merges), np.array(levels)))

    @classmethod
    def trusted(cls, pieces: np.ndarray, merges: np.ndarray, levels: np.ndarray) -> "Tree":
        """For our own arrays, which need no check and no copy."""
        tree = cls.__new__(cls)
        tree._keep(pieces, merges, levels.astype(np.float32))
        return tree

    def _keep(self, pieces: np.ndarray, merges: np.ndarray, levels: np.ndarray) -> None:
        self._pieces, self._merges, self._levels = pieces, merges, levels
        self._count = int(pieces.max())

    # Kernels index with these unchecked, so nobody may change them.
    pieces = property(lambda self: _read_only(self._pieces))
    merges = property(lambda self: _read_only(self._merges))
    levels = property(lambda self: _read_only(self._levels))
    piece_count = property(lambda self: self._count)

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: getattr(self, name) for name in ("pieces", "merges", "levels", "rgb", "selector")
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._keep(*_checked(*(np.array(state[name]) for name in ("pieces", "merges", "levels"))))
        self.rgb, self.selector = state.get("rgb"), state.get("selector")

    def __repr__(self) -> str:
        regions = self._count - self._steps_to(DEFAULT_SCALE)
        size = size_text(self._pieces.shape)
        return f"<Tree of {size} pixels: {self._count} pieces, {regions} regions by default>"

    def _repr_png_(self) -> bytes:
        """For notebooks: the picture, with each border as strong as its scale is high."""
        shape = fitted(self._pieces.shape, _SHOWN_SIDE)
        small = self.redrawn(resampled(self._pieces, shape))
        ink = small.boundary_strength()[..., None] ** 1.5
        photo = np.zeros((*shape, 3)) if self.rgb is None else resampled(self.rgb, shape)
        shown = np.where(small.pieces[..., None] > 0, photo, LEFT_OUT) * (1 - ink) + ink * LINE
        Image.fromarray(shown.astype(np.uint8)).save(file := io.BytesIO(), "png")
        return file.getvalue()

    def cut(
        self, *, regions: int | None = None, scale: float | None = None, min_size: int = 0
    ) -> np.ndarray:
        """(H, W) int32 labels. Each region is connected, and lies inside one of any coarser cut.

        Parameters
        ----------
        regions : int, optional
            Exactly this many. Beyond the pieces, they are split along the picture's edges.
        scale : float, optional
            In its place: from 0 (the pieces) to 1 (one region); 0.5 by default.
        min_size : int
            Regions with fewer pixels are absorbed first.

        Examples
        --------
        >>> import fcr_cli
        >>> fcr_cli.Tree([[1, 2, 3]], [[2, 3], [1, 2]], [0.2, 0.9]).cut(regions=2)
        array([[1, 2, 2]], dtype=int32)
        """
        wanted = HierarchySettings(regions=regions, scale=scale, min_size=min_size)
        if wanted.min_size > 1:
            tree = self.without_small(wanted.min_size)
            if (wanted.regions or 0) > tree.piece_count:
                raise FcrError(
                    f"only {tree.piece_count} regions have {wanted.min_size} pixels or more; "
                    "ask for fewer regions, or a smaller min_size"
                )
            return tree.cut(regions=regions, scale=scale)
        if wanted.regions is None:
            steps = self._steps_to(DEFAULT_SCALE if wanted.scale is None else wanted.scale)
        elif wanted.regions > self._count:
            return subdivided(self._pieces, self.rgb, wanted.regions)
        else:
            check_separate_parts(self._count - len(self._merges), wanted.regions)
            steps = self._count - wanted.regions
        return relabelled(self._pieces, after_merges(self._count, self._merges[:steps]))

    def _steps_to(self, scale: float) -> int:
        return int(np.searchsorted(self._levels, np.float32(scale), side="right"))

    def select(
        self,
        inside: Iterable[Any] = (),
        outside: Iterable[Any] = (),
        box: Any = None,
        *,
        subject: bool = False,
    ) -> np.ndarray:
        """(H, W) bool: the object that the clicks point to. Every click is obeyed.

        With no box and no point inside, it is the picture's main subject, and empty if there is
        none. `fcr_cli.matte` gives the mask its fine edge.

        Parameters
        ----------
        inside, outside : lists of (row, column)
            Pixels that belong to the object, and pixels that do not.
        box : (top, left, bottom, right), optional
            The object fills this box, and nothing beyond it is taken. It includes its last row
            and column.
        subject : bool
            Start from the main subject even so, and let the points inside add to it.

        Examples
        --------
        >>> import fcr_cli, skimage.data
        >>> tree = fcr_cli.segment_tree(skimage.data.astronaut())
        >>> mask = tree.select(inside=[(120, 225)], outside=[(20, 480)])
        >>> bool(mask[120, 225]), bool(mask[20, 480])
        (True, False)
        """
        if self.selector is None:
            raise FcrError("this tree has no picture to select from; make it with segment_tree")
        return self.selector.select(inside, outside, box, subject)

    def boundary_strength(self) -> np.ndarray:
        """(H, W) float32: the scale at which the border right of or below each pixel vanishes.

        Examples
        --------
        >>> import fcr_cli
        >>> fcr_cli.Tree([[1, 2]], [[1, 2]], [0.75]).boundary_strength().tolist()
        [[0.75, 0.0]]
        """
        return np.maximum(*self._border_levels())

    def ucm2(self) -> np.ndarray:
        """The Berkeley form: (2H + 1, 2W + 1) float32, with the pixels at odd, odd positions.

        Left-out pixels and their outlines are 1.

        Examples
        --------
        >>> import fcr_cli
        >>> fcr_cli.Tree([[1, 2]], [[1, 2]], [0.75]).ucm2()[1].tolist()
        [0.0, 0.0, 0.75, 0.0, 0.0]
        """
        right, below = self._border_levels()
        ucm = np.zeros((2 * len(right) + 1, 2 * right.shape[1] + 1), np.float32)
        ucm[1::2, 2::2], ucm[2::2, 1::2], ucm[2::2, 2::2] = right, below, np.maximum(right, below)
        corners = ucm[2:-1:2, 2:-1:2]
        np.maximum(corners, np.maximum(right[1:, :-1], below[:-1, 1:]), out=corners)
        ucm[0], ucm[:, 0] = ucm[1], ucm[:, 1]
        ucm[0, 0] = 0
        ucm[1::2, 1::2] = self.pieces == 0
        return ucm

    def _border_levels(self) -> tuple[np.ndarray, np.ndarray]:
        pairs, steps = region_borders(self._pieces, self._count)
        levels = self.levels_between(pairs)[steps[:, 2]]
        right, below = np.zeros((2, *self.pieces.shape), np.float32)
        hidden = self.pieces == 0
        right[:, :-1], below[:-1] = hidden[:, :-1] != hidden[:, 1:], hidden[:-1] != hidden[1:]
        down = steps[:, 1] - steps[:, 0] == self.pieces.shape[1]
        below.flat[steps[down, 0]], right.flat[steps[~down, 0]] = levels[down], levels[~down]
        return right, below

    def levels_between(self, pairs: np.ndarray) -> np.ndarray:
        """The scale at which each pair of pieces first shares a region."""
        return np.append(self._levels, np.float32(1))[self._joins(pairs)]

    def _joins(self, pairs: np.ndarray) -> np.ndarray:
        if pairs.size and not 0 <= pairs.min() <= pairs.max() <= self._count:
            raise FcrError(f"the pieces are numbered from 1 to {self._count}")
        return joining_merges(self._count, self._merges, pairs.reshape(-1, 2))

    def redrawn(self, pieces: np.ndarray) -> "Tree":
        """The same hierarchy on another drawing of its pieces, where some may be split or gone."""
        return self._on_parts(*parts_of(pieces))

    def _on_parts(self, parts: np.ndarray, origins: np.ndarray) -> "Tree":
        pairs = region_borders(parts, len(origins) - 1).pairs
        joined = self._joins(origins[pairs])
        order = np.argsort(joined, kind="stable")
        return spanned(parts, pairs[order], np.append(self._levels, np.float32(1))[joined[order]])

    def enlarged(self, pyramid: Pyramid) -> "Tree":
        """At the size of the pyramid's picture."""
        parts, origins = pyramid.regions(self._pieces)
        if not pyramid.keeps_regions:
            return self._on_parts(parts, origins)
        return Tree.trusted(parts, np.argsort(origins).astype(np.int32)[self._merges], self._levels)

    def without_small(self, min_size: int) -> "Tree":
        """Every merge that takes a region under `min_size` pixels is made before all others."""
        if min_size <= 1:
            return self
        if self._trimmed is None or self._trimmed[0] != min_size:
            tree = self.redrawn(self._pieces)  # its merges name pieces that touch
            early = small_merges(np.bincount(tree._pieces.reshape(-1)), tree._merges, min_size)
            table = after_merges(tree._count, tree._merges[early])
            pieces, merges = relabelled(tree._pieces, table), table[tree._merges[~early]]
            trimmed = Tree.trusted(pieces, merges.astype(np.int32), tree._levels[~early])
            self._trimmed = min_size, trimmed
        return self._trimmed[1]


def check_separate_parts(parts: int, regions: int) -> None:
    if regions < parts:
        raise FcrError(
            f"the visible pixels form {parts} separate parts, "
            f"so there cannot be only {regions} connected regions; ask for more"
        )


def spanned(pieces: np.ndarray, pairs: np.ndarray, levels: np.ndarray) -> Tree:
    """The tree in which adjacent `pairs` of pieces have joined by their rising `levels`."""
    useful = spanning(int(pieces.max()), pairs)
    return Tree.trusted(pieces, pairs[useful], levels[useful])


def _read_only(values: np.ndarray) -> np.ndarray:
    view = values.view()
    view.flags.writeable = False
    return view


def _checked(
    pieces: np.ndarray, merges: np.ndarray, levels: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    merges = merges if merges.size else np.zeros((0, 2), np.int32)
    if pieces.ndim != 2 or not pieces.size or pieces.dtype.kind not in "iu":
        raise FcrError("pieces must be whole numbers with the shape (height, width)")
    parts, count = connected_regions(pieces)
    if not np.array_equal(parts, pieces):
        raise FcrError("pieces must be connected, and numbered from 1 in raster order")
    if levels.ndim != 1 or merges.shape != (len(levels), 2) or merges.dtype.kind not in "iu":
        raise FcrError("merges must be pairs of whole numbers, one for each of levels")
    if not (((merges > 0) & (merges <= count)).all() and spanning(count, merges).all()):
        raise FcrError(f"each merge must join two separate regions of the pieces 1 to {count}")
    if levels.dtype.kind not in "iuf" or not (np.diff(levels, prepend=0.0, append=1.0) >= 0).all():
        raise FcrError("levels must rise from 0 to 1")
    return parts, merges.astype(np.int32), levels.astype(np.float32)
