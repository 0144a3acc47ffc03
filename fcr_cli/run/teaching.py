"""From marks in any form to learned classes, for the command and the library."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fcr_cli.classes.bands import Scan
from fcr_cli.classes.learning import MOST_IMAGES, Learned, learn
from fcr_cli.classes.legend import Legend
from fcr_cli.classes.lessons import Example, most_varied
from fcr_cli.classes.marks import Marks, Truth
from fcr_cli.classes.naming import Survey, legend_of, places_in, truth_of
from fcr_cli.core.settings import Names
from fcr_cli.files.hub import with_model


class MarkedImage(NamedTuple):
    name: str
    scan: Callable[[], Scan]
    marks: Callable[[], Marks]


@dataclass(frozen=True)
class Teaching:
    """All the marks have been read once, and the most varied images chosen."""

    legend: Legend
    marked: int  # images
    chosen: list[MarkedImage]

    @classmethod
    def of(
        cls, images: Iterable[MarkedImage], names: Names | None, are_labels: bool, is_sure: bool
    ) -> "Teaching":
        """The last two are as for `Survey` and `legend_of`."""
        survey = Survey(are_labels)
        held = [(image, survey.add(image.marks())) for image in images]
        legend = legend_of(survey, names, is_sure)
        places, areas = places_in(legend), np.zeros((len(held), len(legend)))
        for row, (_, sizes) in zip(areas, held):
            np.add.at(row, [places[key] - 1 for key in sizes], list(sizes.values()))
        chosen = [held[each][0] for each in most_varied(areas, MOST_IMAGES)]
        return cls(legend, int(areas.any(1).sum()), chosen)

    def learned(self, settings: Any, threads: int) -> Learned:
        examples = [Example(each.name, partial(self._read, each)) for each in self.chosen]
        return learn(examples, self.legend, with_model(settings), threads)

    def _read(self, image: MarkedImage) -> tuple[Scan, Truth]:
        scan, truth = image.scan(), truth_of(image.marks(), self.legend)
        if scan.visible is not None:
            truth = Truth(*(each * scan.visible for each in truth))
        return scan, truth
