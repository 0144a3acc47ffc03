"""Take one map's stored values as labels, a mask, boundaries or the strengths of edges."""

import numpy as np

from fcr_cli.core.errors import FcrError, about
from fcr_cli.core.label_arrays import as_label_map, colour_labels
from fcr_cli.files.datasets.looks import Looks, doubt, is_flat_areas
from fcr_cli.files.formats.object_masks import Mask, is_mask
from fcr_cli.files.formats.stored import Reading, Stored

_BRIGHTNESS = np.array([3, 6, 1, 10], np.int32)  # of red, green, blue and alpha
_FOR_LINES = ("score it with --edges", "say so with --boundaries bright or dark")
_REMEDIES = {  # for a result, and for the truth
    Looks.LINES: _FOR_LINES,
    Looks.BANDS: _FOR_LINES,
    Looks.SHADED: (
        "save one flat value for each region, or score an edge map with --edges",
        "save one flat value for each region",
    ),
    Looks.BLURRED: (
        "resize it by nearest neighbour, or score a soft edge map with --edges",
        "resize it by nearest neighbour",
    ),
}


def interpreted(values: np.ndarray, reading: Reading, palette: np.ndarray | None = None) -> Stored:
    """What `reading` makes of `values`, which is (H, W) or (H, W, channels)."""
    if reading.edges and not reading.is_truth:
        return _edge_result(values, reading, palette)
    channels = _channels(values)
    labels, brightness = _one_label_per_colour(list(map(as_label_map, channels)))
    looks = None if reading.labels or reading.boundaries else doubt(labels, brightness)
    is_lines = looks is Looks.LINES or (looks is Looks.BANDS and reading.edges)
    if reading.is_truth and (reading.boundaries or is_lines):
        seen = brightness if palette is None else palette[labels].sum(2)
        return Stored(lines=(_boundaries(seen, reading.boundaries),))
    if looks:
        remedy = _REMEDIES[looks][reading.is_truth]
        raise FcrError(f"{looks.value}; {remedy}. If it is a label map, say so with --labels")
    stored = Stored(palette=palette, is_coloured=values.ndim == 3 and values.shape[2] > 2)
    if reading.may_be_mask and is_mask(drawn := _on_zero(labels, channels)):
        return stored._replace(masks=(Mask.of(drawn),))
    return stored._replace(maps=(labels,))


def _channels(values: np.ndarray) -> list[np.ndarray]:
    """The channels that tell pixels apart."""
    channels = list(np.moveaxis(np.atleast_3d(values), 2, 0))
    if len(channels) in (2, 4) and (channels[-1] == channels[-1][0, 0]).all():
        channels.pop()
    is_grey = all(np.array_equal(each, channels[0]) for each in channels[1:])
    return channels[:1] if is_grey else channels


def _on_zero(labels: np.ndarray, channels: list[np.ndarray]) -> np.ndarray:
    """The labels, with 0 for a transparent ground and for nothing else."""
    if len(channels) in (2, 4) and not channels[-1].all():
        return np.where(channels[-1] == 0, 0, labels.astype(np.int64) + 1)
    return labels


def _one_label_per_colour(channels: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The labels, and their brightness."""
    if len(channels) == 1:
        return channels[0], channels[0]
    values, bits = np.dstack(channels), 8 * channels[0].itemsize
    if len(channels) > 4 or values.dtype.kind != "u" or bits > 16:
        labels = np.unique(values.reshape(-1, len(channels)), axis=0, return_inverse=True)[1]
        return labels.reshape(values.shape[:2]), values.sum(2)
    labels = colour_labels(values[..., :3], bits) if len(channels) > 2 else channels[0]
    if len(channels) != 3:  # an opaque pixel keeps its colour's label
        labels = labels | (~channels[-1]).astype(np.int64) << 3 * bits
    return labels, np.einsum("yxc,c->yx", values, _BRIGHTNESS[: len(channels)])


def _boundaries(brightness: np.ndarray, shade: str | None) -> np.ndarray:
    """The pixels on the truth's lines, which are bright unless `shade` says otherwise."""
    darkest, brightest = brightness.min(), brightness.max()
    if ((darkest < brightness) & (brightness < brightest)).any():
        raise FcrError(
            "looks like soft boundaries, where truth has one person's; save each person's "
            "as black and white, or if it is a label map, say so with --labels"
        )
    lines = brightness < brightest if shade == "dark" else brightness > darkest
    if lines.mean() > 0.5:
        shade, other = ("dark", "bright") if shade == "dark" else ("bright", "dark")
        raise FcrError(
            f"is mostly {shade}, so its lines seem to be {other}; say so with --boundaries {other}"
            ", or if it is a label map, with --labels"
        )
    return lines


def _edge_result(values: np.ndarray, reading: Reading, palette: np.ndarray | None) -> Stored:
    if reading.is_compared and values.dtype.kind == "i":
        # Segmenters give signed integers, and edge maps are unsigned or floats.
        with about("holds signed integers, so it is read as a label map"):
            return interpreted(values, reading._replace(edges=False))
    grey, *others = _channels(values if palette is None else palette[values[..., 0]])
    if reading.is_compared and (others or is_flat_areas(grey)):
        raise FcrError(
            "looks like a label map, not an edge map; if so, name its result with --label-maps, "
            "and otherwise score it alone"
        )
    if others:
        raise FcrError("has colours or transparency, where an edge map is grey; save it as grey")
    return Stored(edges=_strengths(grey, reading.invert))


def _strengths(values: np.ndarray, invert: bool) -> np.ndarray:
    low, top, white = values.min(), values.max(), 1
    if values.dtype.kind in "iu" and top > 1:
        white = 65535 if top > 255 or values.dtype == np.uint16 else 255
    if not (low >= 0 and top <= white + 1e-6):
        raise FcrError(f"an edge map runs from 0 to {white}, not from {low:g} to {top:g}; scale it")
    values = values.astype(float)
    return (white - values if invert else values) / white
