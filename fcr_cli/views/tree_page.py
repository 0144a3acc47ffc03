"""The page with a slider over a tree's cuts, on which objects are picked and saved."""

import base64
import zlib
from pathlib import Path

import numpy as np

from fcr_cli.core.label_arrays import row_runs
from fcr_cli.core.settings import DEFAULT_SCALE
from fcr_cli.files.safety.records import Record
from fcr_cli.views.html import filled_template, picture_url, text, viewer_parts
from fcr_cli.views.pictures import without_hidden
from fcr_cli.views.writers import SegmentedImage

_LOSSLESS_PIXELS, _JPEG_SIDE = 2_000_000, 65_000  # a larger photo goes in as a fine JPEG


def page(result: SegmentedImage, record: Record, suffix: str) -> bytes:
    """It opens at the result's own cut."""
    settings, regions = record.fields, int(record.fields["count"])
    tree = result.tree.without_small(int(settings["min_size"]))
    pieces, merges, levels = tree.pieces, tree.merges, tree.levels
    # More regions than pieces are parts of pieces, and the page needs to know of which.
    finest = result.labels if regions > tree.piece_count else pieces
    piece_of = np.zeros(max(regions, tree.piece_count) + 1, np.int32)
    starts, lengths, parts = row_runs(finest)
    piece_of[parts] = pieces.flat[starts]
    numbers = [levels.astype("<f4").view("<i4"), merges.reshape(-1), piece_of, parts, lengths]
    is_large = pieces.size > _LOSSLESS_PIXELS and max(pieces.shape) < _JPEG_SIDE
    scale = DEFAULT_SCALE if settings["scale"] == "none" else float(settings["scale"])
    opening = f"scale: {scale}" if settings["regions"] == "none" else f"regions: {regions}"
    filling = {
        "name": text(result.source.stem),
        "command": text(result.command),
        "photo": picture_url(without_hidden(result.rgb, pieces), 95 if is_large else None),
        "width": pieces.shape[1],
        "height": pieces.shape[0],
        "pieces": tree.piece_count,
        "parts": len(piece_of) - 1,
        "merges": len(merges),
        "opening": f"{{{opening}}}",
        "numbers": _packed(np.concatenate(numbers).astype("<i4")),
        "alpha": _packed_alpha(result),
        "record": record,
        "script": Path(__file__).with_name("tree_page.js").read_text(encoding="utf-8"),
        **viewer_parts(),
    }
    return filled_template("tree_page.html", filling)


def _packed_alpha(result: SegmentedImage) -> str:
    """Empty unless some pixels are partly transparent."""
    opacity = result.raster.opacity()
    if opacity is None or not ((opacity > 0) & (opacity < 1)).any():
        return ""
    return _packed(np.rint(255 * opacity).astype(np.uint8))


def _packed(values: np.ndarray) -> str:
    return base64.b64encode(zlib.compress(values.tobytes())).decode()
