"""The page with a slider over a tree's cuts."""

import base64
import zlib

import numpy as np

from fcr_cli.methods.hierarchy import Tree
from fcr_cli.views.html import data_url, filled_template, text
from fcr_cli.views.measures import row_runs
from fcr_cli.views.pictures import reduced

_SHOWN_SIDE = 1400  # masks are still saved at full size


def tree_page(tree: Tree, rgb: np.ndarray, name: str, regions: int, record: str) -> bytes:
    """The page opens at the cut with `regions` regions."""
    _, lengths, pieces = row_runs(tree.pieces)
    levels = tree.levels.astype("<f4").view("<i4")
    numbers = np.concatenate([levels, tree.merges.reshape(-1), pieces, lengths]).astype("<i4")
    parts = {
        "name": text(name),
        "photo": data_url(reduced(rgb, tree.pieces, _SHOWN_SIDE)[0]),
        "width": rgb.shape[1],
        "height": rgb.shape[0],
        "pieces": tree.piece_count,
        "merges": len(tree.merges),
        "steps": max(tree.piece_count - regions, 0),
        "numbers": base64.b64encode(zlib.compress(numbers.tobytes())).decode(),
        "record": record,
    }
    return filled_template("tree_page.html", parts)
