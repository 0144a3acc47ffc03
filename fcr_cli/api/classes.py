"""The library's learned classes."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from fcr_cli.classes.bands import Scan
from fcr_cli.classes.marks import Marks
from fcr_cli.classes.model import Named
from fcr_cli.classes.naming import check_marks_size
from fcr_cli.core.errors import FcrError, SettingError, about
from fcr_cli.core.label_arrays import as_label_map
from fcr_cli.core.pixels import Picture, as_raster
from fcr_cli.core.settings import CLASS_NAMES, THREADS, one_of
from fcr_cli.files.classes.learned import LearnedClasses, read_learned
from fcr_cli.files.formats.json_fields import class_name, cleaned_names
from fcr_cli.files.hub import with_model
from fcr_cli.files.safety.records import Record
from fcr_cli.files.safety.writing import write_whole
from fcr_cli.methods.registry import DEFAULT_LEARNER, HIERARCHIES, make_settings


class Classes:
    """Classes from `learn` or `read_classes`.

    Attributes
    ----------
    names : dict
        Each class's name, by the value that `predict` gives it.
    scores : dict
        Each class's IoU on marks that were held out, by name. Empty if it was read from a file.

    Examples
    --------
    >>> import fcr_cli, numpy, skimage.data
    >>> coins = skimage.data.coins()
    >>> marks = numpy.ma.masked_all(coins.shape, int)
    >>> marks[45:65, 35:55], marks[190:205, 35:55], marks[5:20], marks[155:165] = 1, 1, 0, 0
    >>> classes = fcr_cli.learn([coins], [marks], ["coin"], method="tree")
    >>> classes.names
    {0: 'background', 1: 'coin'}
    """

    def __init__(self, learned: LearnedClasses, scores: Mapping[str, float] | None = None) -> None:
        self._learned, self.scores = learned, dict(scores or {})
        self.names = {each.own_value: each.name for each in learned.model.legend}

    def __repr__(self) -> str:
        return f"<Classes {self.names}>"

    def predict(self, image: Any, *, mask: Any = None, threads: int = 1) -> np.ndarray:
        """Each pixel's class.

        Parameters
        ----------
        image, mask, threads
            As for `segment`. The image has the bands and the type of those that were learned from,
            so read one of over 8 bits with a library that keeps its values, such as tifffile.

        Returns
        -------
        (H, W) int32
            In the marks' own values. It is a masked array if pixels are left out.
        """
        labels, named = self._regions(image, mask, threads)
        values = np.array([0, *self.names], np.int32)[named.places][labels]
        return values if labels.all() else np.ma.MaskedArray(values, labels == 0)

    def regions(
        self, image: Any, *, mask: Any = None, threads: int = 1
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """A region for each object, and for each connected area of the other classes.

        Parameters
        ----------
        image, mask, threads
            As for `predict`.

        Returns
        -------
        labels : (H, W) int32
            As from `segment`.
        table : dict of columns
            `label`, `class` and `confidence`, with a row for each region.
        """
        labels, named = self._regions(image, mask, threads)
        return labels, {"label": np.arange(1, len(named.places)), **named.columns()}

    def save(self, path: str | PathLike[str]) -> None:
        """Write a `.fcr` file, in place of any file of that name.

        Parameters
        ----------
        path : str or Path
        """
        write_whole({Path(path): self._learned.content(Record.plain(kind="learned"))})

    def _regions(self, image: Any, mask: Any, threads: int) -> tuple[np.ndarray, Named]:
        model, settings = self._learned.model, self._learned.settings
        scan, picture = _scanned(image, mask, settings, model.bands.count)
        return model.regions(scan, picture, with_model(settings), THREADS.check("threads", threads))


def _scanned(image: Any, mask: Any, settings: Any, count: int = 0) -> tuple[Scan, Picture]:
    """A last channel is alpha, unless the settings name it or `count` bands were learned."""
    raster = as_raster(image, settings.bands or range(1, count + 1))
    picture = raster.converted(mask, settings).picture
    return Scan.of(raster, picture.visible, settings), picture


def learn(
    images: Sequence[Any],
    marks: Sequence[Any],
    names: Sequence[str] | Mapping[int, str] | None = None,
    *,
    objects: str | None = None,
    method: str = DEFAULT_LEARNER,
    threads: int = 1,
    **settings: Any,
) -> Classes:
    """Learn classes from a few marked images.

    Parameters
    ----------
    images : a list of images, as for `segment`
        They have the same bands and type, and their own values count.
    marks : a list of (H, W) arrays of whole numbers
        One for each image, masked where it is unmarked. Every other value is a class, and 0 is
        "background" unless it is given a name.
    names : a list, or a dict by value, optional
        A list has a name for each value that is marked, in rising order. It may leave out 0's.
    objects : str, optional
        Says that each value but 0 is one object of the class of this name.
    method : "deep" or "tree"
    threads : int
        Has no effect on the result.
    **settings
        `bands`, `range`, and for "deep" `model`, as for `segment`.

    Examples
    --------
    >>> import fcr_cli, skimage.data
    >>> page = skimage.data.page()
    >>> classes = fcr_cli.learn([page[:, 190:]], [page[:, 190:] < 140], ["ink"], method="tree")
    >>> classes.predict(page).shape
    (191, 384)
    """
    from fcr_cli.run.teaching import MarkedImage, Teaching  # scikit-learn is slow to import

    if unknown := settings.keys() - {"bands", "range", "model"}:
        raise SettingError(
            f"learn has no setting {unknown.pop()}; there are bands, range and model"
        )
    chosen = make_settings({"method": one_of(HIERARCHIES).check("method", method), **settings})
    if not len(marks) or len(images) != len(marks) or np.ndim(marks[0]) < 2:
        raise FcrError("give a list of images, and a list of as many arrays of marks")

    def scan(index: int) -> Scan:
        return _scanned(images[index], None, chosen)[0]

    def marks_of(index: int) -> Marks:
        with about(f"marks {index + 1}"):
            own = Marks.of(as_label_map(marks[index]))
            check_marks_size(own, np.shape(images[index]), "its image")
        return own.as_objects(class_name(objects)) if objects else own

    marked = (
        MarkedImage(f"image {i + 1}", partial(scan, i), partial(marks_of, i))
        for i in range(len(marks))
    )
    given = None if names is None else cleaned_names(CLASS_NAMES.check("names", names))
    teaching = Teaching.of(marked, given, are_labels=True, is_sure=True)
    model, reports, _ = teaching.learned(chosen, THREADS.check("threads", threads))
    scores = {each.name: own.overlap for each, own in zip(model.legend, reports)}
    return Classes(LearnedClasses.of(model, chosen), scores)


def read_classes(path: str | PathLike[str], *, model: Any = None) -> Classes:
    """The classes in a `.fcr` file. Opening one runs no code.

    Parameters
    ----------
    path : str or Path
    model : str or Path, optional
        The folder from `fcr download dinov2 DIR`.

    Examples
    --------
    >>> import fcr_cli, skimage.data
    >>> page = skimage.data.page()
    >>> fcr_cli.learn([page], [page < 100], ["ink"], method="tree").save("ink.fcr")
    >>> fcr_cli.read_classes("ink.fcr")
    <Classes {0: 'background', 1: 'ink'}>
    """
    learned = read_learned(Path(path))
    for remark in learned.remarks:
        warnings.warn(f"{path}: {remark}", stacklevel=2)
    if model is not None and learned.settings.backbone:
        learned = replace(learned, settings=replace(learned.settings, model=model))
    return Classes(learned)
