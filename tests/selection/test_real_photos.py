"""Selection on real photos, by the simulated user."""

import numpy as np
import pytest

import fcr_cli
from fcr_cli.core.label_arrays import box_around
from tests.helpers import HIERARCHIES
from training.data import spread
from training.user import clicks_needed, next_click, overlap

OBJECT, PHOTOS_PER_SET = 2, 4
# Each is a little worse than the figure measured, which stands beside it.
MOST_CLICKS = {"tree": 5.5, "deep": 2.5}  # 4.42 and 1.67
LEAST_FROM_A_CLICK = {"tree": 0.73, "deep": 0.77}  # 0.765 and 0.801
LEAST_FROM_A_BOX = {"tree": 0.72, "deep": 0.91}  # 0.749 and 0.936


def photos(folder):
    for kind in ("davis", "grabcut", "weizmann"):
        for path in spread(sorted((folder / "images" / kind).iterdir()), PHOTOS_PER_SET):
            labels = fcr_cli.read_labels(folder / "truth" / kind / f"{path.stem}.png", labels=True)
            yield fcr_cli.read_image(path), labels == OBJECT, labels > 0


@pytest.mark.parametrize("method", HIERARCHIES)
def test_real_objects_are_selected_with_few_clicks(data, method):
    figures = []
    for image, truth, labelled in photos(data / "objects"):
        tree = fcr_cli.segment_tree(image, method)
        first, _ = next_click(np.zeros_like(truth), truth, labelled)
        masks = tree.select([first]), tree.select(box=box_around(truth))
        overlaps = [overlap(each, truth, labelled) for each in masks]
        figures.append([clicks_needed(tree.select, truth, labelled), *overlaps])
    clicks, from_a_click, from_a_box = np.mean(figures, axis=0)
    assert clicks <= MOST_CLICKS[method]
    assert from_a_click >= LEAST_FROM_A_CLICK[method]
    assert from_a_box >= LEAST_FROM_A_BOX[method]
