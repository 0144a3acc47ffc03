"""The SVG drawing, in which each region is a path of its mean colour, or its class's."""

import numpy as np

from fcr_cli.core.label_arrays import nearest_marked
from fcr_cli.files.safety.records import Record
from fcr_cli.views.html import picture_url, text
from fcr_cli.views.measures import region_means
from fcr_cli.views.shapes.outlines import rings_of
from fcr_cli.views.writers import SegmentedImage

# If a region's opacity strays further than this on average, one value cannot stand for it.
_EVEN_OPACITY = 0.04


def svg(result: SegmentedImage, record: Record, suffix: str) -> bytes:
    height, width = result.labels.shape
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" fill-rule="evenodd" stroke-linejoin="round">',
        f"<!-- {record} -->",
    ]
    colours, opacities, fading = _paints(result)
    names = [""] * len(colours)
    if result.named:
        names = [each.name for each in result.named.classes()]
        colours = np.array([each.colour for each in result.named.classes()])
    paths = [
        _path(label, *each)
        for label, each in enumerate(zip(rings_of(result.polygons), colours, opacities, names), 1)
    ]
    is_masked = np.isnan(opacities)
    if fading is not None:
        lines += [
            f'<mask id="alpha"><image width="{width}" height="{height}" '
            f'href="{picture_url(fading)}"/></mask>',
            '<g mask="url(#alpha)">',
            *(paths[each] for each in np.flatnonzero(is_masked)),
            "</g>",
        ]
    lines += [paths[each] for each in np.flatnonzero(~is_masked)]
    return "\n".join([*lines, "</svg>\n"]).encode()


def _paints(result: SegmentedImage) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Each region's colour and opacity, and a grey mask for those whose opacity is NaN."""
    labels, alpha = result.labels, result.raster.opacity()
    if alpha is None or not ((alpha < 1) & (labels > 0)).any():
        return region_means(labels, result.rgb)[1:], np.ones(labels.max()), None
    alpha = np.where(labels > 0, alpha, 0).astype(np.float32)
    means = region_means(labels, alpha)
    # A colour counts as much as it is seen.
    colours = region_means(labels, result.rgb * alpha[..., None])[1:] / means[1:]
    is_solid = region_means(labels, (alpha == 1).view(np.uint8)) > 0.5  # but for a soft edge
    opacities = np.where(is_solid, 1, means)[:, 0]
    spread = region_means(labels, np.abs(alpha - opacities.astype(np.float32)[labels]))[:, 0]
    is_uneven = spread > _EVEN_OPACITY
    fading = _fading(alpha, is_uneven[labels]) if is_uneven.any() else None
    return colours, np.where(is_uneven, np.nan, opacities)[1:], fading


def _fading(alpha: np.ndarray, is_masked: np.ndarray) -> np.ndarray:
    """The mask's grey levels. They run on under the other regions, where outlines cut corners."""
    return np.rint(255 * alpha[*nearest_marked(is_masked)] * (alpha > 0)).astype(np.uint8)


def _path(
    label: int, rings: list[np.ndarray], colour: np.ndarray, opacity: float, name: str
) -> str:
    ink = f"#{np.rint(colour).astype(np.uint8).tobytes().hex()}"
    if opacity < 1:  # a stroke would paint its rim twice
        paint = f'fill-opacity="{opacity:.3g}"'
    else:  # two smoothed edges do not add up to an opaque one; a thin stroke covers that seam
        paint = f'stroke="{ink}" stroke-width="1.5" vector-effect="non-scaling-stroke"'
    outline = "".join(f"M{' '.join(map(str, ring.ravel().tolist()))}Z" for ring in rings)
    start = f'<path id="region-{label}" fill="{ink}" {paint} d="{outline}"'
    if not name:
        return f"{start}/>"
    return f'{start} data-class="{text(name)}"><title>{text(name)}</title></path>'
