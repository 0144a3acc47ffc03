"""What the networks saw in an image. The tree is made from it, and so are selections."""

from typing import NamedTuple

import numpy as np


class Embedding(NamedTuple):
    """Vectors on a grid over the image, which lie close within one region."""

    vectors: np.ndarray  # (rows, columns, a multiple of 16)
    step: int | None = None  # in pixels; None if the grid is stretched to fit


class Evidence(NamedTuple):
    """Plain arrays, at the work size."""

    # (styles, H, W) log odds of a boundary: of parts, of objects and, for `deep`, of subjects
    edges: np.ndarray
    embeddings: list[Embedding]
