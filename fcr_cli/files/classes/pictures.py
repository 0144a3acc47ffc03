"""Marks that are pictures: labels, colours, and our own class maps."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from fcr_cli.classes.legend import Colour, Legend
from fcr_cli.classes.marks import BLANK, Area, Key, Marks
from fcr_cli.classes.naming import label_of
from fcr_cli.core.errors import FcrError
from fcr_cli.core.label_arrays import as_label_map, colour_labels, compact
from fcr_cli.core.palette import LEFT_OUT
from fcr_cli.core.settings import Ignored
from fcr_cli.files.classes.class_maps import read_about
from fcr_cli.files.datasets.labels import read_map
from fcr_cli.files.datasets.looks import Looks, doubt
from fcr_cli.files.images.opening import decoding, open_image
from fcr_cli.files.outputs import CLASS_MAP, LABELS_ENDINGS
from fcr_cli.files.safety.records import Record, is_unedited, read_record

_BLACK = (0, 0, 0)


def picture_marks(path: Path, is_sure: bool, ignored: Ignored | None) -> Marks:
    """`is_sure` says that it holds labels, whatever it looks like."""
    if ours := read_about(path):
        return _class_map(path, ours.legend, ignored)
    if path.name.endswith(CLASS_MAP) and (legend := _legend_of_its_run(path)):
        return _repainted(path, legend, ignored)
    marks = _painted(path, is_sure)
    if isinstance(ignored, tuple) and marks.colours:
        return marks.ignoring(*(key for key, own in marks.colours.items() if own == ignored))
    return marks if ignored is None else marks.ignoring(label_of(ignored))


def _painted(path: Path, is_sure: bool) -> Marks:
    """Each label or colour is a key. What is under half opaque is unmarked."""
    with open_image(path) as decoder, decoding():
        if decoder.format in ("JPEG", "MPO"):
            raise FcrError("a JPEG is a photo, or has blurred its labels; save marks as PNG")
        if decoder.has_more_frames:
            raise FcrError("has several pages; save one image's marks to a file")
        values, palette = decoder.samples()
    with open_image(path) as decoder, decoding():
        raster = decoder.raster()
    channels = values[..., : 3 if values.shape[2] > 2 else 1]
    if raster.bands.shape[2] not in (1, 3):
        raise FcrError(f"has {raster.bands.shape[2]} bands; marks are grey or colours")
    if channels.shape[2] == 3 and channels.dtype != np.uint8:
        raise FcrError("has colours of more than 8 bits; save it with 8")
    labels = colour_labels(channels) if channels.shape[2] == 3 else channels[..., 0]
    opacity, is_hidden = raster.opacity(), np.zeros(labels.shape, bool)
    if opacity is not None:
        is_hidden = opacity <= opacity.max() / 2
        if raster.alpha_means != "transparent":  # a GIS calls 0 nodata unless it is told not to
            is_hidden &= labels != BLANK
    is_hidden |= labels != labels
    labels = as_label_map(np.where(is_hidden, BLANK, labels))
    looks = None if is_sure else doubt(labels, channels.sum(2) * ~is_hidden)
    if looks in (Looks.BLURRED, Looks.SHADED):
        raise FcrError(
            f"{looks.value}; draw with a hard brush on an empty layer, and resize by nearest "
            "neighbour. If it is a label map, say so with --labels"
        )
    marks = Marks.of(np.ma.MaskedArray(labels, is_hidden))
    if palette is None and channels.shape[2] == 1:
        return marks
    shown = np.zeros((len(marks.areas), 3), np.uint8)
    shown[marks.numbers] = channels if palette is None else palette[labels]
    colours: dict[Key, Colour] = {
        area.key: (red, green, blue)
        for area, (red, green, blue), size in zip(marks.areas, shown.tolist(), marks.sizes())
        if area.key is not None and size
    }
    has_blank = is_hidden.any() or _BLACK in colours.values()
    if colours.get(BLANK, _BLACK) != _BLACK and has_blank and not is_sure:
        raise FcrError(
            "its palette has a colour at 0, and black or transparency elsewhere; if the colours "
            "are the classes, save it as RGB, and if the palette's numbers are, add --labels"
        )
    return marks._replace(colours=colours)


def _class_map(path: Path, legend: Legend, ignored: Ignored | None) -> Marks:
    """With its objects apart, if the label map beside it still shows the same regions."""
    with open_image(path) as decoder, decoding():
        regions = values = decoder.samples().values[..., 0]
    record = read_record(path)
    for beside, made in _label_maps_beside(path):
        if record and made.has_same_regions(record) and is_unedited(path):
            regions = np.ma.getdata(read_map(beside))
    numbers = compact(regions)
    owners = np.zeros(numbers.max() + 1, values.dtype)
    owners[numbers] = values
    areas = {each.value: Area(each.name, each.is_object) for each in legend}
    marks = Marks(numbers, [areas.get(each, Area(None)) for each in owners.tolist()])
    return _with_legend(marks, legend, ignored)


def _repainted(path: Path, legend: Legend, ignored: Ignored | None) -> Marks:
    """A class map whose editor has dropped its legend, and perhaps reordered its palette."""
    marks = _painted(path, is_sure=True)
    names = {LEFT_OUT: None} | {each.colour: each.name for each in legend}
    if not marks.colours or set(marks.colours.values()) - names.keys():
        raise FcrError("has colours that no class has; paint with the map's own, and a hard brush")
    keys = {label: names[colour] for label, colour in marks.colours.items()}
    areas = [Area(keys.get(each.key)) for each in marks.areas if each.key is not None]
    return _with_legend(marks._replace(areas=[*areas, Area(None)]), legend, ignored)


def _with_legend(marks: Marks, legend: Legend, ignored: Ignored | None) -> Marks:
    named = [each for each in legend if not each.is_background]
    is_sole_object = len(named) == 1 and named[0].is_object and named[0].label is None
    return marks._replace(
        stated=[each.name for each in named],
        colours={each.name: each.colour for each in legend},
        meaning=named[0].name if is_sole_object else {e.own_value: e.name for e in legend},
    ).ignoring(*(each.name for each in legend if ignored in (each.value, each.colour)))


def _label_maps_beside(path: Path) -> Iterable[tuple[Path, Record]]:
    stem = path.name.removesuffix(CLASS_MAP)
    files = filter(Path.is_file, (path.with_name(stem + each) for each in LABELS_ENDINGS))
    return [(each, made) for each in files if (made := read_record(each))]


def _legend_of_its_run(path: Path) -> Legend | None:
    """From another class map in its folder that the same classes made."""
    for _, made in _label_maps_beside(path):
        for other in sorted(path.parent.glob(f"*{CLASS_MAP}")):
            record = read_record(other)
            if record and record.agrees(made, "classes") and (ours := read_about(other)):
                return ours.legend
    return None
