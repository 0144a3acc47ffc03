"""One look at a window of the picture: all that the decoder knows before the first click."""

from typing import NamedTuple

import numpy as np

from fcr_cli.methods.hierarchy.forests import after_merges
from fcr_cli.methods.tree import method
from fcr_cli.methods.tree.settings import DeepSettings, TreeSettings
from fcr_cli.models import dinov2

SIDE = 240  # pixels, if a view is square. Larger ones are slower, and no more accurate
TOKEN_STEP = 12  # pixels; a view's sides are multiples of it
BLOCKS: slice = slice(1, None)  # of `dinov2.KEPT_BLOCKS`; the first tells little that pixels do not
VOTING_SCALES = (0, 0.1, 0.3)


class View(NamedTuple):
    rgb: np.ndarray
    edges: np.ndarray  # (H, W, styles): log odds
    embeddings: np.ndarray  # (H / 4, W / 4, styles, length)
    tokens: np.ndarray  # (H / 12, W / 12, blocks, width); there are no blocks without DINOv2
    pieces: np.ndarray  # these three are the method's tree
    merges: np.ndarray
    levels: np.ndarray

    @property
    def grid(self) -> tuple[int, ...]:
        return self.tokens.shape[:2]

    def regions(self, scale: float) -> np.ndarray:
        """Each piece's region in that cut of the tree."""
        return after_merges(len(self.merges) + 1, self.merges[self.levels <= scale])

    def voters(self) -> np.ndarray:
        """(cuts, H / 2, W / 2): regions whose pixels are likely to lie on one side."""
        return np.array([self.regions(scale)[self.pieces[::2, ::2]] for scale in VOTING_SCALES])


def look(rgb: np.ndarray, settings: TreeSettings, threads: int = 1) -> View:
    """Run the method on a window that is already at a view's size."""
    grid, tokens = [extent // TOKEN_STEP for extent in rgb.shape[:2]], None
    if isinstance(settings, DeepSettings) and settings.model:
        tokens = dinov2.image_tokens(rgb, settings.model, threads, grid)
    found = method.segment(rgb, None, settings, threads, tokens)
    assert found.evidence is not None and found.tree is not None
    edges, embeddings = found.evidence
    return View(
        rgb,
        np.moveaxis(edges, 0, 2),
        np.stack([each.vectors for each in embeddings[: len(edges)]], axis=2),
        np.empty((*grid, 0, dinov2.WIDTH), np.float32) if tokens is None else tokens[:, :, BLOCKS],
        found.tree.pieces,
        found.tree.merges,
        found.tree.levels,
    )
